// Each active statement is followed by the statements that carry its tangent.
#include "jit/derive/jvp.h"

#include "jit/derive/differentiation.h"
#include "jit/derive/propagation.h"
#include "jit/derive/updates.h"
#include "jit/derive/walk.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

class Carrier {
 public:
  Carrier(const Op& op, Differentiation& shared, Names inputs)
      : shared_(&shared), propagation_(op, shared, std::move(inputs), Flow::kForward) {}

  /// Gives the duals that `block` is sure to add to.
  Certainty::Places carry(Block& block) {
    Block steps = shared_->split(block);
    propagation_.survey(steps);
    certainty().open();
    block.clear();
    for (Stmt& stmt : steps) {
      if (const auto* acc = std::get_if<Acc>(&stmt.node)) accumulators_.insert(acc->name);
      carry_inside(stmt);
      const std::string* subject = subject_of(stmt);
      Block tangent =
          subject != nullptr && shared_->is_active(*subject) ? tangent_of(stmt) : Block{};
      const auto* write = std::get_if<Write>(&stmt.node);
      if (write == nullptr || accumulators_.contains(write->target)) {
        block.push_back(std::move(stmt));
      }
      extend(block, std::move(tangent));
    }
    return certainty().close();
  }

 private:
  void carry_inside(Stmt& stmt) {
    if (auto* loop = std::get_if<For>(&stmt.node)) {
      certainty().note_loop(loop->range, carry(loop->body));
    } else if (auto* scan = std::get_if<Scan>(&stmt.node)) {
      Block body;
      propagation_.through_scan(stmt, [&] { return carry(body = scan->body); });
      scan->body = std::move(body);
    } else if (auto* branch = std::get_if<If>(&stmt.node)) {
      Certainty::Places taken = carry(branch->then_body);
      certainty().note_branches(branch->condition, std::move(taken), carry(branch->else_body));
    }
  }

  Block tangent_of(const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    Block block = write == nullptr ? propagation_.declare(stmt) : Block{};
    if (std::optional<Block> plain = shared_->stand_in(stmt)) {
      certainty().note_block(carry(*plain));
      extend(block, std::move(*plain));
      return block;
    }
    for (const Link& link : shared_->links(stmt)) {
      extend(block, propagation_.add(propagation_.term_from(link.from, link), link.to, stmt.line,
                                     write != nullptr && write->sole));
    }
    return block;
  }

  Certainty& certainty() { return propagation_.certainty(); }

  Differentiation* shared_;
  Propagation propagation_;
  // Only these keep their writes: of an output or a stand-in, the tangent alone is wanted.
  Names accumulators_;
};

}  // namespace

Op jvp(const Op& given, const std::vector<std::string>& wrt) {
  const Op op = without_updates(given);
  Differentiation shared(op, wrt, "jvp");
  std::vector<Input> seeds = shared.chosen();
  for (Input& seed : seeds) seed.name = shared.dual_name(seed.name);
  std::vector<Output> tangents;
  for (const Output& output : op.outputs) {
    if (output.type != Type::kReal) continue;
    tangents.push_back(output);
    tangents.back().name = shared.dual_name(output.name);
  }
  if (tangents.empty()) {
    throw ArgumentError(concat("jvp of ", op.name, ": the op has no real output to differentiate"));
  }
  Block body = shared.body();
  Carrier(op, shared, Names(wrt.begin(), wrt.end())).carry(body);
  return shared.finish(seeds, std::move(tangents), std::move(body));
}

}  // namespace og
