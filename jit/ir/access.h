// How an access out of range is told to the user, by every back end alike.
#pragma once

#include <cstdint>
#include <string>

#include "jit/support/text.h"

namespace og {

/// One index of one read or write in the source. With no tensor, the length of a search. Bundles
/// store the numbers below.
struct AccessSite {
  /// In place of an axis, for the promise of a tensor of offsets.
  static constexpr int kOffsets = -1;
  /// The same for a value that an output's format must hold. The size is then its highest.
  static constexpr int kValue = -2;

  std::string op;
  std::string tensor;  // The user's name for it.
  int line = 0;
  int axis = 0;  // Not counting leading dimensions.

  friend bool operator==(const AccessSite&, const AccessSite&) = default;
};

inline std::string out_of_range_message(const AccessSite& site, std::int64_t index,
                                        std::int64_t size) {
  if (site.axis == AccessSite::kOffsets) {
    return concat(site.op, ": the offsets in ", site.tensor,
                  " must never fall, and must lie from 0 to ", size, ", but the one at position ",
                  index, " does not");
  }
  if (site.axis == AccessSite::kValue) {
    return concat(site.op, ": the value ", index, " does not fit the format of ", site.tensor,
                  ", whose highest is ", size);
  }
  if (site.tensor.empty()) {
    return concat(site.op, ", line ", site.line, ": an argmax or argmin may have at most ", size,
                  " terms, but has ", index);
  }
  return concat(site.op, ", line ", site.line, ": index ", index, " is out of range for axis ",
                site.axis, " of ", site.tensor, ", whose size is ", size);
}

}  // namespace og
