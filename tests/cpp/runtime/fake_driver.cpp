#include "tests/cpp/runtime/fake_driver.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>

#include "jit/runtime/device/executable.h"

namespace og::test {
namespace {

using Address = CudaDriver::Address;

constexpr int kInvalidValue = 1;
constexpr int kInvalidContext = 201;
constexpr int kContextIsDestroyed = 709;
constexpr int kCaptureUnsupported = 900;

FakeDriver* fake = nullptr;
/// A launch of it is refused, as the real driver's would be in any other context.
int function_of_one_context = 0;

FakeDriver::CudaContext* current_context() {
  if (fake->context_stack.empty()) return nullptr;
  return static_cast<FakeDriver::CudaContext*>(fake->context_stack.back());
}

int get_device(int* device) {
  const FakeDriver::CudaContext* context = current_context();
  if (context == nullptr) return kInvalidContext;
  if (context->is_destroyed) return kContextIsDestroyed;
  *device = context->device;
  return 0;
}

int in_context() {
  int device = -1;
  get_device(&device);
  return device == 0 ? 0 : kInvalidContext;
}

int outside_capture() {
  const bool refused = fake->capturing && fake->capture_mode != CudaDriver::kCaptureModeRelaxed;
  return refused ? kCaptureUnsupported : in_context();
}

int allocation() {
  fake->owners.push_back(current_context());
  return outside_capture();
}

int load() { return fake->is_full ? CudaDriver::kOutOfMemory : outside_capture(); }

int work(const char* name) {
  fake->calls.emplace_back(name);
  fake->contexts.push_back(current_context());
  return in_context();
}

int wait(const char* name) { return fake->capturing ? kCaptureUnsupported : work(name); }

template <class T, class Value>
int give(T* result, Value value, int status = 0) {
  *result = value;
  return status;
}

std::map<void*, unsigned> allowed_shared_bytes;

int launch(void* kernel, unsigned blocks, unsigned /*y*/, unsigned /*z*/, unsigned threads,
           unsigned /*y*/, unsigned /*z*/, unsigned shared_bytes, void* stream, void** arguments,
           void** /*extra*/) {
  if (fake->is_full) return CudaDriver::kOutOfMemory;
  if (kernel == &function_of_one_context) return kInvalidContext;
  if (shared_bytes > allowed_shared_bytes[kernel]) return kInvalidValue;
  const auto& [name, count] = *static_cast<const std::pair<const std::string, int>*>(kernel);
  auto& made = fake->launches.emplace_back(FakeDriver::Launch{name, blocks, threads, stream});
  for (int i = 0; i < count; ++i)
    made.arguments.push_back(*static_cast<std::uint64_t*>(arguments[i]));
  return work("launch");
}

int get_kernel(void** kernel, void* /*library*/, const char* name) {
  static std::map<std::string, int> argument_counts = {{"gather", 6}, {"add", 3}};
  return give(kernel, &*argument_counts.try_emplace(name).first, outside_capture());
}

int get_attribute(int* value, int attribute, int /*device*/) {
  const std::map<int, int> values = {{CudaDriver::kCapabilityMajor, 8},
                                     {CudaDriver::kCapabilityMinor, 6},
                                     {CudaDriver::kProcessorCount, 28},
                                     {CudaDriver::kThreadsPerProcessor, 1536},
                                     {CudaDriver::kBlocksPerProcessor, 16},
                                     {CudaDriver::kRegistersPerProcessor, 32768},
                                     {CudaDriver::kSharedBytesPerProcessor, 102400},
                                     {CudaDriver::kL2Bytes, 3 << 20}};
  return give(value, values.at(attribute));
}

template <class Function>
void* entry(Function function) {
  return reinterpret_cast<void*>(+function);
}

int get_proc_address(const char* name, void** function, int, std::uint64_t, int*) {
  static const std::map<std::string_view, void*> table = {
      {"cuGetErrorName", entry([](int, const char** text) { return give(text, "FAKE_ERROR"); })},
      {"cuGetErrorString", entry([](int, const char** text) { return give(text, "refused"); })},
      {"cuInit", entry([](unsigned) { return 0; })},
      {"cuDriverGetVersion", entry([](int* version) { return give(version, 14000); })},
      {"cuDeviceGetCount", entry([](int* count) { return give(count, 1); })},
      {"cuDeviceGet", entry([](int* device, int index) { return give(device, index); })},
      {"cuDeviceGetAttribute", entry(get_attribute)},
      {"cuDevicePrimaryCtxRetain",
       entry([](void** context, int) { return give(context, &fake->primary); })},
      {"cuCtxGetCurrent", entry([](void** context) { return give(context, current_context()); })},
      {"cuCtxGetDevice", entry(get_device)},
      {"cuCtxPushCurrent", entry([](void* context) {
         fake->context_stack.push_back(context);
         return 0;
       })},
      {"cuCtxPopCurrent", entry([](void**) {
         fake->context_stack.pop_back();
         return 0;
       })},
      {"cuCtxSynchronize", entry([] { return wait("wait for device"); })},
      {"cuLibraryLoadData", entry([](void** library, const void*, int*, void**, unsigned, int*,
                                     void**, unsigned) { return give(library, fake, load()); })},
      {"cuLibraryGetKernel", entry(get_kernel)},
      {"cuKernelGetFunction", entry([](void** function, void*) {
         return give(function, &function_of_one_context, load());
       })},
      {"cuKernelSetAttribute", entry([](int /*attribute*/, int bytes, void* kernel, int) {
         allowed_shared_bytes[kernel] = bytes;
         return outside_capture();
       })},
      {"cuLaunchKernel", entry(launch)},
      {"cuMemAlloc", entry([](Address* address, std::size_t bytes) {
         return give(address, address_of(std::malloc(bytes)), allocation());
       })},
      {"cuMemFree", entry([](Address address) {
         std::free(reinterpret_cast<void*>(address));
         return outside_capture();
       })},
      {"cuMemHostAlloc", entry([](void** memory, std::size_t, unsigned) {
         return give(memory, fake->mapped_memory, allocation());
       })},
      {"cuMemHostGetDevicePointer", entry([](Address* address, void* host, unsigned) {
         return give(address, address_of(host), in_context());
       })},
      {"cuDeviceGetName", entry([](char* name, int, int) { return give(name, '\0', 0); })},
      {"cuPointerGetAttribute", entry([](void* device, int, Address) {
         *static_cast<int*>(device) = 0;
         return 0;
       })},
      {"cuMemcpyAsync", entry([](Address to, Address from, std::size_t bytes, void*) {
         std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), bytes);
         return work("copy");
       })},
      {"cuMemsetD8Async",
       entry([](Address, unsigned char, std::size_t, void*) { return work("clear"); })},
      {"cuStreamSynchronize", entry([](void*) { return wait("wait for stream"); })},
      {"cuStreamIsCapturing",
       entry([](void*, int* status) { return give(status, fake->capturing, in_context()); })},
      {"cuThreadExchangeStreamCaptureMode", entry([](int* mode) {
         std::swap(*mode, fake->capture_mode);
         return 0;
       })},
  };
  return give(function, table.at(name));
}

}  // namespace

FakeDriver::FakeDriver() : driver(get_proc_address) {
  std::memset(mapped_memory, 0xff, sizeof mapped_memory);
  fake = this;
}

}  // namespace og::test
