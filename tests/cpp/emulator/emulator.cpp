#include "tests/cpp/emulator/emulator.h"

#include <algorithm>
#include <cstring>
#include <list>

#include "jit/os/files.h"
#include "jit/os/subprocess.h"
#include "jit/runtime/cache/disk_cache.h"
#include "jit/runtime/device/targets.h"
#include "jit/support/text.h"
#include "tests/cpp/emulator/job.h"

namespace og::test {
namespace {

using emulator::Job;
using emulator::Word;
using Allocations = std::list<std::vector<char>>;

// A call for each access is less to compile than a check in line, and lets races be seen.
constexpr const char* kChecksAsCalls = "--param=asan-instrumentation-with-call-threshold=0";

void run_or_throw(const std::vector<std::string>& command) {
  const ProgramResult result = run_program(command);
  if (!result.succeeded) throw EmulationError(result.output);
}

/// A line that makes an entry for each `__launch_bounds__(threads) kernel(` in the source.
std::string entries_of(std::string_view source) {
  constexpr std::string_view kBounds = "__launch_bounds__(";
  std::string entries;
  for (std::size_t at = source.find(kBounds); at != std::string_view::npos;
       at = source.find(kBounds, at)) {
    at += kBounds.size();
    const std::string_view threads = source.substr(at, source.find_first_of(",)", at) - at);
    const std::size_t name = source.find(')', at) + 1;
    entries += concat("\nOG_EMULATOR_ENTRY(", source.substr(name, source.find('(', name) - name),
                      ", ", threads, ")\n");
  }
  return entries;
}

std::vector<std::string> compiler_command() {
  std::string hooks = "-Wl";
  for (const char* bytes : {"1", "2", "4", "8", "16", "N"}) {
    hooks += concat(",--wrap=__asan_load", bytes, ",--wrap=__asan_store", bytes);
  }
  return {OG_EMULATOR_COMPILER,
          "-std=c++17",
          "-O0",
          "-g1",
          "-w",
          "-pipe",
          "-ffp-contract=off",
          "-fno-exceptions",
          "-fsanitize=address,alignment,bounds",
          "-fno-sanitize-recover=all",
          "-fno-sanitize-address-use-after-scope",
          kChecksAsCalls,
          "-DOG_EMULATED",
          "-include",
          OG_EMULATOR_SHIM,
          "-fPIC",
          "-shared",
          "-nostdlib",
          hooks};
}

std::string compile_for_emulator(const std::string& kernels) {
  const std::string text = kernels + entries_of(kernels);
  std::vector<std::string> command = compiler_command();
  Digest key = Digest().add(text).add(identity_of(command[0]));
  key.add(join(command, " ")).add(read_file(OG_EMULATOR_SHIM).value());
  const auto compile = [&] {
    const TemporaryFolder folder;
    const std::string source = folder.path() + "/kernels.cpp";
    const std::string library = folder.path() + "/kernels.so";
    write_file(source, text);
    command.insert(command.end(), {source, "-o", library});
    run_or_throw(command);
    return Binary{read_file(library).value()};
  };
  return find_or_compile(key, compile).code;
}

class EmulatedModule final : public Module {
 public:
  EmulatedModule(const Variant& variant, const std::string& code) : Module(variant.sites) {
    write_file(library_, code);
  }

  /// The process finds a kernel by its name, so it needs only the library.
  [[nodiscard]] void* kernel(const std::string& /*name*/) const override { return &library_; }

 private:
  TemporaryFolder folder_;
  mutable std::string library_ = folder_.path() + "/kernels.so";
};

class Recorder final : public Queue {
 public:
  Recorder(const Allocations& allocations, Job& job) : allocations_(allocations), job_(job) {}

  void clear(std::uint64_t address, std::int64_t bytes) override {
    job_.commands.push_back(
        {.arguments = {relocated(address), {.value = static_cast<std::uint64_t>(bytes)}}});
  }

  void launch(void* kernel, const LaunchStep& step, std::span<std::uint64_t> arguments) override {
    job_.library = *static_cast<const std::string*>(kernel);
    emulator::Command command{step.kernel, step.blocks, step.threads};
    for (std::size_t which = 0; which < step.arguments.size(); ++which) {
      command.arguments.push_back(word_for(step.arguments[which].kind, arguments[which]));
    }
    job_.commands.push_back(std::move(command));
  }

 private:
  [[nodiscard]] Word word_for(Argument::Kind kind, std::uint64_t value) const {
    switch (kind) {
      case Argument::Kind::kInput:
      case Argument::Kind::kOutput:
      case Argument::Kind::kWorkspace: return relocated(value);
      case Argument::Kind::kFault: return {.base = Word::Base::kFault};
      default: return {.value = value};
    }
  }

  /// An address in no allocation becomes null.
  [[nodiscard]] Word relocated(std::uint64_t address) const {
    std::uint64_t buffer = 0;
    for (const std::vector<char>& memory : allocations_) {
      const std::uint64_t offset = address - address_of(memory.data());
      if (offset <= memory.size()) return {Word::Base::kBuffer, buffer, offset};
      ++buffer;
    }
    return {};
  }

  const Allocations& allocations_;
  Job& job_;
};

class EmulatedContext final : public Context {
 public:
  [[nodiscard]] const Target& target() const override { return target_; }

  void run(const Executable& executable, const Buffers& buffers, void* /*stream*/) const override {
    Job job;
    for (const std::vector<char>& memory : allocations_) {
      job.buffers.emplace_back(memory.begin(), memory.end());
    }
    Recorder recorder(allocations_, job);
    executable.enqueue(recorder, buffers, 0);
    if (job.commands.empty()) return;

    const TemporaryFolder folder;
    const std::string path = folder.path() + "/job";
    write_file(path, encode(std::move(job)));
    run_or_throw({OG_EMULATOR_PROGRAM, path});
    const Job done = emulator::decode(read_file(path).value());
    auto contents = done.buffers.begin();
    for (std::vector<char>& memory : allocations_) std::ranges::copy(*contents++, memory.begin());
    if (done.fault.ready != 0) throw_fault(done.fault);
  }

  void synchronize() const override {}

  [[nodiscard]] void* allocate(std::size_t bytes) const override {
    return allocations_.emplace_back(bytes).data();
  }

  void release(void* memory) const override {
    allocations_.remove_if([&](const std::vector<char>& held) { return held.data() == memory; });
  }

  void copy(void* to, const void* from, std::size_t bytes, void* /*stream*/) const override {
    std::memcpy(to, from, bytes);
  }

  [[nodiscard]] std::shared_ptr<const Module> load_code(const Variant& variant,
                                                        const std::string& code) const override {
    return std::make_shared<EmulatedModule>(variant, code);
  }

 private:
  [[nodiscard]] std::string compile(const std::string& source) const override {
    return compile_for_emulator(source);
  }

  Target target_ = named_target("sm_90");
  mutable Allocations allocations_;
};

}  // namespace

const Context& emulated_context() {
  static const EmulatedContext context;
  return context;
}

}  // namespace og::test
