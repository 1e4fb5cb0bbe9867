#include "jit/runtime/cuda/cuda_driver.h"

#include "jit/os/shared_library.h"
#include "jit/support/error.h"
#include "jit/support/made_once.h"
#include "jit/support/text.h"

namespace og {
namespace {

// Later drivers give other signatures under the same names, unless asked for a fixed version.
constexpr int kVersion = 12000;

CudaDriver::GetProcAddress load_driver() {
  try {
    void* entry = SharedLibrary::open("libcuda.so.1").symbol("cuGetProcAddress_v2");
    return reinterpret_cast<CudaDriver::GetProcAddress>(entry);
  } catch (const BackendError& error) {
    throw BackendError(concat("there is no NVIDIA driver for CUDA 12 or later: ", error.what()));
  }
}

}  // namespace

CudaDriver::CudaDriver(GetProcAddress get_proc_address) {
  const auto bind = [&]<class Function>(Function*& function, const char* name) {
    void* address = nullptr;
    int status = 0;
    get_proc_address(name, &address, kVersion, kLegacyStream, &status);
    if (address == nullptr) throw BackendError(concat("the NVIDIA driver lacks ", name));
    function = reinterpret_cast<Function*>(address);
  };
  bind(get_error_name, "cuGetErrorName");
  bind(get_error_string, "cuGetErrorString");
  bind(init, "cuInit");
  bind(driver_get_version, "cuDriverGetVersion");
  bind(device_get_count, "cuDeviceGetCount");
  bind(device_get, "cuDeviceGet");
  bind(device_get_name, "cuDeviceGetName");
  bind(device_get_attribute, "cuDeviceGetAttribute");
  bind(device_primary_ctx_retain, "cuDevicePrimaryCtxRetain");
  bind(ctx_get_current, "cuCtxGetCurrent");
  bind(ctx_get_device, "cuCtxGetDevice");
  bind(ctx_push_current, "cuCtxPushCurrent");
  bind(ctx_pop_current, "cuCtxPopCurrent");
  bind(ctx_synchronize, "cuCtxSynchronize");
  bind(library_load_data, "cuLibraryLoadData");
  bind(library_get_kernel, "cuLibraryGetKernel");
  bind(kernel_get_function, "cuKernelGetFunction");
  bind(kernel_set_attribute, "cuKernelSetAttribute");
  bind(launch_kernel, "cuLaunchKernel");
  bind(mem_alloc, "cuMemAlloc");
  bind(mem_free, "cuMemFree");
  bind(mem_host_alloc, "cuMemHostAlloc");
  bind(mem_host_get_device_pointer, "cuMemHostGetDevicePointer");
  bind(pointer_get_attribute, "cuPointerGetAttribute");
  bind(memcpy_async, "cuMemcpyAsync");
  bind(memset_d8_async, "cuMemsetD8Async");
  bind(stream_synchronize, "cuStreamSynchronize");
  bind(stream_is_capturing, "cuStreamIsCapturing");
  bind(thread_exchange_stream_capture_mode, "cuThreadExchangeStreamCaptureMode");
  check(init(0), "start the NVIDIA driver");
}

void CudaDriver::fail(Result result, const char* action) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  get_error_name(result, &name);
  get_error_string(result, &meaning);
  std::string message = name != nullptr && meaning != nullptr
                            ? concat("cannot ", action, ": ", meaning, " (", name, ')')
                            : concat("cannot ", action, ": CUDA error ", result);
  if (result == kOutOfMemory) throw OutOfMemoryError(message);
  if (result == kNotInitialized) {
    message += ". A process that was forked after CUDA had started cannot use a GPU";
  }
  throw BackendError(message);
}

const CudaDriver& cuda_driver() {
  return made_once([] { return CudaDriver(load_driver()); });
}

}  // namespace og
