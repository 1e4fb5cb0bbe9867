#include "tests/cpp/emulator/device/threads.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "tests/cpp/emulator/device/fail.h"
#include "tests/cpp/emulator/device/fiber.h"
#include "tests/cpp/emulator/device/races.h"

og_dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace og::emulator {
namespace {

constexpr int kLanes = 32;
constexpr int kMostThreads = 1024;

struct Thread {
  enum class State : std::uint8_t { kReady, kAtShuffle, kAtBarrier, kDone };

  State state = State::kReady;
  int line = 0;  // Where it waits.
  int from_lane = 0;
  unsigned long long sent = 0;
  unsigned long long received = 0;
  unsigned votes = 0;  // A bit for each lane that did not send zero.
  std::unique_ptr<Fiber> fiber;
};
using enum Thread::State;

class Grid {
 public:
  void launch(const og_entry& kernel, unsigned blocks, unsigned threads,
              const unsigned long long* arguments) {
    kernel_ = &kernel;
    arguments_ = arguments;
    threads_.resize(threads);
    gridDim.x = blocks;
    blockDim.x = threads;
    races.begin_launch();
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block();
  }

  Thread& current() { return threads_[threadIdx.x]; }

  void wait(Thread::State state, int line) {
    current().state = state;
    current().line = line;
    current().fiber->yield();
  }

 private:
  static void run_kernel();

  void run_block() {
    // A GPU leaves anything in shared memory. The loop is volatile to cross the red zones unseen.
    for (volatile char* byte = kernel_->shared_begin; byte != kernel_->shared_end; ++byte) {
      *byte = static_cast<char>(-1);
    }
    races.begin_block();
    for (Thread& thread : threads_) thread.state = kReady;
    descending_ = blockIdx.x % 2 != 0;
    const std::size_t warps = threads_.size() / kLanes;
    do {
      for (std::size_t warp = 0; warp < warps; ++warp) run_warp(in_order(warp, warps) * kLanes);
      descending_ = !descending_;
    } while (release_barrier());
  }

  [[nodiscard]] std::size_t in_order(std::size_t place, std::size_t count) const {
    return descending_ ? count - 1 - place : place;
  }

  void run_warp(std::size_t first) {
    do {
      for (std::size_t lane = 0; lane < kLanes; ++lane) take_turn(first + in_order(lane, kLanes));
    } while (exchange(std::span(threads_).subspan(first, kLanes)));
  }

  void take_turn(std::size_t number) {
    Thread& thread = threads_[number];
    if (thread.state != kReady) return;
    threadIdx.x = number;
    if (!thread.fiber) {
      if (idle_.empty()) idle_.push_back(std::make_unique<Fiber>(run_kernel));
      thread.fiber = std::move(idle_.back());
      idle_.pop_back();
    }
    thread.fiber->resume();
    races.end_turn(number);
    if (thread.state == kDone) idle_.push_back(std::move(thread.fiber));
  }

  /// Completes the shuffle that the warp waits at, if any.
  static bool exchange(std::span<Thread> warp) {
    const auto waiting = std::ranges::find(warp, kAtShuffle, &Thread::state);
    if (waiting == warp.end()) return false;
    unsigned votes = 0;
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      votes |= warp[lane].sent != 0 ? 1U << lane : 0;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      Thread& thread = warp[lane];
      if (thread.state != kAtShuffle || thread.line != waiting->line) {
        fail("divergent shuffle: lane ", lane, " does not reach the one on line ", waiting->line);
      }
      thread.received = warp[static_cast<std::size_t>(thread.from_lane)].sent;
      thread.votes = votes;
      thread.state = kReady;
    }
    return true;
  }

  /// As on a GPU, a barrier does not wait for a thread that has returned.
  bool release_barrier() {
    const auto waiting = std::ranges::find(threads_, kAtBarrier, &Thread::state);
    if (waiting == threads_.end()) return false;
    for (Thread& thread : threads_) {
      if (thread.state == kDone) continue;
      if (thread.line != waiting->line) {
        fail("divergent barrier: threads wait on lines ", waiting->line, " and ", thread.line);
      }
      thread.state = kReady;
    }
    races.pass_barrier();
    return true;
  }

  const og_entry* kernel_ = nullptr;
  const unsigned long long* arguments_ = nullptr;
  std::vector<Thread> threads_;
  std::vector<std::unique_ptr<Fiber>> idle_;
  bool descending_ = false;
};

Grid grid;

void Grid::run_kernel() {
  grid.kernel_->call(grid.arguments_);
  grid.current().state = kDone;
}

}  // namespace

void launch(const og_entry& kernel, std::int64_t blocks, int threads,
            const unsigned long long* arguments) {
  if (blocks < 1 || blocks > std::numeric_limits<int>::max() || threads < kLanes ||
      threads % kLanes != 0 || threads > std::min(kernel.most_threads, kMostThreads)) {
    fail("cannot launch ", blocks, " blocks of ", threads, " threads");
  }
  grid.launch(kernel, blocks, threads, arguments);
}

}  // namespace og::emulator

void og_barrier(int line) { og::emulator::grid.wait(og::emulator::kAtBarrier, line); }

unsigned long long og_shuffle(unsigned lanes, unsigned long long bits, int from_lane, int line) {
  using namespace og::emulator;
  if (lanes != ~0U || from_lane < 0 || from_lane >= kLanes) {
    fail("the shuffle on line ", line, " is not among the lanes of a whole warp");
  }
  Thread& thread = grid.current();
  thread.sent = bits;
  thread.from_lane = from_lane;
  grid.wait(kAtShuffle, line);
  return thread.received;
}

unsigned og_ballot(int line, unsigned lanes, bool vote) {
  og_shuffle(lanes, vote ? 1 : 0, 0, line);
  return og::emulator::grid.current().votes;
}
