// Generated C to a shared library for this processor. The twin of nvrtc.h.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/runtime/cache/disk_cache.h"

namespace og {

/// Why there is no C compiler, if there is none. It is CC, which may hold options too, or else the
/// first of cc, gcc and clang.
std::optional<std::string> missing_host_compiler();

/// The words that start it, the first a path. Throws BackendError if there is none.
std::vector<std::string> host_compiler();

/// Through the disk cache. Throws BackendError, with what the compiler said.
Binary compile_c(const std::string& source);

/// The same for other machines: any with this `-march`, whatever the version of its C library.
Binary compile_portable_c(const std::string& source, std::string_view march);

}  // namespace og
