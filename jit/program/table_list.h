// The scratch tensors that a pass adds to a list of formulas, each computed once.
#pragma once

#include <string>
#include <unordered_map>

#include "jit/program/formulas.h"

namespace og {

class TableList {
 public:
  struct Table {
    BufferRef buffer;
    Interval bounds;  // Of its ints.

    [[nodiscard]] Value at(Values indices) const;
  };

  /// A new table goes at the end of `formulas`.
  explicit TableList(Formulas& formulas) : formulas_(formulas) {}

  [[nodiscard]] bool has_room(Type type, double elements) const {
    return formulas_.scratch.has_room(type, elements);
  }

  /// The table that holds `entry` at each point of `axes`, which are all of its variables, but
  /// where one of `replacing` writes. Tables with the same entry must have the same of those too.
  Table add(const Scratch::Use& use, const Values& axes, const Value& entry,
            std::vector<Contribution> replacing = {});

 private:
  Formulas& formulas_;
  std::unordered_map<Digest, BufferRef> known_;
};

/// `value`, whose ints are known to lie within `bounds`, in a form that shows it to range analysis.
Value with_bounds(const Value& value, Interval bounds);

/// The same for values that differ only in the names of their variables, which must be static.
Digest key_of_table(const Value& entry);

/// For the table that holds a fold's results.
std::string name_for(const Value& folded);

/// An index at which a tensor is read or written, among all the indices of that access.
struct TensorAccess {
  BufferRef buffer;
  Values indices;
};

std::vector<TensorAccess> reads_in(const Values& roots);

/// The variables of `value`, as the axes of a table that is read in the order of its sources.
Values axes_for(const Value& value);

}  // namespace og
