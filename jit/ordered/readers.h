// The later reads of a trajectory that is not stored, and the stores that serve them.
#pragma once

#include "jit/ordered/checkpoint.h"

namespace og {

/// A body is cut into *items*: at first one for each store or sweep. Serving a read adds stores to
/// an item, so the numbers of the others stay the same.
Sweep& sweep_in(Body& item);

struct Readers {
  /// Reads by one item whose positions differ only by small amounts.
  struct Group {
    std::size_t item;
    Value position;  // Free of those amounts.
    Interval offsets;
  };

  Window window;
  Values around;
  /// Those of the last slices, with the count of steps as their position.
  std::vector<Group> last;
  std::vector<Group> along;
};

/// Nothing if some read is neither of one place, nor in step with a sweep. The window grows to hold
/// the last slices that are read.
std::optional<Readers> find_readers(const Window& window, std::vector<Body>& items,
                                    std::size_t producer, const Values& around);

/// The one sweep that reads all of these backwards, step for step, and whose own states nothing
/// reads in that way. The windows then grow to hold what it reads.
std::optional<std::size_t> find_mirror(std::vector<Readers>& all, const Sweep& producer,
                                       std::vector<Body>& items);

/// Grows the window so that the slices of any one group are in it together once they are finished.
void make_room_to_seek(Readers& readers);

void serve_last_slices(const std::vector<Readers>& all, const Producer& producer,
                       std::vector<Body>& items, Folded& folded, Scratch& scratch);

void serve_by_seeking(const std::vector<Readers>& all, const Producer& producer, Sweep& original,
                      std::vector<Body>& items, Folded& folded, Scratch& scratch);

}  // namespace og
