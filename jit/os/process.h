// Which process this is, whose it is, and what happens when it forks.
#pragma once

#include <cstdint>

namespace og {

/// A forked child has another than its parent.
std::int64_t process_id();

/// The user with whose rights the process runs.
std::int64_t user_id();

/// Has every later `fork` call `handler` in the child, before it returns there. False if the system
/// has no room for another handler.
bool call_in_forked_children(void (*handler)());

}  // namespace og
