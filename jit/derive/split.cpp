#include "jit/derive/split.h"

#include <unordered_map>

namespace og {
namespace {

class Splitter {
 public:
  Splitter(Activity& activity, NameSupply& names) : activity_(&activity), names_(&names) {}

  Block split(const Block& block) && {
    for (Stmt stmt : block) {
      line_ = stmt.line;
      if (auto* let = std::get_if<Let>(&stmt.node)) {
        let->value = one_step(let->value);
      } else if (auto* write = std::get_if<Write>(&stmt.node)) {
        if (activity_->of(write->value)) write->value = named(write->value);
      }
      result_.push_back(std::move(stmt));
    }
    return std::move(result_);
  }

 private:
  Expr one_step(const Expr& expr) {
    if (expr.kind() != Expr::Kind::kApply || expr.is(Prim::kSelect) || !activity_->of(expr)) {
      return expr;
    }
    std::vector<Expr> operands;
    operands.reserve(expr.operands().size());
    for (const Expr& operand : expr.operands()) operands.push_back(named(operand));
    return expr.with_operands(std::move(operands));
  }

  Expr named(const Expr& expr) {
    if (expr.kind() == Expr::Kind::kLiteral || expr.kind() == Expr::Kind::kVariable) return expr;
    if (const auto known = named_.find(expr); known != named_.end()) return known->second;
    Expr value = one_step(expr);
    Expr variable = Expr::variable(names_->fresh("t"), expr.type());
    result_.push_back({Let{variable.name(), std::move(value)}, line_});
    activity_->analyze(result_.back());
    named_.emplace(expr, variable);
    return variable;
  }

  Activity* activity_;
  NameSupply* names_;
  std::unordered_map<Expr, Expr> named_;
  Block result_;
  int line_ = 0;
};

}  // namespace

Block split(const Block& block, Activity& activity, NameSupply& names) {
  return Splitter(activity, names).split(block);
}

}  // namespace og
