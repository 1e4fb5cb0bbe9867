# Reading the standard library's headers is a third of the time that a source takes to compile. Only
# a release build precompiles them, so that any other finds a missing #include.

# Precompiles them for the target, with any further headers.
function(precompile_headers target)
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <atomic> <bit> <charconv> <cmath> <cstdint> <functional> <limits> <map>
      <memory> <numeric> <optional> <set> <span> <stdexcept> <string> <string_view> <unordered_map>
      <unordered_set> <utility> <variant> <vector> ${ARGN})
  endif()
endfunction()

# `owner` must be compiled with the same options.
function(share_precompiled_headers target owner)
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endif()
endfunction()
