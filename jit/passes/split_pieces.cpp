#include "jit/passes/split_pieces.h"

#include <algorithm>

#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr std::int64_t kMostPieces = 4;
/// Shorter pieces would store parts of a sector.
constexpr double kShortestPiece = 8;

/// The comparisons that `loop` alone decides. There are none if a fold shares the loop, which it
/// could not do with the pieces.
Values tests_of(const Value& loop, const Store& store) {
  Values tests;
  bool shared = false;
  visit({store.value}, [&](const Value& node) {
    shared |= node.is(Kind::kFold) && node[0] == loop;
    if (node.is(Prim::kLessEqual) && !node.depends_on_data() && node.variables() == Values{loop}) {
      tests.push_back(node);
    }
  });
  return shared ? Values{} : tests;
}

std::optional<Nest> in_pieces(const Nest& nest, const Value& loop, const Values& tests,
                              std::int64_t count) {
  const Value length = floor_divide(extent_of(loop), int_value(count));
  if (!is_multiple_of(extent_of(loop), count) || typical(length) < kShortestPiece) return {};
  const Value inner = first_free_variable(length, nest.loops(), loop->label);
  Nest pieces;
  for (std::int64_t piece = 0; piece < count; ++piece) {
    Substitution in_piece({{loop, length * int_value(piece) + inner}});
    const auto is_decided = [&](const Value& test) { return in_piece(test).is(Kind::kConstant); };
    if (!std::ranges::all_of(tests, is_decided)) return {};
    pieces.stores.push_back(replace_loops(nest, {loop}, {inner}, in_piece).stores[0]);
  }
  return pieces;
}

Nest split_pieces(Nest nest) {
  const Store& store = nest.stores[0];
  if (store.accumulates || !store.folded.empty()) return nest;
  for (const Value& loop : store.owned) {
    const Values tests = tests_of(loop, store);
    for (std::int64_t count = 2; count <= kMostPieces && !tests.empty(); ++count) {
      if (auto pieces = in_pieces(nest, loop, tests, count)) return *std::move(pieces);
    }
  }
  return nest;
}

}  // namespace

Program split_pieces(Program program) {
  for (Nest& nest : program.nests) {
    if (!nest.recurrence) nest = split_pieces(std::move(nest));
  }
  return program;
}

}  // namespace og
