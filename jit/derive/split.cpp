#include "jit/derive/split.h"

#include <unordered_map>

#include "jit/derive/shared_selects.h"

namespace og {
namespace {

class Splitter {
 public:
  Splitter(Activity& activity, NameSupply& names) : activity_(&activity), names_(&names) {}

  Block split(const Block& block) && {
    for (Stmt stmt : block) {
      line_ = stmt.line;
      if (auto* let = std::get_if<Let>(&stmt.node)) {
        if (activity_->of(let->value)) let->value = one_step(name_shared(let->value));
      } else if (auto* write = std::get_if<Write>(&stmt.node)) {
        if (activity_->of(write->value)) write->value = named(name_shared(write->value));
      }
      result_.push_back(std::move(stmt));
    }
    return std::move(result_);
  }

 private:
  Expr name_shared(const Expr& root) {
    const std::unordered_map<Expr, Expr> shared = find_shared_selects(root, *activity_);
    if (shared.empty()) return root;
    std::unordered_map<Expr, Expr> rebuilt;
    visit(root, [&](const Expr& node) {
      std::vector<Expr> operands;
      for (const Expr& operand : node.operands()) operands.push_back(rebuilt.at(operand));
      Expr value = node.with_operands(std::move(operands));
      if (const auto found = shared.find(node); found != shared.end()) {
        const Expr& needed = found->second;
        value = named(needed == boolean(true) ? value : select(needed, value, real(0)));
      }
      rebuilt.emplace(node, value);
    });
    return rebuilt.at(root);
  }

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
