#include "jit/os/interrupts.h"

#include <atomic>
#include <csignal>

#include "jit/os/process.h"

namespace og {
namespace {

constinit std::atomic<bool> is_taken = false;
constinit std::int32_t interrupted = 0;
struct sigaction original = {};

void on_interrupt(int number, siginfo_t* info, void* context) {
  if ((original.sa_flags & SA_SIGINFO) != 0) {
    original.sa_sigaction(number, info, context);
  } else {
    original.sa_handler(number);
  }
  // Last, so that the program knows of the signal by the time that the run returns.
  std::atomic_ref(interrupted).store(1);
}

void stop_watching() {
  struct sigaction current = {};
  sigaction(SIGINT, nullptr, &current);
  if (current.sa_sigaction == on_interrupt) sigaction(SIGINT, &original, nullptr);
  is_taken = false;
}

// The thread that was watching does not exist in a forked child.
[[maybe_unused]] const bool handles_fork = call_in_forked_children(stop_watching);

}  // namespace

InterruptWatch::InterruptWatch() {
  if (is_taken.exchange(true)) return;
  sigaction(SIGINT, nullptr, &original);
  is_watching_ = original.sa_handler != SIG_DFL && original.sa_handler != SIG_IGN;
  if (!is_watching_) {
    is_taken = false;
    return;
  }
  std::atomic_ref(interrupted).store(0);
  struct sigaction ours = original;
  ours.sa_flags |= SA_SIGINFO;
  ours.sa_sigaction = on_interrupt;
  sigaction(SIGINT, &ours, nullptr);
}

InterruptWatch::~InterruptWatch() {
  if (is_watching_) stop_watching();
}

Cancellation InterruptWatch::cancellation() const { return is_watching_ ? &interrupted : nullptr; }

}  // namespace og
