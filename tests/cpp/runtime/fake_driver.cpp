#include "tests/cpp/runtime/fake_driver.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>

#include "jit/runtime/executable.h"

namespace og::test {
namespace {

using Address = CudaDriver::Address;

constexpr int kInvalidContext = 201;
constexpr int kCaptureUnsupported = 900;

FakeDriver* fake = nullptr;

void* primary_context() { return &fake; }

int in_context() {
  const bool current =
      !fake->context_stack.empty() && fake->context_stack.back() == primary_context();
  return current ? 0 : kInvalidContext;
}

int outside_capture() {
  const bool refused = fake->capturing && fake->capture_mode != CudaDriver::kCaptureModeRelaxed;
  return refused ? kCaptureUnsupported : in_context();
}

int work(const char* name) {
  fake->calls.emplace_back(name);
  return in_context();
}

int wait(const char* name) { return fake->capturing ? kCaptureUnsupported : work(name); }

template <class T, class Value>
int give(T* result, Value value, int status = 0) {
  *result = value;
  return status;
}

int launch(void* function, unsigned blocks, unsigned /*y*/, unsigned /*z*/, unsigned threads,
           unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/, void* stream, void** arguments,
           void** /*extra*/) {
  if (fake->is_full) return CudaDriver::kOutOfMemory;
  const auto& [name, count] = *static_cast<const std::pair<const std::string, int>*>(function);
  auto& made = fake->launches.emplace_back(FakeDriver::Launch{name, blocks, threads, stream});
  for (int i = 0; i < count; ++i)
    made.arguments.push_back(*static_cast<std::uint64_t*>(arguments[i]));
  return work("launch");
}

int get_function(void** function, void* /*module*/, const char* name) {
  static std::map<std::string, int> argument_counts = {{"gather", 6}, {"add", 3}};
  return give(function, &*argument_counts.find(name), outside_capture());
}

int get_attribute(int* value, int attribute, int /*device*/) {
  const std::map<int, int> values = {{CudaDriver::kCapabilityMajor, 8},
                                     {CudaDriver::kCapabilityMinor, 6},
                                     {CudaDriver::kProcessorCount, 28},
                                     {CudaDriver::kThreadsPerProcessor, 1536},
                                     {CudaDriver::kBlocksPerProcessor, 16},
                                     {CudaDriver::kRegistersPerProcessor, 32768},
                                     {CudaDriver::kSharedBytesPerProcessor, 102400},
                                     {CudaDriver::kLastCacheBytes, 3 << 20}};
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
       entry([](void** context, int) { return give(context, primary_context()); })},
      {"cuCtxGetCurrent", entry([](void** context) {
         return give(context, fake->context_stack.empty() ? nullptr : fake->context_stack.back());
       })},
      {"cuCtxPushCurrent", entry([](void* context) {
         fake->context_stack.push_back(context);
         return 0;
       })},
      {"cuCtxPopCurrent", entry([](void**) {
         fake->context_stack.pop_back();
         return 0;
       })},
      {"cuCtxSynchronize", entry([] { return wait("wait for device"); })},
      {"cuModuleLoadData", entry([](void** module, const void*) {
         return give(module, fake, fake->is_full ? CudaDriver::kOutOfMemory : outside_capture());
       })},
      {"cuModuleGetFunction", entry(get_function)},
      {"cuLaunchKernel", entry(launch)},
      {"cuMemAlloc", entry([](Address* address, std::size_t bytes) {
         return give(address, address_of(std::malloc(bytes)), outside_capture());
       })},
      {"cuMemFree", entry([](Address address) {
         std::free(reinterpret_cast<void*>(address));
         return outside_capture();
       })},
      {"cuMemHostAlloc", entry([](void** memory, std::size_t, unsigned) {
         return give(memory, fake->mapped_memory, outside_capture());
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
