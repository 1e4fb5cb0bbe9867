// A kernel as statements: the last form, in which every decision has been made. Its Values are
// trees over variables, the kernel's arguments and the thread's numbers, with no folds.
#pragma once

#include <variant>
#include <vector>

#include "jit/lower/thread_program.h"

namespace og {

struct Instruction;
using Code = std::vector<Instruction>;

/// Declares a variable. An Intrinsic::Shared is an array that the block fills together.
struct Declare {
  Value variable;
  Value value;
  bool changes = false;    // It is assigned to, or being shared, filled again by a loop.
  bool is_opaque = false;  // The external compiler is not to see how the int came about.
};

struct Assign {
  Value variable;
  Value value;
};

struct Loop {
  Value variable;
  Value extent;
  Value original;      // The variable that it stands for, whose extent shows what bounds it.
  bool ends_on_fault;  // Data bounds it, and may be garbage.
  Code body;
  /// Of a sweep: it is read before each trip, and is the same in all the threads of a block.
  std::optional<Value> until;
  int unroll = 0;      // How many trips the external compiler should make one. At 0 it decides.
  bool polls = false;  // Before each trip, the kernel ends if its run has been cancelled.
};

struct Branch {
  Value condition;
  Code body;
  Code otherwise;
  double likelihood;  // That the condition holds.
};

/// Each thread of a block waits for the others, and then sees what they have stored.
struct Barrier {
  bool awaits_copies = false;  // Each first waits for those that it has started.
};

/// Starts to copy 16 bytes to shared memory, or zeros where the load's mask fails.
struct AsyncCopy {
  Value load;  // Of the first element.
  BufferRef tile;
  Value address;
  Value guard;
};

/// A warp adds the product of two matrices to `sums`, on tensor cores. Each thread holds the
/// elements of a private matrix that templates/kernels/tiles.cuh gives it.
struct MatrixProduct {
  enum class Format : std::uint8_t { kF16, kBF16, kTF32 };

  /// In a private or a shared array.
  struct Factor {
    BufferRef array;
    Value start = int_value(0);       // Of a shared one: the address of the copy in use,
    Value first_line = int_value(0);  // and the warp's first row or column in it.
    bool has_lines_along_depth = true;

    [[nodiscard]] bool is_wide() const { return array->dtype == DType::kF32; }
  };

  BufferRef sums;
  Factor left;
  Factor right;
  int rows;
  int columns;
  int depth;
  Format format;
  /// A wide factor goes in as a high part and a low part. Otherwise it is rounded.
  bool splits;
  /// Tensor cores round towards zero, so a long sum would drift. Each few terms are then added up
  /// apart, and join the total by an ordinary addition.
  bool adds_apart;

  [[nodiscard]] double terms() const { return static_cast<double>(rows) * columns * depth; }
  /// Of each pair of parts, but for the two low ones.
  [[nodiscard]] int passes() const {
    return 1 + (splits && left.is_wide() ? 1 : 0) + (splits && right.is_wide() ? 1 : 0);
  }
};

/// "f16", "bf16" or "tf32".
std::string_view name_of(MatrixProduct::Format format);

struct Instruction {
  std::variant<Declare, Assign, Loop, Branch, ThreadStore, Barrier, AsyncCopy, MatrixProduct>
      action;
};

/// Shared memory's banks take turns over this many bytes.
constexpr std::int64_t kBankRowBytes = 128;

/// The storage of a private or a shared buffer.
struct LocalArray {
  BufferRef buffer;
  std::int64_t elements;
  /// In bytes. All the shared arrays of one kernel have the same.
  std::int64_t alignment = 16;

  [[nodiscard]] std::int64_t padded_bytes() const;
};

struct KernelCode {
  ThreadIds ids;
  Code body;
  bool checks = false;  // Whether it may report a range error.
  /// A uniform condition that makes the body cheaper, which is compiled once for each outcome.
  std::optional<Value> premise;
  std::vector<LocalArray> arrays;
  /// How many blocks a multiprocessor should hold at once, which limits their registers. At 0 the
  /// external compiler decides.
  int resident_blocks = 0;

  /// Of its shared arrays, with their padding.
  [[nodiscard]] std::int64_t shared_bytes() const;
  /// If those are more than a kernel may declare, its launch must ask for them. Otherwise 0.
  [[nodiscard]] std::int64_t dynamic_shared_bytes() const;
};

/// Those of every instruction, however deep.
struct CodeContents {
  Values values;
  std::vector<ThreadStore> stores;
  std::vector<MatrixProduct> products;
  bool has_barriers = false;
  bool polls = false;
};
CodeContents contents_of(const Code& code);

}  // namespace og
