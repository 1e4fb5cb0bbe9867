// Holds our declarations of the CUDA driver and NVRTC against the toolkit's headers.
#include <doctest/doctest.h>

#if __has_include(<cudaTypedefs.h>) && __has_include(<nvrtc.h>)

#include <cudaTypedefs.h>
#include <nvrtc.h>

#include <type_traits>

#include "jit/runtime/cuda/cuda_driver.h"
#include "jit/runtime/cuda/nvrtc_api.h"

namespace og::test {
namespace {

template <class T>
constexpr bool kIsOpaque = std::is_void_v<T> || std::is_class_v<T>;

/// We write an enum as an int, and a pointer to an opaque struct as a void pointer.
template <class Ours, class Theirs>
constexpr bool same_abi() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return same_abi<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (kIsOpaque<Ours> || kIsOpaque<Theirs>) {
    return kIsOpaque<Ours> && kIsOpaque<Theirs>;
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_integral_v<Ours> &&
           (std::is_integral_v<Theirs> || std::is_enum_v<Theirs>);
  }
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool same_call(OurResult (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  return same_abi<OurResult, TheirResult>() && (same_abi<Ours, Theirs>() && ...);
}

// Each type is the newest that the name had in CUDA 12.0.
#define CHECK_DRIVER(ours, theirs) CHECK(same_call(decltype(CudaDriver::ours){}, PFN_##theirs{}))
#define CHECK_NVRTC(ours, theirs) \
  CHECK(same_call(decltype(NvrtcApi::ours){}, decltype(&(theirs)){}))

TEST_CASE("the driver's functions") {
  CHECK(same_call(CudaDriver::GetProcAddress{}, PFN_cuGetProcAddress_v12000{}));
  CHECK_DRIVER(get_error_name, cuGetErrorName_v6000);
  CHECK_DRIVER(get_error_string, cuGetErrorString_v6000);
  CHECK_DRIVER(init, cuInit_v2000);
  CHECK_DRIVER(driver_get_version, cuDriverGetVersion_v2020);
  CHECK_DRIVER(device_get_count, cuDeviceGetCount_v2000);
  CHECK_DRIVER(device_get, cuDeviceGet_v2000);
  CHECK_DRIVER(device_get_name, cuDeviceGetName_v2000);
  CHECK_DRIVER(device_get_attribute, cuDeviceGetAttribute_v2000);
  CHECK_DRIVER(device_primary_ctx_retain, cuDevicePrimaryCtxRetain_v7000);
  CHECK_DRIVER(ctx_get_current, cuCtxGetCurrent_v4000);
  CHECK_DRIVER(ctx_get_device, cuCtxGetDevice_v2000);
  CHECK_DRIVER(ctx_push_current, cuCtxPushCurrent_v4000);
  CHECK_DRIVER(ctx_pop_current, cuCtxPopCurrent_v4000);
  CHECK_DRIVER(ctx_synchronize, cuCtxSynchronize_v2000);
  CHECK_DRIVER(library_load_data, cuLibraryLoadData_v12000);
  CHECK_DRIVER(library_get_kernel, cuLibraryGetKernel_v12000);
  CHECK_DRIVER(kernel_get_function, cuKernelGetFunction_v12000);
  CHECK_DRIVER(kernel_set_attribute, cuKernelSetAttribute_v12000);
  CHECK_DRIVER(launch_kernel, cuLaunchKernel_v4000);
  CHECK_DRIVER(mem_alloc, cuMemAlloc_v3020);
  CHECK_DRIVER(mem_free, cuMemFree_v3020);
  CHECK_DRIVER(mem_host_alloc, cuMemHostAlloc_v2020);
  CHECK_DRIVER(mem_host_get_device_pointer, cuMemHostGetDevicePointer_v3020);
  CHECK_DRIVER(pointer_get_attribute, cuPointerGetAttribute_v4000);
  CHECK_DRIVER(memcpy_async, cuMemcpyAsync_v4000);
  CHECK_DRIVER(memset_d8_async, cuMemsetD8Async_v3020);
  CHECK_DRIVER(stream_synchronize, cuStreamSynchronize_v2000);
  CHECK_DRIVER(stream_is_capturing, cuStreamIsCapturing_v10000);
  CHECK_DRIVER(thread_exchange_stream_capture_mode, cuThreadExchangeStreamCaptureMode_v10010);
}

TEST_CASE("the driver's constants") {
  CHECK(CudaDriver::kSuccess == CUDA_SUCCESS);
  CHECK(CudaDriver::kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(CudaDriver::kNotInitialized == CUDA_ERROR_NOT_INITIALIZED);
  CHECK(CudaDriver::kProcessorCount == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  CHECK(CudaDriver::kThreadsPerProcessor == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  CHECK(CudaDriver::kL2Bytes == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  CHECK(CudaDriver::kBlocksPerProcessor == CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  CHECK(CudaDriver::kRegistersPerProcessor == CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  CHECK(CudaDriver::kSharedBytesPerProcessor ==
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  CHECK(CudaDriver::kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  CHECK(CudaDriver::kPointerDevice == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  CHECK(CudaDriver::kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  CHECK(CudaDriver::kMostDynamicSharedBytes == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  CHECK(CudaDriver::kHostAllocPortable == CU_MEMHOSTALLOC_PORTABLE);
  CHECK(CudaDriver::kHostAllocDeviceMap == CU_MEMHOSTALLOC_DEVICEMAP);
  CHECK(CudaDriver::kCaptureStatusNone == CU_STREAM_CAPTURE_STATUS_NONE);
  CHECK(CudaDriver::kCaptureModeRelaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
  CHECK(CudaDriver::kLegacyStream == CU_GET_PROC_ADDRESS_LEGACY_STREAM);
}

TEST_CASE("NVRTC's functions") {
  CHECK(NVRTC_SUCCESS == 0);
  CHECK_NVRTC(get_error_string, nvrtcGetErrorString);
  CHECK_NVRTC(version, nvrtcVersion);
  CHECK_NVRTC(get_num_supported_archs, nvrtcGetNumSupportedArchs);
  CHECK_NVRTC(get_supported_archs, nvrtcGetSupportedArchs);
  CHECK_NVRTC(create_program, nvrtcCreateProgram);
  CHECK_NVRTC(destroy_program, nvrtcDestroyProgram);
  CHECK_NVRTC(compile_program, nvrtcCompileProgram);
  CHECK_NVRTC(get_program_log_size, nvrtcGetProgramLogSize);
  CHECK_NVRTC(get_program_log, nvrtcGetProgramLog);
  CHECK_NVRTC(get_cubin_size, nvrtcGetCUBINSize);
  CHECK_NVRTC(get_cubin, nvrtcGetCUBIN);
  CHECK_NVRTC(get_ptx_size, nvrtcGetPTXSize);
  CHECK_NVRTC(get_ptx, nvrtcGetPTX);
}

}  // namespace
}  // namespace og::test

#else

#include "tests/cpp/support/skip.h"

TEST_CASE("the declarations of CUDA") { og::test::skip("there are no CUDA toolkit headers"); }

#endif
