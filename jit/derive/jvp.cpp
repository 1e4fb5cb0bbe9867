// Each active statement is followed by the statements that carry its tangent.
#include "jit/derive/jvp.h"

#include "jit/derive/differentiation.h"
#include "jit/derive/walk.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

class Carrier {
 public:
  explicit Carrier(Differentiation& shared) : shared_(&shared) {}

  Block carry(const Block& block) {
    Block result;
    for (Stmt& stmt : shared_->split(block)) {
      if (const auto* acc = std::get_if<Acc>(&stmt.node)) accumulators_.insert(acc->name);
      const std::string* subject = subject_of(stmt);
      if (subject == nullptr) {
        for (Block* inner : parts_of(stmt).blocks) *inner = carry(*inner);
      }
      Block tangent = subject != nullptr && shared_->is_active(*subject) ? carry(stmt) : Block{};
      const auto* write = std::get_if<Write>(&stmt.node);
      if (write == nullptr || accumulators_.contains(write->target)) {
        result.push_back(std::move(stmt));
      }
      extend(result, std::move(tangent));
    }
    return result;
  }

 private:
  Block carry(const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    Block block;
    if (write == nullptr) block.push_back(shared_->declare_dual(stmt));
    if (const std::optional<Block> plain = shared_->stand_in(stmt)) {
      extend(block, carry(*plain));
      return block;
    }
    for (const Link& link : shared_->links(stmt)) {
      block.push_back(
          {Write{shared_->dual_name(link.to.name()), link.to.operands(),
                 link.times_slope(shared_->dual(link.from)), write != nullptr && write->sole},
           stmt.line});
    }
    return block;
  }

  Differentiation* shared_;
  // Only these keep their writes: of an output or a stand-in, the tangent alone is wanted.
  Names accumulators_;
};

}  // namespace

Op jvp(const Op& op, const std::vector<std::string>& wrt) {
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
  Block body = Carrier(shared).carry(shared.body());
  return shared.finish(seeds, std::move(tangents), std::move(body));
}

}  // namespace og
