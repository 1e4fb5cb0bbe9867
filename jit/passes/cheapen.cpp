#include "jit/passes/cheapen.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "jit/ir/primitives.h"
#include "jit/program/bytes.h"
#include "jit/program/exact.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/logic.h"
#include "jit/value/real_range.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// One thing is done often, beside another, if this many times more.
constexpr double kOften = 16;
/// Anything above this is a normal number, whose reciprocal is finite...
constexpr double kTiny = 0x1p-100;
/// ...and this lifts anything below it to one.
constexpr double kLift = 0x1p64;
/// Values are shared graphs, so following one without a limit could take exponential time.
constexpr int kDeepestProof = 6;

/// A uniform value that a real is never below, such as `eps` for a sum of squares plus `eps`.
std::optional<Value> floor_of(const Value& value, int depth = 0) {
  if (is_uniform(value)) return value;
  if (depth == kDeepestProof || !(value.is(Prim::kAdd) || value.is(Prim::kMax))) return {};
  for (std::size_t side = 0; side < 2; ++side) {
    if (value.is(Prim::kAdd) && !is_never_below_zero(value[1 - side])) continue;
    if (auto floor = floor_of(value[side], depth + 1)) return floor;
  }
  return {};
}

Value quick_rsqrt(const Value& root) {
  const auto floor = floor_of(root[0]);
  if (!floor) return root;
  const Value premise = less(constant(kTiny), *floor);
  if (is_false(premise)) return root;
  return Value({.kind = Kind::kQuickRsqrt, .type = Type::kReal, .operands = {root[0], premise}});
}

/// With a second factor, since the reciprocal of a subnormal number is infinite.
Value by_reciprocal(const Value& dividend, const Value& divisor) {
  // Either answer is right near the limit, so the divisor need not have the same bits everywhere.
  const Value is_tiny =
      compare(Prim::kLessAtKink, simplified(Prim::kAbs, {divisor}), constant(kTiny));
  const Value lift = select(is_tiny, constant(kLift), constant(1.0));
  return dividend * simplified(Prim::kDiv, {constant(1.0), divisor * lift}) * lift;
}

/// Whether it can grow a little and stay finite.
bool has_headroom(const Value& factor) {
  if (factor.is(Prim::kSelect)) return has_headroom(factor[1]) && has_headroom(factor[2]);
  if (factor.is(Prim::kDiv) && is_constant(factor[0], 1.0) && factor[1].is(Kind::kConstant)) {
    return std::abs(std::get<double>(factor[1]->constant)) >= kTiny;
  }
  return factor.is(Kind::kConstant) && std::abs(std::get<double>(factor->constant)) <= 1 / kTiny;
}

/// The exponent in base 2. It was rounded already, and one more rounding does no more harm.
Value in_base_2(const Value& exponent) {
  const Value log2e = constant(std::numbers::log2e);
  if (exponent.is(Prim::kNeg)) return -in_base_2(exponent[0]);
  for (std::size_t side = 0; exponent.is(Prim::kMul) && side < 2; ++side) {
    if (has_headroom(exponent[side])) return exponent[1 - side] * (exponent[side] * log2e);
  }
  return exponent * log2e;
}

class Cheapener {
 public:
  Cheapener(const Nest& nest, const ValueSet& exact, DType arithmetic, bool has_special_functions,
            bool is_busy)
      : exact_(exact),
        states_(nest.recurrence ? buffers_written(nest.recurrence->body) : BufferSet{}),
        // A recurrence waits for each of its operations, however much memory it moves.
        elements_(nest.recurrence || is_busy ? 0 : nest.elements_moved()),
        single_(arithmetic == DType::kF32),
        has_special_functions_(has_special_functions),
        has_quick_rsqrt_(has_special_functions && !nest.has_fixed_loops()) {}

  Value operator()(const Value& value) {
    if (const auto found = done_.find(value); found != done_.end()) return found->second;
    Values operands;
    for (const Value& operand : value->operands) operands.push_back((*this)(operand));
    Value result = rebuild(value, std::move(operands));
    if (result->type == Type::kReal && !exact_.contains(value)) {
      result = cheapened(result).labelled(value->label);
    }
    return done_.emplace(value, result).first->second;
  }

 private:
  /// A state often decays to zero, for which a GPU's division takes a slow path.
  [[nodiscard]] bool divides_a_state(const Value& quotient) const {
    return reads_any(quotient[0], states_);
  }

  [[nodiscard]] Value cheapened(const Value& value) const {
    const double times = typical_count(value.variables());
    if (times < kOften * elements_) return value;
    if (value.is(Prim::kDiv) &&
        (times >= kOften * typical_count(value[1].variables()) || divides_a_state(value))) {
      return by_reciprocal(value[0], value[1]);
    }
    if (!single_) return value;  // Only f32 has instructions for the rest.
    if (value.is(Prim::kExp)) return simplified(Prim::kExp2, {in_base_2(value[0])});
    const bool has_quick_form = value.is(Prim::kDiv) || value.is(Prim::kSqrt) ||
                                value.is(Prim::kSigmoid) || value.is(Prim::kSoftplus) ||
                                value.is(Prim::kPow);
    if (has_special_functions_ && has_quick_form && !is_uniform(value)) {
      Value::Node quick = value.node();
      quick.kind = Kind::kQuick;
      return Value(std::move(quick));
    }
    return has_quick_rsqrt_ && value.is(Prim::kRsqrt) ? quick_rsqrt(value) : value;
  }

  const ValueSet& exact_;
  BufferSet states_;
  double elements_;
  bool single_;
  bool has_special_functions_;
  bool has_quick_rsqrt_;
  std::unordered_map<Value, Value> done_;
};

/// Of its arithmetic on reals, for each byte that it must move.
double instructions_per_byte(const Program& program) {
  double instructions = 0;
  visit(program.roots(), [&](const Value& node) {
    if (node->type != Type::kReal || node->operands.empty()) return;
    instructions +=
        (node.is(Kind::kApply) ? primitive(node->prim).cost : 1) * typical_count(node.variables());
  });
  BufferSet buffers = buffers_in(program.roots());
  for (const Nest& nest : program.nests) {
    for (const Store& store : nest.all_stores()) buffers.insert(store.buffer);
  }
  double bytes = 1;
  for (const BufferRef& buffer : buffers) bytes += bytes_in(*buffer);
  return instructions / bytes;
}

}  // namespace

Program cheapen(Program program, std::optional<SpecialFunctions> special) {
  const bool is_busy =
      special && instructions_per_byte(program) > special->from_instructions_per_byte;
  const ValueSet exact = find_exactness(program).values;
  for (Nest& nest : program.nests) {
    Cheapener cheapener(nest, exact, program.scratch.format_of(Type::kReal), special.has_value(),
                        is_busy);
    nest = map_values(std::move(nest), std::ref(cheapener));
  }
  return program;
}

}  // namespace og
