// The threads that run CPU kernels. They are our own because OpenMP's hang in a forked child, and
// a second copy of OpenMP clashes with a framework's.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include "jit/os/affinity.h"

namespace og {

/// Runs the tasks in [first, end).
using TaskFunction = void (*)(const std::uint64_t* arguments, std::int64_t first, std::int64_t end);

/// Both count the caller's.
struct Threads {
  std::int64_t worth_waking;  // Others help only if they are still awake from an earlier run.
  std::int64_t allowed;
};

class ThreadPool {
 public:
  /// Its threads will run on `processors`, or else on those of the thread that starts them.
  explicit ThreadPool(Processors processors = {}) : processors_(std::move(processors)) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Runs each task once. The caller takes part, and does all of them if the pool is busy with
  /// another caller's. It allocates only to start threads, if more are allowed than ever before. If
  /// the system refuses some, the pool makes do with fewer.
  void run(TaskFunction function, const std::uint64_t* arguments, std::int64_t tasks,
           Threads threads);

 private:
  struct Job;

  /// A number that threads can wait on. They spin for a moment first, as the next kernel of a
  /// plan comes sooner than a sleeping thread could wake.
  class alignas(64) Signal {
   public:
    [[nodiscard]] std::uint32_t value() const { return value_.load(); }
    void add(int amount, int threads_to_wake);
    void wait_while(std::uint32_t value, bool spin = true);

   private:
    std::atomic<std::uint32_t> value_ = 0;
    std::atomic<int> sleepers_ = 0;
  };

  void grow_to(std::int64_t threads) noexcept;
  void serve();

  Processors processors_;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> stopping_ = false;
  Signal posted_;   // Counts jobs.
  Signal helping_;  // The workers that may be looking at `job_`.
  // Only the caller that has set `busy_` uses these two.
  std::vector<std::thread> workers_;
  std::int64_t most_allowed_ = 1;
};

/// Runs tasks on as many of the process's threads as `work`, a rough count of instructions, is
/// worth, up to the number that ThreadCount gives for `requested_threads`.
void parallel_for(TaskFunction function, const std::uint64_t* arguments, std::int64_t tasks,
                  std::int64_t work, int requested_threads = 0);

}  // namespace og
