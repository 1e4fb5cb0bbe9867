// What the compiler knows of the machine that it compiles for: how large it is, and what it can do.
//
// A decision asks for the capability that it rests on, such as `has_atomics()`, and not for the
// kind of machine. With only two kinds, each capability follows from the kind.
#pragma once

#include <cstdint>

namespace og {

struct Target {
  enum class Kind : std::uint8_t { kCpu, kCuda };

  Kind kind = Kind::kCpu;
  /// CUDA: 90 for sm_90.
  int architecture = 0;
  /// CUDA: multiprocessors. The CPU's thread count is left out on purpose, so that the order of a
  /// sum never depends on it.
  int processors = 0;
  /// CUDA: what one multiprocessor holds at once. These limit the occupancy.
  int threads_per_processor = 0;
  int blocks_per_processor = 0;
  int registers_per_processor = 0;
  int shared_bytes_per_processor = 0;
  /// CUDA: the cache that all multiprocessors share.
  int l2_bytes = 0;
  /// The widest access: 16 on a GPU, the SIMD register on a CPU.
  int vector_bytes = 16;

  /// CUDA: the shared memory that a kernel may declare.
  static constexpr int kMostStaticSharedBytes = 48 << 10;
  /// CUDA: and that its launch may ask for. Code for sm_80 also runs on sm_86, which has less.
  [[nodiscard]] int most_shared_bytes() const {
    constexpr int kOfTheDriver = 1 << 10;
    return (architecture == 80 ? 100 << 10 : shared_bytes_per_processor) - kOfTheDriver;
  }

  /// The source is CUDA C++, and goes through NVIDIA's compiler and driver. Otherwise it is C.
  [[nodiscard]] bool is_cuda() const { return kind == Kind::kCuda; }

  // Threads.

  /// Threads come in blocks, within which they exchange values by shuffles and shared memory. So
  /// several can share one fold. Otherwise a block is a task, which one thread runs alone.
  [[nodiscard]] bool has_cooperating_threads() const { return is_cuda(); }
  /// One call of a kernel runs a range of tasks, so the loop over them is ours to place.
  [[nodiscard]] bool loops_over_tasks() const { return !is_cuda(); }
  /// While one warp waits for a result, another issues. Otherwise a chain of dependent additions
  /// stalls the core.
  [[nodiscard]] bool hides_latency() const { return is_cuda(); }
  /// A launch takes microseconds, in which a small kernel's own speed is lost.
  [[nodiscard]] bool has_launch_latency() const { return is_cuda(); }
  /// A call waits for its kernels, which can see a flag that the caller sets.
  [[nodiscard]] bool can_be_cancelled() const { return !is_cuda(); }

  // Instructions.

  /// Several threads may add to one element. Otherwise each element must have one owner.
  [[nodiscard]] bool has_atomics() const { return is_cuda(); }
  /// One atomic instruction adds four consecutive f32.
  [[nodiscard]] bool has_vector_atomics() const { return is_cuda() && architecture >= 90; }
  /// A warp multiplies matrices of bf16, f16 or TF32 in one instruction, and copies to shared
  /// memory without waiting.
  [[nodiscard]] bool has_tensor_cores() const { return is_cuda() && architecture >= 80; }
  /// Any instruction can be made conditional at no cost.
  [[nodiscard]] bool has_predication() const { return is_cuda(); }
  /// A reciprocal, a root or a power of 2 in f32 is one instruction, good to the last bit or two.
  [[nodiscard]] bool has_special_function_unit() const { return is_cuda(); }

  // Vectors.

  /// A vector is one register, and one instruction computes all its lanes. Otherwise each lane has
  /// a register and instructions of its own, and only loads and stores gain from a vector.
  [[nodiscard]] bool has_simd() const { return !is_cuda(); }
  /// A vector load or store must start at a multiple of its size, and has one mask for all lanes.
  [[nodiscard]] bool needs_aligned_vectors() const { return is_cuda(); }

  // Caches.

  /// Each store goes on to L2 at once, so L1 does not merge two stores to one sector.
  [[nodiscard]] bool has_write_through_l1() const { return is_cuda(); }
  /// Memory is fast only where the hardware can guess the next address, so the order of one
  /// thread's accesses matters.
  [[nodiscard]] bool relies_on_prefetching() const { return !is_cuda(); }

  friend bool operator==(const Target&, const Target&) = default;
};

}  // namespace og
