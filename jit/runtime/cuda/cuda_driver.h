// The part of the CUDA driver that we use, as of CUDA 12.0. Declaring it here spares the build a
// CUDA toolkit; a test holds these declarations against cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace og {

struct CudaDriver {
  using Result = int;
  using Handle = void*;  // A context, library, kernel, function or stream.
  using Address = std::uint64_t;
  using GetProcAddress = Result (*)(const char* name, void** function, int version,
                                    std::uint64_t flags, int* status);

  static constexpr Result kSuccess = 0;
  static constexpr Result kOutOfMemory = 2;
  static constexpr Result kNotInitialized = 3;
  static constexpr int kProcessorCount = 16;
  static constexpr int kL2Bytes = 38;
  static constexpr int kThreadsPerProcessor = 39;
  static constexpr int kCapabilityMajor = 75;
  static constexpr int kCapabilityMinor = 76;
  static constexpr int kPointerDevice = 9;
  static constexpr int kSharedBytesPerProcessor = 81;
  static constexpr int kRegistersPerProcessor = 82;
  static constexpr int kBlocksPerProcessor = 106;
  static constexpr int kMostDynamicSharedBytes = 8;
  static constexpr unsigned kHostAllocPortable = 1;
  static constexpr unsigned kHostAllocDeviceMap = 2;
  static constexpr int kCaptureStatusNone = 0;
  static constexpr int kCaptureModeRelaxed = 2;
  static constexpr std::uint64_t kLegacyStream = 1;

  /// Finds the functions and starts the driver. Throws BackendError.
  explicit CudaDriver(GetProcAddress get_proc_address);

  /// Throws BackendError or OutOfMemoryError, saying that it "cannot `action`".
  void check(Result result, const char* action) const {
    if (result != kSuccess) fail(result, action);
  }
  [[noreturn]] void fail(Result result, const char* action) const;

  Result (*get_error_name)(Result, const char**);
  Result (*get_error_string)(Result, const char**);
  Result (*init)(unsigned flags);
  Result (*driver_get_version)(int*);
  Result (*device_get_count)(int*);
  Result (*device_get)(int* device, int index);
  Result (*device_get_name)(char* name, int room, int device);
  Result (*device_get_attribute)(int* value, int attribute, int device);
  Result (*device_primary_ctx_retain)(Handle* context, int device);
  Result (*ctx_get_current)(Handle*);
  Result (*ctx_get_device)(int* device);
  Result (*ctx_push_current)(Handle);
  Result (*ctx_pop_current)(Handle*);
  Result (*ctx_synchronize)();
  Result (*library_load_data)(Handle* library, const void* code, int* jit_options,
                              void** jit_values, unsigned jit_count, int* options, void** values,
                              unsigned count);
  Result (*library_get_kernel)(Handle* kernel, Handle library, const char* name);
  Result (*kernel_get_function)(Handle* function, Handle kernel);
  Result (*kernel_set_attribute)(int attribute, int value, Handle kernel, int device);
  Result (*launch_kernel)(Handle kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                          unsigned threads_x, unsigned threads_y, unsigned threads_z,
                          unsigned shared_bytes, Handle stream, void** arguments, void** extra);
  Result (*mem_alloc)(Address*, std::size_t bytes);
  Result (*mem_free)(Address);
  Result (*mem_host_alloc)(void**, std::size_t bytes, unsigned flags);
  Result (*mem_host_get_device_pointer)(Address*, void* host, unsigned flags);
  Result (*pointer_get_attribute)(void* value, int attribute, Address);
  Result (*memcpy_async)(Address to, Address from, std::size_t bytes, Handle stream);
  Result (*memset_d8_async)(Address, unsigned char value, std::size_t bytes, Handle stream);
  Result (*stream_synchronize)(Handle);
  Result (*stream_is_capturing)(Handle, int* status);
  Result (*thread_exchange_stream_capture_mode)(int* mode);
};

/// The machine's driver. Throws BackendError if there is none, or it finds no GPU.
const CudaDriver& cuda_driver();

}  // namespace og
