#include "jit/ir/static_value.h"

#include <array>
#include <limits>
#include <memory_resource>
#include <unordered_map>

#include "jit/ir/primitives.h"

namespace og {
namespace {

using Int = std::int64_t;

bool wraps(Prim prim, Int a, Int b, Int result) {
  constexpr Int kLowest = std::numeric_limits<Int>::min();
  switch (prim) {
    case Prim::kAdd: return __builtin_add_overflow(a, b, &result);
    case Prim::kSub: return __builtin_sub_overflow(a, b, &result);
    case Prim::kMul: return __builtin_mul_overflow(a, b, &result);
    case Prim::kNeg:
    case Prim::kAbs: return a == kLowest;
    case Prim::kFloorDiv: return a == kLowest && b == -1;
    case Prim::kShiftLeft: return a != 0 && b > 0 && (b > 63 || (result >> b) != a);
    default: return false;
  }
}

class StaticEvaluator {
 public:
  StaticEvaluator(const NameLookup& lookup, DType arithmetic, std::pmr::memory_resource* memory)
      : lookup_(lookup), arithmetic_(arithmetic), known_(memory) {}

  std::optional<Scalar> value_of(const Expr& expr) {
    switch (expr.kind()) {
      case Expr::Kind::kLiteral:
        if (expr.type() != Type::kReal) return expr.value();
        return round_to(arithmetic_, std::get<double>(expr.value()));
      case Expr::Kind::kVariable:
      case Expr::Kind::kChoice: return named(expr);
      case Expr::Kind::kRead: return std::nullopt;
      case Expr::Kind::kApply: break;
    }
    if (const auto found = known_.find(expr.digest()); found != known_.end()) return found->second;
    return known_.emplace(expr.digest(), applied(expr)).first->second;
  }

  [[nodiscard]] bool wrapped() const { return wrapped_; }

 private:
  [[nodiscard]] std::optional<Scalar> named(const Expr& expr) const {
    const std::optional<Scalar> value = lookup_(expr.name());
    if (!value || expr.type() != Type::kBool) return value;
    if (expr.kind() == Expr::Kind::kChoice) return *value == expr.value();
    return *value == Scalar{true} || *value == Scalar{Int{1}};
  }

  std::optional<Scalar> applied(const Expr& expr) {
    const std::optional<Scalar> a = value_of(expr.operand(0));
    if (!a) return a;
    if (expr.is(Prim::kSelect)) return value_of(expr.operand(std::get<bool>(*a) ? 1 : 2));
    if (expr.is(Prim::kAnd)) return std::get<bool>(*a) ? value_of(expr.operand(1)) : a;
    if (expr.is(Prim::kOr)) return std::get<bool>(*a) ? a : value_of(expr.operand(1));
    const std::optional<Scalar> b = expr.operands().size() > 1 ? value_of(expr.operand(1)) : a;
    if (!b) return b;
    const std::array operands{*a, *b};
    const Scalar result =
        evaluate(expr.prim(), std::span(operands).first(expr.operands().size()), arithmetic_);
    if (expr.type() == Type::kInt && type_of(*a) == Type::kInt) {
      wrapped_ |= wraps(expr.prim(), std::get<Int>(*a), std::get<Int>(*b), std::get<Int>(result));
    }
    return result;
  }

  const NameLookup& lookup_;
  DType arithmetic_;
  std::pmr::unordered_map<Digest, std::optional<Scalar>> known_;
  bool wrapped_ = false;
};

}  // namespace

StaticValue static_value(const Expr& expr, const NameLookup& lookup, DType arithmetic) {
  // Requirements are evaluated at every run, so a small one must not allocate.
  std::array<std::byte, 1024> buffer{};
  std::pmr::monotonic_buffer_resource memory(buffer.data(), buffer.size());
  StaticEvaluator evaluator(lookup, arithmetic, &memory);
  const std::optional<Scalar> value = evaluator.value_of(expr);
  return {value, evaluator.wrapped()};
}

}  // namespace og
