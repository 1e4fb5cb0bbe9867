#include "jit/derive/dependence.h"

#include <algorithm>

#include "jit/derive/walk.h"
#include "jit/support/overloaded.h"

namespace og {
namespace {

using Loops = Dependence::Loops;

class Finder {
 public:
  std::unordered_map<std::string, Dependence> find(const Block& body) && {
    walk(body);
    return std::move(found_);
  }

 private:
  struct Declaration {
    std::size_t controls;  // How many stand around it.
    std::size_t depth;
  };

  void walk(const Block& block) {
    for (const Stmt& stmt : block) {
      match(
          stmt.node, [&](const Let& let) { add(found_[let.name], loops_of(let.value)); },
          [&](const Acc& acc) { declare(acc.name); },
          [&](const For& loop) { within(loop.range, [&] { walk(loop.body); }); },
          [&](const Scan& scan) { walk(scan); },
          [&](const If& branch) {
            controls_.push_back({loops_of(branch.condition)});
            walk(branch.then_body);
            walk(branch.else_body);
            controls_.pop_back();
          },
          [&](const Write& write) { add_to(write.target, expressions_of(stmt)); },
          [&](const Reduce& reduce) {
            declare(reduce.name);
            within(reduce.range, [&] {
              walk(reduce.filter.body);
              walk(reduce.term.body);
              add_to(reduce.name, {reduce.filter.result, reduce.term.result});
            });
          });
    }
  }

  /// A read, and the stop, may depend on a write further down.
  void walk(const Scan& scan) {
    within(scan.range, [&] {
      std::size_t known = 0;
      do {
        known = growth_;
        controls_.back().loops |= loops_of(scan.stop);
        walk(scan.body);
      } while (known != growth_);
    });
  }

  void declare(const std::string& name) {
    declarations_.insert_or_assign(name, Declaration{controls_.size(), depth_});
    found_.try_emplace(name);
  }

  void add(Dependence& dependence, const Loops& loops) {
    if ((loops & ~dependence.loops).any()) ++growth_;
    dependence.loops |= loops;
  }

  template <class Body>
  void within(const Range& range, const Body& body) {
    const Loops bounds = loops_of(range.begin) | loops_of(range.end);
    add(found_[range.variable], Loops().set(std::min(depth_, Dependence::kDeepest)));
    controls_.push_back({bounds, !is_short(range)});
    ++depth_;
    body();
    --depth_;
    controls_.pop_back();
  }

  void add_to(const std::string& target, const std::vector<Expr>& exprs) {
    const auto declared = declarations_.find(target);
    if (declared == declarations_.end()) return;
    Loops loops;
    for (const Expr& expr : exprs) loops |= loops_of(expr);
    Dependence& dependence = found_.at(target);
    for (std::size_t at = declared->second.controls; at < controls_.size(); ++at) {
      loops |= controls_[at].loops;
      dependence.is_reduction |= controls_[at].is_reduction;
    }
    add(dependence, loops & ~(Loops().set() << declared->second.depth));
  }

  [[nodiscard]] Loops loops_of(const Expr& expr) const {
    Loops loops;
    visit(expr, [&](const Expr& node) {
      const auto known = is_place(node) ? found_.find(node.name()) : found_.end();
      if (known != found_.end()) loops |= known->second.loops;
    });
    return loops;
  }

  std::unordered_map<std::string, Dependence> found_;
  std::unordered_map<std::string, Declaration> declarations_;
  std::vector<Dependence> controls_;  // Of the guards and the bounds around this place.
  std::size_t depth_ = 0;
  std::size_t growth_ = 0;  // How often a name has been found to depend on more.
};

}  // namespace

std::unordered_map<std::string, Dependence> find_dependences(const Block& body) {
  return Finder().find(body);
}

bool is_short(const Range& range) {
  const auto* begin = std::get_if<std::int64_t>(&range.begin.value());
  const auto* end = std::get_if<std::int64_t>(&range.end.value());
  return range.begin.kind() == Expr::Kind::kLiteral && range.end.kind() == Expr::Kind::kLiteral &&
         static_cast<double>(*end) - static_cast<double>(*begin) <= kShortLoop;
}

}  // namespace og
