// Finding and redirecting the reads and writes of one buffer in a recurrence.
#pragma once

#include <map>
#include <optional>

#include "jit/program/program.h"

namespace og {

/// The indices of each distinct read.
std::vector<Values> reads_of(const BufferRef& buffer, const Values& roots);
std::vector<Values> writes_of(const BufferRef& buffer, const Body& body);

using Reindexing = std::function<Values(const Values&)>;

/// Has the reads of `from`, and its writes too, go to `to` at other indices.
Body redirect(Body body, const BufferRef& from, const BufferRef& to, const Reindexing& reindex);

/// Replaces each read of `buffer` by what `value_at` gives for its indices.
Body replace_reads(Body body, const BufferRef& buffer,
                   const std::function<Value(const Values&)>& value_at);

/// False only if some axis shows that the two are different elements.
bool may_overlap(const Values& a, const Values& b);

/// That each index lies within its axis.
Value inside(const Values& indices, const Values& shape);

/// Where `valid` fails, the body stores nothing, reports nothing and runs no loop whose length it
/// has computed itself. `valid` has no loops of stores or folds.
Body only_where(Body body, const Value& valid);

/// The body with `value` for `step`. Where `valid` fails, it stores nothing and reports nothing.
Body at_step(Body body, const Value& step, const Value& value, const Value& valid = constant(true));

/// A value as its result, and the range checks that it makes on the way.
struct Unchecked {
  Value value;
  Values checks;
};
/// A value that has a fold stays whole, since a check may need the fold's variable.
Unchecked without_checks(const Value& value);

/// For each tensor that a recurrence writes, the instances whose writes never meet.
using Owners = std::map<BufferRef, Values, ByNumber>;
Owners owners_in(const Recurrence& recurrence);

/// Numbers the loops of a store as its folds are numbered, so that those of one extent are one.
Store with_low_loops(const Store& store);

/// A size that a count never exceeds and that is at least 1, if its clamps or its range give one.
std::optional<Value> static_bound(const Value& count);

/// The loops of stores and folds have numbers below this, and steps and instances higher ones.
constexpr std::int64_t kLowLoops = 1 << 10;

/// A variable for a loop that a pass adds. Its number is taken from `scratch`, and so is new.
Value new_loop(Scratch& scratch, const Value& extent, std::string_view label);

BufferRef new_local(Scratch& scratch, const std::string& name, std::string purpose, DType format,
                    const Values& shape);
/// One with the name, the format and the promises of `model`.
BufferRef new_local_like(Scratch& scratch, const Buffer& model, const Values& shape);
/// One int that counts up to `most`. If that is small enough, reads of it are known to be.
BufferRef new_counter(Scratch& scratch, const std::string& name, std::string purpose,
                      const Value& most);

}  // namespace og
