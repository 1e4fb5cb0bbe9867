// The checks that report a range error at run time, each with the number of its place in the
// source.
#pragma once

#include <unordered_map>

#include "jit/ir/access.h"
#include "jit/value/value.h"

namespace og {

class RangeChecks {
 public:
  /// Each new place is added to `sites`.
  explicit RangeChecks(std::vector<AccessSite>& sites) : sites_(sites) {}

  int number_of(const AccessSite& site);

  /// That the index is within the size wherever `path` holds. Throws RangeError if the sizes alone
  /// show that it is not.
  Value of_index(const AccessSite& site, const Value& index, const Value& size, const Value& path);

  /// A search that may be too long for its positions says so, and lets none of them wrap.
  Value position_in_search(const AccessSite& site, const Value& variable);

 private:
  struct Checked {
    Values path;  // Its conditions, in order.
    Value check;
  };

  std::vector<AccessSite>& sites_;
  std::unordered_map<Digest, std::vector<Checked>> checked_;  // By the index and the size.
};

}  // namespace og
