#include "jit/cost/streams.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <unordered_set>

#include "jit/kernel/interleaving.h"
#include "jit/value/estimate.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A computed index, such as a sample's pixel, tends to move by a few for each step of a loop. One
/// that is loaded may land anywhere.
constexpr double kComputedStep = 2;
constexpr double kLoadedStep = 1000;
/// How many pixels a grid's points are taken to lie from those of a regular grid.
constexpr double kDeformation = 8;

/// An address as strides, and terms that are not linear in the axes.
struct AddressPattern {
  std::vector<double> strides;
  std::vector<std::pair<Value, double>> irregular;  // With their weights.
  double offset;
  AxisSet bent;
};

/// An index as it is away from the edges, where no clamp, mirror or wrap changes it.
Value straightened(const Value& index, Values& bent_along) {
  constexpr double kShortestPeriod = 16;
  if (index.is(Kind::kLinear)) {
    Values terms;
    for (const Value& term : index->operands) terms.push_back(straightened(term, bent_along));
    return rebuild(index, std::move(terms));
  }
  if (index.is_static() || index.depends_on_data()) return index;
  const bool clamps = (index.is(Prim::kMin) || index.is(Prim::kMax)) &&
                      (index[0].is_static() || index[1].is_static());
  const bool wraps =
      index.is(Prim::kMod) && index[1].is_static() && typical(index[1]) >= kShortestPeriod &&
      static_cast<double>(index[0]->bounds.high) <= 2 * static_cast<double>(index[1]->bounds.high);
  if (!clamps && !wraps && !index.is(Prim::kAbs)) return index;
  bent_along = joined(std::move(bent_along), index.variables());
  Linear inside(straightened(index[index[0].is_static() ? 1 : 0], bent_along));
  if (const auto period = wraps ? int_constant(index[1]) : std::nullopt;
      period && inside.offset > *period / 2)
    inside.offset -= *period;
  return inside.value();
}

AddressPattern pattern_of(const Kernel& kernel, const Value& address) {
  Values bent_along;
  const Linear linear(straightened(address, bent_along));
  AddressPattern pattern{std::vector<double>(kernel.axes.size()),
                         {},
                         static_cast<double>(linear.offset),
                         axes_of(kernel, bent_along)};
  for (const auto& [term, coefficient] : linear.terms) {
    auto weight = static_cast<double>(coefficient);
    Values moving;
    for (const Value& factor : term.is(Prim::kMul) ? term->operands : Values{term}) {
      if (factor.is_static()) {
        weight *= typical(factor);
      } else {
        moving.push_back(factor);
      }
    }
    if (moving.empty()) {
      pattern.offset += weight;
    } else if (moving.size() == 1 && moving[0].is(Kind::kIndex)) {
      pattern.strides[kernel.axis_of(moving[0])] += weight;
    } else {
      pattern.irregular.emplace_back(term, std::abs(weight));
    }
  }
  return pattern;
}

/// The variables that reach `term` other than through a load or the extent of a loop.
Values computed_from(const Value& term) {
  Values variables;
  std::unordered_set<Value> seen;
  const auto walk = [&](const auto& self, const Value& value) -> void {
    if (value->buffer || !seen.insert(value).second) return;
    if (value.is(Kind::kIndex)) return variables.push_back(value);
    for (const Value& operand : value->operands) self(self, operand);
  };
  walk(walk, term);
  return variables;
}

/// Whether an int is a real position that was rounded, and perhaps clamped or scaled.
bool is_coordinate(const Value& term, int depth = 0) {
  constexpr int kDeepest = 6;
  if (term.is(Prim::kToInt) || term.is(Kind::kNarrowInt)) return term[0]->type == Type::kReal;
  const bool keeps_neighbours = term.is(Kind::kLinear) || term.is(Prim::kMin) ||
                                term.is(Prim::kMax) || term.is(Prim::kMul) ||
                                term.is(Prim::kSelect) || term.is(Kind::kAfter);
  return keeps_neighbours && depth < kDeepest &&
         std::ranges::any_of(term->operands,
                             [&](const Value& part) { return is_coordinate(part, depth + 1); });
}

