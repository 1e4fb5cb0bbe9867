#include "jit/derive/worth_keeping.h"

#include <algorithm>
#include <functional>
#include <span>

#include "jit/derive/dependence.h"
#include "jit/derive/signature.h"
#include "jit/derive/walk.h"
#include "jit/ir/primitives.h"
#include "jit/ir/state.h"

namespace og {
namespace {

using Shape = std::vector<Expr>;

bool mentions(const Expr& expr, const Names& names) {
  bool found = false;
  visit(expr, [&](const Expr& node) { found |= is_place(node) && names.contains(node.name()); });
  return found;
}

/// Whether it names only what a call fixes, and drops no high bits: a hash of the sizes may wrap
/// round, which the size of an output must not.
bool can_size_an_output(const Expr& size, const Names& fixed) {
  bool can = true;
  visit(size, [&](const Expr& node) {
    can &= is_place(node)
               ? fixed.contains(node.name())
               : !node.is(Prim::kMod) && !node.is(Prim::kBitAnd) && !node.is(Prim::kShiftRight);
  });
  return can;
}

bool reads_any_of(const Stmt& stmt, const Names& names) {
  return std::ranges::any_of(expressions_of(stmt),
                             [&](const Expr& expr) { return mentions(expr, names); });
}

void add_dependents(const Block& block, bool is_controlled, Names& names) {
  for (const Stmt& stmt : block) {
    const bool depends = is_controlled || reads_any_of(stmt, names);
    for (const Block* inner : parts_of(stmt).blocks) add_dependents(*inner, depends, names);
    if (const std::string* subject = subject_of(stmt); subject != nullptr && depends)
      names.insert(*subject);
  }
}

/// Repeats `add` until it finds no more.
Names closure_of(Names names, const std::function<void(Names&)>& add) {
  for (std::size_t known = 0; known != names.size();) {
    known = names.size();
    add(names);
  }
  return names;
}

/// `names`, and all whose values they may change.
Names with_dependents(const Block& body, Names names) {
  return closure_of(std::move(names), [&](Names& found) { add_dependents(body, false, found); });
}

/// `names`, and all that are computed from them other than through `except`. A guard around a value
/// does not count, since it changes none of its bits.
Names computed_from(const Block& body, Names names, const std::string& except) {
  return closure_of(std::move(names), [&](Names& found) {
    visit_statements(body, [&](const Stmt& stmt) {
      const std::string* subject = subject_of(stmt);
      if (subject != nullptr && *subject != except && reads_any_of(stmt, found))
        found.insert(*subject);
    });
  });
}

/// Whether the real `name` reaches a jump together with other data.
bool is_compared_with_data(const Block& body, const std::string& name, const Names& inputs) {
  const Names changed = with_dependents(body, {name});
  const Names other_data = computed_from(body, inputs, name);
  bool is_compared = false;
  visit_statements(body, [&](const Stmt& stmt) {
    for (const Expr& root : expressions_of(stmt)) {
      visit(root, [&](const Expr& node) {
        is_compared |= node.kind() == Expr::Kind::kApply && primitive(node.prim()).jumps &&
                       node.operand(0).type() == Type::kReal && mentions(node, changed) &&
                       mentions(node, other_data);
      });
    }
  });
  return is_compared;
}

/// Adds the ranges around each write to `target`, but none for a write in a scan.
bool add_loops_of_writes(const Block& block, const std::string& target, std::vector<Range>& loops) {
  bool writes = false;
  for (const Stmt& stmt : block) {
    if (const auto* write = std::get_if<Write>(&stmt.node)) writes |= write->target == target;
    if (std::holds_alternative<Scan>(stmt.node)) continue;
    for (const Block* inner : parts_of(stmt).blocks) {
      if (!add_loops_of_writes(*inner, target, loops)) continue;
      writes = true;
      if (const Range* range = range_of(stmt)) loops.push_back(*range);
    }
  }
  return writes;
}

/// The loops that `stmt`, which stands in `block`, reduces over. Most statements have none.
std::vector<Range> folded_by(const Stmt& stmt, const Block& block) {
  std::vector<Range> folded;
  if (const auto* reduce = std::get_if<Reduce>(&stmt.node)) folded.push_back(reduce->range);
  const auto* acc = std::get_if<Acc>(&stmt.node);
  if (acc != nullptr && acc->shape.empty()) add_loops_of_writes(block, acc->name, folded);
  return folded;
}

/// Adds the reductions that stand in any loop but those of `around`, and are not short.
void add_finer_reductions(const Block& block, const Names& around, bool is_finer, Names& found) {
  for (const Stmt& stmt : block) {
    if (is_finer && !std::ranges::all_of(folded_by(stmt, block), is_short))
      found.insert(*subject_of(stmt));
    const Range* range = range_of(stmt);
    const bool enters = range != nullptr && !around.contains(range->variable);
    for (const Block* inner : parts_of(stmt).blocks)
      add_finer_reductions(*inner, around, is_finer || enters, found);
  }
}

bool has_more_axes(Shape larger, const Shape& smaller) {
  for (const Expr& size : smaller) {
    const auto found = std::ranges::find(larger, size);
    if (found == larger.end()) return false;
    larger.erase(found);
  }
  return !larger.empty();
}

class Finder {
 public:
  Finder(const Op& op, const Op& gradient, std::int64_t longer)
      : op_(op), body_(gradient.body), longer_(longer), fixed_(size_names(op)) {
    for (const Attribute& attribute : op.attributes) {
      if (attribute.type != Type::kReal) fixed_.insert(attribute.name);
    }
    for (const Input& input : std::span(gradient.inputs).subspan(op.inputs.size())) {
      if (input.type == Type::kReal) seeded_.insert(input.name);
    }
    for (const Input& input : gradient.inputs) inputs_.insert(input.name);
    seeded_ = with_dependents(body_, std::move(seeded_));
    data_ = with_dependents(body_, inputs_);
  }

