// What explain says of a schedule. The cases do not hang on the cost model's finer choices.
#include "jit/call/layout.h"
#include "jit/derive/residuals.h"
#include "jit/derive/vjp.h"
#include "jit/describe/operations.h"
#include "jit/describe/wording.h"
#include "jit/pipeline.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

Layout f16(Shape shape) { return row_major(DType::kF16, std::move(shape)); }
Layout f32(Shape shape) { return row_major(DType::kF32, std::move(shape)); }
Layout i32(Shape shape) { return row_major(DType::kI32, std::move(shape)); }

std::string explained(const Op& op, std::vector<Layout> inputs, std::string_view target = "sm_90",
                      const CompileOptions& options = {}) {
  return compile(op, bind_call(op, std::move(inputs), {}), named_target(target), options)
      .explanation;
}

constexpr const char* kRows = R"(op rows(table[P, F], at[K]: int) -> y[K, F] {
  y[k, f] = table[at[k], f]
})";

constexpr const char* kCount = R"(op count(x[N], bin[N]: int) -> y[1000000] {
  for i < N {
    y[bin[i]] += x[i]
    y[bin[i] + 1] += 1 - x[i]
  }
})";

TEST_CASE("a kernel at the speed of memory moves the least, and has nothing slow") {
  const std::string text = explained(builtin("scale"), {f32({100'000'000}), f32({1})});
  CHECK(text == containing("scale: 1 kernel; moves 800 MB; the least possible is 800 MB\n"));
  CHECK(text == containing("  write y: each element stored once (line 4)\n"));
  for (const char* absent : {"slow", "scratch", "clear"})
    CHECK(text.find(absent) == std::string::npos);
}

TEST_CASE("the least traffic counts only what an op needs of an input") {
  // 1000 rows of 4000 bytes in and out, and their indices.
  CHECK(explained(read_op(kRows), {f32({1'000'000, 1000}), i32({1000})}) ==
        containing("moves 8.00 MB; the least possible is 8.00 MB"));
  CHECK(explained(builtin("scale"), {{DType::kF32, {1000, 1000}, {0, 1}}, f32({1})}) ==
        containing("the least possible is 4.00 MB"));
}

TEST_CASE("kept values and merged runs are named") {
  const Op op = read_op(R"(op f(x[N], to[N]: int) -> y[N] {
    for i < N { keep let z = exp(x[i]); y[to[i]] += z }
  })");
  const std::string text = explained(op, {f32({100'000}), i32({100'000})});
  CHECK(text == containing("keep the value of line 2"));
  CHECK(text == containing("  merge the terms of neighbouring threads"));
  CHECK(explained(resume(op, {"x"}), {f32({9}), i32({9}), f32({9}), f32({9})}) ==
        containing("read kept_z, which the forward pass kept"));
}

TEST_CASE("an output that nothing writes is said to be zero") {
  CHECK(explained(read_op("op f(x[N]) -> y[N] { }"), {f32({8})}) ==
        containing("clear y, 32 bytes: it is all zero\n"));
}

