#include "jit/derive/slope_graph.h"

#include <algorithm>
#include <array>

#include "jit/ir/primitives.h"
#include "jit/support/overloaded.h"

namespace og {
namespace {

/// Whether its slopes are finite wherever its operands and its value are.
bool is_smooth(const Expr& node) {
  using enum Prim;
  constexpr std::array kSmooth{kAdd,  kSub,     kMul,      kNeg,    kMin,  kMax,  kAbs,  kExp,
                               kExp2, kExpm1,   kSin,      kCos,    kAtan, kSinh, kCosh, kTanh,
                               kErf,  kSigmoid, kSoftplus, kSelect, kErfc, kAsinh};
  const Expr& last = node.operands().back();
  if (last.kind() == Expr::Kind::kLiteral) {
    if (node.is(kDiv)) return last != real(0);
    if (node.is(kPowInt)) return std::get<std::int64_t>(last.value()) >= 0;
  }
  return std::ranges::count(kSmooth, node.prim()) > 0;
}

bool has_slope(const Expr& node, std::size_t operand) {
  if (node.is(Prim::kSelect)) return operand > 0;
  const Primitive& row = primitive(node.prim());
  return (operand == 0 ? row.by_first : row.by_second) != nullptr;
}

}  // namespace

SlopeGraph::SlopeGraph(std::span<const Stmt> statements, Activity& activity, Flow flow) {
  visit_statements(statements, [&](const Stmt& stmt) {
    match(
        stmt.node, [&](const Let& let) { link(let.value, let.name, activity, flow); },
        [&](const Write& write) { link(write.value, write.target, activity, flow); },
        [&](const Reduce& reduce) {
          if (!gives_index(reduce.reduction)) link(reduce.term.result, reduce.name, activity, flow);
        },
        [](const auto& /*other*/) {});
  });
}

void SlopeGraph::link(const Expr& value, const std::string& subject, Activity& activity,
                      Flow flow) {
  std::array<std::unordered_set<Expr>, 2> seen;  // By whether the way to it was steep.
  const auto walk = [&](const auto& self, const Expr& node, bool steep) -> void {
    if (!activity.of(node) || !seen[steep ? 1 : 0].insert(node).second) return;
    if (is_place(node)) {
      const std::string& from = flow == Flow::kForward ? node.name() : subject;
      onward_[from].insert(flow == Flow::kForward ? subject : node.name());
      if (steep) steep_.insert(from);
      return;
    }
    for (std::size_t which = 0; which < node.operands().size(); ++which) {
      if (has_slope(node, which)) self(self, node.operand(which), steep || !is_smooth(node));
    }
  };
  walk(walk, value, false);
}

Names SlopeGraph::reached_from(const Names& sources) const {
  Names reached;
  std::vector<std::string> waiting;
  for (const auto& [name, onward] : onward_) {
    if (sources.contains(name)) waiting.push_back(name);
  }
  while (!waiting.empty()) {
    const auto next = onward_.find(waiting.back());
    waiting.pop_back();
    if (next == onward_.end()) continue;
    for (const std::string& name : next->second) {
      if (reached.insert(name).second) waiting.push_back(name);
    }
  }
  return reached;
}

bool SlopeGraph::meets_singularity(const std::string& name) const {
  const auto is_steep = [&](const std::string& onward) { return steep_.contains(onward); };
  return is_steep(name) || std::ranges::any_of(reached_from({name}), is_steep);
}

}  // namespace og
