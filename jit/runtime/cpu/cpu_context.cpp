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

/// Kernels call glibc's functions, and its vector ones. Those from a bundle name no library, and
/// neither does a compiler with an old sysroot, as conda-forge's is, know of the second.
void offer_math_functions() {
  made_once([] {
    return SharedLibrary::offer_to_others("libm.so.6") &&
           SharedLibrary::offer_to_others("libmvec.so.1");
  });
}

/// A compiler for another processor or language succeeds, but its library is of no use. Finding
/// that out now keeps the library out of the process's variants.
SharedLibrary load_kernels(const Variant& variant, const std::string& code) {
  offer_math_functions();
  try {
    SharedLibrary library = SharedLibrary::from_bytes(code);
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
  CpuModule(const Variant& variant, const std::string& code)
      : Module(variant.sites), library_(load_kernels(variant, code)) {}

  [[nodiscard]] void* kernel(const std::string& name) const override {
    return library_.symbol(name.c_str());
  }

 private:
  SharedLibrary library_;
};

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(const Buffers& buffers)
      : threads_(buffers.threads), cancellation_(buffers.cancellation) {}

  void clear(std::uint64_t address, std::int64_t bytes) override {
    const std::array<std::uint64_t, 2> region = {address, static_cast<std::uint64_t>(bytes)};
    parallel_for(clear_pages, region.data(), (bytes + kPage - 1) / kPage, bytes / kBytesPerWork,
                 threads_);
  }

  void launch(void* kernel, const LaunchStep& step, std::span<std::uint64_t> arguments) override {
    const auto function = reinterpret_cast<TaskFunction>(kernel);
    if (cancellation_.is_possible() && step.work > kLengthyWork) {
      const Slices slices{function, arguments.data(),
                          std::max<std::int64_t>(step.blocks / (step.work / kLengthyWork), 1),
                          cancellation_};
      const std::uint64_t address = address_of(&slices);
      parallel_for(run_slices, &address, step.blocks, step.work, threads_);
    } else {
      parallel_for(function, arguments.data(), step.blocks, step.work, threads_);
    }
    // A kernel that stopped early has left garbage, which the next could take for indices.
    cancellation_.throw_if_requested();
  }

 private:
  static constexpr std::int64_t kPage = 4096;
  static constexpr std::int64_t kBytesPerWork = 8;

  /// A launch whose tasks run a few at a time, until it is cancelled.
  struct Slices {
    TaskFunction function;
    const std::uint64_t* arguments;
    std::int64_t length;
    Cancellation cancellation;
  };

  static void run_slices(const std::uint64_t* address, std::int64_t first, std::int64_t end) {
    const Slices& slices = *reinterpret_cast<const Slices*>(*address);
    for (; first < end && !slices.cancellation.is_requested(); first += slices.length)
      slices.function(slices.arguments, first, std::min(first + slices.length, end));
  }

  static void clear_pages(const std::uint64_t* region, std::int64_t first, std::int64_t end) {
    const std::int64_t stop = std::min(end * kPage, static_cast<std::int64_t>(region[1]));
    std::memset(reinterpret_cast<char*>(region[0]) + first * kPage, 0, stop - first * kPage);
  }

  int threads_;
  Cancellation cancellation_;
};

class CpuContext final : public Context {
 public:
  [[nodiscard]] const Target& target() const override { return target_; }

  void run(const Executable& executable, const Buffers& buffers, void* /*stream*/) const override {
    const DefaultArithmetic arithmetic;
    FaultRecord fault = {};
    CpuQueue queue(buffers);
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

  [[nodiscard]] std::shared_ptr<const Module> load_code(const Variant& variant,
                                                        const std::string& code) const override {
    return std::make_shared<CpuModule>(variant, code);
  }

 private:
  [[nodiscard]] std::string compile(const std::string& source) const override {
    return compile_c(source).code;
  }

  Target target_ = cpu_target();
};

}  // namespace

const Context& cpu_context() {
  return made_once([] { return CpuContext(); });
}

}  // namespace og
