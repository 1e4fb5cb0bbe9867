// The emulator's process: it does the job in the file that it is given, under AddressSanitizer.
// Only the kernels are instrumented.
#include <dlfcn.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "tests/cpp/emulator/device/fail.h"
#include "tests/cpp/emulator/device/races.h"
#include "tests/cpp/emulator/device/sanitizer.h"
#include "tests/cpp/emulator/device/threads.h"
#include "tests/cpp/emulator/job.h"

// Wide red zones catch an access that is a whole row out.
extern "C" const char* __asan_default_options() {
  return "detect_leaks=0:detect_stack_use_after_return=0:redzone=2048:print_legend=0";
}

namespace og::emulator {
namespace {

class Device {
 public:
  explicit Device(Job& job) : job_(job) {
    for (const std::string& contents : job.buffers) {
      const auto bytes = std::as_bytes(std::span(contents));
      const auto& memory = memory_.emplace_back(bytes.begin(), bytes.end());
      races.watch(concat("buffer ", memory_.size() - 1), memory, false);
    }
  }

  void run(const Command& command) {
    std::vector<unsigned long long> arguments;
    for (const Word& word : command.arguments) arguments.push_back(base_of(word) + word.value);
    if (command.kernel.empty()) {
      std::memset(reinterpret_cast<void*>(arguments[0]), 0, arguments[1]);
      return;
    }
    std::fprintf(stderr, "in %s:\n", command.kernel.c_str());
    const og_entry& kernel = entry(command.kernel);
    if (kernel.arguments != std::ssize(arguments)) {
      fail("it takes ", kernel.arguments, " arguments, but gets ", arguments.size());
    }
    launch(kernel, command.blocks, command.threads, arguments.data());
  }

  void copy_back() {
    for (std::size_t which = 0; which < memory_.size(); ++which) {
      std::memcpy(job_.buffers[which].data(), memory_[which].data(), memory_[which].size());
    }
  }

 private:
  std::uintptr_t base_of(const Word& word) {
    if (word.base == Word::Base::kNone) return 0;
    if (word.base == Word::Base::kFault) return reinterpret_cast<std::uintptr_t>(&job_.fault);
    return reinterpret_cast<std::uintptr_t>(memory_[word.buffer].data());
  }

  const og_entry& entry(const std::string& kernel) {
    const bool is_first = library_ == nullptr;
    if (is_first) library_ = dlopen(job_.library.c_str(), RTLD_NOW);
    const void* symbol =
        library_ != nullptr ? dlsym(library_, ("og_entry_" + kernel).c_str()) : nullptr;
    if (symbol == nullptr) fail(dlerror());
    const auto& found = *static_cast<const og_entry*>(symbol);
    if (is_first) {
      races.watch("shared memory", std::as_bytes(std::span(found.shared_begin, found.shared_end)),
                  true);
    }
    return found;
  }

  Job& job_;
  std::vector<std::vector<std::byte>> memory_;
  void* library_ = nullptr;
};

}  // namespace
}  // namespace og::emulator

int main(int argc, char** argv) {
  using namespace og::emulator;
  if (argc != 2) fail("expected the path of a job");
  std::ostringstream contents;
  contents << std::ifstream(argv[1], std::ios::binary).rdbuf();
  Job job = decode(contents.str());
  Device device(job);
  for (const Command& command : job.commands) device.run(command);
  device.copy_back();
  const bool written = (std::ofstream(argv[1], std::ios::binary) << encode(job)).flush().good();
  // Unmapping the stacks and the library would only take time.
  std::_Exit(written ? EXIT_SUCCESS : EXIT_FAILURE);
}
