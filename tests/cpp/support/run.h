// Running an op on any back end, so that a test is written once.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jit/call/bind.h"
#include "jit/call/mode.h"
#include "jit/derive/recipe.h"
#include "tests/cpp/support/tensor.h"

namespace og::test {

enum class Backend : std::uint8_t {
  kReference,
  kCpu,
  kEmulated,  // The generated CUDA, on the CPU under AddressSanitizer.
  kCuda,
};

std::string_view name_of(Backend backend);

/// Those that OPGRAFT_TEST_BACKENDS lists, such as `cpu,emulated`. By default all of them, but
/// `cuda` is left out, with a note, where there is no GPU.
const std::vector<Backend>& chosen_backends();

struct RunOptions {
  Backend backend = Backend::kReference;
  Attributes attributes;
  /// Forces a legal placement, drawn at random, instead of the cheapest.
  std::optional<std::uint64_t> placement_seed;
  std::vector<OutputChoice> outputs;
  int output_misalignment = 0;
  bool deterministic = false;
  Precision precision = Precision::kFull;
  /// Compiles for ranges of the sizes, drawn at random, rather than for their values.
  std::optional<std::uint64_t> open_sizes;
  /// What builds the op. With it, hand-tuned kernels run where they would in a plan.
  std::optional<Recipe> recipe;
  /// Compiles as if the GPU had this many multiprocessors, so that a small call can fill it.
  std::optional<int> processors;
};

/// "cpu" or "cpu with placement 3".
std::string describe(const RunOptions& options);

Call bind_tensors(const Op& op, const Tensors& inputs, const RunOptions& options = {});

/// Binds and runs. Outputs and workspace are poisoned first. Throws as the library does.
Tensors run(const Op& op, const Tensors& inputs, const RunOptions& options = {});

}  // namespace og::test
