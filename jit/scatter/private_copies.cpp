#include "jit/scatter/private_copies.h"

#include <algorithm>
#include <bit>

#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Enough for the cores of a large machine. With a quarter of that, more would gain little.
constexpr double kTasks = 64;
constexpr double kTermsPerTask = 1 << 15;
/// Each element of a copy is cleared and read again, which takes about as long as this many terms
/// that are added singly, or as vectors.
constexpr double kTermsPerElement = 2;
constexpr double kVectorTermsPerElement = 16;
/// Two cores should never write within this many bytes of each other.
constexpr double kApart = 128;

/// Atomics queue if they go to fewer elements than this, and the copies stay in L2.
constexpr double kUncontended = 1 << 16;
constexpr double kAtomicsPerElement = 64;

/// The longest static loop whose points may reach one element.
std::optional<Value> loop_to_share(const Group& group) {
  Values loops = placing_loops(group);
  std::erase_if(loops, is_dynamic);
  for (const std::size_t axis : owned_axes(group)) std::erase(loops, group[0].indices[axis]);
  if (loops.empty()) return {};
  return std::ranges::max(loops, {}, [](const Value& loop) { return typical(extent_of(loop)); });
}

/// How far the values of an int lie apart before any `min` or `max` limits them.
double unclamped_width(const Value& index) {
  const bool is_clamp = index.is(Prim::kMin) || index.is(Prim::kMax);
  if (is_clamp && index[0].is_static() != index[1].is_static())
    return unclamped_width(index[index[0].is_static() ? 1 : 0]);
  double width = 0;
  for (const auto& [term, coefficient] : Linear(index).terms) {
    if (term.is(Kind::kIndex))
      width += std::abs(static_cast<double>(coefficient)) * typical(extent_of(term));
  }
  return width;
}

/// Those that take most of the terms. An index that is mostly clamped piles them on its two ends.
double busy_elements(const Buffer& buffer, const Contribution& write) {
  double elements = 1;
  for (std::size_t axis = 0; axis < buffer.shape.size(); ++axis) {
    const double length = typical(buffer.shape[axis]);
    elements *= unclamped_width(write.indices[axis]) > 2 * length ? std::min(length, 2.0) : length;
  }
  return elements;
}

double wanted_copies(const Buffer& buffer, const Group& group, const Copying& how) {
  const double elements = typical(product_of(buffer.shape));
  const double terms = typical_count(placing_loops(group)) * static_cast<double>(group.size());
  if (how.has_atomics) {
    return std::min(kUncontended / busy_elements(buffer, group[0]),
                    terms / kAtomicsPerElement / elements) /
           kTermsPerElement;
  }
  double tasks = 1;
  bool has_vectors = false;
  for (const std::size_t axis : owned_axes(group)) {
    const double length = typical(buffer.shape[axis]);
    const bool is_contiguous = int_constant(buffer.strides[axis]) == 1;
    tasks *=
        is_contiguous ? std::max(1.0, 2 * length * size_in_bytes(how.format) / kApart) : length;
    has_vectors |= length >= kManyChannels;
  }
  if (4 * tasks >= kTasks) return 1;
  return std::min({kTasks / tasks, terms / kTermsPerTask,
                   terms / elements / (has_vectors ? kVectorTermsPerElement : kTermsPerElement)});
}

/// Puts the number of a copy before the indices, and a 0 for the padding.
Group among_copies(Group group, std::int64_t copies, bool has_atomics) {
  const std::optional<Value> loop = loop_to_share(group);
  Value copy = loop ? modulo(*loop, int_value(copies)) : int_value(0);
  if (loop && !has_atomics) {
    const Value& extent = extent_of(*loop);
    copy = first_free_variable(int_value(copies), group[0].loops, "copy");
    const Value step = first_free_variable(ceil_divide(extent, copies),
                                           joined(group[0].loops, {copy}), (*loop)->label);
    const Value position = copy * extent_of(step) + step;
    const Value exists = less(position, extent);
    Substitution at_position({{*loop, position}}, exists);
    for (Contribution& part : group) {
      std::ranges::replace(part.loops, *loop, step);
      part = {joined({copy}, at_position(part.loops)), at_position(part.indices),
              at_position(part.value), at_position(part.guard) & exists, at_position(part.check)};
    }
  }
  for (Contribution& part : group) part.indices = joined({copy, int_value(0)}, part.indices);
  return group;
}

}  // namespace

std::int64_t count_copies(const Buffer& buffer, const Group& largest, const Copying& how,
                          const Scratch& scratch) {
  const std::optional<Value> loop = loop_to_share(largest);
  if (!loop || largest[0].is_sole) return 1;
  const double bytes = typical(product_of(buffer.shape)) * size_in_bytes(how.format) + 2 * kApart;
  const double most = std::min({how.is_for_testing ? 2 : wanted_copies(buffer, largest, how),
                                typical(extent_of(*loop)) / 2, scratch.bytes_left() / 2 / bytes});
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::max(most, 1.0))));
}

Value scatter_into_copies(Program& program, const Buffer& buffer, const std::vector<Group>& groups,
                          std::int64_t copies, const Copying& how, const Values& at) {
  const double bytes = typical(product_of(buffer.shape)) * size_in_bytes(how.format);
  const auto padding = static_cast<std::int64_t>(
      how.has_atomics || bytes > 8 * kApart ? 1 : 1 + std::ceil(kApart / bytes));
  const char* purpose = how.has_atomics ? "copies, so that atomics do not queue for a few elements"
                                        : "a copy for each task, since there are no atomics";
  const BufferRef sums =
      program.scratch.allocate(Scratch::use_for(buffer, "_copies", purpose), how.format,
                               joined({int_value(copies), int_value(padding)}, buffer.shape));
  program.cleared.push_back(sums);
  for (const Group& group : groups)
    program.nests.push_back(scatter(sums, among_copies(group, copies, how.has_atomics)));
  Values taken = at;
  std::erase(taken, int_value(0));
  const Value copy = first_free_variable(int_value(copies), taken, "copy");
  return fold(addition_of(type_of(how.format)), copy,
              element(sums, joined({copy, int_value(0)}, at)));
}

}  // namespace og
