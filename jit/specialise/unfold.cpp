#include "jit/specialise/unfold.h"

#include <algorithm>

#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"
#include "jit/value/substitute.h"

namespace og {
namespace {

/// An edge is at most this share of its loop.
constexpr double kWidestEdge = 0.25;
/// Two edges along each of three axes, and their corners.
constexpr std::size_t kMostEdges = 26;

/// A part of an index that is one of two values, by the sign of a third.
struct Kink {
  Value node;
  Value sign;
  Value from_zero;  // Where `sign` is at least 0.
  Value below_zero;
};

std::optional<Kink> as_kink(const Value& node) {
  if (node->type != Type::kInt) return std::nullopt;
  if (node.is(Prim::kMax)) return Kink{node, node[0] - node[1], node[0], node[1]};
  if (node.is(Prim::kMin)) return Kink{node, node[1] - node[0], node[0], node[1]};
  if (node.is(Prim::kAbs)) return Kink{node, node[0], node[0], -node[0]};
  if (node.is(Prim::kSelect) && node[0].is(Prim::kLessEqual) && node[0][0]->type == Type::kInt)
    return Kink{node, node[0][1] - node[0][0], node[1], node[2]};
  return std::nullopt;
}

/// The innermost that moves with the loops.
std::optional<Kink> first_kink(const Contribution& contribution) {
  std::optional<Kink> first;
  visit(contribution.indices, [&](const Value& node) {
    if (!first && node.depends_on_any(contribution.loops)) first = as_kink(node);
  });
  return first;
}

/// The writes on one side of some kinks.
struct Piece {
  Contribution write;
  Value sides;     // What holds there.
  Value in_range;  // What its check tests, without those kinks.

  /// Ranges seldom show that a mirrored index is in range, but they do for most pieces.
  [[nodiscard]] Contribution finished() const {
    Contribution proven = write;
    if (implies(sides, in_range)) proven.check = constant(true);
    return proven;
  }
};

Piece on_side(Piece piece, const Value& node, const Value& value, const Value& margin) {
  const auto replace = rewriter([&](const Value& part) { return part == node ? value : part; });
  const Value is_here = less(int_value(-1), margin);
  for (Value& index : piece.write.indices) index = replace(index);
  piece.write.guard = replace(piece.write.guard) & is_here;
  return {piece.write, piece.sides & is_here, replace(piece.in_range)};
}

/// The same, if `margin` can be at least 0 only within a few trips of one end of a loop. That loop
/// then runs over just those.
std::optional<Piece> as_edge(const Piece& piece, const Value& margin) {
  const Contribution& write = piece.write;
  for (const auto& [loop, coefficient] : Linear(margin).terms) {
    if (!contains(write.loops, loop) || std::abs(coefficient) > kNarrowIntLimit) continue;
    const Value last = extent_of(loop) - int_value(1);
    const Value at_the_end = Substitution({{loop, coefficient > 0 ? last : int_value(0)}})(margin);
    const std::int64_t trips =
        std::max<std::int64_t>(at_the_end->bounds.high, 0) / std::abs(coefficient) + 1;
    if (static_cast<double>(trips) > kWidestEdge * typical(extent_of(loop))) continue;

    const Value inwards =
        trips == 1 ? int_value(0) : loop_variable(loop->loop, int_value(trips), loop->label);
    const Value exists = less(inwards, extent_of(loop));
    Substitution moved({{loop, coefficient > 0 ? last - inwards : inwards}}, exists);
    Values loops = write.loops;
    std::ranges::replace(loops, loop, inwards);
    std::erase(loops, int_value(0));
    return Piece{{loops, moved(write.indices), moved(write.value), moved(write.guard) & exists,
                  moved(write.check)},
                 moved(piece.sides) & exists,
                 moved(piece.in_range)};
  }
  return std::nullopt;
}

bool is_affine(const Value& value) {
  const Linear sum(value);
  const auto is_plain = [](const Linear::Term& term) {
    return term.value.is(Kind::kIndex) || term.value.is_static();
  };
  return value->bounds.fits_32_bits() && std::ranges::all_of(sum.terms, is_plain);
}

/// Gives the inside, and adds its edges to `edges`. Nothing if a kink is not near an edge.
std::optional<Piece> inside_of(Piece piece, std::vector<Contribution>& edges) {
  while (const std::optional<Kink> kink = first_kink(piece.write)) {
    if (!is_affine(kink->sign)) return std::nullopt;
    // Only at a conditional do the two sides differ where the sign is 0. Elsewhere the inside takes
    // that.
    const Value border = int_value(kink->node.is(Prim::kSelect) ? 0 : 1);
    const auto above = [&](const Value& margin) {
      return on_side(piece, kink->node, kink->from_zero, margin);
    };
    const auto below = [&](const Value& margin) {
      return on_side(piece, kink->node, kink->below_zero, margin);
    };
    const Value under = int_value(-1) - kink->sign;
    const Value over = kink->sign - border;

    std::optional<Piece> edge = as_edge(below(under), under);
    const Piece inside = edge ? above(kink->sign) : below(under + border);
    if (!edge) edge = as_edge(above(over), over);
    if (!edge || inside.write.indices == piece.write.indices) return std::nullopt;
    piece = inside;
    if (is_false(edge->sides)) continue;
    // An edge along one axis may have corners along the others. If not, it is written as it is.
    std::vector<Contribution> corners;
    const std::optional<Piece> straight = inside_of(*edge, corners);
    if (straight) edges.insert(edges.end(), corners.begin(), corners.end());
    edges.push_back(straight.value_or(*edge).finished());
    if (edges.size() > kMostEdges) return std::nullopt;
  }
  return piece;
}

}  // namespace

Unfolded unfold_edges(const Contribution& contribution) {
  // No gather can solve an index that holds a fold, and a kink there may move with the fold's loop.
  const auto holds_a_fold = [](const Value& index) { return holds_any(index, is_fold); };
  if (std::ranges::any_of(contribution.loops, is_dynamic) || !first_kink(contribution) ||
      std::ranges::any_of(contribution.indices, holds_a_fold)) {
    return {contribution};
  }
  const auto without_reports =
      rewriter([](const Value& part) { return part.is(Kind::kCheck) ? part[0] : part; });
  std::vector<Contribution> edges;
  const std::optional<Piece> inside =
      inside_of({contribution, constant(true), without_reports(contribution.check)}, edges);
  return inside ? Unfolded{inside->finished(), std::move(edges)} : Unfolded{contribution};
}

}  // namespace og
