// Keeps `exit` from destroying a library's state under a thread that is inside that library.
#pragma once

namespace og {

/// While one lives in another thread, the main thread's `exit` waits before it destroys anything.
class ExitDelay {
 public:
  /// Throws BackendError if it is too late for that.
  ExitDelay();
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay();
};

}  // namespace og
