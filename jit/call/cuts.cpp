#include "jit/call/cuts.h"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "jit/ir/signature.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

/// Whether the pieces' values of it can simply be added.
bool may_add_up(const Output& output) {
  return output.type != Type::kBool && !output.is_index && !output.updates &&
         !checks_its_values(output);
}

/// Follows one size through an op. Outside the loops over it, a value is either the same in every
/// piece or **partial**: each piece holds one term of it.
class SizeSurvey {
 public:
  SizeSurvey(const Op& op, const std::string& size) : size_(Expr::variable(size, Type::kInt)) {
    for (const Input& input : op.inputs) {
      declare(input.name, input.shape);
      if (input.offsets_of) holds_ &= !mentions_size(*input.offsets_of) && !axis_of(input.name);
    }
    for (const Output& output : op.outputs) declare(output.name, output.shape);
    for (const Requirement& each : op.requirements) holds_ &= !mentions_size(each.condition);
    // A scan may read a sum above the write that makes it partial.
    std::size_t known = 0;
    do {
      known = partial_.size();
      shares_.clear();
      walk(op.body);
    } while (holds_ && known != partial_.size());
    for (const std::string& name : given_whole_terms_) holds_ &= !partial_.contains(name);
    for (const Output& output : op.outputs)
      holds_ &= !is_partial(output.name) || may_add_up(output);
  }

  [[nodiscard]] bool can_be_cut() const { return holds_; }
  [[nodiscard]] bool is_partial(const std::string& name) const { return partial_.contains(name); }

  /// Without leading dimensions.
  [[nodiscard]] std::optional<std::size_t> axis_of(const std::string& tensor) const {
    const auto found = axes_.find(tensor);
    return found != axes_.end() ? std::optional(found->second) : std::nullopt;
  }

 private:
  enum class Share : std::uint8_t { kWhole, kPartial, kZero };

  [[nodiscard]] bool mentions_size(const Expr& root) const {
    bool found = false;
    visit(root, [&](const Expr& node) { found |= node == size_; });
    return found;
  }

  void declare(const std::string& tensor, const std::vector<Expr>& shape) {
    holds_ &= std::ranges::count(shape, size_) <= (position_ ? 0 : 1);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == size_) {
        axes_[tensor] = axis;
      } else {
        require_whole(shape[axis]);
      }
    }
    if (position_) own_.insert(tensor);
  }

  void require_whole(const Expr& expr) { holds_ &= share_of(expr) != Share::kPartial; }

  void check_indices(const std::string& tensor, const std::vector<Expr>& indices) {
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      if (axis == axis_of(tensor)) {
        holds_ &= indices[axis] == position_;
      } else {
        require_whole(indices[axis]);
      }
    }
  }

  Share share_of(const Expr& expr) {
    if (const auto known = shares_.find(expr); known != shares_.end()) return known->second;
    const Share share = new_share_of(expr);
    shares_.emplace(expr, share);
    return share;
  }

  /// The tests that `??` makes of the loop's own variable, which hold in every piece.
  [[nodiscard]] bool is_always_inside(const Expr& expr) const {
    return position_ && (expr == Expr::apply(Prim::kLessEqual, {integer(0), *position_}) ||
                         expr == Expr::apply(Prim::kLess, {*position_, size_}));
  }

  Share new_share_of(const Expr& expr) {
    if (expr == real(0) || expr == integer(0)) return Share::kZero;
    if (is_always_inside(expr)) return Share::kWhole;
    if (expr.kind() == Expr::Kind::kApply) return share_of_operation(expr);
    holds_ &= expr != size_ && expr != position_;
    check_indices(expr.name(), expr.operands());
    return is_partial(expr.name()) ? Share::kPartial : Share::kWhole;
  }

  /// Only a linear function of a sum is the sum of that function of its terms.
  Share share_of_operation(const Expr& expr) {
    std::vector<Share> shares;
    for (const Expr& operand : expr.operands()) shares.push_back(share_of(operand));
    const auto partials = std::ranges::count(shares, Share::kPartial);
    if (partials == 0) return Share::kWhole;
    const auto has_no_whole = [&](std::size_t first) {
      return std::ranges::count(std::span(shares).subspan(first), Share::kWhole) == 0;
    };
    switch (expr.prim()) {
      case Prim::kNeg:
      case Prim::kToReal:
      case Prim::kStopGradient: break;
      case Prim::kAdd:
      case Prim::kSub: holds_ &= has_no_whole(0); break;
      case Prim::kMul: holds_ &= partials == 1; break;
      case Prim::kDiv: holds_ &= shares[1] != Share::kPartial; break;
      case Prim::kSelect: holds_ &= shares[0] != Share::kPartial && has_no_whole(1); break;
      default: holds_ = false;
    }
    return Share::kPartial;
  }

  /// An iteration along the size needs the whole of what it reads.
  bool is_a_term(const Expr& value) {
    const bool partial = share_of(value) == Share::kPartial;
    holds_ &= !(partial && position_);
    return partial;
  }

  void note_write(const Write& write) {
    check_indices(write.target, write.indices);
    const bool gathers_iterations =
        position_ && !axis_of(write.target) && !own_.contains(write.target);
    if (is_a_term(write.value) || gathers_iterations) {
      holds_ &= write.update == Update::kAdd && write.value.type() != Type::kBool;
      partial_.insert(write.target);
    } else if (share_of(write.value) != Share::kZero) {
      given_whole_terms_.insert(write.target);
    }
  }

  void walk(const Block& block) {
    for (const Stmt& stmt : block) {
      const auto* loop = std::get_if<For>(&stmt.node);
      if (loop != nullptr && loop->range.begin == integer(0) && loop->range.end == size_) {
        holds_ &= !position_;
        position_ = Expr::variable(loop->range.variable, Type::kInt);
        walk(loop->body);
        position_.reset();
      } else if (const auto* let = std::get_if<Let>(&stmt.node)) {
        if (is_a_term(let->value)) partial_.insert(let->name);
      } else if (const auto* acc = std::get_if<Acc>(&stmt.node)) {
        declare(acc->name, acc->shape);
      } else if (const auto* write = std::get_if<Write>(&stmt.node)) {
        note_write(*write);
      } else {
        for (const Block* inner : parts_of(stmt).blocks) walk(*inner);
        for (const Expr& root : expressions_of(stmt)) require_whole(root);
      }
    }
  }

  Expr size_;
  bool holds_ = true;
  std::optional<Expr> position_;  // The variable of the loop over the size, while inside one.
  std::map<std::string, std::size_t> axes_;
  std::unordered_set<std::string> own_;  // The accumulators of one iteration.
  std::unordered_set<std::string> partial_;
  std::unordered_set<std::string> given_whole_terms_;  // Every piece would add those again.
  std::unordered_map<Expr, Share> shares_;
};

