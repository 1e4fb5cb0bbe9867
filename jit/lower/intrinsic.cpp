#include "jit/lower/intrinsic.h"

#include "jit/support/overloaded.h"

namespace og {
namespace {

std::int64_t immediate_of(const Intrinsic::Operation& operation) {
  return match(
      operation,
      [](const Intrinsic::WideLoad& load) { return static_cast<std::int64_t>(load.lanes); },
      [](const Intrinsic::Extract& extract) { return extract.lane; },
      [](const Intrinsic::Shuffle& shuffle) { return std::int64_t{shuffle.bits}; },
      [](const Intrinsic::HostProduct& product) { return product.number; },
      [](const Intrinsic::Variable& variable) { return variable.number + (variable.loop << 32U); },
      [](const auto& /*plain*/) { return std::int64_t{0}; });
}

}  // namespace

Value intrinsic(const Intrinsic::Operation& operation, Values operands, const Value& like) {
  constexpr auto kFirst = static_cast<std::size_t>(Kind::kIntrinsic);
  static_assert(kFirst + std::variant_size_v<Intrinsic::Operation> <=
                static_cast<std::size_t>(Kind::kNarrowInt));
  const auto* variable = std::get_if<Intrinsic::Variable>(&operation);
  const Combine sums = variable != nullptr && variable->is_f64 ? Combine::kAddInF64 : Combine::kAdd;
  Value::Lowered lowered{.intrinsic = std::make_shared<const Intrinsic>(Intrinsic{operation}),
                         .digest = digest_of_operation(kFirst + operation.index(), like->type,
                                                       Prim::kAdd, sums, immediate_of(operation)),
                         .is_variable = variable != nullptr,
                         .binds_lane = std::holds_alternative<Intrinsic::Extract>(operation)};
  return Value(
      {.kind = Kind::kIntrinsic,
       .type = like->type,
       .operands = std::move(operands),
       .buffer = std::holds_alternative<Intrinsic::WideLoad>(operation) ? like->buffer : nullptr,
       .lowered = std::move(lowered),
       .bounds = like->bounds,
       .label = like->label});
}

}  // namespace og
