#include "jit/runtime/cuda/nvrtc_search.h"

#include <algorithm>
#include <vector>

#include "jit/os/environment.h"
#include "jit/os/files.h"
#include "jit/os/process_wide.h"
#include "jit/os/shared_library.h"
#include "jit/support/split.h"
#include "jit/support/text.h"

namespace og {
namespace {

struct AddedFolders {
  std::vector<std::string> list;
};

std::vector<std::string> folders_to_search() {
  std::vector<std::string> folders = ProcessWide<AddedFolders>()->list;
  for (std::string& folder : split(environment("LD_LIBRARY_PATH").value_or(""), ":")) {
    folders.push_back(std::move(folder));
  }
  std::vector<std::string> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const auto root = environment(variable)) toolkits.push_back(*root);
  }
  toolkits.insert(toolkits.end(), {"/usr/local/cuda", "/opt/cuda"});
  std::vector<std::string> newest_first = names_in("/usr/local");
  std::ranges::reverse(newest_first);
  for (const std::string& name : newest_first) {
    if (name.starts_with("cuda-")) toolkits.push_back("/usr/local/" + name);
  }
  for (const std::string& root : toolkits) {
    folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
  }
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"});
  return folders;
}

}  // namespace

void add_nvrtc_folder(const std::string& folder) {
  const ProcessWide<AddedFolders> added;
  if (std::ranges::count(added->list, folder) == 0) added->list.push_back(folder);
}

std::optional<std::string> find_nvrtc(int newest_major) {
  if (auto chosen = environment("OPGRAFT_NVRTC")) {
    if (!is_readable(*chosen)) {
      throw_system_error(concat("read ", *chosen, ", which OPGRAFT_NVRTC names"));
    }
    // The loader would search for a bare name.
    return chosen->find('/') == std::string::npos ? "./" + *chosen : chosen;
  }
  std::vector<std::string> names;
  for (int major = newest_major; major >= kOldestCudaMajor; --major) {
    names.push_back(concat("libnvrtc.so.", major));
  }
  for (const std::string& name : names) {
    if (auto path = SharedLibrary::path_if_loaded(name)) return path;
  }
  for (const std::string& folder : folders_to_search()) {
    for (const std::string& name : names) {
      if (std::string path = concat(folder, '/', name); is_readable(path)) return path;
    }
  }
  // Last, since the only way to ask the loader's own index is to load the library.
  for (const std::string& name : names) {
    if (auto path = SharedLibrary::path_by_loading(name)) return path;
  }
  return std::nullopt;
}

}  // namespace og
