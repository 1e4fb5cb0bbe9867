// og_op_run and what goes with it, mostly through opgraft.hpp.
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>

#include "capi/opgraft.hpp"
#include "tests/cpp/capi/doubling.h"

namespace og::test {
namespace {

using Floats = std::vector<float>;

template <class Action>
std::string failure_of(og_status status, const Action& action) {
  try {
    action();
  } catch (const opgraft::Error& error) {
    CHECK(error.status == status);
    return error.what();
  }
  return "(nothing was thrown)";
}

TEST_CASE_FIXTURE(FreshCache, "a run takes each call's own attributes, types and strides") {
  const opgraft::Op op(
      R"(op affine(x[R, C]; by[2] = [1.0, 0.0], skip = 0, on = true, of: "x" | "1" = "x")
      -> y[R, C] { y[r, c] = by[0] * (x[r, c] if of == "x" else 1) + by[1] + skip if on else 0 })");
  const Floats x{1, 2, 3, 4};
  const auto result = [&](opgraft::Attributes attributes,
                          const std::vector<std::int64_t>& strides = {}) {
    Floats y(4);
    op.run({{x.data(), {2, 2}, strides}}, {{y.data(), {2, 2}}}, attributes);
    return y;
  };
  CHECK(result({}) == x);
  CHECK(result({}, {1, 2}) == Floats{1, 3, 2, 4});
  CHECK(result({{"by[0]", 2.0}}) == Floats{2, 4, 6, 8});
  CHECK(result({{"by[0]", 3.0}}) == Floats{3, 6, 9, 12});
  CHECK(result({{"by[0]", 4}}) == Floats{4, 8, 12, 16});
  CHECK(result({{"by[0]", 5}}) == Floats{5, 10, 15, 20});
  CHECK(result({{"by", 2.0}}) == Floats{4, 6, 8, 10});
  CHECK(result({{"by[1]", 0.5}, {"by", 3.0}}) == Floats{3.5, 6.5, 9.5, 12.5});
  CHECK(result({{"skip", 1}, {"of", "1"}}) == Floats{2, 2, 2, 2});
  CHECK(result({{"skip", 2}, {"of", "1"}}) == Floats{3, 3, 3, 3});
  CHECK(result({{"on", false}}) == Floats{0, 0, 0, 0});

  std::array<double, 4> wide{};
  op.run({{x.data(), {2, 2}}}, {{wide.data(), {2, 2}}});
  CHECK(wide[3] == 4);
}

TEST_CASE_FIXTURE(FreshCache,
                  "an output at an input's address overwrites it, and threads may share the op") {
  const opgraft::Op reverse("op reverse(x[N]) -> y[N] { y[n] = x[N - 1 - n] }");
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      Floats x(1000 + thread % 2);
      std::iota(x.begin(), x.end(), thread);
      const Floats reversed(x.rbegin(), x.rend());
      for (int run = 0; run < 101; ++run) reverse.run({x}, {x});
      right += x == reversed ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 4);
}

TEST_CASE_FIXTURE(FreshCache, "a run that does not fit its op says why") {
  const opgraft::Op op("op pick(x[N], at[K]: int; gain: real) -> y[K] { y[k] = gain * x[at[k]] }");
  Floats x(4);
  Floats y(1);
  const std::array<std::int16_t, 1> at{4};
  const auto invalid = [](const auto& action) {
    return failure_of(OG_ERROR_INVALID_ARGUMENT, action);
  };
  CHECK_CONTAINS(invalid([&] { op.run({x, at}, {y}); }), "gain has no default");
  CHECK_CONTAINS(invalid([&] { op.run({x}, {y}, {{"gain", 1.0}}); }), "number of inputs must be 2");
  CHECK_CONTAINS(invalid([&] {
                   op.run({x, at}, {y, y}, {{"gain", 1.0}});
                 }),
                 "count of outputs must be 1");
  CHECK_CONTAINS(invalid([&] {
                   op.run({x, at}, {{&x[1], {1}}}, {{"gain", 1.0}});
                 }),
                 "y shares memory with x");
  CHECK_CONTAINS(invalid([&] {
                   op.run({{x.data(), {OG_ANY_LENGTH}}, at}, {y}, {{"gain", 1.0}});
                 }),
                 "needs a length for every axis");
  CHECK_CONTAINS(failure_of(OG_ERROR_RANGE,
                            [&] {
                              op.run({x, at}, {y}, {{"gain", 1.0}});
                            }),
                 "index 4 is out of range");
  CHECK_CONTAINS(
      failure_of(OG_ERROR_SOURCE, [] { opgraft::Op("op f(x[N]) -> y[N] { y[n] = z }"); }), "'z'");

  CHECK_STATUS(og_op_run(nullptr, nullptr, 0, nullptr, 0, nullptr), OG_ERROR_NULL_POINTER, "`op`");
  const og_run_options unsized{};
  CHECK_STATUS(og_op_run(op.get(), nullptr, 0, nullptr, 0, &unsized), OG_ERROR_INVALID_ARGUMENT,
               "must be sizeof(og_run_options)");
}

TEST_CASE_FIXTURE(FreshCache, "no call within the prepared ranges meets a compile") {
  const opgraft::Op slopes(
      "op slopes(x[N], w[C]; gap = 1) -> y[max(N - gap, 0), C] { y[n, c] = (x[n + gap] - x[n]) * "
      "w[c] }");
  const Floats w{1, 10};
  Floats x(5000);
  for (std::size_t n = 0; n < x.size(); ++n) x[n] = static_cast<float>(n);
  for (const bool deterministic : {false, true}) {
    opgraft::Options options;
    options.deterministic = deterministic ? 1 : 0;
    slopes.prepare({{x.data(), {256}}, w}, {{"N", 0, 5000}}, {{"gap", 3}}, options);
    const std::uint64_t before = kernels_loaded();
    for (const std::int64_t count : {0, 1, 3, 4, 5, 17, 256, 4999, 5000}) {
      const std::int64_t rows = std::max<std::int64_t>(count - 3, 0);
      Floats y(2 * rows);
      slopes.run({{x.data(), {count}}, w}, {{y.data(), {rows, 2}}}, {{"gap", 3}}, options);
      CHECK(std::accumulate(y.begin(), y.end(), 0.0) == 33.0 * static_cast<double>(rows));
    }
    CHECK(kernels_loaded() == before);
  }

  const auto refusal = [&](const std::vector<og_range>& ranges) {
    return failure_of(OG_ERROR_INVALID_ARGUMENT, [&] {
      slopes.prepare({{x.data(), {256}}, w}, ranges);
    });
  };
  CHECK_CONTAINS(refusal({{"M", 0, 9}}), "no size or int attribute M; the call has C, N, gap");
  CHECK_CONTAINS(refusal({{"N", 0, 9}}), "hold the call's own 256, but is 0 to 9");
  CHECK_CONTAINS(refusal({{"N", 0, 300}, {"N", 0, 400}}), "N has two ranges");
  CHECK_CONTAINS(refusal({{"N", 0, 1 << 20}, {"gap", 0, 1 << 20}}), "too many kernels");
}

TEST_CASE_FIXTURE(FreshCache, "a run that would take hours stops when it is cancelled") {
  const std::array<std::pair<const char*, std::int64_t>, 2> endless{
      {{"op pairs(x[N]) -> y[N] { y[i] = sum(sin(x[i] * x[j] + i) for j < N) }", 1 << 22},
       {"op orbit(x[N]) -> y[N] { for n < N { var v = x[n]; scan t < 2 ** 44 { v = cos(v) }; y[n] "
        "= v } }",
        1}}};
  for (const og_backend backend : {OG_BACKEND_COMPILED, OG_BACKEND_REFERENCE}) {
    for (const auto& [source, count] : endless) {
      const opgraft::Op op(source);
      const Floats x(count, 1);
      Floats y(count);
      std::int32_t cancel = 0;
      opgraft::Options options;
      options.backend = backend;
      options.cancel = &cancel;
      op.prepare({x}, {}, {}, options);
      std::thread later([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        std::atomic_ref(cancel).store(1);
      });
      CHECK(failure_of(OG_ERROR_CANCELLED, [&] { op.run({x}, {y}, {}, options); }) ==
            "the run was cancelled");
      later.join();
    }
  }
}

}  // namespace
}  // namespace og::test
