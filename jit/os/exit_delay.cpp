#include "jit/os/exit_delay.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "jit/support/error.h"

namespace og {
namespace {

constinit std::atomic<int> delays = 0;  // Of threads other than the main one.
constinit std::atomic<bool> is_exiting = false;

bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

struct Waiter {
  ~Waiter() {
    is_exiting = true;
    while (const int count = delays) delays.wait(count);
  }
};

/// `exit` destroys its own thread's variables first of all. A handler from `atexit` would come too
/// late, after the destructors that the library registers while it works.
bool watch_for_exit() {
  if (!is_main_thread()) return false;
  thread_local const Waiter waiter;
  return pthread_atfork(nullptr, nullptr, [] { delays = 0; }) == 0;
}

[[maybe_unused]] const bool is_watching = watch_for_exit();

void end_delay() {
  --delays;
  delays.notify_all();
}

}  // namespace

ExitDelay::ExitDelay() {
  if (is_main_thread()) return;
  ++delays;
  if (!is_exiting) return;
  end_delay();
  throw BackendError("the process is exiting");
}

ExitDelay::~ExitDelay() {
  if (!is_main_thread()) end_delay();
}

}  // namespace og
