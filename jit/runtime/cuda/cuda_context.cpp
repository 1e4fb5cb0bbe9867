#include "jit/runtime/cuda/cuda_context.h"

#include <array>
#include <atomic>
#include <climits>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "jit/os/environment.h"
#include "jit/os/process_wide.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Handle = CudaDriver::Handle;

struct Gpu {
  int device = 0;
  Handle primary_context = nullptr;
};

/// Which of a GPU's contexts a call needs.
enum class Needs : std::uint8_t { kAnyContext, kPrimaryContext };

/// Makes the GPU's primary context current for a while, unless the thread's own will do. The thread
/// may have none, another GPU's, or one that has been destroyed.
class CurrentContext {
 public:
  CurrentContext(const CudaDriver& driver, const Gpu& gpu, Needs needs) : driver_(driver) {
    Handle current = nullptr;
    driver.check(driver.ctx_get_current(&current), "use the GPU");
    if (current == gpu.primary_context) return;
    is_primary_ = needs == Needs::kPrimaryContext || current == nullptr || !is_on(gpu);
    if (!is_primary_) return;
    driver.check(driver.ctx_push_current(gpu.primary_context), "use the GPU");
    pushed_ = true;
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    Handle popped = nullptr;
    if (pushed_) driver_.ctx_pop_current(&popped);
  }

  [[nodiscard]] bool is_primary() const { return is_primary_; }

 private:
  [[nodiscard]] bool is_on(const Gpu& gpu) const {
    int device = 0;
    return driver_.ctx_get_device(&device) == CudaDriver::kSuccess && device == gpu.device;
  }

  const CudaDriver& driver_;
  bool is_primary_ = true;
  bool pushed_ = false;
};

/// For calls that belong to no stream, such as loading code. Without it, making one while any
/// thread captures a graph would ruin that graph.
class OutsideCapture {
 public:
  OutsideCapture(const CudaDriver& driver, const Gpu& gpu, Needs needs)
      : driver_(driver), current_(driver, gpu, needs) {
    driver.thread_exchange_stream_capture_mode(&mode_);
  }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver_.thread_exchange_stream_capture_mode(&mode_); }

 private:
  const CudaDriver& driver_;
  CurrentContext current_;
  int mode_ = CudaDriver::kCaptureModeRelaxed;
};

