#include "jit/runtime/cuda/cuda_context.h"

#include <array>
#include <bit>

#include "jit/call/bind.h"
#include "jit/lang/read.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/plan.h"
#include "tests/cpp/runtime/fake_driver.h"
#include "tests/cpp/runtime/gather.h"
#include "tests/cpp/runtime/sandbox.h"

namespace og::test {
namespace {

using Calls = std::vector<std::string>;
using Contexts = std::vector<void*>;

struct FakeGpu : FakeDriver {
  FreshCache cache;
  ScopedVariable asynchronous{"OPGRAFT_SYNC", ""};
  std::unique_ptr<Context> context = make_cuda_context(driver, 0);
  int stream = 0;

  /// The executable is gone on return, as it may be when a real kernel runs.
  void run() { run(gather(*context, 3, 4)); }

  void run(const Executable& executable) {
    const std::array inputs = {address(0x100), address(0x200)};
    const std::array outputs = {const_cast<void*>(address(0x300))};
    const std::array<double, 2> reals = {0, 1.5};
    context->run(executable, {inputs, outputs, reals, const_cast<void*>(address(0x400))}, &stream);
  }

  /// As the first kernel would.
  void report_fault() {
    const std::vector<std::uint64_t>& arguments = launches.at(0).arguments;
    *reinterpret_cast<FaultRecord*>(arguments[4]) = {1, 1, arguments[5], 1, 9, 3};
  }

