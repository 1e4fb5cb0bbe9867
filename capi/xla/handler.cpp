// Runs calls for XLA, with no trip through Python.
#include <algorithm>
#include <array>
#include <map>

#include "capi/barrier.h"
#include "capi/handles.h"
#include "capi/xla/call_text.h"
#include "capi/xla/ffi.h"
#include "jit/os/process_wide.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/report/explain.h"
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

  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }

  void* next(std::span<const std::int64_t> shape) {
    require(!is_at_end());
    const Buffer& buffer = *rest_.front();
    require(std::ranges::equal(std::span(buffer.shape, buffer.rank), shape));
    rest_ = rest_.subspan(1);
    return buffer.data;
  }

 private:
  std::span<const Buffer* const> rest_;
};

/// The real attributes, from an operand that holds each as two 32-bit words, since XLA may have no
/// wider type. Kernels take them by value, so on a GPU this waits for the stream.
std::vector<double> read_reals(const Context& context, const Op& op, BufferReader& operands,
                               void* stream) {
  const std::int64_t count = std::ranges::count(op.attributes, Type::kReal, &Attribute::type);
  require(count > 0);
  const void* words = operands.next(std::array<std::int64_t, 2>{count, 2});
  std::vector<double> reals(count);
  context.copy(reals.data(), words, reals.size() * sizeof(double), stream);
  return reals;
}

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
    const bool is_read = call->definition->reads[inputs.size()];
    inputs.push_back(is_read ? operands.next(layout.shape) : nullptr);
  }
  std::vector<double> given;
  if (!operands.is_at_end()) given = read_reals(context, call->definition->op, operands, stream);
  const double* reals = given.empty() ? nullptr : given.data();
  std::vector<void*> outputs;
  BufferReader results(frame.results);
  for (const Layout& layout : plan.call().outputs) outputs.push_back(results.next(layout.shape));

  if (plan.workspace_bytes() <= workspace.shape[0]) {
    return plan.run(inputs.data(), outputs.data(), reals, workspace.data, stream);
  }
  // The program was made for other kernels than these: for another GPU, say.
  // A GPU that has failed refuses to free it too, and a deleter may not throw.
  const auto release = [&](void* memory) { capi::guarded([&] { context.release(memory); }); };
  const std::shared_ptr<void> larger(context.allocate(plan.workspace_bytes()), release);
  plan.run(inputs.data(), outputs.data(), reals, larger.get(), stream);
  context.synchronize();
}

/// XLA refuses a handler for a later version than its own, and for one that it has stopped
/// supporting. So we claim its own, up to the newest that our declarations were held against.
int minor_version_for(const Api* api) {
  return api == nullptr ? kOldestMinorVersion : std::min(api->version.minor, kNewestMinorVersion);
}

/// Returns an error of XLA's own, or throws one of ours.
void* handle(const Frame& frame) {
  Extension* const extension = frame.header.extensions;
  if (extension != nullptr && extension->type == kMetadataExtension) {
    Metadata& metadata = *reinterpret_cast<MetadataRequest*>(extension)->metadata;
    metadata.version = {{sizeof(Version), nullptr}, kMajorVersion, minor_version_for(frame.api)};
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

/// For a program that is made with no GPU at hand. A run that needs more finds its own.
std::int64_t workspace_on_typical_gpu(const StoredCall& stored) {
  const auto& [call, attributes, options] = stored.bound;
  const Target target = named_target("sm_90");
  return steps_for(first_variant(*stored.definition, {call}, target, options.mode), call)
      .workspace_bytes;
}

std::int64_t workspace_on(const Context& context, std::string_view text, const StoredCall& stored) {
  return prepared(
             context, text, [&]() -> const auto& { return stored; })
      ->plan.workspace_bytes();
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
    const xla::StoredCall stored{required(op, "op")->definition, read_call(op, call)};
    const bool on_gpu = context == nullptr || context->context.target().is_cuda();
    const std::string written = xla::text_of(stored, on_gpu);
    if (workspace_size != nullptr) {
      const std::int64_t bytes = context == nullptr
                                     ? xla::workspace_on_typical_gpu(stored)
                                     : xla::workspace_on(context->context, written, stored);
      *workspace_size = std::max(bytes, kWorkspaceAlignment);
    }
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