  std::vector<Keepable> run() && {
    search(body_, {});
    return std::move(found_);
  }

 private:
  void search(const Block& block, const std::vector<Range>& loops) {
    for (const Stmt& stmt : block) {
      if (const auto* loop = std::get_if<For>(&stmt.node)) {
        if (!can_size_an_output(loop->range.end - loop->range.begin, fixed_)) continue;
        std::vector<Range> inside = loops;
        inside.push_back(loop->range);
        search(loop->body, inside);
      } else if (const auto* branch = std::get_if<If>(&stmt.node)) {
        search(branch->then_body, loops);
        search(branch->else_body, loops);
      } else if (can_be_kept(stmt)) {
        const Expr pays = stmt.is_kept ? boolean(true) : pays_unasked(stmt, block, loops);
        if (pays != boolean(false) &&
            (is_search(stmt) || !is_compared_with_data(body_, *subject_of(stmt), inputs_)))
          found_.push_back({*subject_of(stmt), loops, pays});
      }
    }
  }

  static bool is_search(const Stmt& stmt) {
    const auto* reduce = std::get_if<Reduce>(&stmt.node);
    return reduce != nullptr && gives_index(reduce->reduction);
  }

  [[nodiscard]] bool can_be_kept(const Stmt& stmt) const {
    const std::string* name = subject_of(stmt);
    if (name == nullptr || seeded_.contains(*name) || !data_.contains(*name)) return false;
    if (const auto* let = std::get_if<Let>(&stmt.node)) return let->value.type() == Type::kReal;
    if (const auto* acc = std::get_if<Acc>(&stmt.node)) {
      return acc->type == Type::kReal && !states_.contains(*name) &&
             std::ranges::all_of(
                 acc->shape, [&](const Expr& size) { return can_size_an_output(size, fixed_); });
    }
    const auto* reduce = std::get_if<Reduce>(&stmt.node);
    return reduce != nullptr && (is_search(stmt) || reduce->term.result.type() == Type::kReal);
  }

  [[nodiscard]] Expr pays_unasked(const Stmt& stmt, const Block& block,
                                  const std::vector<Range>& loops) const {
    const std::vector<Range> folded = folded_by(stmt, block);
    Shape shape;
    for (const Range& loop : loops) shape.push_back(loop.end);

    const auto follows_data = [&](const Range& range) {
      return mentions(range.end - range.begin, data_);
    };
    if (std::ranges::any_of(folded, follows_data)) {
      const auto segments =
          std::ranges::find_if(shape, [&](const Expr& count) { return has_offsets_for(count); });
      if (segments != shape.end()) shape.erase(segments);
      return boolean(is_small(shape));
    }
    if (std::ranges::all_of(folded, is_short) || !is_small(shape)) return boolean(false);
    const auto is_an_axis = [&](const Range& range) { return is_axis_of(op_.inputs, range.end); };
    if (std::ranges::count_if(folded, is_an_axis) > 1 || has_costly_terms(stmt, loops))
      return boolean(true);
    const auto axis = std::ranges::find_if(folded, [&](const Range& range) {
      return is_an_axis(range) && !is_axis_of(op_.outputs, range.end);
    });
    if (axis == folded.end()) return boolean(false);
    return Expr::apply(Prim::kLessEqual, {integer(longer_), axis->end});
  }

  [[nodiscard]] bool has_offsets_for(const Expr& count) const {
    return std::ranges::any_of(op_.inputs, [&](const Input& input) {
      return input.type == Type::kInt && !input.shape.empty() &&
             input.shape.back() == count + integer(1);
    });
  }

  [[nodiscard]] bool has_costly_terms(const Stmt& stmt, const std::vector<Range>& loops) const {
    Names around;
    for (const Range& loop : loops) around.insert(loop.variable);
    Names finer;
    add_finer_reductions(body_, around, false, finer);
    return with_dependents(body_, std::move(finer)).contains(*subject_of(stmt));
  }

  static bool is_axis_of(const auto& tensors, const Expr& size) {
    return size.kind() == Expr::Kind::kVariable &&
           std::ranges::any_of(tensors, [&](const auto& tensor) {
             return std::ranges::count(tensor.shape, size) > 0;
           });
  }

  [[nodiscard]] bool is_small(const Shape& shape) const {
    const auto is_larger = [&](const auto& tensor) { return has_more_axes(tensor.shape, shape); };
    return std::ranges::any_of(op_.inputs, is_larger) ||
           std::ranges::any_of(op_.outputs, is_larger);
  }

  const Op& op_;
  const Block& body_;
  std::int64_t longer_;
  Names inputs_;
  Names fixed_;   // What a shape may depend on.
  Names seeded_;  // What depends on a cotangent.
  Names data_;    // What depends on any input.
  Names states_ = carried_tensors(body_);
  std::vector<Keepable> found_;
};

}  // namespace

std::vector<Keepable> worth_keeping(const Op& op, const Op& gradient, std::int64_t longer) {
  return Finder(op, gradient, longer).run();
}

}  // namespace og
