// Noticing Ctrl-C without taking it from the program.
#pragma once

#include "jit/support/cancellation.h"

namespace og {

/// While it lives, SIGINT goes to the process's own handler as usual, and then requests the
/// cancellation. It does nothing if the process has no handler, or if another watch is alive.
class InterruptWatch {
 public:
  InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch();

  [[nodiscard]] Cancellation cancellation() const;

 private:
  bool is_watching_ = false;
};

}  // namespace og
