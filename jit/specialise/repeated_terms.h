// A gather computes the term of a write again for each element that the term reaches: for each tap
// of a window, or each neighbour in a stencil's gradient. Storing it first computes it once.
//
//   y[i + k] += costly(i) * w[k]   =>   t[i] = costly(i); y[i + k] += t[i] * w[k]
//
// A write that data moves by only a few places, as the gradient of max pooling is, becomes such a
// window too, and then needs no atomics.
//
//   y[2 * i + best(i)] += g[i]     =>   t[i] = best(i); y[2 * i + k] += g[i] if t[i] == k
//
// In a small window, a weight that takes a long sum would be repeated for every channel.
//
//   y[i + k, c] += exp(score(i, k)) * g[i, c]   =>   t[i, k] = exp(score(i, k))
//
// A term that would take hundreds of operations is always stored. The rest is kStoreTerms.
#pragma once

#include "jit/program/alternatives.h"
#include "jit/program/table_list.h"

namespace og {

/// Shared by all the tensors of an op.
struct TermTables {
  TableList tables;
  Alternatives& alternatives;
  std::int64_t& next_loop;  // The number of a loop variable that is not in use.
  /// Has whatever a term reads be written first.
  std::function<void(const Value&)> finish_before;
};

/// `writes` all go to `target`.
std::vector<Contribution> with_repeated_terms_stored(std::vector<Contribution> writes,
                                                     const std::string& target, TermTables& terms);

}  // namespace og
