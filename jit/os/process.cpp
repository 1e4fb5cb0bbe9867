#include "jit/os/process.h"

#include <pthread.h>
#include <unistd.h>

namespace og {

std::int64_t process_id() { return getpid(); }

std::int64_t user_id() { return geteuid(); }

bool call_in_forked_children(void (*handler)()) {
  return pthread_atfork(nullptr, nullptr, handler) == 0;
}

}  // namespace og
