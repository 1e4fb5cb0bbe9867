// Contributions that cannot be gathered, as nests that add to memory.
#pragma once

#include "jit/program/formulas.h"

namespace og {

/// Contributions that stand in the same loops, such as the taps of one sample.
using Group = std::vector<Contribution>;

/// The one with the most points comes first.
std::vector<Group> group_by_loops(const std::vector<Contribution>& all);

/// A store for each contribution, in their order.
Nest scatter(const BufferRef& buffer, const Group& group);

/// Those along which each contribution has the same loop as its index.
std::vector<std::size_t> owned_axes(const Group& group);

/// From this length on, an owned axis fills vectors.
constexpr double kManyChannels = 8;

/// An owned axis that is worth making the innermost of a scratch copy: the lanes of a warp then
/// add to consecutive addresses, 16 bytes at a time, which is several times faster.
std::optional<std::size_t> axis_that_widens(const Buffer& buffer, const Group& group);

/// Moves into the values each condition that data decides channel by channel, so that a whole
/// vector can be added at once, with zeros in some lanes.
Group without_channel_masks(const Buffer& buffer, Group group);

/// The loops that decide where and whether its values go, and those that data bounds.
Values placing_loops(const Group& group);

}  // namespace og
