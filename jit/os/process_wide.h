// State that the whole process shares: the runtime's caches.
#pragma once

#include <pthread.h>

#include <mutex>

namespace og {

/// Holds the lock on the process's one `State` while it lives. `fork` takes every such lock, so
/// that a child finds no state half changed. So hold it briefly, never two at once, and never round
/// a vendor's code, which may have handlers of its own for `fork`. The state is never destroyed,
/// since threads may still be running while the process exits.
template <class State>
class ProcessWide {
 public:
  ProcessWide() {
    static_cast<void>(handles_fork);
    if (state == nullptr) state = new State();
  }

  State* operator->() const { return state; }

 private:
  static void lock() { mutex.lock(); }
  static void unlock() { mutex.unlock(); }

  static inline constinit std::mutex mutex;
  static inline constinit State* state = nullptr;
  /// Set as the library loads. A first use would be too late for a fork that is under way.
  static inline const bool handles_fork = pthread_atfork(lock, unlock, unlock) == 0;

  std::scoped_lock<std::mutex> lock_{mutex};
};

}  // namespace og