TEST_CASE("a scatter names what its index depends on, its lines, its scratch and its clear") {
  const Op gradient = vjp(read_op(kRows), {"table"});
  const std::vector inputs{f16({50'000, 200}), i32({250'000}), f16({250'000, 200})};
  const std::string text = explained(gradient, inputs);
  // In: 101 MB. Sums: 40 MB cleared, read and written, and read again. Out: 20 MB.
  CHECK(text == containing("2 kernels; moves 281 MB; the least possible is 121 MB\n"
                           "does 385 million operations\n"
                           "scratch d_table_sums, 40.0 MB: sums in f32, since d_table holds f16\n"
                           "clear d_table_sums, 40.0 MB: it is added to at computed indices\n"));
  CHECK(text == containing("write d_table_sums: atomic adds, since the index depends on at, so "
                           "several k may reach one element (line 2)\n"));
  CHECK(explained(gradient, inputs, "sm_80") ==
        containing("d_table_sums: 4 bytes at a time, since wider atomics need f32 and sm_90"));
  CHECK(explained(gradient, inputs, "cpu") == containing("write d_table_sums: plain adds, since"));

  const std::string fixed = explained(gradient, inputs, "sm_90", {.mode = {.deterministic = true}});
  CHECK(fixed == containing("scratch d_table_units, 80.0 MB: deterministic mode's sums in fixed"));
  CHECK(fixed == containing("write d_table_units: atomic adds"));
  CHECK(fixed == containing("write d_table: each element stored once (line 2)"));
}

TEST_CASE("a total that takes a pass of its own shows as scratch, and as traffic") {
  const Op normalise = read_op(R"(op normalise(x[N]) -> y like x {
    let mass = sum(x[i] for i < N)
    y[i] = x[i] / mass
  })");
  const std::string text = explained(normalise, {f32({50'000'000})});
  CHECK(text == containing("moves 600 MB; the least possible is 400 MB\n"));
  CHECK(text == containing("scratch mass, 4 bytes: a reduction that many threads would repeat"));
  CHECK(text == containing("write mass: each element stored once; summed over i, into "));
  CHECK(text == containing(" partial results that a later kernel combines (line 2)\n"));
}

TEST_CASE("a narrow access has its reason") {
  const auto access_of = [](const std::string& element, const Shape& shape) {
    const std::string source = "op pick(x[N], at[M]: int) -> y[M] { y[i] = " + element + " }";
    return explained(read_op(source), {f32({(1 << 24) + 1}), i32(shape)});
  };
  CHECK(access_of("x[2 * i]", {1 << 22}) ==
        containing("access x: 4 bytes at a time, since no loop has stride 1 in it\n"));
  CHECK(access_of("x[at[i]]", {1 << 22}) ==
        containing("stride 1 in it: the index depends on at\n"));
  CHECK(access_of("x[i + 1]", {1 << 22}) ==
        containing("since an offset or a stride is not a multiple of 16 bytes\n"));
  CHECK(access_of("x[i]", {4'000'001}) ==
        containing("since the length of i is not a multiple of 4\n"));
  CHECK(explained(vjp(read_op(kRows), {"table"}),
                  {f32({65536, 256}), i32({1 << 18}), f32({1 << 18, 256})}) ==
        containing("d_table: 16 bytes at a time\n"));
}

TEST_CASE("what is slow is said") {
  const Op segments = read_op(R"(op segments(x[N], start[S + 1]: int) -> y[S] {
    y[s] = sum(x[i] for max(start[s], 0) <= i < min(start[s + 1], N))
  })");
  const std::string balanced = explained(segments, {f32({1'000'000}), i32({11})});
  CHECK(balanced == containing("so that many threads share a long segment\n"));
  CHECK(balanced.find("slow: one thread") == std::string::npos);

  const Op series = read_op(R"(op series(x[S], start[S]: int) -> y[S] {
    y[s] = sum(sin(x[s] * i) for i < start[s])
  })");
  const std::string serial = explained(series, {f32({10}), i32({10})});
  CHECK(serial == containing("slow: one thread runs each loop over i, since its bound depends on "
                             "start (line 2)\n"));
  CHECK(serial == containing("slow: low occupancy: only "));
  CHECK(serial == containing(" for 132 multiprocessors\n"));

  const Op count = read_op(kCount);
  CHECK(explained(count, {f32({1'000'000'000}), i32({1'000'000'000})}) ==
        containing("slow: about 2000 atomic adds contend for each element of y\n"));
  const std::string on_cpu = explained(count, {f32({1'000'000}), i32({1'000'000})}, "cpu");
  CHECK(on_cpu == containing("may reach one element (lines 3, 4)\n"));
  CHECK(on_cpu == containing("slow: only 1 task, and so 1 thread, since tasks may not add to"));

  CHECK(explained(builtin("potential"), {f32({32768, 3})}) ==
        containing("slow: compute-bound: about "));
}

TEST_CASE("hand-tuned kernels have the same summary") {
  const Recipe recipe{
      std::string(catalogue_source("roi_align")), "roi_align", {{Derivation::Kind::kVjp, {"x"}}}};
  const Op op = build(recipe);
  const Call call =
      bind_call(op, {f32({2, 250, 200, 300}), f32({10, 4}), i32({10}), f32({10, 250, 1, 1})}, {});
  const std::string text = compile(recipe, op, call, named_target("sm_90"), {}).explanation;
  CHECK(text == containing("2 kernels; moves 120 MB; the least possible is 120 MB\nscratch reach"));
  CHECK(text == containing("hand-tuned"));
}

TEST_CASE("the count of operations is a polynomial where data bounds a loop") {
  CHECK(describe_operations({1500}) == "1.50 thousand operations");
  CHECK(describe_operations({100, 20, 7}) ==
        "100 + 20 n + 7 n^2 operations, if each loop that data bounds runs n times");
}

TEST_CASE("bytes are shown to three digits") {
  CHECK(show_bytes(1) == "1 byte");
  CHECK(show_bytes(999) == "999 bytes");
  CHECK(show_bytes(1024) == "1.02 kB");
  CHECK(show_bytes(9996) == "10.0 kB");
  CHECK(show_bytes(999'600) == "1.00 MB");
  CHECK(show_bytes(536'870'912) == "537 MB");
  CHECK(show_bytes(4e15) == "4000 TB");
}

}  // namespace
}  // namespace og::test
