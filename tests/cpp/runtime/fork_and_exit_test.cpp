// A process may fork or exit whatever its other threads are doing in the library.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <latch>
#include <thread>
#include <vector>

#include "jit/runtime/diagnostics.h"
#include "jit/runtime/process_wide.h"
#include "jit/support/error.h"
#include "jit/support/made_once.h"
#include "tests/cpp/runtime/answer.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a child makes a constant that its parent was still making") {
  std::latch begun(1);
  std::latch forked(1);
  const auto constant = [&](int value) {
    return made_once([&] {
      if (value == 1) {
        begun.count_down();
        forked.wait();
      }
      return value;
    });
  };
  std::jthread maker(constant, 1);
  begun.wait();
  CHECK(status_of(start_child([&] { REQUIRE(constant(2) == 2); })) == 0);
  forked.count_down();
  maker.join();
  CHECK(constant(3) == 1);
}

TEST_CASE("a child finds no shared state half changed") {
  struct Pair {
    int first = 0;
    int second = 0;
  };
  std::latch begun(1);
  const std::jthread changer([&] {
    const ProcessWide<Pair> pair;
    pair->first = 1;
    begun.count_down();
    std::this_thread::sleep_for(20ms);
    pair->second = 1;
  });
  begun.wait();
  in_child([] { REQUIRE(ProcessWide<Pair>()->second == 1); });
}

TEST_CASE_FIXTURE(FreshCache, "a child can load code, though its parent was loading some") {
  const Binary binary = answering(7);
  in_child([&] {
    std::vector<SharedLibrary> libraries;
    std::atomic<bool> is_done = false;
    const std::jthread loader([&] {
      while (libraries.size() < 400) libraries.push_back(SharedLibrary::from_bytes(binary.code));
      is_done = true;
    });
    while (!is_done) in_child([&] { REQUIRE(answer_of(binary) == 7); });
  });
}

TEST_CASE("exit waits for a thread that is in NVRTC, and lets in no other") {
  if (!has_nvrtc()) return;
  if (!is_new_process()) {
    const FreshCache cache;
    in_new_process("exit waits for a thread*");
    return;
  }
  static std::atomic<bool> was_refused = false;
  std::thread([] {
    const auto compile_for_ever = [] {
      for (int n = 0;; ++n) compile_cuda(concat("__global__ void f", n, "() {}"), 90);
    };
    was_refused = thrown<BackendError>(compile_for_ever) == "the process is exiting";
  }).detach();
  while (!nvrtc_is_loaded()) std::this_thread::sleep_for(1ms);
  std::atexit([] {
    if (value_of(Counter::kCompiles) == 0) std::abort();
    alarm(60);
    while (!was_refused) std::this_thread::sleep_for(1ms);
  });
}

}  // namespace
}  // namespace og::test
