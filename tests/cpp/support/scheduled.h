// What the compiler decided, as data. A test of a decision reads this, so that only
// explanation_test depends on the wording of `explain`.
#pragma once

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "jit/pipeline.h"
#include "jit/schedule/schedule.h"

namespace og::test {

/// One axis of a kernel, and where the placement puts it.
struct PlacedLoop {
  Axis axis;
  Split split;
  Counts counts;
  std::size_t depth;  // 0 for the slowest axis of its kernel.
};

struct Scheduled {
  Scheduled(const Op& op, const Call& call, const Target& machine,
            const CompileOptions& options = {}, const PassObserver& observe = {});

  // Each of these covers all the kernels, in their order.
  [[nodiscard]] std::vector<PlacedLoop> loops() const;
  [[nodiscard]] std::vector<ThreadStore> stores() const;

  /// The first loop of this name, which must exist.
  [[nodiscard]] PlacedLoop loop(std::string_view name) const;
  /// Whether the name of some loop ends so.
  [[nodiscard]] bool has_loop(std::string_view ending) const;
  /// How many distinct values of the kernels' nests pass the test.
  [[nodiscard]] int count(const std::function<bool(const Value&)>& is_wanted) const;
  /// Whether data, or another loop, bounds some loop.
  [[nodiscard]] bool has_dynamic_loop() const;
  [[nodiscard]] bool has_store(ThreadStore::Mode mode) const;
  [[nodiscard]] bool uses_atomics() const { return has_store(ThreadStore::Mode::kAtomicAdd); }
  /// Whether some kernel leaves partial results for a later one to combine.
  [[nodiscard]] bool leaves_partials() const;
  [[nodiscard]] int tiled_kernels() const;
  /// The scratch tensors whose names end so.
  [[nodiscard]] std::vector<BufferRef> scratch(std::string_view ending) const;
  /// On a GPU, the bytes in each kind of load or store of this tensor, or by default of any.
  [[nodiscard]] std::set<std::int64_t> widths(std::string_view tensor = "") const;

  Target target;
  Schedule schedule;
  Variant variant;
};

}  // namespace og::test
