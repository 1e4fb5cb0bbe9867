#include "jit/derive/residuals.h"

#include <algorithm>
#include <map>

#include "jit/derive/differentiation.h"
#include "jit/derive/followed_by.h"
#include "jit/derive/signature.h"
#include "jit/derive/tidy/remove_dead_code.h"
#include "jit/derive/tidy/tidy.h"
#include "jit/derive/vjp.h"
#include "jit/derive/walk.h"
#include "jit/derive/without.h"
#include "jit/derive/worth_keeping.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

Expr negated(const Expr& a) { return Expr::apply(Prim::kNot, {a}); }

Block only_if(const Expr& condition, Block block, int line) {
  return condition == boolean(true) ? block : Block{{If{condition, std::move(block), {}}, line}};
}

/// One value of the gradient, and the tensor that holds it.
class Residual {
 public:
  Residual(Keepable value, Stmt declaration, const Op& op, Names& taken, NameSupply& names)
      : value_(std::move(value)), declaration_(std::move(declaration)) {
    tensor_.name = claim_name("kept_" + std::string(stem_of(value_.name)), taken);
    tensor_.is_residual = true;
    if (std::ranges::any_of(op.inputs, &Input::mapped)) tensor_.form = Output::Form::kMapped;
    if (search() != nullptr) {
      tensor_.type = Type::kInt;
      tensor_.format = DType::kI32;
    } else {
      tensor_.wide = true;
    }
    const Names sizes = size_names(op);
    for (const Range& loop : value_.loops) {
      const bool is_axis =
          loop.begin == integer(0) && is_place(loop.end) && sizes.contains(loop.end.name());
      const Expr index = Expr::variable(loop.variable, Type::kInt);
      tensor_.shape.push_back(
          is_axis ? loop.end : Expr::apply(Prim::kMax, {loop.end - loop.begin, integer(0)}));
      indices_.push_back(loop.begin == integer(0) ? index : index - loop.begin);
    }
    if (const auto* acc = std::get_if<Acc>(&declaration_.node)) {
      for (const Expr& size : acc->shape) {
        elements_.push_back({names.fresh("i"), integer(0), size});
        own_indices_.push_back(Expr::variable(elements_.back().variable, Type::kInt));
        tensor_.shape.push_back(size);
        indices_.push_back(own_indices_.back());
      }
    }
    // An axis of its own empties it, so that a call can still be cut along the others.
    if (value_.pays != boolean(true)) {
      tensor_.shape.push_back(select(value_.pays, integer(1), integer(0)));
      indices_.push_back(integer(0));
    }
  }

  [[nodiscard]] const std::string& name() const { return value_.name; }
  [[nodiscard]] const Output& tensor() const { return tensor_; }

  /// For the end of the block that declares the value.
  [[nodiscard]] Block saving() const {
    Expr value = std::holds_alternative<Acc>(declaration_.node)
                     ? Expr::read(name(), Type::kReal, own_indices_)
                     : Expr::variable(name(), tensor_.type);
    // A search has fewer than 2^31 terms, wherever it begins.
    if (const Range* range = search()) {
      const Expr has_winner = both(Expr::apply(Prim::kLessEqual, {range->begin, value}),
                                   Expr::apply(Prim::kLess, {value, range->end}));
      value = select(has_winner, value - range->begin, integer(-1));
    }
    return at_each_element(Write{tensor_.name, indices_, value, true});
  }

  /// In place of `declared`, which is its declaration. Where keeping does not pay, that still runs.
  /// An accumulator's writes must all be of one kind, so it is restored by its own `update`.
  [[nodiscard]] Block restoring(Stmt declared, Update update, NameSupply& names) const {
    Expr kept = Expr::read(tensor_.name, tensor_.type, indices_);
    const int line = declared.line;
    declared.is_kept = false;
    if (std::holds_alternative<Acc>(declared.node)) {
      Block block{std::move(declared)};
      extend(block,
             at_each_element(Write{
                 .target = name(), .indices = own_indices_, .value = kept, .update = update}));
      return block;
    }
    if (const Range* range = search()) {
      kept = select(Expr::apply(Prim::kLess, {kept, integer(0)}), integer(kNoIndex),
                    range->begin + kept);
    }
    if (value_.pays == boolean(true)) return {{Let{name(), kept}, line}};
    auto& reduce = std::get<Reduce>(declared.node);
    reduce.name = names.fresh(name());
    reduce.range.end = select(value_.pays, reduce.range.begin, reduce.range.end);
    const Expr again = Expr::variable(reduce.name, tensor_.type);
    return {std::move(declared), {Let{name(), select(value_.pays, kept, again)}, line}};
  }

  /// In place of a write to the value.
  [[nodiscard]] Block unless_kept(Stmt write) const {
    const int line = write.line;
    if (value_.pays == boolean(true)) return {};
    return only_if(negated(value_.pays), {std::move(write)}, line);
  }

