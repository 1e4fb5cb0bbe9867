// The little of AddressSanitizer's interface that is used. Its own headers come with the compiler,
// so a linter from another toolchain would not find them.
#pragma once

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
const char* __asan_default_options();
void* __asan_region_is_poisoned(void* begin, std::size_t bytes);
void __sanitizer_print_stack_trace();
void __sanitizer_start_switch_fiber(void** fake_stack, const void* stack, std::size_t bytes);
void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_stack,
                                     std::size_t* old_bytes);
}
// NOLINTEND(readability-identifier-naming)
