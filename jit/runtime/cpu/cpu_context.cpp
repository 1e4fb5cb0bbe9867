#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "jit/os/shared_library.h"
#include "jit/runtime/cpu/host_compiler.h"
#include "jit/runtime/cpu/thread_pool.h"
#include "jit/runtime/device/context.h"
#include "jit/runtime/device/targets.h"
#include "jit/support/default_arithmetic.h"
#include "jit/support/error.h"
#include "jit/support/made_once.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr std::size_t kCacheLine = 64;

/// Kernels call glibc's vector functions. A compiler with an old sysroot, as conda-forge's is, does
/// not know of their library, and leaves them for the loader to find.
void offer_vector_functions() {
  made_once([] { return SharedLibrary::offer_to_others("libmvec.so.1"); });
}

/// A compiler for another processor or language succeeds, but its library is of no use. Finding
/// that out now keeps the library out of the process's variants.
SharedLibrary load_kernels(const Variant& variant) {
  const Binary binary = compile_c(variant.source);
  offer_vector_functions();
  try {
    SharedLibrary library = SharedLibrary::from_bytes(binary.code);
    for (const Variant::Launch& launch : variant.launches) {
      static_cast<void>(library.symbol(launch.kernel.c_str()));
    }
    return library;
  } catch (const BackendError& error) {
    throw BackendError(
        concat("cannot use what the C compiler made (CC chooses another): ", error.what()));
  }
}

class CpuModule final : public Module {
 public:
  explicit CpuModule(const Variant& variant)
      : Module(variant.sites), library_(load_kernels(variant)) {}

  [[nodiscard]] void* kernel(const std::string& name) const override {
    return library_.symbol(name.c_str());
  }

 private:
  SharedLibrary library_;
};

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(int threads) : threads_(threads) {}

  void clear(std::uint64_t address, std::int64_t bytes) override {
    const std::array<std::uint64_t, 2> region = {address, static_cast<std::uint64_t>(bytes)};
    parallel_for(clear_pages, region.data(), (bytes + kPage - 1) / kPage, bytes / kBytesPerWork,
                 threads_);
  }

  void launch(void* kernel, const LaunchStep& step, std::span<std::uint64_t> arguments) override {
    parallel_for(reinterpret_cast<TaskFunction>(kernel), arguments.data(), step.blocks, step.work,
                 threads_);
  }

 private:
  static constexpr std::int64_t kPage = 4096;
  static constexpr std::int64_t kBytesPerWork = 8;

  static void clear_pages(const std::uint64_t* region, std::int64_t first, std::int64_t end) {
    const std::int64_t stop = std::min(end * kPage, static_cast<std::int64_t>(region[1]));
    std::memset(reinterpret_cast<char*>(region[0]) + first * kPage, 0, stop - first * kPage);
  }

  int threads_;
};

class CpuContext final : public Context {
 public:
  [[nodiscard]] const Target& target() const override { return target_; }

  void run(const Executable& executable, const Buffers& buffers, void* /*stream*/) const override {
    const DefaultArithmetic arithmetic;
    FaultRecord fault = {};
    CpuQueue queue(buffers.threads);
    executable.enqueue(queue, buffers, address_of(&fault));
    if (fault.ready != 0) throw_fault(fault);
  }

  void synchronize() const override {}

  [[nodiscard]] void* allocate(std::size_t bytes) const override {
    void* memory = nullptr;
    if (posix_memalign(&memory, kCacheLine, bytes) != 0) {
      throw OutOfMemoryError(concat("cannot allocate ", bytes, " bytes of host memory"));
    }
    return memory;
  }

  void release(void* memory) const override { std::free(memory); }

  void copy(void* to, const void* from, std::size_t bytes, void* /*stream*/) const override {
    std::memcpy(to, from, bytes);
  }

 private:
  [[nodiscard]] std::shared_ptr<const Module> compile_and_load(
      const Variant& variant) const override {
    return std::make_shared<CpuModule>(variant);
  }

  Target target_ = cpu_target();
};

}  // namespace

const Context& cpu_context() {
  return made_once([] { return CpuContext(); });
}

}  // namespace og
