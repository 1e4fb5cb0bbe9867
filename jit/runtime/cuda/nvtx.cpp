#include "jit/runtime/cuda/nvtx.h"

#include <array>
#include <cstddef>
#include <cstdint>

#include "jit/os/environment.h"
#include "jit/os/shared_library.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/error.h"
#include "jit/support/made_once.h"
#include "jit/support/text.h"

namespace og {
namespace {

// The numbers and structs are those of NVTX 3. A test holds them against its headers.

/// How many functions each module has. Modules and functions both count from 1.
constexpr std::array<unsigned, 7> kFunctionCounts = {0, 15, 8, 14, 6, 15, 6};
constexpr std::size_t kLongestTable = 17;
constexpr int kCoreModule = 1;
constexpr int kRangePush = 9;
constexpr int kRangePop = 11;

/// The profiler is given `addresses`, and writes its functions through them.
struct FunctionTable {
  std::array<void*, kLongestTable> functions;
  std::array<void**, kLongestTable> addresses;
};
constinit std::array<FunctionTable, kFunctionCounts.size()> tables = {};

int get_function_table(unsigned module, void**** addresses, unsigned* size) {
  if (module == 0 || module >= tables.size()) return 0;
  FunctionTable& table = tables[module];
  for (unsigned i = 1; i <= kFunctionCounts[module]; ++i) table.addresses[i] = &table.functions[i];
  if (addresses != nullptr) *addresses = table.addresses.data();
  if (size != nullptr) *size = kFunctionCounts[module] + 1;
  return 1;
}

struct Callbacks {
  static constexpr std::uint32_t kId = 1;

  std::size_t struct_size = sizeof(Callbacks);
  decltype(&get_function_table) get_table = get_function_table;
};

struct VersionInfo {
  static constexpr std::uint32_t kId = 3;

  std::size_t struct_size = sizeof(VersionInfo);
  std::uint32_t version = 3;
  std::uint32_t reserved = 0;
  void (*tell_profiler_version)(std::uint32_t) = [](std::uint32_t /*version*/) {};
};

const void* get_export_table(std::uint32_t id) {
  static constexpr Callbacks kCallbacks;
  static constexpr VersionInfo kVersionInfo;
  if (id == Callbacks::kId) return &kCallbacks;
  return id == VersionInfo::kId ? &kVersionInfo : nullptr;
}

Profiler attach() {
  const auto path = environment("NVTX_INJECTION64_PATH");
  if (!path) return {};
  int (*initialise)(decltype(&get_export_table)) = nullptr;
  try {
    SharedLibrary::open(*path).bind(initialise, "InitializeInjectionNvtx2");
  } catch (const BackendError& error) {
    log_line(concat("there will be no NVTX ranges: ", error.what()));
    return {};
  }
  const auto& core = tables[kCoreModule].functions;
  if (initialise(get_export_table) == 0) return {};
  if (core[kRangePush] == nullptr || core[kRangePop] == nullptr) return {};
  return {reinterpret_cast<decltype(Profiler::push_range)>(core[kRangePush]),
          reinterpret_cast<decltype(Profiler::pop_range)>(core[kRangePop])};
}

}  // namespace

const Profiler& nvtx_profiler() {
  return made_once([] { return attach(); });
}

}  // namespace og
