#include "jit/cost/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "jit/cost/streams.h"
#include "jit/ir/primitives.h"
#include "jit/kernel/placement.h"
#include "jit/value/estimate.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Of the instructions that the rounded form of a primitive takes.
constexpr double kQuickShare = 0.45;

double bytes_moved(const std::vector<Stream>& streams) {
  std::map<std::pair<Buffer::Role, int>, double> elements;
  double bytes = 0;
  for (const Stream& stream : streams) {
    double& counted = elements[{stream.buffer->role, stream.buffer->number}];
    const double more =
        std::min(stream.elements, typical(product_of(stream.buffer->shape)) - counted);
    counted += more;
    bytes += more * size_in_bytes(stream.buffer->dtype) *
             (stream.direction == Stream::Direction::kAdd ? 2 : 1);
  }
  return bytes;
}

/// Each takes an instruction of its own.
int words_in(const Value& value) {
  return value->type == Type::kInt && !value->bounds.fits_32_bits() ? 2 : 1;
}

class Profiler {
 public:
  Profiler(const Kernel& kernel, DType arithmetic) : kernel_(kernel), arithmetic_(arithmetic) {
    visit(kernel.nest.roots(), [&](const Value& node) {
      int deepest = 0;
      for (const Value& operand : node->operands)
        deepest = std::max(deepest, folds_below_[operand]);
      folds_below_[node] = deepest + (node.is(Kind::kFold) ? 1 : 0);
    });
  }

  Profile run(const std::vector<std::size_t>& order) && {
    for (const Store& store : kernel_.nest.stores)
      add_store(store, loop_order(kernel_, order, store));
    for (const Value& node : nodes_) add_node(node, usages_.at(node));
    profile_.streams = group_into_streams(kernel_, accesses_);
    profile_.bytes_moved = bytes_moved(profile_.streams);
    for (const Axis& axis : kernel_.axes) {
      const Value& extent = extent_of(axis.variable);
      profile_.bounded_along.push_back(
          extent.depends_on_data() ? axes_of(kernel_, extent.variables()) : AxisSet{});
    }
    return std::move(profile_);
  }

 private:
  void add_store(const Store& store, const LoopOrder& loops) {
    const Usage stored{axes_of(kernel_, loops.placing), {enter(0, loops.placing, 0)}};
    walk(store.indices[0], stored.places[0]);
    walk(store.guard, stored.places[0]);
    add_fold(stored, loops.folded, {store.value}, 0, !store.accumulates);
    accesses_.push_back({store.buffer,
                         store.accumulates ? Stream::Direction::kAdd : Stream::Direction::kStore,
                         stored, store.indices[0], store.guard});
  }

  void add_fold(const Usage& result, const Values& variables, const Values& terms, int sweep,
                bool leaves_partials) {
    const std::size_t inside = enter(result.places[0], variables, sweep);
    for (const Value& term : terms) walk(term, inside);
    if (variables.empty()) return;
    const AxisSet over = axes_of(kernel_, variables);
    const int words = (terms[0]->type == Type::kInt || arithmetic_ == DType::kF64 ? 2 : 1) +
                      (terms.size() > 1 ? 1 : 0);
    const bool is_fma = terms.size() == 1 && terms[0].is(Prim::kMul);
    Folding& folding =
        profile_.foldings.emplace_back(Folding{result, {}, words, is_fma, leaves_partials});
    for (const Value& variable : variables) {
      if (const std::size_t axis = kernel_.axis_of(variable); axis < kProfiledAxes)
        folding.over.push_back(axis);
    }
    const double step = terms.size() > 1 ? 8 : is_fma ? 0 : 1;
    add_arithmetic({result.axes | over, {inside}}, step, 0);
  }

  std::size_t enter(std::size_t place, const Values& variables, int sweep) {
    for (const Value& variable : variables) {
      const Place inner{place, kernel_.axis_of(variable), sweep};
      if (inner.axis >= kProfiledAxes) continue;
      auto found = std::find(profile_.places.begin() + 1, profile_.places.end(), inner);
      if (found == profile_.places.end()) found = profile_.places.insert(found, inner);
      place = static_cast<std::size_t>(found - profile_.places.begin());
    }
    return place;
  }

