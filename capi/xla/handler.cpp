// Runs calls for XLA, with no trip through Python.
#include <algorithm>
#include <map>

#include "capi/barrier.h"
#include "capi/handles.h"
#include "capi/xla/call_text.h"
#include "capi/xla/ffi.h"
#include "jit/runtime/process_wide.h"
#include "jit/support/default_arithmetic.h"
#include "jit/support/text.h"

namespace og::xla {
namespace {

struct Prepared {
  Prepared(const Context& context, const StoredCall& stored)
      : definition(stored.definition),
        plan(context, definition, stored.bound.call, stored.bound.attributes,
             stored.bound.options) {}

  std::shared_ptr<const Definition> definition;
  Plan plan;
};

struct PreparedCalls {
  /// Preparing a call again takes milliseconds, and no compile.
  static constexpr std::size_t kMost = 4096;

  std::map<const Context*, std::map<std::string, std::shared_ptr<const Prepared>, std::less<>>> on;
};

template <class Describe>
std::shared_ptr<const Prepared> prepared(const Context& context, std::string_view text,
                                         const Describe& describe) {
  {
    const ProcessWide<PreparedCalls> calls;
    const auto& known = calls->on[&context];
    if (const auto found = known.find(text); found != known.end()) return found->second;
  }
  const DefaultArithmetic arithmetic;
  auto made = std::make_shared<const Prepared>(context, describe());
  const ProcessWide<PreparedCalls> calls;
  auto& known = calls->on[&context];
  if (known.size() >= PreparedCalls::kMost) known.clear();
  return known.emplace(text, std::move(made)).first->second;
}

void require(bool holds) {
  if (!holds) throw ArgumentError("XLA's operands, results and attributes do not fit the call");
}

/// Hands out XLA's buffers in order.
class BufferReader {
 public:
  explicit BufferReader(const Buffers& buffers) : rest_(buffers.items, buffers.count) {}

  void* next(const Layout& layout) {
    require(!rest_.empty());
    const Buffer& buffer = *rest_.front();
    require(std::ranges::equal(std::span(buffer.shape, buffer.rank), layout.shape));
    rest_ = rest_.subspan(1);
    return buffer.data;
  }

 private:
  std::span<const Buffer* const> rest_;
};

void run(const Frame& frame, std::string_view text, void* stream) {
  require(frame.results.count > 0);
  const Buffer& workspace = *frame.results.items[frame.results.count - 1];
  require(workspace.rank == 1);
  const Context& context =
      is_on_gpu(text) ? cuda_context(cuda_device_holding(workspace.data)) : cpu_context();
  const auto call = prepared(context, text, [&] { return parse_call(text); });
  const Plan& plan = call->plan;

  std::vector<const void*> inputs;
  BufferReader operands(frame.operands);
  for (const Layout& layout : plan.call().inputs) {
    inputs.push_back(call->definition->reads[inputs.size()] ? operands.next(layout) : nullptr);
  }
  std::vector<void*> outputs;
  BufferReader results(frame.results);
  for (const Layout& layout : plan.call().outputs) outputs.push_back(results.next(layout));

  if (plan.workspace_bytes() <= workspace.shape[0]) {
    return plan.run(inputs.data(), outputs.data(), nullptr, workspace.data, stream);
  }
  // The program was made for other kernels than these: for another GPU, say.
  // A GPU that has failed refuses to free it too, and a deleter may not throw.
  const auto release = [&](void* memory) { capi::guarded([&] { context.release(memory); }); };
  const std::shared_ptr<void> larger(context.allocate(plan.workspace_bytes()), release);
  plan.run(inputs.data(), outputs.data(), nullptr, larger.get(), stream);
  context.synchronize();
}

/// Returns an error of XLA's own, or throws one of ours.
void* handle(const Frame& frame) {
  Extension* const extension = frame.header.extensions;
  if (extension != nullptr && extension->type == kMetadataExtension) {
    Metadata& metadata = *reinterpret_cast<MetadataRequest*>(extension)->metadata;
    metadata.version = {{sizeof(Version), nullptr}, kMajorVersion, kMinorVersion};
    metadata.traits = 0;
    return nullptr;
  }
  require(frame.attributes.count == 1 && frame.attributes.types[0] == kStringAttribute);
  const auto [characters, size] = *static_cast<const Text*>(frame.attributes.values[0]);
  const std::string_view text(characters, size);
  StreamRequest request{{sizeof request, nullptr}, frame.context, nullptr};
  if (void* error = is_on_gpu(text) ? frame.api->get_stream(&request) : nullptr) return error;
  run(frame, text, request.stream);
  return nullptr;
}

int code_of(og_status status) {
  switch (status) {
    case OG_ERROR_INVALID_ARGUMENT: return kInvalidArgument;
    case OG_ERROR_RANGE: return kOutOfRange;
    case OG_ERROR_OUT_OF_MEMORY: return kResourceExhausted;
    default: return kInternal;
  }
}

}  // namespace
}  // namespace og::xla

using namespace og;
using namespace og::capi;

og_status og_xla_prepare(const og_context* context, const og_op* op, const og_call* call,
                         size_t* workspace_size, char** text) {
  return give(text, "text", [&] {
    const Context& device = required(context, "context")->context;
    const xla::StoredCall stored{required(op, "op")->definition, read_call(op, call)};
    const std::string written = xla::text_of(stored, device.target().is_cuda());
    const auto prepared = xla::prepared(
        device, written, [&]() -> const auto& { return stored; });
    *required(workspace_size, "workspace_size") =
        std::max(prepared->plan.workspace_bytes(), kWorkspaceAlignment);
    return new_text(written);
  });
}

void* og_xla_handler(void* call_frame) {
  const auto& frame = *static_cast<const xla::Frame*>(call_frame);
  void* error = nullptr;
  const og_status status = guarded([&] { error = xla::handle(frame); });
  if (status == OG_OK) return error;
  xla::ErrorRequest request{{sizeof request, nullptr}, og_last_error(), xla::code_of(status)};
  return frame.api->create_error(&request);
}