 private:
  [[nodiscard]] const Range* search() const {
    const auto* reduce = std::get_if<Reduce>(&declaration_.node);
    return reduce != nullptr && gives_index(reduce->reduction) ? &reduce->range : nullptr;
  }

  [[nodiscard]] Block at_each_element(Write write) const {
    const int line = declaration_.line;
    return only_if(value_.pays, in_loops(elements_, {{std::move(write), line}}, line), line);
  }

  Keepable value_;
  Stmt declaration_;
  Output tensor_;
  std::vector<Range> elements_;    // Over the axes of an accumulator.
  std::vector<Expr> own_indices_;  // Their variables.
  std::vector<Expr> indices_;      // In the tensor.
};

class Halves {
 public:
  Halves(const Op& op, const std::vector<std::string>& wrt, std::int64_t longer)
      : gradient_(vjp(op, wrt)) {
    Names taken = signature_names(op);
    taken.merge(signature_names(gradient_));
    // No local may have the name of a residual.
    Names locals;
    visit_statements(gradient_.body, [&](const Stmt& stmt) {
      if (const std::string* name = subject_of(stmt)) locals.insert(*name);
      if (const Range* range = range_of(stmt)) locals.insert(range->variable);
    });
    taken.merge(locals);
    names_ = supply_avoiding(taken);
    for (const Keepable& value : worth_keeping(op, gradient_, longer)) {
      visit_statements(gradient_.body, [&](const Stmt& stmt) {
        if (declares(stmt, value.name)) residuals_.emplace_back(value, stmt, op, taken, names_);
      });
    }
    resumed_ = gradient_;
    if (residuals_.empty()) return;
    restore(resumed_.body);
    resumed_ = tidy(std::move(resumed_));
    // Some were needed only to compute others.
    Names read;
    visit_statements(resumed_.body, [&](const Stmt& stmt) {
      for (const Expr& expr : expressions_of(stmt)) collect_names(expr, read);
    });
    std::erase_if(residuals_,
                  [&](const Residual& each) { return !read.contains(each.tensor().name); });
  }

  Op first_part(Op op) && {
    std::vector<Output> kept;
    for (const Residual& residual : residuals_) kept.push_back(residual.tensor());
    save(gradient_.body);
    return followed_by(std::move(op), kept, remove_dead_code(std::move(gradient_.body), kept));
  }

  Op second_part() && { return taking_residuals(std::move(resumed_), true); }
  Op whole_gradient() && { return taking_residuals(std::move(gradient_), false); }

 private:
  [[nodiscard]] Op taking_residuals(Op gradient, bool reads_them) const {
    for (const Residual& residual : residuals_) {
      gradient.inputs.push_back(as_input(gradient, residual.tensor()));
      gradient.inputs.back().is_residual = reads_them;
    }
    return gradient;
  }

  static bool declares(const Stmt& stmt, const std::string& name) {
    const std::string* subject = subject_of(stmt);
    return subject != nullptr && *subject == name && !std::holds_alternative<Write>(stmt.node);
  }

  [[nodiscard]] const Residual* residual_of(const Stmt& stmt) const {
    const std::string* subject = subject_of(stmt);
    if (subject == nullptr) return nullptr;
    const auto found = std::ranges::find(residuals_, *subject, &Residual::name);
    return found == residuals_.end() ? nullptr : &*found;
  }

  void restore(Block& block) {
    Block result;
    for (Stmt& stmt : block) {
      for (Block* inner : parts_of(stmt).blocks) restore(*inner);
      const Residual* residual = residual_of(stmt);
      if (residual == nullptr) {
        result.push_back(std::move(stmt));
      } else if (std::holds_alternative<Write>(stmt.node)) {
        extend(result, residual->unless_kept(std::move(stmt)));
      } else {
        const auto extreme = extremes_.find(residual->name());
        const Update update = extreme != extremes_.end() ? extreme->second : Update::kAdd;
        extend(result, residual->restoring(std::move(stmt), update, names_));
      }
    }
    block = std::move(result);
  }

  void save(Block& block) const {
    Block writes;
    for (Stmt& stmt : block) {
      for (Block* inner : parts_of(stmt).blocks) save(*inner);
      const Residual* residual = residual_of(stmt);
      if (residual != nullptr && declares(stmt, residual->name()))
        extend(writes, residual->saving());
    }
    extend(block, std::move(writes));
  }

  Op gradient_;
  std::map<std::string, Update> extremes_ = extreme_targets(gradient_.body);
  Op resumed_;
  NameSupply names_;
  std::vector<Residual> residuals_;
};

}  // namespace

Op keeping(const Op& op, const std::vector<std::string>& wrt, std::int64_t longer) {
  return Halves(op, wrt, longer).first_part(requiring(op, inputs_named(op, wrt, "wrt")));
}

Op resume(const Op& op, const std::vector<std::string>& wrt, std::int64_t longer) {
  return Halves(op, wrt, longer).second_part();
}

Op resume_recomputing(const Op& op, const std::vector<std::string>& wrt) {
  return Halves(op, wrt, kLongReduction).whole_gradient();
}

}  // namespace og
