// State that the whole process shares: the runtime's caches.
#pragma once

#include <pthread.h>

#include <mutex>

namespace og {

/// Holds the lock on the process's one `State` while it lives. Hold it briefly, and never two at
/// once: `fork` takes every such lock, so that a child finds no state half changed. The state is
/// never destroyed, since threads may still be running while the process exits.
template <class State>
class ProcessWide {
 public:
  State* operator->() const { return &instance().state; }

 private:
  struct Instance {
    std::mutex mutex;
    State state;
  };

  static Instance& instance() {
    static Instance* const only = [] {
      const auto unlock = [] { instance().mutex.unlock(); };
      pthread_atfork([] { instance().mutex.lock(); }, unlock, unlock);
      return new Instance();
    }();
    return *only;
  }

  std::scoped_lock<std::mutex> lock_{instance().mutex};
};

}  // namespace og