/// Loaded coordinates mostly deform a grid: the last long axis moves the column by about one, and
/// the axis before it the row. A short axis counts the samples around one point.
void follow_grid(const Kernel& kernel, const AddressPattern& pattern, Stream& stream) {
  std::set<double> weights;
  AxisSet steering;
  AxisSet others;
  for (const auto& [term, weight] : pattern.irregular) {
    const AxisSet axes = axes_of(kernel, term.variables());
    const bool loaded = is_coordinate(term) && term.depends_on_data();
    if (loaded) weights.insert(weight);
    (loaded ? steering : others) |= axes;
    others |= axes_of(kernel, computed_from(term));
  }
  auto weight = weights.begin();
  for (std::size_t axis = std::min(kernel.axes.size(), kProfiledAxes); axis-- > 0;) {
    const bool is_long = kernel.axes[axis].extent > kDeformation;
    if (!steering[axis] || others[axis] || pattern.strides[axis] != 0 ||
        (is_long && weight == weights.end())) {
      continue;
    }
    stream.strides[axis] = is_long ? *weight++ : *weights.begin();
    stream.halo[axis] = is_long ? kDeformation : 0;
    stream.grid_axes.set(axis);
    stream.random_axes.reset();
  }
}

/// In `table[start[level] + hash(p)]`, the offset that `level` looks up picks a slab of the tensor,
/// and only `p` is random within it.
void find_slabs(const Kernel& kernel, const AddressPattern& pattern, Stream& stream) {
  for (const auto& [term, weight] : pattern.irregular) {
    const Values variables = term.variables();
    if (!term.is(Kind::kLoad) || variables.size() != 1) continue;
    const std::size_t axis = kernel.axis_of(variables[0]);
    if (axis >= kProfiledAxes || !stream.random_axes[axis] || stream.random_axes.count() == 1)
      continue;
    stream.strides[axis] = typical(product_of(stream.buffer->shape)) / kernel.axes[axis].extent;
    stream.random_axes.reset(axis);
  }
}

void add_strides(const Kernel& kernel, const AddressPattern& pattern, Stream& stream) {
  for (std::size_t axis = 0; axis < std::min(pattern.strides.size(), kProfiledAxes); ++axis) {
    stream.strides[axis] = std::abs(pattern.strides[axis]);
    stream.consecutive[axis] = pattern.strides[axis] == 1;
  }
  bool stays_near = false;
  for (const auto& [term, weight] : pattern.irregular) {
    const Values computed = computed_from(term);
    const BufferSet tables = buffers_in({term});
    const bool is_sorted =
        tables.size() == 1 && (*tables.begin())->holds == Buffer::Holds::kRisingIndices;
    stays_near |=
        is_sorted || (!computed.empty() && (is_coordinate(term) || !term.depends_on_data()));
    for (const Value& variable : term.variables()) {
      const std::size_t axis = kernel.axis_of(variable);
      if (axis >= kProfiledAxes) continue;
      const bool is_near = is_sorted || contains(computed, variable);
      const double step = weight * (is_near ? kComputedStep : kLoadedStep);
      stream.strides[axis] = std::max(stream.strides[axis], step);
      stream.consecutive[axis] = false;
      stream.guessed.set(axis);
    }
  }
  if (!stays_near) stream.random_axes = stream.guessed;
  follow_grid(kernel, pattern, stream);
  find_slabs(kernel, pattern, stream);
}

