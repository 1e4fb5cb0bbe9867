// What an op does with each of its sizes and int attributes, which tells how much its kernels would
// lose by not knowing one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

struct SizeUse {
  /// The loops whose length it decides.
  int loops = 0;
  /// One of those is inside another loop or adds up a value, and might be unrolled.
  bool is_inner = false;
  /// One of those adds up a value.
  bool is_folded = false;
  /// Two of those are nested, and visit every pair of its positions.
  bool makes_pairs = false;
  /// It divides a computed int, or multiplies one in the index of a write. Loops are split and
  /// writes are solved only by constants.
  bool scales_an_index = false;
  /// It multiplies a computed int in the index of a read, as a dilation does. Only a constant lets
  /// neighbouring reads share a vector.
  bool strides_a_read = false;
  /// It is the length of an axis of an input or an output.
  bool is_a_length = false;

  /// An int attribute on which no shape, bound or stride depends, such as a seed or a position.
  bool is_plain_data = false;

  /// A row that is swept several times can stay in registers.
  [[nodiscard]] bool is_a_row() const { return is_folded && loops > 1 && !makes_pairs; }
};

struct SizeUses {
  std::map<std::string, SizeUse> by_name;  // Every size, and every attribute that is not real.
  /// The lengths of the axes and loops that those alone decide, if more than a name or a number.
  std::vector<Expr> extents;
};

SizeUses size_uses_of(const Op& op);

}  // namespace og
