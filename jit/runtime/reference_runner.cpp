#include <algorithm>
#include <vector>

#include "jit/call/layout.h"
#include "jit/reference/interpret.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/runtime/runner.h"
#include "jit/support/default_arithmetic.h"

namespace og {
namespace {

/// A copy on the host of some tensors on a device, gaps included. Tensors that interleave share
/// one stretch of it, so that copying one back does not undo another.
class HostMirror {
 public:
  HostMirror(const Context& context, void* stream) : context_(context), stream_(stream) {}

  void include(const void* tensor, const Layout& layout) {
    const Footprint elements = footprint(layout);
    if (elements.begin == elements.end) return;
    const std::int64_t size = size_in_bytes(layout.dtype);
    Stretch added{address_of(tensor) + elements.begin * size,
                  address_of(tensor) + elements.end * size};
    const auto met = std::ranges::partition(stretches_, [&](const Stretch& other) {
      return other.end <= added.begin || added.end <= other.begin;
    });
    for (const Stretch& other : met) {
      added = {std::min(added.begin, other.begin), std::max(added.end, other.end)};
    }
    stretches_.erase(met.begin(), met.end());
    stretches_.push_back(added);
  }

  void fetch() {
    for (auto& [begin, end, bytes] : stretches_) {
      bytes.resize(end - begin);
      context_.copy(bytes.data(), reinterpret_cast<const void*>(begin), bytes.size(), stream_);
    }
  }

  void write_back() const {
    for (const auto& [begin, end, bytes] : stretches_) {
      context_.copy(reinterpret_cast<void*>(begin), bytes.data(), bytes.size(), stream_);
    }
  }

  /// Null where nothing was included.
  void* on_host(const void* tensor) {
    const std::uint64_t address = address_of(tensor);
    for (auto& [begin, end, bytes] : stretches_) {
      if (begin <= address && address < end) return &bytes[address - begin];
    }
    return nullptr;
  }

 private:
  struct Stretch {
    std::uint64_t begin;
    std::uint64_t end;
    std::vector<std::byte> bytes;
  };

  const Context& context_;
  void* stream_;
  std::vector<Stretch> stretches_;
};

class ReferenceRunner final : public Runner {
 public:
  ReferenceRunner(const Context& context, const Definition& definition, const Call& call)
      : context_(context), definition_(definition), call_(call) {}

  [[nodiscard]] std::int64_t workspace_bytes() const override { return 0; }

  void run(const Buffers& buffers, bool /*aligned*/, void* stream) const override {
    const DefaultArithmetic arithmetic;
    increment(Counter::kLaunches);
    if (context_.target().is_cuda()) return run_through_host(buffers, stream);
    interpret(definition_.op, call_, buffers.inputs, buffers.outputs, buffers.reals);
  }

 private:
  void run_through_host(const Buffers& buffers, void* stream) const {
    HostMirror read(context_, stream);
    HostMirror written(context_, stream);
    for (std::size_t i = 0; i < call_.inputs.size(); ++i) {
      if (definition_.reads[i]) read.include(buffers.inputs[i], call_.inputs[i]);
    }
    for (std::size_t i = 0; i < call_.outputs.size(); ++i) {
      written.include(buffers.outputs[i], call_.outputs[i]);
    }
    read.fetch();
    written.fetch();

    std::vector<const void*> inputs;
    std::vector<void*> outputs;
    for (const void* input : buffers.inputs) inputs.push_back(read.on_host(input));
    for (const void* output : buffers.outputs) outputs.push_back(written.on_host(output));
    interpret(definition_.op, call_, inputs, outputs, buffers.reals);
    written.write_back();
  }

  const Context& context_;
  const Definition& definition_;
  const Call& call_;
};

}  // namespace

std::unique_ptr<Runner> reference_runner(const Context& context, const Definition& definition,
                                         const Call& call) {
  return std::make_unique<ReferenceRunner>(context, definition, call);
}

}  // namespace og
