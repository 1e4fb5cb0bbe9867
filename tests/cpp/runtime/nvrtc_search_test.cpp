#include "jit/runtime/cuda/nvrtc_search.h"

#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

// A library cannot be unloaded, so these tests need new processes.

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
  if (!is_new_process()) {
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
