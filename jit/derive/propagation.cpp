#include "jit/derive/propagation.h"

#include <cmath>

#include "jit/derive/signature.h"
#include "jit/derive/walk.h"
#include "jit/ir/state.h"

namespace og {
namespace {

/// Where a slope lets its seed through at all, as that of `max` does on one side.
Expr passing_condition(const Expr& term) {
  Names tested;
  if (term.is(Prim::kSelect)) collect_names(term.operand(0), tested);
  if (tested.empty()) return boolean(true);
  return term.operand(1) == real(0) ? Expr::apply(Prim::kNot, {term.operand(0)}) : term.operand(0);
}

}  // namespace

Propagation::Propagation(const Op& op, Differentiation& shared, Names seeded, Flow flow)
    : shared_(&shared),
      flow_(flow),
      signature_(signature_names(op)),
      certainty_(size_names(op), std::move(seeded)) {}

void Propagation::survey(const Block& block) {
  for (const Stmt& stmt : block) {
    if (const auto* acc = std::get_if<Acc>(&stmt.node)) certainty_.declare(*acc);
    const auto* let = std::get_if<Let>(&stmt.node);
    if (let != nullptr && let->value.is(Prim::kToReal)) whole_numbers_.insert(let->name);
  }
}

Block Propagation::declare(const Stmt& stmt) {
  const Stmt dual = shared_->declare_dual(stmt);
  return {{Acc{flag_of(*subject_of(stmt)), Type::kBool, std::get<Acc>(dual.node).shape}, stmt.line},
          dual};
}

// By induction: if one slice has its terms at the start, and a step passes a term on from any slice
// that has, then all have.
void Propagation::through_scan(const Stmt& scan, const std::function<Certainty::Places()>& follow) {
  if (!slopes_) slopes_ = shared_->slope_graph(shared_->body(), flow_);
  Names assumed;
  for (const std::string& state : carried_by(scan)) {
    if (!shared_->is_active(state) || certainty_.is_certain(state)) continue;
    if (!slopes_->meets_singularity(state)) {
      certainty_.take_as_certain(state);
    } else if (certainty_.has_slice(state) && !flagged_states_.contains(state)) {
      assumed.insert(state);
    }
  }
  const std::optional<Certainty> before =
      assumed.empty() ? std::nullopt : std::optional(certainty_);
  for (;;) {
    for (const std::string& state : assumed) certainty_.take_as_certain(state);
    const Certainty::Places places = follow();
    const auto refuted = [&](const std::string& state) {
      if (Certainty::has_slice(places, state)) return false;
      flagged_states_.insert(state);
      return true;
    };
    if (std::erase_if(assumed, refuted) == 0) {
      certainty_.note_scan(std::get<Scan>(scan.node), places);
      return;
    }
    certainty_ = *before;
  }
}

Propagation::Term Propagation::term_from(const Expr& source, const Link& link) {
  const Expr seed = shared_->dual(source);
  const Expr term = link.times_slope(seed);
  if (certainty_.is_certain(source.name())) return {term, passing_condition(term)};
  const Expr flag = Expr::read(flag_of(source.name()), Type::kBool, source.operands());
  return {keeps_zero(term, seed) ? term : select(flag, term, real(0)),
          both(flag, passing_condition(term))};
}

Block Propagation::add(const Term& term, const Expr& target, int line, bool sole) {
  Block writes;
  if (!signature_.contains(target.name())) {
    writes.push_back({Write{flag_of(target.name()), target.operands(), term.exists}, line});
    if (term.exists == boolean(true)) certainty_.note(target);
  }
  writes.push_back(
      {Write{shared_->dual_name(target.name()), target.operands(), term.value, sole}, line});
  return writes;
}

/// Whether `term` is `seed` times a slope that cannot be infinite or NaN.
bool Propagation::keeps_zero(const Expr& term, const Expr& seed) const {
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

const std::string& Propagation::flag_of(const std::string& name) {
  const auto [flag, is_new] = flags_.try_emplace(name);
  if (is_new) flag->second = shared_->fresh("reaches_" + name);
  return flag->second;
}

}  // namespace og
