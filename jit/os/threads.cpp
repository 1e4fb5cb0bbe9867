#include "jit/os/threads.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <utility>

namespace og {
namespace {

/// While it lives, the calling thread takes no signal but those of a crash.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int crash : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, crash);
    pthread_sigmask(SIG_SETMASK, &blocked, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

bool run_on_stack_of(std::size_t bytes, const std::function<void()>& work) {
  std::packaged_task<void()> task(work);
  const auto start = [](void* pending) -> void* {
    (*static_cast<decltype(task)*>(pending))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_t thread{};
  const int failure = pthread_create(&thread, &attributes, start, &task);
  pthread_attr_destroy(&attributes);
  if (failure != 0) return false;
  pthread_join(thread, nullptr);
  task.get_future().get();
  return true;
}

std::thread start_background_thread(const char* name, std::function<void()> work) {
  // A thread that set its own mask could take a signal first, so it inherits ours.
  const BlockedSignals blocked;
  std::thread thread(std::move(work));
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

void sleep_while(const std::atomic<std::uint32_t>& word, std::uint32_t expected) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, nullptr, nullptr, 0);
}

void wake(const std::atomic<std::uint32_t>& word, int threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads, nullptr, nullptr, 0);
}

}  // namespace og
