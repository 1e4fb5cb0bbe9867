// The reverse of a block recomputes its values, declares an accumulator for the cotangent of each,
// and walks its statements backwards: a read becomes a write, and a write a read. "Write, then
// read" is its own mirror image, so the result is a valid block again.
#include "jit/derive/vjp.h"

#include <algorithm>

#include "jit/derive/differentiation.h"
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

class Reverser {
 public:
  Reverser(Differentiation& shared, Names outputs)
      : shared_(&shared), reached_(std::move(outputs)) {}

  Block reverse(const Block& original) {
    Block forward = shared_->split(original);
    Block backward;
    std::for_each(forward.rbegin(), forward.rend(),
                  [&](const Stmt& stmt) { extend(backward, reverse(stmt)); });
    if (backward.empty()) return {};

    Block cotangents;
    for (const Stmt& stmt : forward) {
      if (!std::holds_alternative<Write>(stmt.node) && is_reached(stmt)) {
        cotangents.push_back(shared_->declare_dual(stmt));
      }
    }
    drop_outward_writes(forward);
    extend(forward, std::move(cotangents));
    extend(forward, std::move(backward));
    return forward;
  }

 private:
  Block reverse(const Stmt& stmt) {
    if (const auto* loop = std::get_if<For>(&stmt.node)) {
      return {{For{loop->range, reverse(loop->body)}, stmt.line}};
    }
    if (const auto* branch = std::get_if<If>(&stmt.node)) {
      return {{If{branch->condition, reverse(branch->then_body), reverse(branch->else_body)},
               stmt.line}};
    }
    if (!is_reached(stmt)) return {};
    if (const std::optional<Block> plain = shared_->stand_in(stmt)) return reverse(*plain);
    Block writes;
    for (const Link& link : shared_->links(stmt)) {
      reached_.insert(link.from.name());
      writes.push_back({Write{shared_->dual_name(link.from.name()), link.from.operands(),
                              link.times_slope(shared_->dual(link.to))},
                        stmt.line});
    }
    return writes;
  }

  [[nodiscard]] bool is_reached(const Stmt& stmt) const {
    const std::string* subject = subject_of(stmt);
    return subject != nullptr && reached_.contains(*subject);
  }

  Differentiation* shared_;
  // The names that have a cotangent. A value that only feeds a jump never gets one.
  Names reached_;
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
  Block body = Reverser(shared, std::move(real_outputs)).reverse(shared.body());
  return shared.finish(cotangents, std::move(gradients), std::move(body));
}

}  // namespace og
