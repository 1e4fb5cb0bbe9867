// The library in a process that has many threads, forks, or shares its cache.
#include <fcntl.h>

#include <thread>

#include "tests/cpp/capi/doubling.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

/// Enough for the thread pool.
constexpr int kLarge = 1 << 18;

TEST_CASE_FIXTURE(Cpu, "many threads read, plan and run one op, at sizes that change") {
  in_child([&] {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&, thread] {
        for (int round = 0; round < 20; ++round) {
          const int count = round % 2 == 0 ? 100 + thread + round : kLarge + thread;
          require_doubles(doubling("busy"), count);
        }
      });
    }
  });
}

TEST_CASE_FIXTURE(Cpu, "eight processes race to fill one cache") {
  const OpHandle op = doubling("raced");
  std::vector<pid_t> children;
  for (int child = 0; child < 8; ++child) {
    children.push_back(start_child([&] {
      while (og_take_warning() != nullptr) {
      }
      require_doubles(op, 100);
      REQUIRE(og_take_warning() == nullptr);
    }));
  }
  for (const pid_t child : children) CHECK(status_of(child) == 0);
  CHECK_CONTAINS(text_from(og_describe, OG_PART_CACHE), ": 1 entry,");
  const auto compiles = og_counter_value(OG_COUNTER_COMPILES);
  require_doubles(op, 100);
  CHECK(og_counter_value(OG_COUNTER_COMPILES) == compiles);
}

TEST_CASE_FIXTURE(Cpu, "a child compiles the op that its parent's other thread is compiling") {
  // The first run of this compiler lasts until the test closes the pipe.
  const TemporaryFolder folder;
  const std::string pipe = folder.path() + "/pipe";
  const std::string script = folder.path() + "/compiler";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  write_script(script, R"(mkdir "$0.ran" && cat "${0%/*}/pipe"; exec cc "$@")");
  const ScopedVariable compiler("CC", script);

  const OpHandle op = doubling("forked");
  in_child([&] {
    const std::jthread compiling([&] { require_doubles(op, kLarge); });
    const File holds_the_compiler(open(pipe.c_str(), O_WRONLY | O_CLOEXEC));
    in_child([&] { require_doubles(op, kLarge); });
  });
}

}  // namespace
}  // namespace og::test
