// What holds only of generated kernels: when they are compiled, and what can be learnt of them.
#include <atomic>
#include <thread>

#include "jit/os/shared_library.h"
#include "tests/cpp/capi/doubling.h"
#include "tests/cpp/runtime/child.h"

namespace og::test {
namespace {

using Floats = std::vector<float>;

std::uint64_t compiles() { return og_counter_value(OG_COUNTER_COMPILES); }
std::uint64_t disk_hits() { return og_counter_value(OG_COUNTER_DISK_HITS); }

TEST_CASE_FIXTURE(Cpu, "threads that plan equal ops share one compile") {
  const CallHolder holder({describe({64})});
  og_call call = holder.call;
  call.backend = OG_BACKEND_COMPILED;
  const auto before = kernels_loaded();
  std::atomic<int> failures = 0;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&, op = doubling("shared")] {
      og_plan* made = nullptr;
      failures += og_plan_create(context.get(), op.get(), &call, &made);
      og_plan_release(made);
    });
  }
  threads.clear();
  CHECK(failures == 0);
  CHECK(kernels_loaded() == before + 1);
}

TEST_CASE_FIXTURE(Cpu, "another process's kernels come from the disk") {
  const OpHandle op = doubling("stored");
  const CallHolder holder({describe({2})});
  in_child([&] { require_doubles(op, 2); });
  const auto compiled = compiles();
  const auto hits = disk_hits();
  const auto launches = og_counter_value(OG_COUNTER_LAUNCHES);
  float* y = upload({0, 0});
  REQUIRE_OK(run(plan(op, holder), {upload({1, 2})}, {y}));
  CHECK(download(y, 2) == Floats{2, 4});
  CHECK(compiles() == compiled);
  CHECK(disk_hits() == hits + 1);
  CHECK(og_counter_value(OG_COUNTER_LAUNCHES) == launches + 1);
}

TEST_CASE_FIXTURE(Cpu, "a failing compiler fails the plan, and the next one works") {
  const OpHandle op = doubling("retried");
  CallHolder holder({describe({2})});
  holder.call.backend = OG_BACKEND_COMPILED;
  og_plan* made = nullptr;
  for (const auto& [command, complaint] :
       {std::pair("false", "false failed (CC chooses another"),
        {"true", "it made no library"},
        {"absent-compiler", "there is no C compiler: CC is 'absent-compiler'"},
        {"cc -c", "cannot use what the C compiler made (CC chooses another): cannot load"},
        {"cc -fvisibility=hidden", "a library lacks the function retried_kernel0"}}) {
    const ScopedVariable compiler("CC", command);
    CHECK_STATUS(og_plan_create(context.get(), op.get(), &holder.call, &made), OG_ERROR_BACKEND,
                 complaint);
  }
  require_doubles(op, 2);
}

TEST_CASE_FIXTURE(Cpu, "a plan that needs a workspace checks it") {
  constexpr int kCount = 1 << 22;
  const PlanHandle total = plan(op_from("op total(x[N]) -> u[] { u += sum(x[n] for n < N) }"),
                                CallHolder({describe({kCount})}));
  REQUIRE(og_plan_workspace_size(total.get()) > 0);
  const void* x = upload(Floats(kCount, 1));
  void* u = upload({0});
  char* workspace = static_cast<char*>(allocate(og_plan_workspace_size(total.get())));
  CHECK_STATUS(og_plan_run(total.get(), &x, &u, nullptr, nullptr, nullptr), OG_ERROR_NULL_POINTER,
               "total: the workspace is null, but the plan needs");
  CHECK_STATUS(og_plan_run(total.get(), &x, &u, nullptr, workspace + 4, nullptr),
               OG_ERROR_INVALID_ARGUMENT, "the workspace must start at a multiple of 16 bytes");
  REQUIRE_OK(og_plan_run(total.get(), &x, &u, nullptr, workspace, nullptr));
  CHECK(*static_cast<float*>(u) == kCount);
}

