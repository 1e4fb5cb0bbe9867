#include "jit/derive/certainty.h"

#include <algorithm>

#include "jit/ir/state.h"

namespace og {
namespace {

Expr whole_axis() { return Expr::variable(":", Type::kInt); }

Expr element(const std::string& name, std::vector<Expr> indices) {
  return Expr::read(name, Type::kReal, std::move(indices));
}

}  // namespace

Certainty::Places Certainty::close() {
  Places places = std::move(blocks_.back());
  blocks_.pop_back();
  return places;
}

void Certainty::note(const Expr& place) {
  blocks_.back().insert(element(place.name(), place.operands()));
}

void Certainty::note_branches(const Expr& condition, Places if_true, const Places& if_false) {
  if (condition != boolean(true)) {
    std::erase_if(if_true, [&](const Expr& place) { return !if_false.contains(place); });
  }
  note_block(std::move(if_true));
}

void Certainty::note_loop(const Range& range, const Places& body) {
  const bool runs = has_trips(range);
  for (const Expr& place : body) {
    std::vector<Expr> indices = place.operands();
    const auto index = std::ranges::find(indices, Expr::variable(range.variable, Type::kInt));
    if (index != indices.end() && range.begin == integer(0) &&
        range.end == shapes_.at(place.name())[index - indices.begin()]) {
      *index = whole_axis();
    } else if (!runs) {
      continue;
    }
    note(place.with_operands(std::move(indices)));
  }
}

void Certainty::note_scan(const Scan& scan, const Places& body) {
  if (!may_stop(scan)) {
    note_loop(scan.range, body);
  } else if (has_trips(scan.range)) {
    note_block(body);
  }
}

bool Certainty::has_slice(const Places& places, const std::string& name) {
  return std::ranges::any_of(places, [&](const Expr& place) {
    const std::vector<Expr>& indices = place.operands();
    return place.name() == name && !indices.empty() &&
           std::all_of(indices.begin() + 1, indices.end(),
                       [](const Expr& index) { return index == whole_axis(); });
  });
}

bool Certainty::has_slice(const std::string& name) const {
  return std::ranges::any_of(blocks_, [&](const Places& open) { return has_slice(open, name); });
}

bool Certainty::has_trips(const Range& range) const {
  if (range.begin.kind() != Expr::Kind::kLiteral) return false;
  if (range.end.kind() == Expr::Kind::kLiteral) return range.begin.value() < range.end.value();
  return range.begin == integer(0) && range.end.kind() == Expr::Kind::kVariable &&
         sizes_.contains(range.end.name());
}

bool Certainty::is_certain(const std::string& name) const {
  const auto shape = shapes_.find(name);
  const Expr all =
      element(name, std::vector(shape != shapes_.end() ? shape->second.size() : 0, whole_axis()));
  return everywhere_.contains(name) ||
         std::ranges::any_of(blocks_, [&](const Places& places) { return places.contains(all); });
}

}  // namespace og
