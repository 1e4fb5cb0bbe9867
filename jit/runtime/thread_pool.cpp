#include "jit/runtime/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <climits>
#include <csignal>
#include <memory>
#include <system_error>

#include "jit/runtime/diagnostics.h"
#include "jit/runtime/environment.h"
#include "jit/runtime/files.h"
#include "jit/runtime/split.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// Instructions that take about as long as waking a thread.
constexpr std::int64_t kWorkPerThread = 1 << 16;
/// More than one, so that a thread that starts late or runs slowly holds nobody up.
constexpr std::int64_t kChunksPerThread = 8;
/// So few tasks tend to be the strips of a scatter, which are cheaper together than one by one.
constexpr std::int64_t kFewTasks = 16;
constexpr std::chrono::microseconds kSpinTime(50);
constexpr int kMaxThreads = 1024;

void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// 0 if `text` is not a number.
std::int64_t parse_count(const std::string& text) {
  std::int64_t count = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, count).ptr == end ? count : 0;
}

int usable_processors() {
  cpu_set_t allowed;
  std::int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : static_cast<int>(std::thread::hardware_concurrency());
  // A container may see every processor of its host, but have the time of only a few.
  const auto limit = split(read_file("/sys/fs/cgroup/cpu.max").value_or(""), " \n");
  if (limit.size() == 2) {
    const std::int64_t quota = parse_count(limit[0]);
    const std::int64_t period = parse_count(limit[1]);
    if (quota > 0 && period > 0) count = std::min(count, (quota + period - 1) / period);
  }
  return static_cast<int>(std::clamp<std::int64_t>(count, 1, kMaxThreads));
}

int thread_count() {
  const auto chosen = environment("OPGRAFT_NUM_THREADS");
  if (!chosen) return usable_processors();
  const std::int64_t count = parse_count(*chosen);
  if (count < 1 || count > kMaxThreads) {
    throw ArgumentError(concat("OPGRAFT_NUM_THREADS must be a number from 1 to ", kMaxThreads,
                               ", but is '", *chosen, "'"));
  }
  return static_cast<int>(count);
}

constinit std::atomic<ThreadPool*> pool = nullptr;
// A forked child has none of the threads, so it abandons the pool and starts its own.
[[maybe_unused]] const bool handles_fork =
    pthread_atfork(nullptr, nullptr, [] { pool = nullptr; }) == 0;

ThreadPool& process_pool() {
  if (ThreadPool* existing = pool.load()) return *existing;
  const int wanted = thread_count();
  auto made = std::make_unique<ThreadPool>(wanted);
  if (made->threads() < wanted) {
    log_line(concat("the system allows only ", made->threads(), " of ", wanted, " threads"));
  }
  ThreadPool* winner = nullptr;
  return pool.compare_exchange_strong(winner, made.get()) ? *made.release() : *winner;
}

}  // namespace

struct ThreadPool::Job {
  TaskFunction function;
  const std::uint64_t* arguments;
  std::int64_t tasks;
  std::int64_t chunk;
  std::atomic<std::int64_t> next = 0;

  void take_part() {
    for (std::int64_t first = 0; (first = next.fetch_add(chunk)) < tasks;) {
      function(arguments, first, std::min(first + chunk, tasks));
    }
  }
};

void ThreadPool::Signal::add(int amount, int threads_to_wake) {
  value_.fetch_add(amount);
  if (threads_to_wake > 0 && sleepers_.load() > 0) {
    syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, threads_to_wake, nullptr, nullptr, 0);
  }
}

void ThreadPool::Signal::wait_while(std::uint32_t value) {
  const auto sleep_at = std::chrono::steady_clock::now() + kSpinTime;
  while (value_.load() == value) {
    if (std::chrono::steady_clock::now() < sleep_at) {
      relax_processor();
      continue;
    }
    ++sleepers_;
    syscall(SYS_futex, &value_, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
    --sleepers_;
  }
}

ThreadPool::ThreadPool(int threads) {
  workers_.reserve(threads);
  // The workers inherit a mask that leaves the application's signals to its own threads.
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int crash : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&blocked, crash);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  for (int started = 1; started < threads; ++started) {
    try {
      workers_.emplace_back([this] { serve(); });
    } catch (const std::exception&) {
      break;
    }
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  posted_.add(1, INT_MAX);
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(TaskFunction function, const std::uint64_t* arguments, std::int64_t tasks,
                     std::int64_t threads) {
  threads = std::min(threads, this->threads());
  if (threads <= 1 || busy_.exchange(true)) return function(arguments, 0, tasks);

  const std::int64_t chunk =
      tasks <= kFewTasks ? (tasks + threads - 1) / threads : tasks / (threads * kChunksPerThread);
  Job job{function, arguments, tasks, std::max<std::int64_t>(1, chunk)};
  job_ = &job;
  posted_.add(1, static_cast<int>(threads) - 1);
  job.take_part();
  // A worker that comes later finds no job, so only those that came in time are waited for.
  job_ = nullptr;
  while (const std::uint32_t helpers = helping_.value()) helping_.wait_while(helpers);
  busy_ = false;
}

void ThreadPool::serve() {
  pthread_setname_np(pthread_self(), "opgraft");
  for (std::uint32_t seen = 0;;) {
    posted_.wait_while(seen);
    seen = posted_.value();
    if (stopping_) return;
    helping_.add(1, 0);
    if (Job* job = job_.load()) job->take_part();
    helping_.add(-1, 1);
  }
}

void parallel_for(TaskFunction function, const std::uint64_t* arguments, std::int64_t tasks,
                  std::int64_t work) {
  const std::int64_t threads = std::min(tasks, work / kWorkPerThread);
  if (threads <= 1) return function(arguments, 0, tasks);
  process_pool().run(function, arguments, tasks, threads);
}

}  // namespace og
