#include "jit/os/shared_library.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>

#include "jit/os/files.h"
#include "jit/os/process_wide.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// This process's folder in /proc, by number: a debugger would take /proc/self for its own.
std::string own_proc_folder() {
  std::array<char, 32> number = {};
  if (readlink("/proc/self", number.data(), number.size() - 1) < 0) {
    throw_system_error("read /proc/self");
  }
  return concat("/proc/", number.data());
}

struct Loader {
  std::uint64_t last_serial = 0;
};

/// The loader knows a library by its path, and the number of a closed descriptor comes round again.
/// Holding one open for each library would run out of them, so each path spells a serial number in
/// binary, with pieces that lead nowhere.
std::string unique_path_of(const File& file, std::uint64_t serial) {
  std::string path = own_proc_folder() + "/fd";
  for (std::uint64_t bits = serial; bits != 0; bits /= 2) path += bits % 2 != 0 ? "/." : "/";
  return concat(path, '/', file.descriptor());
}

std::optional<std::string> ask_loader(const std::string& name, int flags) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NODELETE | flags);
  if (handle == nullptr) return std::nullopt;
  link_map* library = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library));
  std::string path = library->l_name;
  dlclose(handle);
  return path;
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& file, int flags) {
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | flags);
  if (handle == nullptr) throw BackendError(concat("cannot load ", dlerror()));
  handle_.reset(handle, dlclose);
}

SharedLibrary SharedLibrary::open(const std::string& file) { return {file, RTLD_NODELETE}; }

SharedLibrary SharedLibrary::from_bytes(std::string_view bytes) {
  const File file(memfd_create("opgraft-kernels", MFD_CLOEXEC));
  if (!file.is_open() || !file.write(bytes)) throw_system_error("make a file in memory");
  // Holds off `fork`, whose child would have the loader's lists half changed.
  const ProcessWide<Loader> loader;
  return {unique_path_of(file, ++loader->last_serial), 0};
}

bool SharedLibrary::offer_to_others(const char* file) {
  const ProcessWide<Loader> loader;
  return dlopen(file, RTLD_NOW | RTLD_GLOBAL) != nullptr;
}

bool SharedLibrary::has_format(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

std::optional<std::string> SharedLibrary::path_if_loaded(const std::string& name) {
  return ask_loader(name, RTLD_NOLOAD);
}

std::optional<std::string> SharedLibrary::path_by_loading(const std::string& name) {
  return ask_loader(name, 0);
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_.get(), name);
  if (address == nullptr) throw BackendError(concat("a library lacks the function ", name));
  return address;
}

}  // namespace og
