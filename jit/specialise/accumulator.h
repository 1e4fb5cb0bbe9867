// What reading an accumulator, or an output, means once all its writes are known.
//
//   acc t[N]; for i < N { t[i] += 2 * x[i] }
//   y[j] = t[j + 1] ?? 0                       =>   y[j] = 2 * x[j + 1] if j + 1 < N else 0
#pragma once

#include "jit/specialise/define.h"
#include "jit/specialise/repeated_terms.h"

namespace og {

class Recorder;

struct Accumulator {
  /// What one scan adds to it. See recorder.h.
  struct Part {
    BufferRef buffer;
    Values prefix;                 // The indices before its own: loops around both.
    std::optional<Value> highest;  // If it counts the scan's steps.
  };

  std::string name;
  Type type;
  Values shape;
  Values loops_outside;  // Those around its declaration.
  std::size_t guards_outside;
  std::vector<Contribution> contributions;
  std::optional<Formula> formula;  // From its first read on. Nothing in it is scattered.
  std::vector<Part> parts;
};

/// Where accumulators go that are kept in scratch.
struct Spills {
  Formulas& formulas;
  Recorder& recorder;
  double bytes_for_scattering;  // See specialise.h.
  TermTables terms;
  double largest_tensor;  // Of the op's own, in elements.
};

/// The sum of what was added at `indices`, or zero outside the accumulator. One that is cheaper to
/// scatter than to gather, or costly to repeat, becomes a tensor in scratch. But tiles may compute
/// a large one again for less than it costs to fetch, as they do attention's scores:
/// kRecomputeArrays.
Value read_accumulator(Accumulator& accumulator, const Values& indices, Spills& spills);

/// Its writes, after storing what a gather would repeat of them. See repeated_terms.h.
std::vector<Contribution> writes_to_gather(const Accumulator& accumulator, Spills& spills);

}  // namespace og
