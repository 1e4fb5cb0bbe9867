// A process may fork or exit whatever its other threads are doing in the library.
#include <fcntl.h>
#include <link.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <latch>
#include <thread>

#include "jit/os/process_wide.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/error.h"
#include "jit/support/made_once.h"
#include "tests/cpp/runtime/answer.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a child makes a constant that its parent was still making") {
  std::latch begun(1);
  std::latch forked(1);
  const auto constant = [&](int value) {
    return made_once([&] {
      if (value == 1) {
        begun.count_down();
        forked.wait();
      }
      return value;
    });
  };
  std::jthread maker(constant, 1);
  begun.wait();
  CHECK(status_of(start_child([&] { REQUIRE(constant(2) == 2); })) == 0);
  forked.count_down();
  maker.join();
  CHECK(constant(3) == 1);
}

TEST_CASE("a child finds no shared state half changed") {
  struct Pair {
    int first = 0;
    int second = 0;
  };
  std::latch begun(1);
  const std::jthread changer([&] {
    const ProcessWide<Pair> pair;
    pair->first = 1;
    begun.count_down();
    std::this_thread::sleep_for(20ms);
    pair->second = 1;
  });
  begun.wait();
  in_child([] { REQUIRE(ProcessWide<Pair>()->second == 1); });
}

int loaded_libraries() {
  int count = 0;
  const auto add_one = [](dl_phdr_info*, std::size_t, void* sum) {
    ++*static_cast<int*>(sum);
    return 0;
  };
  dl_iterate_phdr(add_one, &count);
  return count;
}

TEST_CASE_FIXTURE(FreshCache, "a child finds no library half loaded") {
  // A library needs this file, which then becomes a pipe: its load fails when that is closed.
  const std::string needed = folder.path() + "/needed.so";
  const Binary plain = answering(7);
  write_file(needed, plain.code);
  const ScopedVariable compiler("CC", "cc -Wl,--no-as-needed " + needed);
  const Binary slow = answering(8);
  REQUIRE(unlink(needed.c_str()) == 0);
  REQUIRE(mkfifo(needed.c_str(), 0600) == 0);

  in_child([&] {
    const int before = loaded_libraries();
    std::latch is_loading(1);
    const std::jthread holder([&] {
      const File pipe(open(needed.c_str(), O_WRONLY | O_CLOEXEC));
      is_loading.count_down();
      std::this_thread::sleep_for(50ms);
    });
    const std::jthread loader([&] { thrown<BackendError>([&] { answer_of(slow); }); });
    is_loading.wait();
    in_child([&] {
      REQUIRE(loaded_libraries() == before);
      REQUIRE(answer_of(plain) == 7);
    });
  });
}

TEST_CASE("exit waits for a thread that is in NVRTC, and lets in no other") {
  if (!has_nvrtc()) return;
  if (!is_new_process()) {
    const FreshCache cache;
    in_new_process("exit waits for a thread*");
    return;
  }
  static std::atomic<bool> was_refused = false;
  std::thread([] {
    const auto compile_for_ever = [] {
      for (int n = 0;; ++n) compile_cuda(concat("__global__ void f", n, "() {}"), 90);
    };
    was_refused = thrown<BackendError>(compile_for_ever) == "the process is exiting";
  }).detach();
  while (!nvrtc_is_loaded()) std::this_thread::sleep_for(1ms);
  std::atexit([] {
    if (value_of(Counter::kCompiles) == 0) std::abort();
    alarm(60);
    while (!was_refused) std::this_thread::sleep_for(1ms);
  });
}

}  // namespace
}  // namespace og::test
