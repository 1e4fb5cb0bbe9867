// The one place where exceptions become statuses, and the checks that every entry point shares.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "capi/opgraft.h"

namespace og::capi {

/// Records the exception that is being handled as this thread's last error.
og_status record_current_exception() noexcept;

template <class Body>
og_status guarded(const Body& body) noexcept {
  try {
    body();
    return OG_OK;
  } catch (...) {
    return record_current_exception();
  }
}

[[noreturn]] void throw_null(const char* name);

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) throw_null(name);
  return pointer;
}

/// An array, which may be null if it is empty.
template <class T>
std::span<T> required(T* items, std::size_t count, const char* name) {
  return {count == 0 ? items : required(items, name), count};
}

/// For a function that gives one pointer: stores what `make` returns, or null after a failure.
template <class T, class Make>
og_status give(T** result, const char* name, const Make& make) noexcept {
  return guarded([&] {
    *required(result, name) = nullptr;
    *result = make();
  });
}

/// A copy for og_text_release to free.
char* new_text(std::string_view text);

}  // namespace og::capi
