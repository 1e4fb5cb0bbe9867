#include "jit/scatter/padded_channels.h"

#include <algorithm>

#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr std::int64_t kLanes = 4;
/// Longer rows fill whole sectors when neighbouring threads take their channels.
constexpr std::int64_t kMostChannels = 11;

bool has_plain_channels(const Contribution& write, const Value& channels) {
  const Value& loop = write.indices.back();
  const auto moves = [&](const Value& value) { return value != loop && value.depends_on(loop); };
  return contains(write.loops, loop) && extent_of(loop) == channels &&
         std::ranges::count(write.indices, loop) == 1 && !write.is_sole && !moves(write.guard) &&
         !moves(write.check) && std::ranges::none_of(joined(write.indices, write.loops), moves);
}

Contribution padded(Contribution write, const Value& width) {
  const Value loop = write.indices.back();
  const Value lane = loop_variable(loop->loop, width, loop->label);
  Value value = constant(0.0);
  for (std::int64_t channel = loop->bounds.high; channel >= 0; --channel) {
    value = select(equal(lane, int_value(channel)),
                   Substitution({{loop, int_value(channel)}})(write.value), value);
  }
  write.value = value;
  write.indices.back() = lane;
  std::ranges::replace(write.loops, loop, lane);
  return write;
}

}  // namespace

bool can_pad_channels(const Buffer& buffer, const std::vector<Group>& groups) {
  const auto channels = buffer.shape.empty() ? std::nullopt : int_constant(buffer.shape.back());
  if (!channels || *channels < 2 || *channels > kMostChannels || *channels % kLanes == 0)
    return false;
  return std::ranges::all_of(groups, [&](const Group& group) {
    return std::ranges::all_of(group, [&](const Contribution& write) {
      return has_plain_channels(write, buffer.shape.back()) &&
             write.indices.back() == group[0].indices.back();
    });
  });
}

Value scatter_into_padded(Program& program, const Buffer& buffer, const std::vector<Group>& groups,
                          const Values& at) {
  Values shape = buffer.shape;
  shape.back() = ceil_divide(shape.back(), kLanes) * int_value(kLanes);
  const BufferRef sums = program.scratch.allocate(
      Scratch::use_for(buffer, "_sums", "sums in rows of 16 bytes, which one atomic adds to"),
      DType::kF32, shape);
  program.cleared.push_back(sums);
  for (Group group : groups) {
    for (Contribution& write : group) write = padded(std::move(write), shape.back());
    program.nests.push_back(scatter(sums, group));
  }
  return element(sums, at);
}

}  // namespace og
