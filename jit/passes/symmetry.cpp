#include "jit/passes/symmetry.h"

#include <unordered_set>

#include "jit/ir/primitives.h"
#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Tiles on the diagonal are done in full, so with few tiles there is little to gain.
constexpr double kFewestTiles = 8;
constexpr std::int64_t kSmallestTile = 32;
constexpr std::int64_t kLargestTile = 512;

bool is_symmetric(const Value& term, const Value& i, const Value& j) {
  return extent_of(i) == extent_of(j) && typical(extent_of(i)) >= kFewestTiles * kSmallestTile &&
         orient_squares(term) == orient_squares(Substitution({{i, j}, {j, i}})(term));
}

Nest halve(Nest nest, const Value& i, const Value& j) {
  const Value& extent = extent_of(i);
  std::int64_t width = kSmallestTile;
  while (width < kLargestTile && 8 * kFewestTiles * static_cast<double>(width) <= typical(extent)) {
    width *= 2;
  }
  const Value tiles = ceil_divide(extent, width);
  const Value two = int_value(2);

  Values taken = nest.loops();
  const auto new_loop = [&](const Value& count, const std::string& label) {
    return taken.emplace_back(first_free_variable(count, taken, label));
  };
  const Value tile = new_loop(tiles, i->label + "_tile");
  const Value ahead = new_loop(floor_divide(tiles, two) + int_value(1), "ahead");
  const Value a = new_loop(int_value(width), i->label);
  const Value b = new_loop(int_value(width), j->label);
  const Value first = tile * int_value(width) + a;
  const Value second = modulo(tile + ahead, tiles) * int_value(width) + b;
  const Value last = extent - int_value(1);
  const Value exists = less(first, extent) & less(second, extent);

  nest = replace_loops(std::move(nest), {i, j}, {tile, ahead, a, b},
                       Substitution({{i, minimum(first, last)}, {j, minimum(second, last)}}));
  // A tile meets itself once, and the one opposite it from both sides.
  const Value once = equal(ahead, int_value(0)) | equal(ahead * two, tiles);
  Value& term = nest.stores[0].value;
  term = select(once, constant(1.0), constant(2.0)) * only_if(exists, term);
  return nest;
}

/// Whether another nest, such as that of the total's gradient, does part of the work of each pair
/// anyway. One kernel for both then costs less than half the pairs do.
bool is_computed_elsewhere(const Value& term, const Values& pair, const Nest& own,
                           const Program& program) {
  std::unordered_set<Value> costly;
  visit({orient_squares(term)}, [&](const Value& node) {
    if (node.is(Kind::kFold) || (node.is(Kind::kApply) && primitive(node->prim).cost > 1)) {
      if (node.depends_on(pair[0]) && node.depends_on(pair[1])) costly.insert(node);
    }
  });
  bool found = false;
  for (const Nest& other : program.nests) {
    if (&other == &own) continue;
    for (const Store& store : other.stores)
      visit({orient_squares(store.value)},
            [&](const Value& node) { found |= costly.contains(node); });
  }
  return found;
}

Nest halve_if_symmetric(const Nest& nest, const Program& program) {
  const Store& store = nest.stores[0];
  if (nest.stores.size() > 1 || store.accumulates || store.combine != Combine::kAdd ||
      store.value->type != Type::kReal) {
    return nest;
  }
  for (auto i = store.folded.begin(); i != store.folded.end(); ++i) {
    for (auto j = i + 1; j != store.folded.end(); ++j) {
      if (is_symmetric(store.value, *i, *j) &&
          !is_computed_elsewhere(store.value, {*i, *j}, nest, program))
        return halve(nest, *i, *j);
    }
  }
  return nest;
}

}  // namespace

Program use_symmetry(Program program) {
  for (Nest& nest : program.nests) {
    if (!nest.has_fixed_loops()) nest = halve_if_symmetric(nest, program);
  }
  return program;
}

}  // namespace og
