#include "jit/runtime/nvrtc_search.h"

#include "jit/runtime/diagnostics.h"
#include "jit/runtime/nvrtc.h"
#include "jit/runtime/subprocess.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

/// A library cannot be unloaded, so these tests run themselves again in a new process. True there.
bool in_new_process(const std::string& test) {
  if (environment_flag("OPGRAFT_TEST_CHILD")) return true;
  const ScopedVariable child("OPGRAFT_TEST_CHILD", "1");
  const ProgramResult result = run_program({"/proc/self/exe", "--test-case=" + test});
  CHECK_MESSAGE(result.succeeded, result.output);
  CHECK_CONTAINS(result.output, "1 passed");
  return false;
}

bool nvrtc_is_loaded() {
  return read_file("/proc/self/maps")->find("libnvrtc") != std::string::npos;
}

TEST_CASE("the search passes over versions that are too new") {
  if (!in_new_process("the search passes over*")) return;
  const ScopedVariable unset("OPGRAFT_NVRTC", "");
  const TemporaryFolder folder;
  write_file(folder.path() + "/libnvrtc.so.12", "not a library");
  write_file(folder.path() + "/libnvrtc.so.13", "not a library");
  add_nvrtc_folder(folder.path() + "/absent");
  add_nvrtc_folder(folder.path());
  CHECK(find_nvrtc(14) == folder.path() + "/libnvrtc.so.13");
  CHECK(find_nvrtc(12) == folder.path() + "/libnvrtc.so.12");
}

TEST_CASE("a disk hit does not load NVRTC") {
  const std::string source = R"(extern "C" __global__ void nothing() {})";
  if (!has_nvrtc()) return;
  if (!environment_flag("OPGRAFT_TEST_CHILD")) {
    const FreshCache cache;
    compile_cuda(source, 90);
    in_new_process("a disk hit does not load*");
    return;
  }
  compile_cuda(source, 90);
  CHECK(value_of(Counter::kDiskHits) == 1);
  CHECK(!nvrtc_is_loaded());
}

}  // namespace
}  // namespace og::test