/// Explains the differences between a stream's accesses as steps along its axes, where it can.
void add_halo(const Kernel& kernel, const std::vector<AddressPattern>& patterns, Stream& stream) {
  std::vector<std::size_t> longest_first(kernel.axes.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::erase_if(longest_first, [&](std::size_t axis) { return stream.strides[axis] == 0; });
  std::stable_sort(longest_first.begin(), longest_first.end(), [&](std::size_t a, std::size_t b) {
    return stream.strides[a] > stream.strides[b];
  });
  std::vector<double> lowest(kernel.axes.size());
  std::vector<double> highest(kernel.axes.size());
  std::set<double> regions;
  for (const AddressPattern& pattern : patterns) {
    double apart = pattern.offset - patterns[0].offset;
    for (const std::size_t axis : longest_first) {
      const double steps = std::round(apart / stream.strides[axis]);
      if (std::abs(steps) >= kernel.axes[axis].extent) continue;
      apart -= steps * stream.strides[axis];
      lowest[axis] = std::min(lowest[axis], steps);
      highest[axis] = std::max(highest[axis], steps);
    }
    regions.insert(std::round(apart / 16));
    for (const auto& [term, weight] : pattern.irregular) {
      const bool common = std::all_of(
          patterns.begin(), patterns.end(), [&, &own = term](const AddressPattern& other) {
            return std::any_of(other.irregular.begin(), other.irregular.end(),
                               [&](const auto& entry) { return entry.first == own; });
          });
      for (const std::size_t axis : longest_first) {
        if (common || stream.strides[axis] != weight) continue;
        stream.halo[axis] = std::max(stream.halo[axis], kComputedStep);
      }
    }
  }
  for (const std::size_t axis : longest_first) stream.halo[axis] += highest[axis] - lowest[axis];
  stream.regions = static_cast<double>(regions.size());
}

void count_overlaps(const std::vector<AddressPattern>& patterns, Stream& stream) {
  std::multimap<double, const AddressPattern*> by_offset;
  for (const AddressPattern& pattern : patterns) by_offset.emplace(pattern.offset, &pattern);
  for (std::size_t axis = 0; axis < stream.strides.size(); ++axis) {
    if (stream.halo[axis] == 0) continue;
    for (const AddressPattern& pattern : patterns) {
      const auto [first, end] = by_offset.equal_range(pattern.offset + pattern.strides[axis]);
      const auto is_next = [&](const auto& other) {
        return other.second != &pattern && other.second->irregular == pattern.irregular;
      };
      stream.overlaps[axis] += std::any_of(first, end, is_next) ? 1 : 0;
    }
  }
}

}  // namespace

AxisSet axes_of(const Kernel& kernel, const Values& variables) {
  AxisSet axes;
  for (const Value& variable : variables) {
    if (const std::size_t axis = kernel.axis_of(variable); axis < kProfiledAxes) axes.set(axis);
  }
  return axes;
}

AxisSet interleaved_axes(const Stream& stream) {
  AxisSet axes;
  for (std::size_t axis = 0; axis < std::min(stream.strides.size(), kProfiledAxes); ++axis)
    axes[axis] = stream.strides[axis] > 1 && stream.strides[axis] <= kLongestInterleaving;
  return stream.guessed.any() ? AxisSet{} : axes;
}

std::vector<Stream> group_into_streams(const Kernel& kernel,
                                       const std::vector<MemoryAccess>& accesses) {
  std::vector<Stream> streams;
  std::vector<std::vector<AddressPattern>> patterns;
  const std::vector<double> zeros(kernel.axes.size());
  for (const MemoryAccess& access : accesses) {
    AddressPattern pattern = pattern_of(kernel, access.address);
    std::size_t i = 0;
    while (i < streams.size() &&
           !(streams[i].buffer == access.buffer && streams[i].direction == access.direction &&
             streams[i].usage == access.usage && patterns[i][0].strides == pattern.strides)) {
      ++i;
    }
    if (i == streams.size()) {
      streams.push_back({.buffer = access.buffer,
                         .direction = access.direction,
                         .usage = access.usage,
                         .strides = zeros,
                         .halo = zeros,
                         .overlaps = zeros});
      patterns.emplace_back();
      add_strides(kernel, pattern, streams[i]);
      streams[i].elements = typical_count(access.address.variables());
      streams[i].visits = streams[i].elements;
    }
    for (const Value& condition : conjuncts(access.mask)) {
      if (access.direction != Stream::Direction::kLoad || condition.depends_on_data()) {
        streams[i].masked |= axes_of(kernel, condition.variables());
      }
    }
    streams[i].accesses += 1;
    streams[i].bent |= pattern.bent;
    patterns[i].push_back(std::move(pattern));
  }
  for (std::size_t i = 0; i < streams.size(); ++i) {
    Stream& stream = streams[i];
    add_halo(kernel, patterns[i], stream);
    count_overlaps(patterns[i], stream);
    const double in_tensor = typical(product_of(stream.buffer->shape));
    stream.elements = std::min(stream.elements * stream.regions, in_tensor);
    stream.tensor_bytes = in_tensor * size_in_bytes(stream.buffer->dtype);
  }
  return streams;
}

}  // namespace og
