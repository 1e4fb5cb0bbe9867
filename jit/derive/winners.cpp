#include "jit/derive/winners.h"

#include <algorithm>
#include <map>
#include <span>

#include "jit/derive/slope_graph.h"
#include "jit/derive/terms.h"
#include "jit/derive/walk.h"
#include "jit/ir/proof/order.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

Expr held(const Expr& value) { return Expr::apply(Prim::kStopGradient, {value}); }

/// The searches for the winners of one target, in the block that declares it.
class Contest {
 public:
  Contest(Acc target, const Block& block, NameSupply& names)
      : target_(std::move(target)),
        writers_(target_.name, block, names),
        top_(names.fresh(target_.name)) {
    while (firsts_.size() < writers_.digits())
      firsts_.push_back(names.fresh(concat(stem_of(top_), "_first")));
  }

  /// The number of the statement that the searches go before.
  [[nodiscard]] std::size_t place() const { return writers_.place(); }

  [[nodiscard]] Block searches() const {
    // A scan may read what it has found so far.
    Block block = writers_.again(
        {top_, Type::kReal, target_.shape}, top_, [&](const Write& write, const Rank& /*rank*/) {
          return Block{{Write{top_, write.indices, held(write.value), false, write.update}}};
        });
    for (std::size_t level = 0; level < firsts_.size(); ++level) {
      const auto offer = [&](const Write& write, const Rank& rank) {
        const Expr& value = write.value;
        const Expr ties = Expr::apply(
            Prim::kOr,
            {Expr::apply(Prim::kEqual, {value, Expr::read(top_, Type::kReal, write.indices)}),
             Expr::apply(Prim::kNotEqual, {value, value})});
        const Write digit{firsts_[level], write.indices, digit_at(rank, level), false,
                          Update::kMin};
        return Block{{If{has_digits(ties, rank, std::span(firsts_).first(level), write.indices),
                         {{digit}},
                         {}}}};
      };
      extend(block, writers_.again({firsts_[level], Type::kInt, target_.shape}, top_, offer));
    }
    return block;
  }

  void hold_losers(Block& block) const {
    visit_terms(block, target_.name, [&](Stmt& stmt, const Rank& rank) {
      auto& write = std::get<Write>(stmt.node);
      write.value = select(has_digits(boolean(true), rank, firsts_, write.indices), write.value,
                           held(write.value));
    });
  }

 private:
  Acc target_;
  Writers writers_;
  std::string top_;
  std::vector<std::string> firsts_;  // For each digit.
};

/// `targets` are the outputs that count as declared by `block`.
void pick_in(Block& block, std::vector<Acc> targets, const Names& wanted, NameSupply& names) {
  for (const Stmt& stmt : block) {
    if (const auto* acc = std::get_if<Acc>(&stmt.node)) targets.push_back(*acc);
  }
  std::vector<Contest> contests;
  for (const Acc& target : targets) {
    if (wanted.contains(target.name)) contests.emplace_back(target, block, names);
  }
  for (const Contest& contest : contests) contest.hold_losers(block);
  Block result;
  for (std::size_t at = 0; at < block.size(); ++at) {
    for (const Contest& contest : contests) {
      if (contest.place() == at) extend(result, contest.searches());
    }
    for (Block* inner : parts_of(block[at]).blocks) pick_in(*inner, {}, wanted, names);
    result.push_back(std::move(block[at]));
  }
  block = std::move(result);
}

}  // namespace

Block pick_winners(const Op& op, Block body, Activity& activity, NameSupply& names) {
  const std::map<std::string, Update> extremes = extreme_targets(body);
  if (extremes.empty()) return body;
  Names wanted;
  std::vector<Acc> outputs;
  for (const Output& output : op.outputs) {
    wanted.insert(output.name);
    outputs.push_back({output.name, output.type, output.shape});
  }
  wanted.merge(SlopeGraph(body, activity, Flow::kReverse).reached_from(wanted));
  std::erase_if(wanted, [&](const std::string& name) {
    return !extremes.contains(name) || !activity.of(name);
  });
  pick_in(body, std::move(outputs), wanted, names);
  activity.analyze(body);

  Op picked = op;
  picked.body = std::move(body);
  if (const auto hazard = holds_scan(picked.body) ? prove_order(picked).hazard : std::nullopt) {
    throw ArgumentError(
        concat(op.name, ", line ", hazard->read_line,
               ": a 'max=' or 'min=' cannot be differentiated while its terms need '",
               stem_of(hazard->read.name()),
               "', which the same loop writes; write that in a loop of its own first"));
  }
  return std::move(picked.body);
}

}  // namespace og