  void walk(const Value& value, std::size_t place) {
    if (value->operands.empty()) return;
    const auto [entry, is_new] = usages_.try_emplace(value);
    Usage& usage = entry->second;
    if (is_new) {
      usage.axes = axes_of(kernel_, value.variables());
      nodes_.push_back(value);
    }
    while (place != 0 && !usage.axes[profile_.places[place].axis])
      place = profile_.places[place].outer;
    if (std::count(usage.places.begin(), usage.places.end(), place) != 0) return;
    usage.places.push_back(place);

    if (!value.is(Kind::kFold)) {
      for (const Value& operand : value->operands) walk(operand, place);
      return;
    }
    const FoldChain chain = chain_of(value);
    Values terms{chain.term};
    if (value->operands.size() > 2) terms.push_back(value[2]);
    for (const Value& variable : chain.variables) walk(extent_of(variable), place);
    add_fold({usage.axes, {place}}, chain.variables, terms, folds_below_.at(value), false);
  }

  void add_node(const Value& node, const Usage& usage) {
    if (node.is(Kind::kLoad)) {
      accesses_.push_back({node->buffer, Stream::Direction::kLoad, usage, node[1], node[0]});
    } else if (node.is(Kind::kLinear)) {
      add_arithmetic(usage, 0, 1);
      for (const Value& term : node->operands) {
        if (term.depends_on_data()) add_arithmetic(usages_.at(term), 0.5 * words_in(node), 0);
      }
    } else if (node.is(Kind::kApply)) {
      Arithmetic& arithmetic = arithmetic_at(usage);
      (node.depends_on_data() ? arithmetic.instructions : arithmetic.foldable_instructions) +=
          primitive(node->prim).cost * words_in(node->operands.back());
    } else if (node.is(Kind::kNarrowInt) || node.is(Kind::kKeyOf) || node.is(Kind::kTermOf)) {
      add_arithmetic(usage, primitive(Prim::kToInt).cost, 0);
    } else if (node.is(Kind::kQuickRsqrt)) {
      add_arithmetic(usage, 2, 0);
    } else if (node.is(Kind::kQuick)) {
      add_arithmetic(usage, kQuickShare * primitive(node->prim).cost, 0);
    } else if (node.is(Kind::kCheck)) {
      add_arithmetic(usage, 1 + words_in(node[1]), 0);
    } else if (node.is(Kind::kFma) || node.is(Kind::kWhole)) {
      add_arithmetic(usage, 1, 0);
    }
  }

  Arithmetic& arithmetic_at(const Usage& usage) {
    auto& all = profile_.arithmetic;
    const auto same = std::ranges::find(all, usage, &Arithmetic::usage);
    return same != all.end() ? *same : all.emplace_back(Arithmetic{usage, 0, 0, 0});
  }

  void add_arithmetic(const Usage& usage, double instructions, double affine) {
    Arithmetic& arithmetic = arithmetic_at(usage);
    arithmetic.instructions += instructions;
    arithmetic.affine_instructions += affine;
  }

  const Kernel& kernel_;
  DType arithmetic_;
  Profile profile_{.places = {Place{0, 0, 0}}};
  /// Folds that stand equally high above the loads usually share a sweep.
  std::unordered_map<Value, int> folds_below_;
  std::unordered_map<Value, Usage> usages_;
  Values nodes_;
  std::vector<MemoryAccess> accesses_;
};

}  // namespace

Profile profile_of(const Kernel& kernel, const std::vector<std::size_t>& order, DType arithmetic) {
  return Profiler(kernel, arithmetic).run(order);
}

std::vector<std::size_t> memory_order(const Profile& profile, std::size_t axes) {
  std::vector<double> reach(axes);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    double weights = 0;
    for (const Stream& stream : profile.streams) {
      if (stream.strides[axis] == 0) continue;
      reach[axis] += stream.elements * std::log2(stream.strides[axis]);
      weights += stream.elements;
    }
    reach[axis] /= std::max(weights, 1.0);
  }
  std::vector<std::size_t> order(axes);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return reach[a] > reach[b]; });
  return order;
}

}  // namespace og
