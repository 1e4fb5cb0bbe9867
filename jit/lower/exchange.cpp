#include "jit/lower/exchange.h"

#include "jit/kernel/placement.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

Value moved(const Intrinsic::Operation& how, const Values& operands) {
  const Value& value = operands[0];
  return value.is(Kind::kConstant) ? value : intrinsic(how, operands, value);
}

/// `parts` holds a power of two.
Partial fold_tree(Combine how, std::vector<Partial> parts) {
  for (std::size_t half = parts.size() / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) parts[i] = combine(how, parts[i], parts[i + half]);
  }
  return parts[0];
}

}  // namespace

Value lane_of(const Value& value, const Value& lane, std::int64_t number) {
  return value.depends_on(lane) ? moved(Intrinsic::Extract{number}, {value, lane}) : value;
}

Value shuffled(const Value& value, unsigned bit) { return moved(Intrinsic::Shuffle{bit}, {value}); }

Partial fold_lanes(Combine how, const Partial& own, const ThreadIds& ids) {
  std::vector<Partial> parts;
  for (std::int64_t lane = 0; lane <= ids.lane->bounds.high; ++lane) {
    parts.push_back(own.map([&](const Value& value) { return lane_of(value, ids.lane, lane); }));
  }
  return fold_tree(how, std::move(parts));
}

Partial fold_threads(Combine how, Partial own, unsigned bits, const ThreadIds& ids) {
  for (unsigned bit = kWarp / 2; bit > 0; bit /= 2) {
    if ((bits & bit) == 0) continue;
    own = combine(how, own, own.map([&](const Value& value) { return shuffled(value, bit); }));
  }
  const unsigned warp_bits = bits & ~(kWarp - 1U);
  if (warp_bits == 0) return own;

  const Value first =
      simplified(Prim::kBitAnd, {ids.thread, int_value(~warp_bits & (kLargestBlock - 1U))});
  const Partial shared =
      own.map([](const Value& value) { return moved(Intrinsic::Shared{}, {value}); });
  std::vector<Partial> parts;
  for (unsigned offset = 0; offset <= warp_bits; offset += kWarp) {
    if ((offset & ~warp_bits) != 0) continue;
    parts.push_back(shared.map([&](const Value& value) {
      return moved(Intrinsic::Peer{}, {value, first + int_value(offset)});
    }));
  }
  return fold_tree(how, std::move(parts));
}

}  // namespace og
