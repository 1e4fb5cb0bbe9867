// How large an op may be. The limits are far above real use, and are there so that a generated or
// mistaken text gets a refusal instead of exhausting the time, the memory or the stack.
// docs/limits.md states them. One may be raised, but never lowered.
#pragma once

#include <cstddef>
#include <cstdint>

namespace og {

constexpr std::size_t kMaxSourceBytes = 1 << 20;
/// Of the files that one source imports, directly or not. Each may be as long as a source.
constexpr std::size_t kMaxImports = 256;
/// Inlining copies a name or a string once for each use.
constexpr std::size_t kMaxNameBytes = 256;
constexpr std::size_t kMaxStringBytes = 4096;
/// Of inputs, attributes, outputs, options, parameters or arguments, which are searched in turn.
constexpr std::size_t kMaxListLength = 1024;
constexpr std::size_t kMaxRank = 64;  // As in NumPy.

/// How deep blocks, brackets and operators may nest as written.
constexpr int kMaxSyntaxDepth = 256;
/// The same once functions are inlined, and the statements and terms of the whole source by then.
constexpr int kMaxInlinedDepth = 512;
constexpr int kMaxInlinedSize = 200'000;
/// Of the writes that one `=` is compared with.
constexpr std::size_t kMaxRivalWrites = 1024;

/// The operations that a derivative goes through, each counted once for each block around it.
constexpr std::int64_t kMaxDifferentiatedSize = 500'000;

/// Of an `argmax` or `argmin`. Kernels keep the position of the best term in 32 bits.
constexpr std::int64_t kMaxSearchTerms = (std::int64_t{1} << 31) - 1;

/// Of operations that each need the one before, once lets and arrays are inlined.
constexpr int kMaxChain = 50'000;
/// The expressions that one compile may build: so many, and more for each operation of the op.
constexpr std::int64_t kMaxValues = 1'000'000;
constexpr std::int64_t kMaxValuesPerOperation = 200;
/// Of tensors and scalars. At 8 bytes each, they fill the 4 kB that any CUDA driver passes.
constexpr std::size_t kMaxKernelArguments = 512;

}  // namespace og
