// What the library finds on this machine, in words for people. Where the thing is missing, each
// function throws a BackendError that says what to do.
#pragma once

#include <string>

namespace og {

std::string describe_driver();
/// A line for each.
std::string describe_gpus();
/// The one that the first GPU would use or, with no GPU, the newest.
std::string describe_nvrtc();
std::string describe_host_compiler();
std::string describe_cache();

}  // namespace og
