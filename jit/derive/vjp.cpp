// The reverse of a block recomputes its values, declares an accumulator for the cotangent of each,
// and walks its statements backwards: a read becomes a write, and a write a read. "Write, then
// read" is its own mirror image, so the result is a valid block again.
//
// A value that may go unused also gets a flag, which each use sets. Its cotangent meets a slope
// only where the flag is set, so a singularity on the other side of a guard stays out of the
// gradient.
#include "jit/derive/vjp.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "jit/derive/certainty.h"
#include "jit/derive/differentiation.h"
#include "jit/derive/signature.h"
#include "jit/derive/walk.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

/// Leaves the writes to the accumulators that `block` declares. Any other target is complete
/// already, or is not needed.
void drop_outward_writes(Block& block) {
  Names own;
  visit_statements(block, [&](const Stmt& stmt) {
    if (const auto* acc = std::get_if<Acc>(&stmt.node)) own.insert(acc->name);
  });
  erase_writes(block, [&](const std::string& target) { return !own.contains(target); });
}

/// Where a slope lets its seed through at all, as that of `max` does on one side.
Expr passing_condition(const Expr& term) {
  Names tested;
  if (term.is(Prim::kSelect)) collect_names(term.operand(0), tested);
  if (tested.empty()) return boolean(true);
  return term.operand(1) == real(0) ? Expr::apply(Prim::kNot, {term.operand(0)}) : term.operand(0);
}

class Reverser {
 public:
  Reverser(const Op& op, Differentiation& shared, const Names& outputs)
      : shared_(&shared),
        signature_(signature_names(op)),
        reached_(outputs),
        certainty_(sizes_and_attributes(op), outputs) {}

  Block run() && {
    Hoisted hoisted = shared_->hoisted_body();
    proxies_ = std::move(hoisted.proxies);
    return reverse(hoisted.body).block;
  }

 private:
  struct Reversed {
    Block block;
    Certainty::Uses uses;
  };

  Reversed reverse(const Block& original) {
    Block forward = shared_->split(original);
    for (const Stmt& stmt : forward) {
      if (const auto* acc = std::get_if<Acc>(&stmt.node)) certainty_.declare(*acc);
      const auto* let = std::get_if<Let>(&stmt.node);
      if (let != nullptr && let->value.is(Prim::kToReal)) whole_numbers_.insert(let->name);
    }
    certainty_.open();
    Block backward;
    std::for_each(forward.rbegin(), forward.rend(),
                  [&](const Stmt& stmt) { extend(backward, reverse(stmt)); });
    Certainty::Uses uses = certainty_.close();
    if (backward.empty()) return {};

    Block cotangents;
    for (const Stmt& stmt : forward) {
      if (std::holds_alternative<Write>(stmt.node) || !is_reached(stmt)) continue;
      const Stmt dual = shared_->declare_dual(stmt);
      const std::vector<Expr>& shape = std::get<Acc>(dual.node).shape;
      cotangents.push_back({Acc{flag_of(*subject_of(stmt)), Type::kBool, shape}, stmt.line});
      cotangents.push_back(dual);
    }
    drop_outward_writes(forward);
    extend(forward, std::move(cotangents));
    extend(forward, std::move(backward));
    return {std::move(forward), std::move(uses)};
  }

  Block reverse(const Stmt& stmt) {
    if (const auto* loop = std::get_if<For>(&stmt.node)) {
      Reversed body = reverse(loop->body);
      certainty_.note_loop(loop->range, body.uses);
      return {{For{loop->range, std::move(body.block)}, stmt.line}};
    }
    if (const auto* branch = std::get_if<If>(&stmt.node)) {
      Reversed taken = reverse(branch->then_body);
      Reversed other = reverse(branch->else_body);
      certainty_.note_branches(branch->condition, std::move(taken.uses), other.uses);
      return {{If{branch->condition, std::move(taken.block), std::move(other.block)}, stmt.line}};
    }
    if (!is_reached(stmt)) return {};
    if (const std::optional<Block> plain = shared_->stand_in(stmt)) {
      Reversed reversed = reverse(*plain);
      certainty_.note_block(std::move(reversed.uses));
      return std::move(reversed.block);
    }
    Block writes;
    for (const Link& link : shared_->links(stmt)) follow(link, stmt.line, writes);
    return writes;
  }

