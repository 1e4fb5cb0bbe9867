#include "capi/barrier.h"
#include "capi/handles.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

using namespace og;
using namespace og::capi;

namespace {

const Context& context_of(const og_context* handle) { return required(handle, "context")->context; }

}  // namespace

int32_t og_device_count(og_device device) {
  int count = device == OG_DEVICE_CPU ? 1 : 0;
  if (device == OG_DEVICE_CUDA) guarded([&] { count = cuda_device_count(); });
  return count;
}

og_status og_gpu_holding(const void* memory, int32_t* index) {
  return guarded([&] {
    required(index, "index");
    *index = cuda_device_holding(required(memory, "memory"));
  });
}

og_status og_context_create(og_device device, int32_t index, og_context** context) {
  return give(context, "context", [&] {
    if (device == OG_DEVICE_CUDA) return new og_context{cuda_context(index)};
    if (device != OG_DEVICE_CPU) throw ArgumentError(concat("there is no og_device ", device));
    if (index != 0) throw ArgumentError(concat("the index of the CPU is 0, not ", index));
    return new og_context{cpu_context()};
  });
}

void og_context_release(og_context* context) { delete context; }

og_status og_context_synchronize(const og_context* context) {
  return guarded([&] { context_of(context).synchronize(); });
}

og_status og_memory_allocate(const og_context* context, size_t bytes, void** memory) {
  return give(memory, "memory", [&] {
    const Context& device = context_of(context);
    return bytes == 0 ? nullptr : device.allocate(bytes);
  });
}

og_status og_memory_release(const og_context* context, void* memory) {
  return guarded([&] {
    const Context& device = context_of(context);
    if (memory != nullptr) device.release(memory);
  });
}

og_status og_memory_copy(const og_context* context, void* to, const void* from, size_t bytes,
                         void* stream) {
  return guarded([&] {
    const Context& device = context_of(context);
    if (bytes != 0) device.copy(required(to, "to"), required(from, "from"), bytes, stream);
  });
}