TEST_CASE_FIXTURE(FreshCache, "emit and explain need no GPU") {
  const OpHandle op = doubling("shown");
  const CallHolder holder({describe({1024})});
  CHECK_CONTAINS(text_from(og_op_emit, op.get(), &holder.call, "sm_90"), "__global__");
  CHECK_CONTAINS(text_from(og_op_emit, op.get(), &holder.call, "cpu"), "shown");
  char* text = nullptr;
  CHECK_STATUS(og_op_emit(op.get(), &holder.call, "tpu", &text), OG_ERROR_INVALID_ARGUMENT,
               "unknown target 'tpu'");
  CHECK_CONTAINS(text_from(og_op_explain, op.get(), &holder.call, "sm_90"),
                 missing_nvrtc(90) ? "spills are unknown" : " registers, 0 bytes of spills");
}

TEST_CASE_FIXTURE(Cpu, "deterministic mode allows a call that needs no atomics") {
  CallHolder holder({describe({1024})});
  holder.call.deterministic = 1;
  CHECK(plan(doubling("repeatable"), holder) != nullptr);
}

TEST_CASE_FIXTURE(Cpu, "a run takes a number of threads that is not negative") {
  const PlanHandle made = plan(doubling("threaded"), CallHolder({describe({2})}));
  const void* x = upload({1, 2});
  void* y = upload({0, 0});
  CHECK_STATUS(og_plan_run_with(made.get(), &x, &y, nullptr, nullptr, nullptr, -1, nullptr),
               OG_ERROR_INVALID_ARGUMENT, "threads may not be negative, but is -1");
  REQUIRE_OK(og_plan_run_with(made.get(), &x, &y, nullptr, nullptr, nullptr, 3, nullptr));
  CHECK(download(static_cast<float*>(y), 2) == Floats{2, 4});
}

/// Calls a function of the CUDA driver that takes only pointers and integers.
template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
  int (*function)(Arguments...) = nullptr;
  SharedLibrary::open("libcuda.so.1").bind(function, name);
  REQUIRE_MESSAGE(function(arguments...) == 0, std::string(name));
}

TEST_CASE("on a GPU, a graph captures a run, and outlives the plan") {
  if (!has_device(OG_DEVICE_CUDA)) return;
  Machine gpu(OG_DEVICE_CUDA, OG_BACKEND_COMPILED);
  const void* x = gpu.upload({1, 2});
  void* y = gpu.upload({0, 0});
  void* primary = nullptr;
  void* stream = nullptr;
  void* graph = nullptr;
  void* runnable = nullptr;
  cuda("cuDevicePrimaryCtxRetain", &primary, 0);
  cuda("cuCtxPushCurrent_v2", primary);
  cuda("cuStreamCreate", &stream, 0U);

  cuda("cuStreamBeginCapture_v2", stream, 0);
  {
    const PlanHandle plan = gpu.plan(doubling("captured"), CallHolder({describe({2})}));
    CHECK(og_plan_run(plan.get(), &x, &y, nullptr, nullptr, stream) == OG_OK);
  }
  cuda("cuStreamEndCapture", stream, &graph);
  CHECK(gpu.download(static_cast<float*>(y), 2) == Floats{0, 0});

  cuda("cuGraphInstantiateWithFlags", &runnable, graph, 0ULL);
  cuda("cuGraphLaunch", runnable, stream);
  REQUIRE_OK(og_context_synchronize(gpu.context.get()));
  CHECK(gpu.download(static_cast<float*>(y), 2) == Floats{2, 4});
  cuda("cuGraphExecDestroy", runnable);
  cuda("cuGraphDestroy", graph);
  cuda("cuStreamDestroy_v2", stream);
  cuda("cuCtxPopCurrent_v2", &primary);
}

}  // namespace
}  // namespace og::test
