// The part of NVRTC that we use. Declaring it here spares the build a CUDA toolkit; a test holds
// these declarations against nvrtc.h.
#pragma once

#include <cstddef>
#include <string>

namespace og {

struct NvrtcApi {
  using Result = int;  // 0 is success.
  using Program = void*;

  /// Throws BackendError.
  explicit NvrtcApi(const std::string& path);

  const char* (*get_error_string)(Result);
  Result (*version)(int* major, int* minor);
  Result (*get_num_supported_archs)(int*);
  Result (*get_supported_archs)(int*);
  Result (*create_program)(Program*, const char* source, const char* name, int header_count,
                           const char* const* headers, const char* const* header_names);
  Result (*destroy_program)(Program*);
  Result (*compile_program)(Program, int option_count, const char* const* options);
  Result (*get_program_log_size)(Program, std::size_t*);
  Result (*get_program_log)(Program, char*);
  Result (*get_cubin_size)(Program, std::size_t*);
  Result (*get_cubin)(Program, char*);
  Result (*get_ptx_size)(Program, std::size_t*);
  Result (*get_ptx)(Program, char*);

  int major = 0;
  int minor = 0;
};

}  // namespace og
