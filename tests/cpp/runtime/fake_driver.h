// A CUDA driver with one GPU that runs nothing. Its memory is the host's. It records what it is
// asked, and refuses what the real one would: work without a context, or a wait during a capture.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jit/runtime/cuda/cuda_driver.h"

namespace og::test {

/// One at a time may live.
struct FakeDriver {
  FakeDriver();
  FakeDriver(const FakeDriver&) = delete;
  FakeDriver& operator=(const FakeDriver&) = delete;

  /// What a context's handle points to.
  struct CudaContext {
    int device = 0;
    bool is_destroyed = false;
  };

  struct Launch {
    std::string kernel;
    unsigned blocks;
    unsigned threads;
    void* stream;
    std::vector<std::uint64_t> arguments;
  };

  CudaDriver driver;
  CudaContext primary;
  std::vector<void*> context_stack;
  bool capturing = false;
  bool is_full = false;  // It has no memory for code or for a launch.
  int capture_mode = 0;
  std::vector<std::string> calls;  // Those that queue or wait for work.
  std::vector<void*> contexts;     // The one that was current for each of those.
  std::vector<void*> owners;       // The one that was current for each allocation.
  std::vector<Launch> launches;
  alignas(16) char mapped_memory[64];
};

}  // namespace og::test
