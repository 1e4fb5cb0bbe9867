// A string of which each thread has its own.
#pragma once

#include <pthread.h>

#include <climits>

namespace og {

/// A `thread_local` string is destroyed before the handlers of `exit` run, and they may call us.
/// This one lasts until its thread is gone. It is for variables that last as long as the library.
class ThreadText {
 public:
  ThreadText();

  /// Keeps a copy or, if there is no room for one, says so.
  void set(const char* text) const noexcept;
  /// "" at first.
  [[nodiscard]] const char* get() const noexcept;

 private:
  pthread_key_t key_ = PTHREAD_KEYS_MAX;  // No key, which holds nothing.
};

inline constexpr const char* kOutOfMemory = "out of memory";

}  // namespace og
