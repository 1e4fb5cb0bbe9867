#include "jit/team/stage_tiles.h"

#include <algorithm>

#include "jit/ordered/accesses.h"
#include "jit/team/windows.h"
#include "jit/value/estimate.h"
#include "jit/value/interval.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr int kThreads = 256;
constexpr double kBytesOfTiles = 32 << 10;
constexpr double kMostPoints = 4096;
/// Along memory a tile fills a warp, and starts on a sector.
constexpr std::int64_t kShortestRow = 32;
constexpr std::int64_t kAlignment = 8;
/// A thread takes this many neighbouring rows, which share their taps, if there are enough.
constexpr std::int64_t kRowsInThread = 4;
/// A nest with fewer than this share of a table's points computes its elements itself.
constexpr double kFewReaders = 1.0 / 16;

struct Table {
  Store producer;
  std::vector<WindowAxis> window;
};

/// A loop of the reader, cut into tiles.
struct Side {
  Value loop;
  Interval reach{0, 0};
  std::int64_t region = 1;  // What the tables hold of it: the tile and its halo.
  std::int64_t span = 1;    // The tile.
  Value tile = int_value(0);

  [[nodiscard]] std::int64_t halo() const { return reach.high - reach.low; }
};

bool is_plain(const Nest& nest) {
  if (nest.stores.size() != 1 || !nest.repeats.empty() || nest.is_from_a_sweep ||
      nest.stands_alone || nest.tiling || nest.stores[0].accumulates)
    return false;
  bool is_fixed = true;
  visit(nest.roots(),
        [&](const Value& node) { is_fixed &= !node.is(Kind::kIndex) || !is_dynamic(node); });
  return is_fixed;
}

bool fills_a_table(const Nest& nest) {
  if (!is_plain(nest)) return false;
  const Store& store = nest.stores[0];
  Values at = store.indices;
  std::erase(at, int_value(0));
  return store.buffer->role == Buffer::Role::kScratch && is_true(store.guard) &&
         at == store.owned && product_of(extents_of(at)) == product_of(store.buffer->shape);
}

/// What the table holds there, computed anew.
Value element_of(const Store& producer, const Values& indices) {
  Substitution::Bindings at;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (producer.indices[axis].is(Kind::kIndex))
      at.emplace_back(producer.indices[axis], indices[axis]);
  }
  const Value exists = inside(indices, producer.buffer->shape);
  return only_if(exists, Substitution(at, exists)(producer.total()));
}

class Stager {
 public:
  Stager(Store reader, std::vector<Table> tables, Scratch& scratch)
      : reader_(std::move(reader)), tables_(std::move(tables)), scratch_(scratch) {
    for (const Table& table : tables_) {
      for (const auto& [loop, reach] : table.window) {
        if (is_zero(loop)) continue;
        auto side = std::ranges::find(sides_, loop, &Side::loop);
        if (side == sides_.end()) side = sides_.insert(side, {loop, reach});
        side->reach = hull(side->reach, reach);
      }
    }
    const Value address = address_of(*reader_.buffer, reader_.indices);
    std::ranges::stable_sort(sides_, std::greater{}, [&](const Side& side) {
      return std::abs(
          typical(Substitution({{side.loop, side.loop + int_value(1)}})(address) - address));
    });
  }

  /// False if there is no halo, or if the tiles would not fit.
  bool choose_tiles(bool is_forced) {
    if (std::ranges::none_of(sides_, &Side::halo)) return false;
    double bytes = 0;
    for (const Table& table : tables_) bytes += size_in_bytes(table.producer.buffer->dtype);
    const double most = std::min(kMostPoints, kBytesOfTiles / bytes);
    if (!is_forced) sides_.back().region = kShortestRow;
    for (Side& side : sides_) {
      while (side.region < 2 * side.halo() + (is_forced ? 1 : 0)) side.region *= 2;
    }
    const auto gain = [](const Side& side) {
      const auto region = static_cast<double>(side.region);
      const auto halo = static_cast<double>(side.halo());
      return region < typical(extent_of(side.loop)) + halo ? halo / region : 0;
    };
    while (!is_forced && 2 * points() <= most) {
      Side& side = *std::ranges::max_element(sides_, {}, gain);
      if (gain(side) == 0) break;
      side.region *= 2;
    }
    for (Side& side : sides_) {
      const std::int64_t unit = &side == &sides_.back() ? kAlignment : kRowsInThread;
      side.span = side.region - side.halo();
      if (side.span > 2 * unit) side.span -= side.span % unit;
    }
    return points() <= most;
  }

  Recurrence run(int threads) && {
    Recurrence recurrence;
    for (Side& side : sides_) {
      const Value count = ceil_divide(extent_of(side.loop), side.span);
      if (int_constant(count) == 1) continue;
      side.tile = new_loop(scratch_, count, side.loop->label + (side.span > 1 ? "_tile" : ""));
      recurrence.instances.push_back(side.tile);
    }
    Body reading{{in_tile()}};
    const Points held = points_of(&Side::region);
    for (const Table& table : tables_) {
      Values shape;
      Values at;
      Values in_table;
      for (const WindowAxis& axis : table.window) in_table.push_back(position_of(axis.loop, held));
      for (std::size_t side = 0; side < sides_.size(); ++side) {
        shape.push_back(int_value(sides_[side].region));
        at.push_back(held.places[side]);
      }
      const Buffer& whole = *table.producer.buffer;
      const BufferRef own = new_local(scratch_, whole.name,
                                      "a tile and its halo, which then need not go through memory",
                                      whole.dtype, shape);
      recurrence.body.push_back(
          {setting(own, at, element_of(table.producer, in_table), held.loops)});
      reading = redirect(std::move(reading), table.producer.buffer, own,
                         [&](const Values& indices) { return within_tile(table, indices); });
    }
    extend(recurrence.body, std::move(reading));
    recurrence.team = {
        .threads = threads,
        .number = new_loop(scratch_, product_of(extents_of(recurrence.instances)), "team")};
    return recurrence;
  }