/// The driver calls this a library. It loads the code into each context that launches it.
class CudaModule final : public Module {
 public:
  CudaModule(const CudaDriver& driver, const Gpu& gpu, const std::string& code,
             const Variant& variant)
      : Module(variant.sites), driver_(driver), gpu_(gpu) {
    const OutsideCapture scope(driver, gpu, Needs::kAnyContext);
    driver.check(
        driver.library_load_data(&library_, code.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load kernels on the GPU");
    for (const Variant::Launch& launch : variant.launches) {
      if (launch.shared_bytes == 0) continue;
      driver.check(
          driver.kernel_set_attribute(CudaDriver::kMostDynamicSharedBytes, launch.shared_bytes,
                                      kernel(launch.kernel), gpu.device),
          "give a kernel its shared memory");
    }
  }

  [[nodiscard]] void* kernel(const std::string& name) const override {
    const std::scoped_lock lock(mutex_);
    if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
    const OutsideCapture scope(driver_, gpu_, Needs::kAnyContext);
    Handle kernel = nullptr;
    driver_.check(driver_.library_get_kernel(&kernel, library_, name.c_str()), "find a kernel");
    // Loading may wait for the GPU, or fail, and is better done by the plan than by its first run.
    Handle loaded = nullptr;
    driver_.check(driver_.kernel_get_function(&loaded, kernel), "load kernels on the GPU");
    return kernels_[name] = kernel;
  }

 private:
  const CudaDriver& driver_;
  Gpu gpu_;
  Handle library_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, Handle> kernels_;  // Each plan asks for its own.
};

class CudaQueue final : public Queue {
 public:
  CudaQueue(const CudaDriver& driver, Handle stream) : driver_(driver), stream_(stream) {}

  void clear(std::uint64_t address, std::int64_t bytes) override {
    driver_.check(driver_.memset_d8_async(address, 0, bytes, stream_), "clear GPU memory");
  }

  void launch(void* kernel, const LaunchStep& step, std::span<std::uint64_t> arguments) override {
    ensure(step.blocks <= INT_MAX, "a grid has fewer than 2^31 blocks");
    std::array<void*, kMaxArguments> addresses;
    for (std::size_t i = 0; i < arguments.size(); ++i) addresses[i] = &arguments[i];
    driver_.check(driver_.launch_kernel(kernel, step.blocks, 1, 1, step.threads, 1, 1,
                                        step.shared_bytes, stream_, addresses.data(), nullptr),
                  "launch a kernel");
  }

 private:
  const CudaDriver& driver_;
  Handle stream_;
};

int count_devices(const CudaDriver& driver) {
  int count = 0;
  driver.check(driver.device_get_count(&count), "count the GPUs");
  return count;
}

Target target_of(const CudaDriver& driver, int device) {
  const auto attribute = [&](int which) {
    int value = 0;
    driver.check(driver.device_get_attribute(&value, which, device), "describe the GPU");
    return value;
  };
  return {.kind = Target::Kind::kCuda,
          .architecture = attribute(CudaDriver::kCapabilityMajor) * 10 +
                          attribute(CudaDriver::kCapabilityMinor),
          .processors = attribute(CudaDriver::kProcessorCount),
          .threads_per_processor = attribute(CudaDriver::kThreadsPerProcessor),
          .blocks_per_processor = attribute(CudaDriver::kBlocksPerProcessor),
          .registers_per_processor = attribute(CudaDriver::kRegistersPerProcessor),
          .shared_bytes_per_processor = attribute(CudaDriver::kSharedBytesPerProcessor),
          .l2_bytes = attribute(CudaDriver::kL2Bytes)};
}

class CudaContext final : public Context {
 public:
  CudaContext(const CudaDriver& driver, int index) : driver_(driver) {
    if (const int count = count_devices(driver); index < 0 || index >= count) {
      throw ArgumentError(concat("there is no GPU with index ", index, ": the driver has ", count));
    }
    driver.check(driver.device_get(&gpu_.device, index), "find the GPU");
    target_ = target_of(driver, gpu_.device);
    driver.check(driver.driver_get_version(&driver_version_), "ask the driver's version");
    driver.check(driver.device_primary_ctx_retain(&gpu_.primary_context, gpu_.device),
                 "open the GPU");

    const OutsideCapture scope(driver, gpu_, Needs::kPrimaryContext);
    void* memory = nullptr;
    const unsigned flags = CudaDriver::kHostAllocPortable | CudaDriver::kHostAllocDeviceMap;
    driver.check(driver.mem_host_alloc(&memory, sizeof(FaultRecord), flags), "map host memory");
    driver.check(driver.mem_host_get_device_pointer(&fault_address_, memory, 0), "map host memory");
    fault_ = new (memory) FaultRecord();
  }

  [[nodiscard]] const Target& target() const override { return target_; }

  void run(const Executable& executable, const Buffers& buffers, void* stream) const override {
    const CurrentContext current(driver_, gpu_, Needs::kAnyContext);
    // Reporting waits for the GPU, which a capture forbids, so there the error stays pending.
    if (has_fault() && !is_capturing(stream)) synchronize();
    CudaQueue queue(driver_, stream);
    executable.enqueue(queue, buffers, fault_address_);
    if (waits_after_each_run_ && !is_capturing(stream)) {
      wait_for(stream);
      if (has_fault()) synchronize();
    }
  }

  void synchronize() const override {
    // The record is reset only after this, or the kernel at fault could report a second time.
    // Waiting for the primary context waits for every green context too, but for no other.
    for (const Needs needs : {Needs::kAnyContext, Needs::kPrimaryContext}) {
      const CurrentContext current(driver_, gpu_, needs);
      driver_.check(driver_.ctx_synchronize(), "wait for the GPU");
      if (current.is_primary()) break;
    }
    const std::scoped_lock lock(mutex_);
    if (!has_fault()) return;
    const FaultRecord fault = *fault_;
    std::atomic_ref(fault_->ready).store(0);
    std::atomic_ref(fault_->claimed).store(0);
    throw_fault(fault);
  }

  [[nodiscard]] void* allocate(std::size_t bytes) const override {
    const OutsideCapture scope(driver_, gpu_, Needs::kPrimaryContext);
    CudaDriver::Address address = 0;
    driver_.check(driver_.mem_alloc(&address, bytes),
                  concat("allocate ", bytes, " bytes of GPU memory").c_str());
    return reinterpret_cast<void*>(address);
  }

  void release(void* memory) const override {
    const OutsideCapture scope(driver_, gpu_, Needs::kPrimaryContext);
    driver_.check(driver_.mem_free(address_of(memory)), "free GPU memory");
  }

  void copy(void* to, const void* from, std::size_t bytes, void* stream) const override {
    const CurrentContext current(driver_, gpu_, Needs::kAnyContext);
    if (is_capturing(stream)) {
      throw ArgumentError("a graph cannot capture og_memory_copy or the reference back end");
    }
    driver_.check(driver_.memcpy_async(address_of(to), address_of(from), bytes, stream),
                  "copy GPU memory");
    wait_for(stream);
  }

  [[nodiscard]] std::shared_ptr<const Module> load_code(const Variant& variant,
                                                        const std::string& code) const override {
    auto module = std::make_shared<const CudaModule>(driver_, gpu_, code, variant);
    const std::scoped_lock lock(mutex_);
    return modules_.emplace_back(std::move(module));
  }

 private:
  [[nodiscard]] std::string compile(const std::string& source) const override {
    return compile_cuda(source, target_.architecture, driver_version_ / 1000).code;
  }

  [[nodiscard]] bool has_fault() const {
    return std::atomic_ref(fault_->ready).load(std::memory_order_acquire) != 0;
  }

  [[nodiscard]] bool is_capturing(Handle stream) const {
    int status = CudaDriver::kCaptureStatusNone;
    driver_.check(driver_.stream_is_capturing(stream, &status), "use the stream");
    return status != CudaDriver::kCaptureStatusNone;
  }

  void wait_for(Handle stream) const {
    driver_.check(driver_.stream_synchronize(stream), "wait for the stream");
  }

  const CudaDriver& driver_;
  const bool waits_after_each_run_ = environment_flag("OPGRAFT_SYNC");
  int driver_version_ = 0;  // 12040 for CUDA 12.4.
  Target target_;
  Gpu gpu_;
  FaultRecord* fault_ = nullptr;  // In host memory, so that looking at it never waits.
  CudaDriver::Address fault_address_ = 0;

  mutable std::mutex mutex_;  // For resetting the fault record, and for `modules_`.
  /// Never unloaded: a captured graph may launch a kernel, and report a fault, at any later time.
  mutable std::vector<std::shared_ptr<const Module>> modules_;
};

struct OpenDevices {
  std::map<int, std::unique_ptr<Context>> by_index;
};

}  // namespace

std::unique_ptr<Context> make_cuda_context(const CudaDriver& driver, int index) {
  return std::make_unique<CudaContext>(driver, index);
}

const Context& cuda_context(int index) {
  if (const ProcessWide<OpenDevices> open; open->by_index.contains(index)) {
    return *open->by_index.at(index);
  }
  // Threads that race here each make one, which costs a page of memory, and all take the first.
  std::unique_ptr<Context> made = make_cuda_context(cuda_driver(), index);
  return *ProcessWide<OpenDevices>()->by_index.try_emplace(index, std::move(made)).first->second;
}

Target cuda_target(int index) {
  const CudaDriver& driver = cuda_driver();
  int device = 0;
  driver.check(driver.device_get(&device, index), "find the GPU");
  return target_of(driver, device);
}

int cuda_device_holding(const void* memory) {
  const CudaDriver& driver = cuda_driver();
  int index = 0;
  driver.check(driver.pointer_get_attribute(&index, CudaDriver::kPointerDevice, address_of(memory)),
               "find the GPU of a buffer");
  return index;
}

int cuda_device_count() {
  try {
    return count_devices(cuda_driver());
  } catch (const BackendError&) {
    return 0;
  }
}

}  // namespace og
