// The reverse of a block recomputes its values, declares an accumulator for the cotangent of each,
// and walks its statements backwards: a read becomes a write, and a write a read. "Write, then
// read" is its own mirror image, so the result is a valid block again. A scan is reversed
// by a scan in the other direction, which reads the states that the recomputed one left.
#include "jit/derive/vjp.h"

#include <algorithm>
#include <unordered_map>

#include "jit/derive/differentiation.h"
#include "jit/derive/propagation.h"
#include "jit/derive/updates.h"
#include "jit/derive/walk.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

class Reverser {
 public:
  Reverser(const Op& op, Differentiation& shared, const Names& outputs)
      : shared_(&shared), reached_(outputs), propagation_(op, shared, outputs, Flow::kReverse) {}

  Block run() && {
    Hoisted hoisted = shared_->hoisted_body();
    proxies_ = std::move(hoisted.proxies);
    return reverse(hoisted.body).block;
  }

 private:
  struct Reversed {
    Block block;
    Certainty::Places certain;
  };

  Reversed reverse(const Block& original) {
    Block forward = shared_->split(original);
    const StepRanges taken = shared_->count_steps(forward);
    propagation_.survey(forward);
    certainty().open();
    Block backward;
    std::for_each(forward.rbegin(), forward.rend(), [&](const Stmt& stmt) {
      const bool scans = std::holds_alternative<Scan>(stmt.node);
      extend(backward, scans ? reverse_scan(stmt, taken) : reverse(stmt));
    });
    Certainty::Places certain = certainty().close();
    if (backward.empty()) return {};

    Block cotangents;
    for (const Stmt& stmt : forward) {
      if (std::holds_alternative<Write>(stmt.node) || !is_reached(stmt)) continue;
      extend(cotangents, propagation_.declare(stmt));
    }
    // Any other target is complete already, or is not needed.
    drop_outward_writes(forward);
    extend(forward, std::move(cotangents));
    extend(forward, std::move(backward));
    return {std::move(forward), std::move(certain)};
  }

  Block reverse_scan(const Stmt& stmt, const StepRanges& taken) {
    // A state may get its cotangent from a read above its write, which is reversed later.
    const Names fed = shared_->slope_graph({&stmt, 1}, Flow::kReverse).reached_from(reached_);
    for (const std::string& state : carried_by(stmt)) {
      if (fed.contains(state)) reached_.insert(state);
    }
    const auto& scan = std::get<Scan>(stmt.node);
    Scan mirror{may_stop(scan) ? taken.at(scan.range.variable) : scan.range, !scan.backwards};
    propagation_.through_scan(stmt, [&] {
      Reversed body = reverse(scan.body);
      mirror.body = std::move(body.block);
      return std::move(body.certain);
    });
    return {{std::move(mirror), stmt.line}};
  }

  Block reverse(const Stmt& stmt) {
    if (const auto* loop = std::get_if<For>(&stmt.node)) {
      Reversed body = reverse(loop->body);
      certainty().note_loop(loop->range, body.certain);
      return {{For{loop->range, std::move(body.block)}, stmt.line}};
    }
    if (const auto* branch = std::get_if<If>(&stmt.node)) {
      Reversed taken = reverse(branch->then_body);
      Reversed other = reverse(branch->else_body);
      certainty().note_branches(branch->condition, std::move(taken.certain), other.certain);
      return {{If{branch->condition, std::move(taken.block), std::move(other.block)}, stmt.line}};
    }
    if (!is_reached(stmt)) return {};
    if (const std::optional<Block> plain = shared_->stand_in(stmt)) {
      Reversed reversed = reverse(*plain);
      certainty().note_block(std::move(reversed.certain));
      return std::move(reversed.block);
    }
    Block writes;
    for (const Link& link : shared_->links(stmt)) follow(link, stmt.line, writes);
    return writes;
  }

  void follow(const Link& link, int line, Block& writes) {
    const Propagation::Term term = propagation_.term_from(link.to, link);
    Expr from = link.from;
    if (const auto found = proxies_.find(from.name()); found != proxies_.end()) {
      const Proxy& proxy = found->second;
      writes.push_back({Write{proxy.needed, proxy.indices, term.exists}, line});
      // The copy of a scalar runs only where it is used.
      if (from.operands().empty()) certainty().take_as_certain(proxy.name);
      std::vector<Expr> indices = proxy.indices;
      indices.insert(indices.end(), from.operands().begin(), from.operands().end());
      from = Expr::read(proxy.name, Type::kReal, std::move(indices));
    }
    reached_.insert(from.name());
    extend(writes, propagation_.add(term, from, line));
  }

  Certainty& certainty() { return propagation_.certainty(); }

  [[nodiscard]] bool is_reached(const Stmt& stmt) const {
    const std::string* subject = subject_of(stmt);
    return subject != nullptr && reached_.contains(*subject);
  }

  Differentiation* shared_;
  // The names that have a cotangent. A value that only feeds a jump never gets one.
  Names reached_;
  Propagation propagation_;
  std::unordered_map<std::string, Proxy> proxies_;
};

}  // namespace

Op vjp(const Op& given, const std::vector<std::string>& wrt) {
  const Op op = without_updates(given);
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
