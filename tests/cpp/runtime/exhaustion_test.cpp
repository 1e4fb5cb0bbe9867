// Running out of memory or of descriptors at any point is an error, and harms no later call.
#include <array>
#include <new>

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/runtime/cpu/thread_pool.h"
#include "jit/runtime/plan.h"
#include "tests/cpp/runtime/allocations.h"
#include "tests/cpp/runtime/answer.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

/// Gives `action` room for no allocation, then for one, and so on until it succeeds.
template <class Action>
auto with_least_memory(const Action& action) {
  for (std::int64_t allowed = 0;; ++allowed) {
    try {
      allocations_left = allowed;
      auto result = action();
      allocations_left = kUnlimited;
      REQUIRE(allowed > 0);
      return result;
    } catch (const std::bad_alloc&) {
      allocations_left = kUnlimited;
    }
  }
}

/// Checks that a test leaves no descriptor open and no temporary file.
struct Tidy : FreshCache {
  Tidy() = default;
  Tidy(const Tidy&) = delete;
  Tidy& operator=(const Tidy&) = delete;
  ~Tidy() {
    CHECK(names_in("/proc/self/fd") == descriptors);
    CHECK(names_in(temporary.path()).empty());
  }

  TemporaryFolder temporary;
  ScopedVariable temporary_variable{"TMPDIR", temporary.path()};
  std::vector<std::string> descriptors = names_in("/proc/self/fd");
};

TEST_CASE_FIXTURE(Tidy, "memory runs out while code is compiled, stored and loaded") {
  CHECK(with_least_memory([] { return answer_of(answering(5)); }) == 5);
  CHECK(with_least_memory([] { return user_cache().usage().entries; }) == 1);
}

TEST_CASE_FIXTURE(Tidy, "memory runs out between an op's text and its gradient's result") {
  const Recipe recipe{"op scarce(x[N]) -> u[] { u = sum(x[i] * x[i] for i < N) }",
                      "scarce",
                      {{Derivation::Kind::kVjp, {"x"}}}};
  for (const auto backend : {og::Backend::kReference, og::Backend::kCompiled}) {
    const auto gradient = [&] {
      const auto definition = std::make_shared<Definition>(recipe, build(recipe));
      const Call call =
          bind_call(definition->op, {row_major(DType::kF32, {2}), row_major(DType::kF32, {})});
      const Plan plan(cpu_context(), definition, call, {}, {backend});
      alignas(kBufferAlignment) const std::array<float, 2> x = {1, 2};
      alignas(kBufferAlignment) const float d_u = 10;
      alignas(kBufferAlignment) std::array<float, 2> d_x = {};
      const std::array<const void*, 2> inputs = {x.data(), &d_u};
      void* output = d_x.data();
      plan.run(inputs.data(), &output, nullptr, nullptr, nullptr);
      return d_x;
    };
    CHECK(with_least_memory(gradient) == std::array<float, 2>{20, 40});
  }
}

TEST_CASE("a pool makes do with the threads that there is memory for") {
  const auto count_tasks = [](const std::uint64_t* count, std::int64_t first, std::int64_t end) {
    *reinterpret_cast<std::atomic<std::int64_t>*>(*count) += end - first;
  };
  in_child([&] {
    std::atomic<std::int64_t> done = 0;
    const std::uint64_t argument = address_of(&done);
    const std::size_t before = names_in("/proc/self/task").size();
    ThreadPool pool;
    allocations_left = 2;  // The list of threads, and one of them.
    pool.run(count_tasks, &argument, 100, {4, 4});
    allocations_left = kUnlimited;
    REQUIRE(done == 100);
    REQUIRE(names_in("/proc/self/task").size() == before + 1);
  });
}

TEST_CASE_FIXTURE(Tidy, "descriptors run out while code is compiled or loaded") {
  in_child([] {
    const Binary binary = answering(1);
    set_limit(RLIMIT_NOFILE, 0);
    REQUIRE(thrown<BackendError>([] { answering(2); }) == containing("Too many open files"));
    REQUIRE(thrown<BackendError>([&] { answer_of(binary); }) == containing("Too many open files"));
    set_limit(RLIMIT_NOFILE, 1024);
    REQUIRE(answer_of(answering(2)) == 2);
  });
}

}  // namespace
}  // namespace og::test