  void follow(const Link& link, int line, Block& writes) {
    const Expr seed = shared_->dual(link.to);
    const Expr term = link.times_slope(seed);
    const Expr used = certainty_.is_used(link.to.name())
                          ? boolean(true)
                          : Expr::read(flag_of(link.to.name()), Type::kBool, link.to.operands());
    const Expr passes = both(used, passing_condition(term));

    Expr from = link.from;
    if (const auto found = proxies_.find(from.name()); found != proxies_.end()) {
      const Proxy& proxy = found->second;
      writes.push_back({Write{proxy.needed, proxy.indices, passes}, line});
      // The copy of a scalar runs only where it is used.
      if (from.operands().empty()) certainty_.take_as_used(proxy.name);
      std::vector<Expr> indices = proxy.indices;
      indices.insert(indices.end(), from.operands().begin(), from.operands().end());
      from = Expr::read(proxy.name, Type::kReal, std::move(indices));
    }
    reached_.insert(from.name());
    if (!signature_.contains(from.name())) {
      writes.push_back({Write{flag_of(from.name()), from.operands(), passes}, line});
      if (passes == boolean(true)) certainty_.note(from);
    }
    const bool is_safe = used == boolean(true) || keeps_zero(term, seed);
    writes.push_back({Write{shared_->dual_name(from.name()), from.operands(),
                            is_safe ? term : select(used, term, real(0))},
                      line});
  }

  /// Whether `term` is `seed` times a slope that cannot be infinite or NaN.
  [[nodiscard]] bool keeps_zero(const Expr& term, const Expr& seed) const {
    if (term.is(Prim::kSelect))
      return keeps_zero(term.operand(1), seed) && keeps_zero(term.operand(2), seed);
    if (term.is(Prim::kNeg)) return keeps_zero(term.operand(0), seed);
    if (!term.is(Prim::kMul) && !term.is(Prim::kDiv)) return term == seed || term == real(0);
    const Expr& factor = term.operand(1);
    const bool is_finite = factor.kind() == Expr::Kind::kLiteral
                               ? std::isnormal(static_cast<float>(std::get<double>(factor.value())))
                               : term.is(Prim::kMul) && whole_numbers_.contains(factor.name());
    return is_finite && keeps_zero(term.operand(0), seed);
  }

  static Expr both(const Expr& a, const Expr& b) {
    if (a == boolean(true)) return b;
    return b == boolean(true) ? a : Expr::apply(Prim::kAnd, {a, b});
  }

  const std::string& flag_of(const std::string& name) {
    const auto [flag, is_new] = flags_.try_emplace(name);
    if (is_new) flag->second = shared_->fresh("uses_" + name);
    return flag->second;
  }

  [[nodiscard]] bool is_reached(const Stmt& stmt) const {
    const std::string* subject = subject_of(stmt);
    return subject != nullptr && reached_.contains(*subject);
  }

  Differentiation* shared_;
  Names signature_;
  // The names that have a cotangent. A value that only feeds a jump never gets one.
  Names reached_;
  Names whole_numbers_;  // Reals that were ints.
  Certainty certainty_;
  std::unordered_map<std::string, std::string> flags_;
  std::unordered_map<std::string, Proxy> proxies_;
};

}  // namespace

Op vjp(const Op& op, const std::vector<std::string>& wrt) {
  Differentiation shared(op, wrt, "vjp");
  Names real_outputs;
  std::vector<Input> cotangents;
  for (const Output& output : op.outputs) {
    if (output.type != Type::kReal) continue;
    real_outputs.insert(output.name);
    cotangents.push_back(as_input(op, output));
    cotangents.back().name = shared.dual_name(output.name);
  }
  std::vector<Output> gradients;
  for (const Input& input : shared.chosen()) {
    gradients.push_back({.name = shared.dual_name(input.name),
                         .form = Output::Form::kSumLike,
                         .shape = input.shape,
                         .like = input.name});
  }
  Block body = Reverser(op, shared, real_outputs).run();
  return shared.finish(cotangents, std::move(gradients), std::move(body));
}

}  // namespace og