std::optional<Cut> cut_along_size(const Op& op, const Call& call, const std::string& size) {
  const SizeSurvey survey(op, size);
  if (!survey.can_be_cut()) return std::nullopt;
  const auto axis_of = [&](const auto& tensor, const Layout& layout) {
    const std::optional<std::size_t> axis = survey.axis_of(tensor.name);
    if (axis) return static_cast<int>(layout.shape.size() - tensor.shape.size() + *axis);
    return survey.is_partial(tensor.name) ? Cut::kSum : Cut::kWhole;
  };
  Cut cut{size};
  std::ranges::transform(op.inputs, call.inputs, std::back_inserter(cut.inputs), axis_of);
  std::ranges::transform(op.outputs, call.outputs, std::back_inserter(cut.outputs), axis_of);
  return cut;
}

std::optional<Cut> cut_along_leading(const Op& op, const Call& call, std::size_t dimension) {
  const auto axis_of = [&](const auto& tensor, const Layout& layout) {
    const auto axis = std::ssize(layout.shape) - std::ssize(tensor.shape) -
                      std::ssize(call.leading) + static_cast<std::ptrdiff_t>(dimension);
    const bool has_it = axis >= 0 && layout.shape[axis] == call.leading[dimension];
    return has_it ? static_cast<int>(axis) : Cut::kWhole;
  };
  Cut cut{"..."};
  std::ranges::transform(op.inputs, call.inputs, std::back_inserter(cut.inputs), axis_of);
  for (std::size_t which = 0; which < op.outputs.size(); ++which) {
    const int axis = axis_of(op.outputs[which], call.outputs[which]);
    if (axis == Cut::kWhole && !may_add_up(op.outputs[which])) return std::nullopt;
    cut.outputs.push_back(axis == Cut::kWhole ? Cut::kSum : axis);
  }
  return cut;
}

}  // namespace

std::vector<Cut> cuts_of(const Op& op, const Call& call) {
  std::vector<Cut> cuts;
  const auto add = [&](std::optional<Cut> cut) {
    if (cut) cuts.push_back(*std::move(cut));
  };
  for (std::size_t dimension = 0; dimension < call.leading.size(); ++dimension) {
    // A piece of length 0 would not broadcast with the tensors that have a 1 there.
    if (call.leading[dimension] != 1) add(cut_along_leading(op, call, dimension));
  }
  for (const SizeSource& source : size_sources(op)) add(cut_along_size(op, call, source.size));
  return cuts;
}

}  // namespace og