 private:
  struct Points {
    Values loops;
    Values places;  // For each side.
  };

  [[nodiscard]] double points() const {
    double points = 1;
    for (const Side& side : sides_) points *= static_cast<double>(side.region);
    return points;
  }

  Points points_of(std::int64_t Side::*length) {
    Points points;
    bool has_rows = false;
    const auto loop = [&](std::int64_t count, const std::string& label) {
      return count == 1 ? int_value(0)
                        : points.loops.emplace_back(new_loop(scratch_, int_value(count), label));
    };
    for (const Side& side : sides_) {
      const std::int64_t count = side.*length;
      const bool in_rows = !has_rows && &side != &sides_.back() && count % kRowsInThread == 0 &&
                           count >= kRowsInThread * kAlignment;
      has_rows |= in_rows;
      const std::int64_t rows = in_rows ? kRowsInThread : 1;
      const Value group = loop(count / rows, side.loop->label);
      points.places.push_back(group * int_value(rows) + loop(rows, side.loop->label));
    }
    return points;
  }

  [[nodiscard]] static Value start_of(const Side& side) { return side.tile * int_value(side.span); }

  [[nodiscard]] Value position_of(const Value& loop, const Points& held) const {
    const auto side = std::ranges::find(sides_, loop, &Side::loop);
    if (side == sides_.end()) return loop;
    return start_of(*side) + int_value(side->reach.low) + held.places[side - sides_.begin()];
  }

  Store in_tile() {
    const Points own = points_of(&Side::span);
    Substitution::Bindings positions;
    Value exists = constant(true);
    Store store = reader_;
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      const Value& loop = sides_[side].loop;
      positions.emplace_back(loop, start_of(sides_[side]) + own.places[side]);
      exists = exists & less(positions.back().second, extent_of(loop));
      std::erase(store.owned, loop);
    }
    store = map_values(std::move(store), Substitution(positions, exists));
    store.guard = store.guard & exists;
    store.owned = joined(std::move(store.owned), own.loops);
    return store;
  }

  [[nodiscard]] Values within_tile(const Table& table, const Values& indices) const {
    Values moved;
    for (const Side& side : sides_) {
      const auto axis = std::ranges::find(table.window, side.loop, &WindowAxis::loop);
      moved.push_back(indices[axis - table.window.begin()] - start_of(side) -
                      int_value(side.reach.low));
    }
    return moved;
  }

  Store reader_;
  std::vector<Table> tables_;
  Scratch& scratch_;
  std::vector<Side> sides_;  // The slowest in memory first.
};

Values loops_of(const std::vector<WindowAxis>& window) {
  Values loops;
  for (const WindowAxis& axis : window) {
    if (!is_zero(axis.loop)) loops.push_back(axis.loop);
  }
  std::sort(loops.begin(), loops.end());
  return loops;
}

/// Those that only `reader` needs whole, and reads through windows along the same loops.
std::vector<Table> tables_for(const Nest& reader, const Program& program) {
  std::vector<Table> tables;
  for (const Nest& nest : program.nests) {
    if (!fills_a_table(nest)) continue;
    const Store& producer = nest.stores[0];
    const auto is_in_the_way = [&](const Nest& other) {
      const auto writes_it = [&](const Store& store) { return store.buffer == producer.buffer; };
      if (&other == &nest || &other == &reader) return false;
      return (other.stands_alone && &other > &nest) ||
             std::ranges::any_of(other.all_stores(), writes_it) ||
             (buffers_in(other.roots()).contains(producer.buffer) &&
              (other.has_fixed_loops() || fills_a_table(other) ||
               typical_count(other.loops()) > kFewReaders * typical_count(producer.owned)));
    };
    const auto window = window_of(reader.stores[0], producer.buffer);
    if (window && std::ranges::none_of(program.nests, is_in_the_way) &&
        (tables.empty() || loops_of(*window) == loops_of(tables[0].window)))
      tables.push_back({producer, *window});
  }
  return tables;
}

void compute_anew(Program& program, const Store& producer) {
  std::erase_if(program.nests, [&](const Nest& nest) {
    return !nest.recurrence && nest.stores[0].buffer == producer.buffer;
  });
  const auto anew = rewriter([&](const Value& node) {
    return node->buffer == producer.buffer ? element_of(producer, node->operands) : node;
  });
  for (Nest& nest : program.nests) nest = map_values(std::move(nest), anew);
}

}  // namespace

Program stage_tiles(Program program, const TeamPolicy& policy, bool is_forced,
                    Alternatives& alternatives) {
  for (std::size_t at = program.nests.size(); at-- > 0;) {
    Nest& reader = program.nests[at];
    if (!is_plain(reader)) continue;
    const std::vector<Table> tables = tables_for(reader, program);
    Stager stager(reader.stores[0], tables, program.scratch);
    if (!stager.choose_tiles(is_forced) || !alternatives.takes(Alternative::kStageTiles)) continue;
    reader = {.recurrence =
                  std::move(stager).run(policy.target.has_cooperating_threads() ? kThreads : 1)};
    for (const Table& table : tables) compute_anew(program, table.producer);
    at -= tables.size();
  }
  return program;
}

}  // namespace og
