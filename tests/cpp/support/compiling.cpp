#include "tests/cpp/support/compiling.h"

#include <algorithm>
#include <iostream>
#include <numeric>

#include "jit/inspect/print_stage.h"
#include "jit/inspect/verify.h"
#include "jit/os/environment.h"
#include "tests/cpp/emulator/emulator.h"
#include "tests/cpp/support/dice.h"

namespace og::test {

const Context& context_of(Backend backend) {
  if (backend == Backend::kCpu) return cpu_context();
  return backend == Backend::kCuda ? cuda_context(0) : emulated_context();
}

bool all_aligned(const Tensors& tensors) {
  return std::ranges::all_of(tensors, [](const Tensor& tensor) {
    return address_of(tensor.data()) % kBufferAlignment == 0;
  });
}

std::vector<OpenSize> ranges_around(const Op& op, const std::vector<Call>& calls,
                                    std::uint64_t seed, bool opens_attributes) {
  Dice dice(seed);
  std::vector<OpenSize> open;
  for (const auto& [name, place, value] : sizes_of(op, calls[0])) {
    if (value == 0 || std::abs(value) > (1 << 27)) continue;
    std::int64_t least = std::abs(value);
    std::int64_t divisor = std::gcd(value, 4);
    for (const Call& call : calls) {
      for (const CallSize& other : sizes_of(op, call)) {
        if (other.name != name || other.value == 0) continue;
        least = std::min(least, std::abs(other.value));
        divisor = std::gcd(divisor, other.value);
      }
    }
    if (dice.chance(0.2) && least == std::abs(value)) continue;
    if (!opens_attributes && std::ranges::count(op.attributes, name, &Attribute::name) > 0)
      continue;
    const std::int64_t step = value > 0 ? divisor : -divisor;
    const std::int64_t inner = dice.chance(0.3) ? step : (least / divisor + 1) / 2 * step;
    const std::int64_t outer = 8 * value;
    open.push_back({.name = name,
                    .smallest = std::min(inner, outer),
                    .largest = std::max(inner, outer),
                    .divisor = divisor,
                    .typical = dice.pick({inner, value, value, 3 * value, outer})});
  }
  return open;
}

Variant checked_variant(const Op& op, const Call& call, const Target& target, CompileOptions how,
                        const std::optional<Recipe>& recipe) {
  const auto compiled = [&](const CompileOptions& options) {
    const auto observe = [&](std::string_view pass, const Stage& stage) {
      if (environment("OPGRAFT_TEST_PASSES"))
        std::cout << "== " << pass << '\n' << print(stage, call.arithmetic) << std::flush;
      verify(pass, stage);
    };
    return recipe ? compile(*recipe, op, call, target, options, observe)
                  : compile(op, call, target, options, observe);
  };
  const auto workspace_of = [](const Variant& variant) {
    return steps_for(variant, variant.guards.typical).workspace_bytes;
  };
  const bool is_twin = !how.aligned && !how.placement_seed && !how.workspace_limit;
  how.aligned |= is_twin;
  Variant variant = compiled(how);
  if (is_twin) {
    const std::int64_t reserved = workspace_of(variant);
    const auto [quick, sure] = options_for_misaligned(variant, how);
    variant = compiled(quick);
    if (workspace_of(variant) > reserved) variant = compiled(sure);
    ensure(workspace_of(variant) <= reserved, "a variant keeps to its workspace limit");
  }
  ensure(serves(variant, call), "a variant serves the call that it was compiled for");
  return variant;
}

}  // namespace og::test
