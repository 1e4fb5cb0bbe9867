// The work that remains at one place in a thread's code, and which parts of it can be done there.
#pragma once

#include <unordered_map>

#include "jit/lower/thread_program.h"

namespace og {

/// Something to do inside `loops`: a store, or one step of a fold into its variables.
struct Job {
  Values loops;
  Values values;  // The address, value and guard, or the fold's term.
  const ThreadStore* store = nullptr;
  Combine combine = Combine::kAdd;
  Values totals;
};

/// What is known at one place in the code.
struct CodeScope {
  Values bound;
  std::unordered_map<Value, Value> named;
  const CodeScope* outer = nullptr;

  /// A loop may bind a variable again, which hides whatever was computed from the old one.
  [[nodiscard]] std::optional<Value> find(const Value& value) const {
    if (const auto found = named.find(value); found != named.end()) return found->second;
    if (outer == nullptr || value.depends_on(bound.back())) return std::nullopt;
    return outer->find(value);
  }
};

Job job_of(const Value& folded);

/// The largest parts of the job's values that need none of the loops still to be opened.
Values hoistable(const Job& job, const CodeScope& scope);

/// The folds that can be computed in `scope`, by how many rounds of loops must come after them. The
/// jobs' own loops are in the last round, and a fold goes as late as it can, where it has the most
/// loops to share.
std::vector<Values> rounds_of_folds(const std::vector<Job>& jobs, const CodeScope& scope);

}  // namespace og
