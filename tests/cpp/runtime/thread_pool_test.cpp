#include "jit/runtime/cpu/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <set>
#include <vector>

#include "jit/runtime/device/executable.h"
#include "jit/support/error.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

constexpr std::int64_t kMuchWork = std::int64_t{1} << 40;

/// Adds one to an int for each task.
void count_tasks(const std::uint64_t* arguments, std::int64_t first, std::int64_t end) {
  for (std::int64_t task = first; task < end; ++task) ++reinterpret_cast<int*>(*arguments)[task];
}

bool runs_each_task_once(ThreadPool& pool, std::int64_t tasks, int threads) {
  std::vector<int> counts(tasks);
  const std::uint64_t argument = address_of(counts.data());
  pool.run(count_tasks, &argument, tasks, {tasks, threads});
  return std::ranges::count(counts, 1) == tasks;
}

/// Ends only if three threads are in it at once.
void meet(const std::uint64_t* arguments, std::int64_t /*first*/, std::int64_t /*end*/) {
  auto& arrived = *reinterpret_cast<std::atomic<int>*>(*arguments);
  for (++arrived; arrived < 3;) std::this_thread::yield();
}

bool three_threads_meet() {
  std::atomic<int> arrived = 0;
  const std::uint64_t argument = address_of(&arrived);
  parallel_for(meet, &argument, 3, kMuchWork);
  return arrived == 3;
}

std::size_t thread_count() { return names_in("/proc/self/task").size(); }

TEST_CASE("each task runs once, whatever the numbers of tasks and threads") {
  ThreadPool pool;
  for (const int threads : {1, 2, 5, 3}) {
    for (int round = 0; round < 200; ++round) {
      for (const int tasks : {1, 2, 3, 41, 1000}) {
        REQUIRE(runs_each_task_once(pool, tasks, threads));
      }
    }
  }
}

TEST_CASE("workers that are still awake keep to a lower limit") {
  struct Seen {
    std::mutex mutex;
    std::set<std::thread::id> threads;
  };
  const auto note_thread = [](const std::uint64_t* arguments, std::int64_t, std::int64_t) {
    auto& seen = *reinterpret_cast<Seen*>(*arguments);
    std::this_thread::yield();
    const std::scoped_lock lock(seen.mutex);
    seen.threads.insert(std::this_thread::get_id());
  };
  ThreadPool pool;
  for (int round = 0; round < 30; ++round) {
    for (const int allowed : {6, 2, 1}) {
      Seen seen;
      const std::uint64_t argument = address_of(&seen);
      pool.run(note_thread, &argument, 64, {64, allowed});
      REQUIRE(std::ssize(seen.threads) <= allowed);
    }
  }
}

TEST_CASE("many callers can share a pool") {
  ThreadPool pool;
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int round = 0; round < 500; ++round) wrong += runs_each_task_once(pool, 97, 3) ? 0 : 1;
    });
  }
  callers.clear();
  CHECK(wrong == 0);
}

TEST_CASE("workers wake from sleep, and a forked child gets its own") {
  const ScopedVariable threads("OPGRAFT_NUM_THREADS", "3");
  in_child([] {
    const std::size_t before = thread_count();
    REQUIRE(three_threads_meet());
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    REQUIRE(three_threads_meet());
    REQUIRE(thread_count() == before + 2);
    in_child([] { REQUIRE(three_threads_meet()); });
  });
}

TEST_CASE("a small launch starts no thread") {
  const ScopedVariable threads("OPGRAFT_NUM_THREADS", "3");
  in_child([] {
    const std::size_t before = thread_count();
    std::vector<int> counts(100);
    const std::uint64_t argument = address_of(counts.data());
    parallel_for(count_tasks, &argument, 100, 1000);
    REQUIRE(std::ranges::count(counts, 1) == 100);
    REQUIRE(thread_count() == before);
  });
}

TEST_CASE("a bad thread count is refused") {
  for (const std::string count : {"0", "-2", "four", "4x", "99999999999999999999"}) {
    const ScopedVariable threads("OPGRAFT_NUM_THREADS", count);
    in_child([&] {
      REQUIRE(thrown<ArgumentError>(three_threads_meet) ==
              "OPGRAFT_NUM_THREADS must be a number from 1 to 1024, but is '" + count + "'");
    });
  }
}

}  // namespace
}  // namespace og::test
