// What a binary that is compiled on this machine depends on. The texts are for comparing machines,
// and are empty where the system does not tell.
#pragma once

#include <string>

namespace og {

/// The processor's model and instruction sets: what `-march=native` sees.
std::string processor_features();

std::string libc_version();

}  // namespace og
