// The processors on which the library's threads may run.
#pragma once

#include <sched.h>

#include <optional>

namespace og {

/// Those of the process, which may be more than the calling thread is bound to. Nothing if the
/// system cannot tell, as when it has more than a `cpu_set_t` holds.
std::optional<cpu_set_t> process_affinity();

}  // namespace og
