// Decides what becomes of each buffer that a recurrence writes. `specialise` gave every one a place
// in scratch. One that nothing reads is dropped, one that is only copied to an output becomes that
// output, and one that only its own instance reads becomes local.
//
//   for each r: sweep t: y_part[r, t] += x[r, t]    =>   for each r: sweep t: y[r, t] += x[r, t]
//   y[r, t] = y_part[r, t]
#pragma once

#include <optional>

#include "jit/program/program.h"

namespace og {

Program settle_parts(Program program);

/// Keeps the stores that `live` buffers need, and adds to `live` what those read. It does not
/// follow a read of a buffer that is `finished`.
Body needed_for(Body body, BufferSet& live, const BufferSet& finished = {});

/// Turns the additions to `sum`, which reach each element once, into plain stores.
void set_each_element(const BufferRef& sum, Body& body);

/// Does so if one store covers it, and nothing in the recurrence reads it. It then needs no start.
/// An output may have gaps or a narrow format on that condition alone, so a pass must call this
/// before it hides what the store covers.
bool set_if_covered(const BufferRef& sum, Recurrence& recurrence);

/// For a reverse sweep whose count of steps comes from data: the size that it would have to start
/// from, for one of its stores to cover `buffer`.
std::optional<Value> length_that_covers(const BufferRef& buffer, const Sweep& sweep,
                                        const Recurrence& recurrence);

}  // namespace og
