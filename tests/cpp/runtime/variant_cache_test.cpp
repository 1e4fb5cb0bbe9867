// The variants that a GPU would be given. None is compiled to machine code.
#include "jit/runtime/variants/variant_cache.h"

#include <set>

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/contractions.h"
#include "tests/cpp/support/dice.h"
#include "tests/cpp/support/ops.h"

namespace og::test {
namespace {

using Int = std::int64_t;

class IdleGpu final : public Context {
 public:
  [[nodiscard]] const Target& target() const override { return target_; }
  void run(const Executable& /*executable*/, const Buffers& /*buffers*/,
           void* /*stream*/) const override {}
  void synchronize() const override {}
  [[nodiscard]] void* allocate(std::size_t /*bytes*/) const override { return nullptr; }
  void release(void* /*memory*/) const override {}
  void copy(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/,
            void* /*stream*/) const override {}
  [[nodiscard]] std::shared_ptr<const Module> load_code(
      const Variant& /*variant*/, const std::string& /*code*/) const override {
    return nullptr;
  }

 private:
  [[nodiscard]] std::string compile(const std::string& /*source*/) const override { return ""; }

  Target target_ = named_target("sm_90");
};

const IdleGpu& gpu() {
  static const IdleGpu only;
  return only;
}

Definition define(std::string_view source, std::vector<Derivation> steps = {}) {
  const Recipe recipe{std::string(source), read_op(source).name, std::move(steps)};
  return {recipe, build(recipe)};
}

Layout f32(Shape shape) { return row_major(DType::kF32, std::move(shape)); }

TEST_CASE("a variant for misaligned buffers never takes more workspace than the plan asked for") {
  const Definition gradient = define(kRmsNorm, {{Derivation::Kind::kVjp, {"x", "w"}}});
  std::set<const LoadedVariant*> twins;
  Dice dice(0);
  for (int step = 0; step < 300; ++step) {
    const Layout x = f32({dice.between(2000, 40000), 1024});
    const Call call = bind_call(gradient.op, {x, f32({1024}), x});
    const Int reserved =
        steps_for(variant_for(gpu(), gradient, call, {}).variant, call).workspace_bytes;
    const LoadedVariant& twin = misaligned_variant_for(gpu(), gradient, call, {});
    REQUIRE(reserved > 0);
    REQUIRE(steps_for(twin.variant, call).workspace_bytes <= reserved);
    twins.insert(&twin);
  }
  CHECK(twins.size() <= 5);
}

TEST_CASE("fast precision has variants of its own, unless full ones were compiled ahead") {
  const Definition product = define(kMatmul);
  constexpr Mode kFast{.precision = Precision::kFast};
  const auto call_of = [&](Int size) {
    return bind_call(product.op, {f32({size, size}), f32({size, size})}, {});
  };
  const auto precision_at = [&](Int size, Mode mode) {
    return variant_for(gpu(), product, call_of(size), mode).options.mode.precision;
  };
  CHECK(precision_at(1024, {}) == Precision::kFull);
  CHECK(precision_at(1024, kFast) == Precision::kFast);
  prepare_variants(gpu(), product, {call_of(512)}, {});
  CHECK(precision_at(512, kFast) == Precision::kFull);
  prepare_variants(gpu(), product, {call_of(512)}, kFast);
  CHECK(precision_at(512, kFast) == Precision::kFast);
  CHECK(precision_at(512, {}) == Precision::kFull);
}

TEST_CASE("scratch that grows faster than the tensors stays within its limit") {
  const Definition gradient =
      define(catalogue_source("potential"), {{Derivation::Kind::kVjp, {"x"}}});
  std::set<const LoadedVariant*> variants;
  for (Int count = 20001; count < 200000; count += 1000) {
    const Call call = bind_call(gradient.op, {f32({count, 3}), f32({})});
    const LoadedVariant& loaded = variant_for(gpu(), gradient, call, {});
    REQUIRE(steps_for(loaded.variant, call).workspace_bytes <= 2 * (24 * count + 4) + 64'000'000);
    variants.insert(&loaded);
  }
  CHECK(variants.size() <= 6);
}

TEST_CASE("a detector's gradient takes few variants in either mode, with no boxes too") {
  const Definition gradient =
      define(catalogue_source("roi_align"), {{Derivation::Kind::kVjp, {"x"}}});
  for (const bool deterministic : {false, true}) {
    std::set<std::string> sources;
    Dice dice(1);
    for (Int step = 0; step < 200; ++step) {
      const Int count = step % 50 == 0 ? 0 : dice.between(1, 1000);
      const Call call =
          bind_call(gradient.op,
                    {f32({2, 256, dice.between(100, 340), dice.between(100, 340)}), f32({count, 4}),
                     row_major(DType::kI64, {count}), f32({count, 256, 7, 7})},
                    {{"out_h", Int{7}}, {"out_w", Int{7}}});
      const Variant& variant = variant_for(gpu(), gradient, call, {deterministic}).variant;
      REQUIRE(variant.source.empty() == (count == 0));
      if (count > 0) sources.insert(variant.source);
    }
    CHECK(sources.size() <= 4);
  }
}

}  // namespace
}  // namespace og::test
