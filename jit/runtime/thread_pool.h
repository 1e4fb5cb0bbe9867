// The threads that run CPU kernels. They are our own because OpenMP's hang in a forked child, and
// a second copy of OpenMP clashes with a framework's.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace og {

/// Runs the tasks in [first, end).
using TaskFunction = void (*)(const std::uint64_t* arguments, std::int64_t first, std::int64_t end);

class ThreadPool {
 public:
  /// `threads` counts the caller's. If the system refuses some, the pool makes do with fewer.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] std::int64_t threads() const { return std::ssize(workers_) + 1; }

  /// Runs each task once, and allocates nothing. The caller takes part, and does all of them if
  /// the pool is busy with another caller's. It wakes at most `threads - 1` others.
  void run(TaskFunction function, const std::uint64_t* arguments, std::int64_t tasks,
           std::int64_t threads);

 private:
  struct Job;

  /// A number that threads can wait on. They spin for a moment first, as the next kernel of a
  /// plan comes sooner than a sleeping thread could wake.
  class alignas(64) Signal {
   public:
    [[nodiscard]] std::uint32_t value() const { return value_.load(); }
    void add(int amount, int threads_to_wake);
    void wait_while(std::uint32_t value);

   private:
    std::atomic<std::uint32_t> value_ = 0;
    std::atomic<int> sleepers_ = 0;
  };

  void serve();

  std::atomic<Job*> job_ = nullptr;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> stopping_ = false;
  Signal posted_;   // Counts jobs.
  Signal helping_;  // The workers that may be looking at `job_`.
  std::vector<std::thread> workers_;
};

/// Runs tasks on as many of the process's threads as `work`, a rough count of instructions, is
/// worth. There are OPGRAFT_NUM_THREADS of them, or one for each processor that we may use.
void parallel_for(TaskFunction function, const std::uint64_t* arguments, std::int64_t tasks,
                  std::int64_t work);

}  // namespace og
