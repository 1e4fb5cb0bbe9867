// Scattering reals so that every run gives the same bits.
//
// A first nest finds the largest term and counts the terms. That gives a unit in which no sum can
// overflow 64 bits, and the atomics then add ints, whose order does not matter. An f64 takes a
// second word for the fraction. Infinities and NaN set flags instead. The error of each term is
// relative to the largest term of the whole tensor.
//
//                                unit = max(abs(x[i]) for i < N) * N / 2^61
//   y[to[i]] += x[i]       =>    units[to[i]] += int(x[i] / unit)
//                                y[j] = units[j] * unit
#pragma once

#include "jit/scatter/groups.h"

namespace og {

/// Appends the nests that scatter `groups` into scratch of the shape of `buffer`, and returns the
/// sum at the element `at`.
Value scatter_in_fixed_point(Program& program, const Buffer& buffer,
                             const std::vector<Group>& groups, std::optional<std::size_t> innermost,
                             const Values& at,
                             const std::function<bool(const Group&)>& adds_in_blocks);

/// For each element: one or two words, and the two flags.
inline double fixed_point_bytes(DType arithmetic) { return 2 * size_in_bytes(arithmetic) + 2; }

}  // namespace og
