#include "jit/derive/tidy/fold_accumulators.h"

#include <optional>
#include <unordered_map>

#include "jit/derive/tidy/jumps.h"
#include "jit/derive/walk.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

constexpr int kMostWrites = 8;

/// All that a statement does, if that is to add to one real or bool scalar.
struct Addition {
  std::string target;
  Expr value;
  int writes;
};

Expr zero_of(Type type) { return type == Type::kBool ? boolean(false) : real(0); }

Expr added(const Expr& a, const Expr& b) {
  return Expr::apply(a.type() == Type::kBool ? Prim::kOr : Prim::kAdd, {a, b});
}

std::optional<Addition> addition_of(const Stmt& stmt) {
  if (const auto* write = std::get_if<Write>(&stmt.node)) {
    if (!write->indices.empty() || write->value.type() == Type::kInt ||
        write->update != Update::kAdd)
      return std::nullopt;
    return Addition{write->target, write->value, 1};
  }
  const auto* branch = std::get_if<If>(&stmt.node);
  if (branch == nullptr || branch->then_body.size() != 1 || branch->else_body.size() > 1) {
    return std::nullopt;
  }
  const std::optional<Addition> taken = addition_of(branch->then_body.front());
  if (!taken) return std::nullopt;
  const std::optional<Addition> other =
      branch->else_body.empty() ? Addition{taken->target, zero_of(taken->value.type()), 0}
                                : addition_of(branch->else_body.front());
  if (!other || other->target != taken->target) return std::nullopt;
  return Addition{taken->target, select(branch->condition, taken->value, other->value),
                  taken->writes + other->writes};
}

class Folder {
 public:
  explicit Folder(const Block& body) : exact_(find_jump_inputs(body).names) {
    visit_statements(body, [&](const Stmt& stmt) {
      if (const auto* write = std::get_if<Write>(&stmt.node)) ++writes_[write->target];
    });
  }

  void fold(Block& block) {
    choose(block);
    std::unordered_map<std::string, Expr> sums;
    Block result;
    for (Stmt& stmt : block) {
      const auto* acc = std::get_if<Acc>(&stmt.node);
      const std::optional<Addition> addition = addition_of(stmt);
      if (acc != nullptr && folded_.contains(acc->name)) {
        if (writes_[acc->name] == 0)
          result.push_back({Let{acc->name, zero_of(acc->type)}, stmt.line});
      } else if (addition && folded_.contains(addition->target)) {
        const auto [sum, is_first] = sums.try_emplace(addition->target, addition->value);
        if (!is_first) sum->second = added(sum->second, addition->value);
        writes_[sum->first] -= addition->writes;
        if (writes_[sum->first] == 0) result.push_back({Let{sum->first, sum->second}, stmt.line});
      } else {
        for (Block* inner : parts_of(stmt).blocks) fold(*inner);
        result.push_back(std::move(stmt));
      }
    }
    block = std::move(result);
  }

  [[nodiscard]] const Names& folded() const { return folded_; }

 private:
  void choose(const Block& block) {
    std::unordered_map<std::string, int> plain_writes;
    for (const Stmt& stmt : block) {
      if (const auto addition = addition_of(stmt))
        plain_writes[addition->target] += addition->writes;
    }
    for (const Stmt& stmt : block) {
      const auto* acc = std::get_if<Acc>(&stmt.node);
      if (acc == nullptr || acc->type == Type::kInt || !acc->shape.empty()) continue;
      const int writes = writes_[acc->name];
      if (writes == plain_writes[acc->name] && writes <= kMostWrites &&
          !exact_.contains(acc->name)) {
        folded_.insert(acc->name);
      }
    }
  }

  Names exact_;
  std::unordered_map<std::string, int> writes_;  // Those not yet folded.
  Names folded_;
};

}  // namespace

Block fold_accumulators(Block body) {
  Folder folder(body);
  folder.fold(body);
  read_as_variables(body, folder.folded());
  return body;
}

}  // namespace og
