#include "jit/derive/last_writes.h"

#include <algorithm>

#include "jit/derive/terms.h"
#include "jit/derive/tidy/remove_dead_code.h"
#include "jit/derive/walk.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

/// Whether `loop` runs over all of `axis`, and changes nothing else about where the target is
/// written.
bool only_moves_along(const For& loop, const Acc& target, std::size_t axis) {
  if (loop.range.begin != integer(0) || loop.range.end != target.shape[axis]) return false;
  Names moving{loop.range.variable};
  const auto moves = [&](const Expr& expr) {
    Names names;
    collect_names(expr, names);
    return std::ranges::any_of(names,
                               [&](const std::string& name) { return moving.contains(name); });
  };
  bool holds = true;
  visit_statements(loop.body, [&](const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    const auto* let = std::get_if<Let>(&stmt.node);
    if (write != nullptr && write->target == target.name) {
      holds &= write->indices[axis] == Expr::variable(loop.range.variable, Type::kInt) &&
               std::ranges::count_if(write->indices, moves) == 1;
    } else if (const std::string* subject = subject_of(stmt)) {
      if (let == nullptr || moves(let->value)) moving.insert(*subject);
    } else if (!writes_to(target.name, {&stmt, 1}).empty()) {
      holds &= !std::holds_alternative<Scan>(stmt.node) &&
               std::ranges::none_of(expressions_of(stmt), moves);
    }
  });
  return holds;
}

/// The axes along which every element has the same last write.
std::vector<std::size_t> idle_axes(const Block& body, const Acc& target) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < target.shape.size(); ++axis) {
    std::size_t covered = 0;
    visit_statements(body, [&](const Stmt& stmt) {
      const auto* loop = std::get_if<For>(&stmt.node);
      if (loop != nullptr && only_moves_along(*loop, target, axis))
        covered += writes_to(target.name, loop->body).size();
    });
    if (covered == writes_to(target.name, body).size()) axes.push_back(axis);
  }
  return axes;
}

class Search {
 public:
  Search(const Block& body, const Acc& target, NameSupply& names)
      : target_(target), idle_(idle_axes(body, target)), writers_(target.name, body, names) {
    while (lasts_.size() < writers_.digits()) lasts_.push_back(names.fresh(target.name));
    if (std::ranges::count(writes_to(target.name, body), Update::kAdd, &Write::update) > 0)
      is_replaced_ = names.fresh(target.name);
  }

  Block run(Block body) const {
    Block searches;
    for (std::size_t level = 0; level < lasts_.size(); ++level) extend(searches, search(level));
    if (is_replaced_) extend(searches, search(std::nullopt));
    visit_terms(body, target_.name, [&](Stmt& stmt, const Rank& rank) {
      const auto& write = std::get<Write>(stmt.node);
      const std::vector<Expr> at = narrowed(write.indices, 0);
      const Expr counts = write.update == Update::kSet ? has_digits(boolean(true), rank, lasts_, at)
                                                       : follows_the_last(rank, at);
      stmt.node = If{counts, {stmt}, {}};
    });
    body.insert(body.begin() + static_cast<std::ptrdiff_t>(writers_.place()), searches.begin(),
                searches.end());
    return body;
  }

 private:
  [[nodiscard]] std::vector<Expr> narrowed(std::vector<Expr> along_axes, std::int64_t idle) const {
    for (const std::size_t axis : idle_) along_axes[axis] = integer(idle);
    return along_axes;
  }

  /// For one digit of the last `=` of each element, or without a level for whether there is any.
  [[nodiscard]] Block search(std::optional<std::size_t> level) const {
    const Acc table{level ? lasts_[*level] : is_replaced_.value(), level ? Type::kInt : Type::kBool,
                    narrowed(target_.shape, 1)};
    const auto offer = [&](const Write& write, const Rank& rank) -> Block {
      if (write.update != Update::kSet) return {};
      const std::vector<Expr> at = narrowed(write.indices, 0);
      Expr counts = has_digits(boolean(true), rank, std::span(lasts_).first(level.value_or(0)), at);
      for (const std::size_t axis : idle_)
        counts = both(counts, Expr::apply(Prim::kEqual, {write.indices[axis], integer(0)}));
      const Write term = level ? Write{table.name, at, digit_at(rank, *level), false, Update::kMax}
                               : Write{table.name, at, boolean(true)};
      return {{If{counts, {{term}}, {}}}};
    };
    return remove_dead_code(writers_.again(table, target_.name, offer), {{.name = table.name}});
  }

  [[nodiscard]] Expr follows_the_last(const Rank& rank, const std::vector<Expr>& at) const {
    Expr follows = Expr::apply(Prim::kNot, {Expr::read(is_replaced_.value(), Type::kBool, at)});
    for (std::size_t level = 0; level < lasts_.size(); ++level) {
      const Expr is_later = Expr::apply(
          Prim::kLess, {Expr::read(lasts_[level], Type::kInt, at), digit_at(rank, level)});
      follows = Expr::apply(
          Prim::kOr, {follows, has_digits(is_later, rank, std::span(lasts_).first(level), at)});
    }
    return follows;
  }

  const Acc& target_;
  std::vector<std::size_t> idle_;
  Writers writers_;
  std::vector<std::string> lasts_;  // For each digit.
  std::optional<std::string> is_replaced_;
};

}  // namespace

Block keep_last_writes(Block body, const Acc& target, NameSupply& names) {
  const Search search(body, target, names);
  return search.run(std::move(body));
}

}  // namespace og
