// Memory stays flat over a long run, and running out of it is an error like any other.
#include <malloc.h>

#include <algorithm>
#include <array>

#include "tests/cpp/capi/doubling.h"
#include "tests/cpp/runtime/child.h"

// Null without a sanitizer, whose heap malloc knows nothing of.
extern "C" [[gnu::weak, gnu::visibility("default")]] std::size_t sanitized_heap() asm(
    "__sanitizer_get_current_allocated_bytes");

namespace og::test {
namespace {

/// What malloc keeps for a thread's reuse counts as taken.
constexpr std::int64_t kSlack = 32 << 10;

/// How much the heap grows while `action` runs. No mapping and no descriptor may be left either.
template <class Action>
std::int64_t bytes_kept_by(const Action& action) {
  const bool is_sanitized = &sanitized_heap != nullptr;
  const auto heap = [&] {
    return is_sanitized ? sanitized_heap() : mallinfo2().uordblks + mallinfo2().hblkhd;
  };
  const auto handles = [&] {
    // A sanitizer maps memory of its own, so there only the paths of files count.
    return std::ranges::count(*read_file("/proc/self/maps"), is_sanitized ? '/' : '\n') +
           std::ssize(names_in("/proc/self/fd"));
  };
  const auto handles_before = handles();
  const std::size_t before = heap();
  action();
  const auto kept = static_cast<std::int64_t>(heap() - before);
  CHECK(handles() == handles_before);
  return kept;
}

TEST_CASE_FIXTURE(Cpu, "a million runs keep no memory, nor do those that fail") {
  const PlanHandle pick = plan(op_from("op pick(x[N], at[]: int) -> y[] { y = x[at] }"),
                               CallHolder({describe({999}), describe({}, OG_I32)}));
  int* at = upload<int>({0});
  const std::array<const void*, 2> inputs = {upload(std::vector<float>(999)), at};
  void* y = upload({0});
  int failures = 0;
  const auto run_often = [&](int count) {
    for (int round = 0; round < count; ++round) {
      *at = round % 1000;
      failures += og_plan_run(pick.get(), inputs.data(), &y, nullptr, nullptr, nullptr) != OG_OK;
    }
  };
  run_often(1000);
  CHECK(bytes_kept_by([&] { run_often(1'000'000); }) < kSlack);
  CHECK(failures == 1001);
}

TEST_CASE_FIXTURE(Cpu, "ten thousand shapes keep no memory, and need no more kernels") {
  const OpHandle op = doubling("resized");
  for (const int count : {400, 401}) require_doubles(op, count);
  const auto loaded = kernels_loaded();
  const auto sweep = [&] {
    for (int count = 402; count < 10'402; ++count) require_doubles(op, count);
  };
  CHECK(bytes_kept_by(sweep) < kSlack);
  CHECK(kernels_loaded() == loaded);
}

TEST_CASE_FIXTURE(Cpu, "an op that is read, derived and planned again keeps no memory") {
  const auto use_often = [&](int count) {
    for (int round = 0; round < count; ++round) {
      const OpHandle op = doubling("reread");
      owned(og_op_release, og_op_vjp, op.get(), nullptr, 0);
      require_doubles(op, 8);
    }
  };
  use_often(2);
  CHECK(bytes_kept_by([&] { use_often(1000); }) < kSlack);
}

TEST_CASE("under a cap on memory a large call fails, and the next one works") {
  const OpHandle op = op_from(R"(
      op last_bin(at[]: int; bins: int) -> y[] { acc h[bins]; h[at] += 1; y = h[bins - 1] })");
  Machine machine(OG_DEVICE_CPU, OG_BACKEND_REFERENCE);
  float* y = machine.upload({0});
  const auto run_with = [&](std::int64_t bins) {
    const og_attribute attribute = {"bins", {.type = OG_TYPE_INT, .integer = bins}};
    return machine.run(machine.plan(op, CallHolder({describe({}, OG_I64)}, {attribute})),
                       {machine.upload<std::int64_t>({bins - 1})}, {y});
  };
  in_child([&] {
    const rlim_t in_use = std::stoull(*read_file("/proc/self/statm")) * getpagesize();
    set_limit(RLIMIT_AS, in_use + (16 << 20));
    REQUIRE(run_with(1 << 26) == OG_ERROR_OUT_OF_MEMORY);
    REQUIRE(std::string(og_last_error()) == "out of memory");
    REQUIRE_OK(run_with(1000));
    REQUIRE(*y == 1);
  });
}

}  // namespace
}  // namespace og::test