  static const void* address(std::uintptr_t number) { return reinterpret_cast<void*>(number); }
};

TEST_CASE_FIXTURE(FakeGpu, "the target comes from the device") {
  CHECK(context->target() ==
        Target{Target::Kind::kCuda, 86, 28, 1536, 16, 32768, 102400, 3 << 20, 16});
  CHECK_FAILS(make_cuda_context(driver, 1), ArgumentError, "no GPU with index 1: the driver has 1");
}

TEST_CASE("a driver's error is told in its own words") {
  const FakeDriver fake;
  CHECK_FAILS(fake.driver.check(700, "launch"), BackendError,
              "cannot launch: refused (FAKE_ERROR)");
  CHECK_FAILS(fake.driver.check(CudaDriver::kOutOfMemory, "grow"), OutOfMemoryError, "cannot grow");
  CHECK_FAILS(fake.driver.check(CudaDriver::kNotInitialized, "launch"), BackendError, "forked");
}

TEST_CASE_FIXTURE(FakeGpu, "a run only queues work, and leaves the current context alone") {
  if (!has_nvrtc()) return;
  CudaContext of_another_gpu{.device = 1};
  CudaContext destroyed{.is_destroyed = true};
  SUBCASE("none is current") {}
  SUBCASE("the primary one is current") { context_stack.push_back(&primary); }
  SUBCASE("another GPU's is current") { context_stack.push_back(&of_another_gpu); }
  SUBCASE("a destroyed one is current") { context_stack.push_back(&destroyed); }
  const std::vector<void*> before = context_stack;
  run();
  CHECK(context_stack == before);
  REQUIRE(calls == Calls{"clear", "launch", "launch"});
  CHECK(contexts == Contexts(3, &primary));
  const auto& [kernel, blocks, threads, on_stream, arguments] = launches[1];
  CHECK(kernel == "add");
  CHECK(blocks == 4);
  CHECK(threads == 1);
  CHECK(on_stream == &stream);
  CHECK(arguments == std::vector<std::uint64_t>{0x400 + kGatherScratchOffset,
                                                std::bit_cast<std::uint64_t>(1.5), 0x300});
}

TEST_CASE_FIXTURE(FakeGpu, "work goes to the current context if that is on the GPU") {
  if (!has_nvrtc()) return;
  const Executable loaded = gather(*context, 3, 4);
  CudaContext green;
  context_stack.push_back(&green);
  SUBCASE("queued") {}
  SUBCASE("captured") { capturing = true; }
  run(loaded);
  CHECK(contexts == Contexts(3, &green));
  CHECK(context_stack == Contexts{&green});
}

TEST_CASE_FIXTURE(FakeGpu, "a copy and a wait follow the work of the current context") {
  CudaContext own;
  context_stack.push_back(&own);
  int copied = 0;
  context->copy(&copied, &stream, sizeof copied, nullptr);
  context->synchronize();
  CHECK(calls == Calls{"copy", "wait for stream", "wait for device", "wait for device"});
  CHECK(contexts == Contexts{&own, &own, &own, &primary});
  CHECK(context_stack == Contexts{&own});
}

TEST_CASE_FIXTURE(FakeGpu, "kernels, memory and faults outlive the context of their first use") {
  if (!has_nvrtc()) return;
  CudaContext reused;
  context_stack.push_back(&reused);
  owners.clear();
  context = make_cuda_context(driver, 0);
  context->release(context->allocate(8));
  CHECK(owners == Contexts(2, &primary));
  const Executable loaded = gather(*context, 3, 4);
  run(loaded);

  // The driver gives the same handle to a new context, which may be on any GPU.
  for (const int device : {1, 0}) {
    reused = {.device = device};
    run(loaded);
    CHECK(contexts.back() == (device == 0 ? &reused : &primary));
  }
  report_fault();
  reused.is_destroyed = true;
  CHECK_FAILS(context->synchronize(), RangeError, "index 9");
}

TEST_CASE_FIXTURE(FakeGpu, "a fault is raised once, by the next run or wait") {
  if (!has_nvrtc()) return;
  run();
  report_fault();
  calls.clear();
  SUBCASE("run") { CHECK_FAILS(run(), RangeError, "index 9 is out of range for axis 0 of x"); }
  SUBCASE("wait") { CHECK_FAILS(context->synchronize(), RangeError, "pick, line 3: index 9"); }
  CHECK(calls == Calls{"wait for device"});
  CHECK(context_stack.empty());
  CHECK(reinterpret_cast<FaultRecord*>(mapped_memory)->claimed == 0);
  CHECK_NOTHROW(run());
}

TEST_CASE_FIXTURE(FakeGpu, "a GPU that lacked NVRTC or memory works once it has them") {
  if (!has_nvrtc()) return;
  {
    const ScopedVariable absent("OPGRAFT_NVRTC", cache.folder.path() + "/libnvrtc.so");
    CHECK_FAILS(run(), BackendError, "which OPGRAFT_NVRTC names: No such file");
  }
  const Executable loaded = gather(*context, 3, 4);
  is_full = true;
  CHECK_FAILS(run(), OutOfMemoryError, "cannot load kernels on the GPU");
  CHECK_FAILS(run(loaded), OutOfMemoryError, "cannot launch a kernel");
  CHECK(context_stack.empty());
  CHECK(capture_mode == 0);
  is_full = false;
  run();
  CHECK(launches.size() == 2);
}

TEST_CASE_FIXTURE(FakeGpu, "during a capture, code is loaded and nothing waits") {
  if (!has_nvrtc()) return;
  const ScopedVariable synchronous("OPGRAFT_SYNC", "1");
  capturing = true;
  context = make_cuda_context(driver, 0);
  run();
  report_fault();
  run();
  CHECK(capture_mode == 0);
  CHECK_FAILS(context->copy(&stream, &stream, 1, &stream), ArgumentError, "a graph cannot capture");
  capturing = false;
  CHECK_FAILS(context->synchronize(), RangeError, "index 9");
}

TEST_CASE_FIXTURE(FakeGpu, "OPGRAFT_SYNC waits after each run") {
  if (!has_nvrtc()) return;
  const ScopedVariable synchronous("OPGRAFT_SYNC", "1");
  context = make_cuda_context(driver, 0);
  run();
  CHECK(calls == Calls{"clear", "launch", "launch", "wait for stream"});
}

TEST_CASE_FIXTURE(FakeGpu, "the reference back end copies strided tensors through the host") {
  const std::string source =
      R"(op two(x[N], unread[N]) -> a[N], b[N] { a[n] = x[n]; b[n] = -x[n] })";
  const auto definition = std::make_shared<Definition>(Recipe{source, "two"}, read_op(source));
  const Layout reversed{DType::kF32, {3}, {-1}};
  const OutputChoice every_third{.strides = std::vector<std::int64_t>{3}};
  const Call call = bind_call(definition->op, {reversed, reversed}, {}, {every_third, every_third});
  const Plan plan(*context, definition, call, {}, {.backend = Backend::kReference});

  const std::array<float, 3> x = {1, 2, 3};
  std::vector<float> both(9, 7);
  const std::array<const void*, 2> inputs = {&x[2], nullptr};
  const std::array<void*, 2> outputs = {both.data(), &both[1]};
  plan.run(inputs.data(), outputs.data(), nullptr, nullptr, &stream);
  CHECK(both == std::vector<float>{3, -3, 7, 2, -2, 7, 1, -1, 7});
  CHECK(calls.back() == "wait for stream");
}

}  // namespace
}  // namespace og::test
