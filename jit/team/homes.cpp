#include "jit/team/homes.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "jit/ordered/accesses.h"
#include "jit/team/form_teams.h"

namespace og {
namespace {

/// The rest of a block's 48 KB is for folds among its threads.
constexpr double kSharedBytes = 36 << 10;
/// More would leave a multiprocessor too few warps.
constexpr double kSharedPerWarp = 22 << 10;
/// For the private arrays of a thread, and for any one of them. Few are alive at once, so the first
/// is more than its registers.
constexpr double kRegisterBytes = 2048;
constexpr double kLargestInRegisters = 512;
constexpr double kStackBytes = 128 << 10;

/// For each axis of a local, how threads share it, if they do.
using Sharing = std::vector<std::optional<std::pair<Split, int>>>;

/// Nothing if a thread would reach an element that another has.
std::optional<Sharing> sharing_of(const Buffer& local, const Values& indices,
                                  const Division& division) {
  Sharing sharing(indices.size());
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    for (const Value& variable : indices[axis].variables()) {
      const Division::Digit* digit = division.among_threads(variable);
      if (digit == nullptr) continue;
      const auto extent = int_constant(extent_of(variable));
      if (variable != indices[axis] || extent_of(variable) != local.shape[axis] || !extent ||
          *extent > digit->split.tile() || digit->split.vector > 1) {
        return {};
      }
      sharing[axis] = {digit->split, digit->threads_below};
    }
  }
  return sharing;
}

std::optional<Sharing> common_sharing(const BufferRef& local, const std::vector<Store>& stores,
                                      const std::vector<Division>& divisions) {
  std::optional<Sharing> common;
  for (std::size_t at = 0; at < stores.size(); ++at) {
    const Store& store = stores[at];
    std::vector<Values> accesses = reads_of(local, roots_of(store));
    if (store.buffer == local) {
      accesses.push_back(store.indices);
      for (const Value& loop : joined(store.owned, store.scattered)) {
        if (divisions[at].among_threads(loop) != nullptr && !contains(store.indices, loop))
          return {};
      }
    }
    for (const Values& indices : accesses) {
      const std::optional<Sharing> sharing = sharing_of(*local, indices, divisions[at]);
      if (!sharing || (common && common != sharing)) return {};
      common = sharing;
    }
  }
  return common;
}

/// The most elements along each axis that one copy of the array holds.
std::vector<double> lengths_of(const Buffer& local, const std::optional<Sharing>& sharing) {
  std::vector<double> lengths;
  for (std::size_t axis = 0; axis < local.shape.size(); ++axis) {
    const auto& split = sharing ? (*sharing)[axis] : std::nullopt;
    lengths.push_back(split ? split->first.unroll
                            : std::max(1.0, static_cast<double>(local.shape[axis]->bounds.high)));
  }
  return lengths;
}

double bytes_of(const Buffer& local, const std::vector<double>& lengths) {
  double bytes = size_in_bytes(local.dtype);
  for (const double length : lengths) bytes *= length;
  return bytes;
}

LocalArray array_for(Buffer local, Buffer::Role role, const std::vector<double>& lengths) {
  std::int64_t elements = 1;
  for (std::size_t axis = lengths.size(); axis-- > 0;) {
    local.strides[axis] = int_value(elements);
    elements *= static_cast<std::int64_t>(lengths[axis]);
  }
  local.role = role;
  return {std::make_shared<const Buffer>(std::move(local)), elements};
}

}  // namespace

std::vector<LocalArray> give_homes(Body& body, const std::vector<Division>& divisions,
                                   const Team& team, const Value& number, const Target& target,
                                   Scratch& scratch) {
  const std::vector<Store> stores = stores_in(body);
  BufferSet all = buffers_written(body);
  all.merge(buffers_in(roots_of(body)));
  std::vector<BufferRef> locals;
  std::ranges::copy_if(all, std::back_inserter(locals), &Buffer::is_local);
  std::ranges::stable_sort(
      locals, {}, [](const BufferRef& local) { return bytes_of(*local, lengths_of(*local, {})); });

  const bool has_blocks = target.has_cooperating_threads();
  double private_room = has_blocks ? kRegisterBytes : kStackBytes;
  double shared_room =
      has_blocks ? std::min(kSharedBytes, kSharedPerWarp * team.threads / kWarp) : 0;
  std::vector<LocalArray> arrays;
  for (const BufferRef& local : locals) {
    const auto fits = [&](Buffer::Role role, const std::optional<Sharing>& sharing, double& room) {
      const std::vector<double> lengths = lengths_of(*local, sharing);
      if (bytes_of(*local, lengths) >
          (has_blocks && sharing ? std::min(room, kLargestInRegisters) : room))
        return false;
      room -= bytes_of(*local, lengths);
      const BufferRef home = arrays.emplace_back(array_for(*local, role, lengths)).buffer;
      body = redirect(std::move(body), local, home, std::identity());
      visit_work<Sweep>(body, [&](Sweep& sweep) {
        if (sweep.stop == local) sweep.stop = home;
      });
      return true;
    };
    const std::optional<Sharing> sharing = common_sharing(local, stores, divisions);
    if (!(sharing && fits(Buffer::Role::kPrivate, sharing, private_room)) &&
        !fits(Buffer::Role::kShared, {}, shared_room)) {
      spill(body, local, number, extent_of(team.number), scratch);
    }
  }
  return arrays;
}

}  // namespace og
