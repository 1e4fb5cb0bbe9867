#include "jit/derive/certainty.h"

#include <algorithm>

namespace og {
namespace {

Expr whole_axis() { return Expr::variable(":", Type::kInt); }

Expr element(const std::string& name, std::vector<Expr> indices) {
  return Expr::read(name, Type::kReal, std::move(indices));
}

}  // namespace

Certainty::Uses Certainty::close() {
  Uses uses = std::move(blocks_.back());
  blocks_.pop_back();
  return uses;
}

void Certainty::note(const Expr& place) {
  blocks_.back().insert(element(place.name(), place.operands()));
}

void Certainty::note_branches(const Expr& condition, Uses if_true, const Uses& if_false) {
  if (condition != boolean(true)) {
    std::erase_if(if_true, [&](const Expr& place) { return !if_false.contains(place); });
  }
  note_block(std::move(if_true));
}

void Certainty::note_loop(const Range& range, const Uses& body) {
  Names bounds;
  collect_names(range.begin, bounds);
  collect_names(range.end, bounds);
  if (!std::ranges::all_of(bounds,
                           [&](const std::string& name) { return fixed_.contains(name); })) {
    return;
  }
  for (const Expr& place : body) {
    std::vector<Expr> indices = place.operands();
    const auto index = std::ranges::find(indices, Expr::variable(range.variable, Type::kInt));
    if (index != indices.end() && range.begin == integer(0) &&
        range.end == shapes_.at(place.name())[index - indices.begin()]) {
      *index = whole_axis();
    }
    note(place.with_operands(std::move(indices)));
  }
}

bool Certainty::is_used(const std::string& name) const {
  const auto shape = shapes_.find(name);
  const Expr all =
      element(name, std::vector(shape != shapes_.end() ? shape->second.size() : 0, whole_axis()));
  return used_.contains(name) ||
         std::ranges::any_of(blocks_, [&](const Uses& uses) { return uses.contains(all); });
}

}  // namespace og
