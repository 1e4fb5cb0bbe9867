// Which sizes of a call become arguments of its kernels, and over what ranges.
//
// A size is compiled in until it is seen to change, so a program with a few fixed shapes that are
// far apart gets exact kernels for each. One that has changed stays open, over a range around the
// value that the kernels are scheduled for. Some are worth more compiles, and stay compiled in for
// up to 16 values: int attributes, sizes that scale an index, and inner loops of up to 16 trips.
// An int attribute that is plain data is never compiled in.
#pragma once

#include <vector>

#include "jit/kernel/target.h"
#include "jit/program/sizes.h"
#include "jit/runtime/variants/definition.h"

namespace og {

/// A call that a variant was compiled for.
struct EarlierCall {
  Call call;
  std::vector<OpenSize> open;
};

/// The int attributes that are plain data, over all ints. Every variant has these open.
std::vector<OpenSize> always_open(const Definition& definition);

/// For a call that no variant of the earlier ones serves.
std::vector<OpenSize> sizes_to_open(const Definition& definition, const Call& call,
                                    const Target& target, const std::vector<EarlierCall>& earlier);

/// For deterministic mode, where the order of a sum may depend on nothing but the call. It opens
/// whatever might change, and all the calls in a range get the same answer.
std::vector<OpenSize> sizes_to_open_regardless_of_history(const Definition& definition,
                                                          const Call& call, const Target& target);

}  // namespace og
