#include "jit/derive/rename.h"

#include <unordered_map>

#include "jit/derive/walk.h"
#include "jit/support/overloaded.h"

namespace og {
namespace {

class Renamer {
 public:
  explicit Renamer(std::function<std::string(const std::string&)> choose)
      : choose_(std::move(choose)) {}

  void rename(Block& block) {
    for (Stmt& stmt : block) {
      match(
          stmt.node, [](If& /*branch*/) {}, [&](For& loop) { declare(loop.range.variable); },
          [&](Scan& scan) { declare(scan.range.variable); },
          [&](Write& write) { write.target = current(write.target); },
          [&](Reduce& reduce) {
            declare(reduce.name);
            declare(reduce.range.variable);
          },
          [&](auto& declaration) { declare(declaration.name); });
      const auto parts = parts_of(stmt);
      for (Expr* head : parts.heads) *head = renamed(*head);
      for (Block* inner : parts.blocks) rename(*inner);
      for (Expr* result : parts.results) *result = renamed(*result);
    }
  }

 private:
  void declare(std::string& name) {
    std::string chosen = choose_(name);
    latest_.insert_or_assign(name, chosen);
    name = std::move(chosen);
  }

  [[nodiscard]] std::string current(const std::string& name) const {
    const auto found = latest_.find(name);
    return found == latest_.end() ? name : found->second;
  }

  [[nodiscard]] Expr renamed(const Expr& expr) const {
    return transform(expr, [&](const Expr& node) {
      if (!is_place(node)) return node;
      return node.kind() == Expr::Kind::kRead
                 ? Expr::read(current(node.name()), node.type(), node.operands())
                 : Expr::variable(current(node.name()), node.type());
    });
  }

  std::function<std::string(const std::string&)> choose_;
  // Nothing shadows, so a use always means the latest declaration of its name.
  std::unordered_map<std::string, std::string> latest_;
};

}  // namespace

Block rename_locals(Block block, const std::function<std::string(const std::string&)>& choose) {
  Renamer(choose).rename(block);
  return block;
}

}  // namespace og
