// Copies of a call's tensors on the other side of the bus. A GPU's kernels need them to run on host
// memory, and the interpreter needs them to run on a GPU's.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "jit/call/call.h"
#include "jit/runtime/device/context.h"

namespace og {

struct ReleaseMemory {
  void operator()(void* memory) const noexcept;

  const Context* context = nullptr;
};
using OwnedMemory = std::unique_ptr<void, ReleaseMemory>;

/// Null for 0 bytes.
OwnedMemory allocate_owned(const Context& context, std::size_t bytes);

/// Each copy has the strides of its original, so a plan for one serves the other.
class StagedTensors {
 public:
  /// Copies the inputs that `reads` marks to new memory of `place`, which is `gpu` or the CPU, and
  /// makes room there for the outputs. The copying follows the work on `stream`.
  StagedTensors(const Context& gpu, const Context& place, const Call& call,
                const std::vector<bool>& reads, const Buffers& originals, void* stream);

  /// Null for a tensor that is empty or is not read.
  [[nodiscard]] std::span<const void* const> inputs() const { return inputs_; }
  [[nodiscard]] std::span<void* const> outputs() const { return outputs_; }

  /// Copies the outputs over their originals.
  void write_back() const;

 private:
  /// The addresses from an original's first byte to its last, and their copy.
  struct Stretch {
    [[nodiscard]] void* copy_of(std::uint64_t address) const;

    std::uint64_t begin;
    std::uint64_t end;
    std::uint64_t alignment;  // The largest element in it.
    /// It overwrites an input, or has gaps, which writing back covers too.
    bool is_read;
    OwnedMemory memory;
  };

  static Stretch stretch_of(const void* tensor, const Layout& layout);
  void include_output(Stretch added);
  void allocate(Stretch& stretch, bool with_contents) const;

  const Context& gpu_;
  const Context& place_;
  void* stream_;
  std::vector<Stretch> read_;
  std::vector<Stretch> written_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

}  // namespace og
