#include "jit/runtime/cpu/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <exception>
#include <memory>

#include "jit/os/cpu_quota.h"
#include "jit/os/process.h"
#include "jit/os/threads.h"
#include "jit/runtime/cpu/thread_count.h"
#include "jit/runtime/diagnostics/diagnostics.h"

namespace og {
namespace {

/// Instructions that take about as long as waking a thread.
constexpr std::int64_t kWorkPerThread = 1 << 16;
/// More than one, so that a thread that starts late or runs slowly holds nobody up.
constexpr std::int64_t kChunksPerThread = 8;
/// So few tasks tend to be the strips of a scatter, which are cheaper together than one by one.
constexpr std::int64_t kFewTasks = 16;
constexpr std::chrono::microseconds kSpinTime(50);

void relax_processor() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

struct ProcessPool {
  explicit ProcessPool(const Processors& processors)
      : pool(processors),
        count(static_cast<int>(processors.empty() ? std::thread::hardware_concurrency()
                                                  : processors.size()),
              cpu_quota()) {}

  ThreadPool pool;
  ThreadCount count;
};

constinit std::atomic<ProcessPool*> current = nullptr;
// A forked child has none of the threads, so it abandons the pool and starts its own.
[[maybe_unused]] const bool handles_fork = call_in_forked_children([] { current = nullptr; });

ProcessPool& process_pool() {
  if (ProcessPool* existing = current.load()) return *existing;
  auto made = std::make_unique<ProcessPool>(process_affinity());
  ProcessPool* winner = nullptr;
  return current.compare_exchange_strong(winner, made.get()) ? *made.release() : *winner;
}

}  // namespace

struct ThreadPool::Job {
  TaskFunction function;
  const std::uint64_t* arguments;
  std::int64_t tasks;
  std::int64_t chunk;
  std::atomic<std::int64_t> seats;  // How many more workers may take part.
  std::atomic<std::int64_t> next = 0;

  void take_part() {
    for (std::int64_t first = 0; (first = next.fetch_add(chunk)) < tasks;) {
      function(arguments, first, std::min(first + chunk, tasks));
    }
  }
};

void ThreadPool::Signal::add(int amount, int threads_to_wake) {
  value_.fetch_add(amount);
  if (threads_to_wake > 0 && sleepers_.load() > 0) wake(value_, threads_to_wake);
}

void ThreadPool::Signal::wait_while(std::uint32_t value, bool spin) {
  const auto sleep_at = std::chrono::steady_clock::now() + kSpinTime;
  while (value_.load() == value) {
    if (spin && std::chrono::steady_clock::now() < sleep_at) {
      relax_processor();
      continue;
    }
    ++sleepers_;
    sleep_while(value_, value);
    --sleepers_;
  }
}

void ThreadPool::grow_to(std::int64_t threads) noexcept {
  most_allowed_ = threads;
  try {
    workers_.reserve(threads);
    while (std::ssize(workers_) + 1 < threads) {
      workers_.push_back(start_background_thread("opgraft", [this] { serve(); }));
      bind_thread(workers_.back(), processors_);
    }
  } catch (const std::exception&) {
    log_line("the system allows fewer threads than were asked for");
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  posted_.add(1, INT_MAX);
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(TaskFunction function, const std::uint64_t* arguments, std::int64_t tasks,
                     Threads threads) {
  if (threads.allowed <= 1 || busy_.exchange(true)) return function(arguments, 0, tasks);
  if (threads.allowed > most_allowed_) grow_to(threads.allowed);

  const std::int64_t woken =
      std::min({threads.worth_waking, threads.allowed, std::ssize(workers_) + 1});
  const std::int64_t chunk =
      tasks <= kFewTasks ? (tasks + woken - 1) / woken : tasks / (woken * kChunksPerThread);
  Job job{function, arguments, tasks, std::max<std::int64_t>(1, chunk), threads.allowed - 1};
  job_ = &job;
  posted_.add(1, static_cast<int>(woken) - 1);
  job.take_part();
  // A worker that comes later finds no job, so only those that came in time are waited for.
  job_ = nullptr;
  while (const std::uint32_t helpers = helping_.value()) helping_.wait_while(helpers);
  busy_ = false;
}

void ThreadPool::serve() {
  // A spare worker does not spin, or a lower limit would leave as many processors busy as before.
  bool is_spare = false;
  for (std::uint32_t seen = 0;;) {
    posted_.wait_while(seen, !is_spare);
    seen = posted_.value();
    if (stopping_) return;
    helping_.add(1, 0);
    if (Job* job = job_.load()) {
      is_spare = job->seats.fetch_sub(1) <= 0;
      if (!is_spare) job->take_part();
    }
    helping_.add(-1, 1);
  }
}

void parallel_for(TaskFunction function, const std::uint64_t* arguments, std::int64_t tasks,
                  std::int64_t work, int requested_threads) {
  const std::int64_t worth_waking = std::min(tasks, work / kWorkPerThread);
  if (worth_waking <= 1) return function(arguments, 0, tasks);
  auto& [pool, count] = process_pool();
  pool.run(function, arguments, tasks, {worth_waking, count.for_run(requested_threads)});
}

}  // namespace og
