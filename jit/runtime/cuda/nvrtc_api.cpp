#include "jit/runtime/cuda/nvrtc_api.h"

#include "jit/os/files.h"
#include "jit/os/shared_library.h"
#include "jit/support/text.h"

namespace og {

NvrtcApi::NvrtcApi(const std::string& path) {
  const SharedLibrary library = SharedLibrary::open(path);
  library.bind(get_error_string, "nvrtcGetErrorString");
  library.bind(version, "nvrtcVersion");
  library.bind(get_num_supported_archs, "nvrtcGetNumSupportedArchs");
  library.bind(get_supported_archs, "nvrtcGetSupportedArchs");
  library.bind(create_program, "nvrtcCreateProgram");
  library.bind(destroy_program, "nvrtcDestroyProgram");
  library.bind(compile_program, "nvrtcCompileProgram");
  library.bind(get_program_log_size, "nvrtcGetProgramLogSize");
  library.bind(get_program_log, "nvrtcGetProgramLog");
  library.bind(get_cubin_size, "nvrtcGetCUBINSize");
  library.bind(get_cubin, "nvrtcGetCUBIN");
  library.bind(get_ptx_size, "nvrtcGetPTXSize");
  library.bind(get_ptx, "nvrtcGetPTX");
  version(&major, &minor);

  // NVRTC asks the loader for its other half by name, which fails in a wheel's folder unless a
  // library of that name is loaded already.
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  const std::string builtins = concat(folder, "libnvrtc-builtins.so.", major, '.', minor);
  if (is_readable(builtins)) SharedLibrary::open(builtins);
}

}  // namespace og
