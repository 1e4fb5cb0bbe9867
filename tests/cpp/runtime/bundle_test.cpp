#include "jit/runtime/bundle/bundle.h"

#include <algorithm>
#include <array>

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/runtime/bundle/format.h"
#include "jit/runtime/bundle/loaded.h"
#include "jit/runtime/cuda/cuda_context.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/plan.h"
#include "jit/runtime/recording.h"
#include "tests/cpp/runtime/child.h"
#include "tests/cpp/runtime/fake_driver.h"
#include "tests/cpp/support/contractions.h"

namespace og::test {
namespace {

std::shared_ptr<const Definition> gather_op() {
  const Recipe recipe{"op pick(x[N], at[K]: int; gain = 1.0) -> y[K] { y[k] = gain * x[at[k]] }",
                      "pick"};
  return std::make_shared<const Definition>(recipe, build(recipe));
}

Call call_of(const Op& op, std::int64_t count) {
  return bind_call(op, {row_major(DType::kF32, {3}), row_major(DType::kI64, {count})});
}

/// With code that is no code, for tests that only parse.
std::string small_bundle(const std::string& target) {
  const auto definition = gather_op();
  const Call call = call_of(definition->op, 8);
  const Variant variant =
      compile(definition->op, call, cpu_target(), {.open_sizes = {{"K", 1, 64}}});
  return serialize({{definition->recipe, {{target, {}, call, {variant, "code"}}}}});
}

TEST_CASE("a bundle that is cut short or has a wrong byte is refused") {
  const std::string bytes = small_bundle("sm_90");
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] ^= 4;
    REQUIRE_THROWS_AS(parse_bundle(flipped), ArgumentError);
    REQUIRE_THROWS_AS(parse_bundle(bytes.substr(0, at)), ArgumentError);
  }
  CHECK_FAILS(parse_bundle(bytes.substr(0, 200)), ArgumentError,
              "the bundle is damaged: it is cut short");
  CHECK_FAILS(parse_bundle("PK"), ArgumentError, "that is not a bundle");
  CHECK_FAILS(parse_bundle("opgraft-bundle 2\n"), ArgumentError,
              "needs a later release of opgraft: its version is 2");
  CHECK_FAILS(parse_bundle(kBundleFormat.write({{"tuning"}})), ArgumentError,
              "this release has no record 'tuning'");
}

TEST_CASE("a bundle whose checksum holds is still checked") {
  const auto with = [](std::string_view word, std::size_t field, const std::string& text) {
    std::vector<Record> records = kBundleFormat.read(small_bundle("sm_90"));
    std::ranges::find(records, word, &Record::word)->fields.at(field) = text;
    return parse_bundle(kBundleFormat.write(records));
  };
  CHECK_FAILS(with("tensor", 1, "7"), ArgumentError, "('tensor') is wrong");
  CHECK_FAILS(with("launch", 1, "999"), ArgumentError, "('launch') is wrong");
  CHECK_FAILS(with("open", 3, "0"), ArgumentError, "('open') is wrong");
  CHECK_FAILS(with("open", 0, "M"), ArgumentError, "no call has a size M");
  CHECK_FAILS(with("input", 0, "i32"), ArgumentError, "do not fit the op pick");
}

TEST_CASE("a bundle for no device of this machine names both") {
  CHECK_FAILS(load_bundle(small_bundle("riscv64")), BackendError,
              "the bundle has kernels for riscv64, but this machine has only ");
  CHECK(!has_loaded_a_bundle());
}

TEST_CASE("a GPU takes the latest cubin of its major version that is not after its own") {
  const auto fitness = [](const char* code, const char* gpu) {
    return fitness_of(code, named_target(gpu));
  };
  CHECK(fitness("sm_86", "sm_89") > fitness("sm_80", "sm_89"));
  CHECK(fitness("sm_80", "sm_89") > 0);
  CHECK(fitness("sm_89", "sm_86") == 0);
  CHECK(fitness("sm_80", "sm_90") == 0);
  CHECK(fitness("sm_80", "sm_87") == 0);
  CHECK(fitness("x86-64", "sm_90") == 0);
  CHECK(fitness("sm_90", "cpu") == 0);
}

TEST_CASE("what ran on the CPU is launched on a GPU from a bundle, with no NVRTC") {
  if (!has_nvrtc() || !in_new_process("what ran on the CPU is launched*")) return;
  const auto definition = gather_op();
  const Op& op = definition->op;
  Recording recording;
  for (const std::int64_t count : {1001, 2001})
    Plan(cpu_context(), definition, call_of(op, count), {}, {});
  load_bundle(serialize(recording.bundle_for({"sm_80", "sm_90", "cpu"})));

  FakeDriver fake;  // Its GPU is an sm_86.
  const std::unique_ptr<Context> gpu = make_cuda_context(fake.driver, 0);
  const auto compiles = [] { return value_of(Counter::kCompiles) + value_of(Counter::kDiskHits); };
  const std::uint64_t before = compiles();
  const Plan plan(*gpu, definition, call_of(op, 1503), {}, {});
  for (const std::uintptr_t misalignment : {0, 8}) {
    const std::array<const void*, 2> inputs{reinterpret_cast<void*>(0x1000),
                                            reinterpret_cast<void*>(0x100000 + misalignment)};
    void* const output = reinterpret_cast<void*>(0x200000);
    plan.run(inputs.data(), &output, nullptr, nullptr, nullptr);
  }
  CHECK(fake.launches.size() == 2);
  CHECK(compiles() == before);

  const Plan lacking(*gpu, definition, call_of(op, 1), {}, {.mode = {.deterministic = true}});
  CHECK(compiles() == before + 1);
}

TEST_CASE("a bundle holds a variant's precision, and the shared memory that its launch asks for") {
  const Recipe recipe{kMatmul, "matmul"};
  const auto definition = std::make_shared<const Definition>(recipe, build(recipe));
  const Call call =
      bind_call(definition->op, std::vector(2, row_major(DType::kBF16, {2048, 2048})), {});
  constexpr Mode kFast{.precision = Precision::kFast};
  Variant variant = compile(definition->op, call, named_target("sm_86"), {.mode = kFast});
  variant.launches.at(0).shared_bytes = 70000;
  const std::string bytes = serialize({{recipe, {{"sm_86", kFast, call, {variant, "code"}}}}});
  const Bundle bundle = parse_bundle(bytes);
  CHECK(bundle.at(0).variants.at(0).mode == kFast);
  CHECK(bundle.at(0).variants.at(0).aligned.variant.launches.at(0).shared_bytes == 70000);

  // The fake driver refuses a launch that asks for more than its kernel was given.
  FakeDriver fake;
  const std::unique_ptr<Context> gpu = make_cuda_context(fake.driver, 0);
  const Executable executable(gpu->load_code(variant, "code"), steps_for(variant, call));
  const std::array<const void*, 2> inputs{};
  const std::array<void*, 1> outputs{};
  gpu->run(executable, {.inputs = inputs, .outputs = outputs}, nullptr);
  CHECK(fake.launches.size() == 1);
}

}  // namespace
}  // namespace og::test
