// The processors on which the library's threads may run.
#pragma once

#include <thread>
#include <vector>

namespace og {

/// The system's numbers for some processors. Empty stands for a set that is not known.
using Processors = std::vector<int>;

/// Those of the process, which may be more than the calling thread is bound to. The system cannot
/// tell if it has more than 1024.
Processors process_affinity();

/// Keeps `thread` to `processors`, if they are known and the system allows it.
void bind_thread(std::thread& thread, const Processors& processors);

}  // namespace og
