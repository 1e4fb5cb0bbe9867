// What holds of a plan on every device and back end.
#include <array>
#include <atomic>
#include <limits>
#include <thread>

#include "tests/cpp/capi/wrappers.h"

namespace og::test {
namespace {

using Floats = std::vector<float>;

template <og_device kOnDevice, og_backend kOnBackend>
struct Place {
  static constexpr og_device kDevice = kOnDevice;
  static constexpr og_backend kBackend = kOnBackend;
};
struct CpuReference : Place<OG_DEVICE_CPU, OG_BACKEND_REFERENCE> {};
struct CpuCompiled : Place<OG_DEVICE_CPU, OG_BACKEND_COMPILED> {};
struct GpuReference : Place<OG_DEVICE_CUDA, OG_BACKEND_REFERENCE> {};
struct GpuCompiled : Place<OG_DEVICE_CUDA, OG_BACKEND_COMPILED> {};

#define TEST_EVERYWHERE(name) \
  TEST_CASE_TEMPLATE(name, On, CpuReference, CpuCompiled, GpuReference, GpuCompiled)

constexpr const char* kAffine = R"(
op affine(x[N]; gain: real, bias = 1.0) -> y[N] {
  require gain != 0, "the gain must not be zero"
  y[n] = gain * x[n] + bias
})";

TEST_EVERYWHERE("real attributes come from the run, or else from the plan") {
  if (!has_device(On::kDevice)) return;
  Machine machine(On::kDevice, On::kBackend);
  const float* x = machine.upload({1, 2});
  float* y = machine.upload({9, 9});
  const OpHandle op = op_from(kAffine);

  const PlanHandle plan =
      machine.plan(op, CallHolder({describe({2})}, {real_attribute("gain", 2)}));
  REQUIRE_OK(machine.run(plan, {x}, {y}));
  CHECK(machine.download(y, 2) == Floats{3, 5});

  const PlanHandle open = machine.plan(op, CallHolder({describe({2})}));
  const std::array<double, 2> reals = {10, 0.5};
  REQUIRE_OK(machine.run(open, {x}, {y}, reals.data()));
  CHECK(machine.download(y, 2) == Floats{10.5, 20.5});

  const std::array<double, 2> forbidden = {0, 0};
  CHECK_STATUS(machine.run(plan, {x}, {y}, forbidden.data()), OG_ERROR_INVALID_ARGUMENT,
               "affine: the gain must not be zero");
  CHECK_STATUS(machine.run(open, {x}, {y}), OG_ERROR_INVALID_ARGUMENT,
               "attribute gain has no default, and neither the plan nor the run gives it");
}

TEST_EVERYWHERE("the caller chooses an output's strides and type") {
  if (!has_device(On::kDevice)) return;
  Machine machine(On::kDevice, On::kBackend);
  const PlanHandle plan = machine.plan(
      op_from(kAffine), CallHolder({describe({2}, OG_F32, {-1})}, {real_attribute("gain", 2)},
                                   {describe({2}, OG_F64, {2})}));
  CHECK(og_tensor_dtype(og_plan_output(plan.get(), 0)) == OG_F64);
  CHECK(og_plan_output(plan.get(), 1) == nullptr);
  double* y = machine.upload<double>({9, 9, 9});
  REQUIRE_OK(machine.run(plan, {machine.upload({1, 2}) + 1}, {y}));
  CHECK(machine.download(y, 3) == std::vector<double>{5, 9, 3});
}

TEST_EVERYWHERE("a run takes its arguments as one array") {
  if (!has_device(On::kDevice)) return;
  Machine machine(On::kDevice, On::kBackend);
  const PlanHandle plan = machine.plan(op_from(kAffine), CallHolder({describe({2})}));
  struct {
    const float* x;
    float* y;
    double gain = 10;
    double bias = 0.5;
    void* workspace = nullptr;
    void* stream = nullptr;
    std::int64_t threads = 1;
  } arguments{machine.upload({1, 2}), machine.upload({9, 9})};
  REQUIRE_OK(og_plan_run_packed(plan.get(), &arguments));
  CHECK(machine.download(arguments.y, 2) == Floats{10.5, 20.5});
  arguments.threads = -1;
  CHECK_STATUS(og_plan_run_packed(plan.get(), &arguments), OG_ERROR_INVALID_ARGUMENT,
               "threads may not be negative");
}

TEST_EVERYWHERE("a plan runs on host memory, and finds its own workspace") {
  if (!has_device(On::kDevice)) return;
  const Machine machine(On::kDevice, On::kBackend);
  constexpr int kCount = 1 << 18;
  const PlanHandle plan =
      machine.plan(op_from("op total(x[N], at[]: int) -> y[] { y = x[at] + sum(x[n] for n < N) }"),
                   CallHolder({describe({kCount}), describe({}, OG_I32)}));
  const Floats x(kCount, 1);
  std::int32_t at = 0;
  float y = 0;
  const std::array<const void*, 2> inputs = {x.data(), &at};
  void* output = &y;
  REQUIRE_OK(og_plan_run_on_host(plan.get(), inputs.data(), &output, nullptr));
  CHECK(y == kCount + 1);
  at = -1;
  CHECK(og_plan_run_on_host(plan.get(), inputs.data(), &output, nullptr) == OG_ERROR_RANGE);
}

TEST_EVERYWHERE("buffers may start at any element") {
  if (!has_device(On::kDevice)) return;
  Machine machine(On::kDevice, On::kBackend);
  constexpr int kCount = 4096;
  const PlanHandle plan =
      machine.plan(op_from(kAffine), CallHolder({describe({kCount})}, {real_attribute("gain", 2)}));
  const float* x = machine.upload(Floats(kCount + 3, 3));
  for (const auto& [from, to] : {std::pair(0, 0), {1, 0}, {0, 3}, {2, 1}}) {
    float* y = machine.upload(Floats(kCount + 3, 0));
    REQUIRE_OK(machine.run(plan, {x + from}, {y + to}));
    Floats expected(kCount + 3, 0);
    std::fill_n(expected.begin() + to, kCount, 7);
    CHECK(machine.download(y, kCount + 3) == expected);
  }
  float* y = machine.upload(Floats(kCount, 0));
  CHECK_STATUS(machine.run(plan, {reinterpret_cast<const char*>(x) + 1}, {y}),
               OG_ERROR_INVALID_ARGUMENT, "the buffer of x must start at a multiple of 4 bytes");
  CHECK_STATUS(machine.run(plan, {x}, {nullptr}), OG_ERROR_NULL_POINTER,
               "affine: the buffer of y is null");
}

TEST_EVERYWHERE("a tensor that is empty or not read needs no buffer") {
  if (!has_device(On::kDevice)) return;
  Machine machine(On::kDevice, On::kBackend);
  const OpHandle op = op_from("op f(x[N], unread[M]) -> u[] { u += M + sum(x[n] for n < N) }");
  float* u = machine.upload({9});
  const PlanHandle plan = machine.plan(op, CallHolder({describe({0}), describe({5})}));
  REQUIRE_OK(machine.run(plan, {nullptr, nullptr}, {u}));
  CHECK(machine.download(u, 1) == Floats{5});
}

TEST_EVERYWHERE("a range error leaves the plan and the context usable") {
  if (!has_device(On::kDevice)) return;
  Machine machine(On::kDevice, On::kBackend);
  const PlanHandle plan =
      machine.plan(op_from("op pick(x[N], at[M]: int) -> y[M] { y[m] = x[at[m]] }"),
                   CallHolder({describe({3}), describe({2}, OG_I32)}));
  const float* x = machine.upload({10, 20, 30});
  float* y = machine.upload({9, 9});
  CHECK_STATUS(machine.run(plan, {x, machine.upload<int>({0, 3})}, {y}), OG_ERROR_RANGE,
               "pick, line 1: index 3 is out of range for axis 0 of x, whose size is 3");
  REQUIRE_OK(machine.run(plan, {x, machine.upload<int>({2, 0})}, {y}));
  CHECK(machine.download(y, 2) == Floats{30, 10});
}

TEST_EVERYWHERE("many threads run one plan, after its op and context are released") {
  if (!has_device(On::kDevice)) return;
  constexpr int kCount = 1000;
  const PlanHandle plan =
      Machine(On::kDevice, On::kBackend).plan(op_from(kAffine), CallHolder({describe({kCount})}));
  Machine machine(On::kDevice, On::kBackend);
  const float* x = machine.upload(Floats(kCount + 1, 1));
  std::atomic<int> failures = 0;
  std::vector<float*> results;
  std::vector<std::jthread> threads;
  for (int gain = 1; gain <= 4; ++gain) {
    void* y = results.emplace_back(machine.upload(Floats(kCount, 0)));
    void* workspace = machine.allocate(og_plan_workspace_size(plan.get()));
    threads.emplace_back([&, gain, y, workspace] {
      const std::array<double, 2> reals = {static_cast<double>(gain), 0};
      for (int round = 0; round < 20; ++round) {
        const void* input = x + round % 2;
        failures += og_plan_run(plan.get(), &input, &y, reals.data(), workspace, nullptr);
      }
    });
  }
  threads.clear();
  CHECK(failures == 0);
  for (int gain = 1; gain <= 4; ++gain) {
    CHECK(machine.download(results[gain - 1], kCount) == Floats(kCount, gain));
  }
}

TEST_CASE("the default back end") {
  Machine machine(OG_DEVICE_CPU, OG_BACKEND_DEFAULT);
  const ScopedVariable compiler("CC", "absent-compiler");
  const OpHandle op = op_from("op negate(x[]) -> y[] { y = -x }");
  CallHolder holder({describe({})});
  const auto negated = [&] {
    float* y = machine.upload({9});
    REQUIRE_OK(machine.run(machine.plan(op, holder), {machine.upload({2})}, {y}));
    return *y;
  };
  og_plan* plan = nullptr;

  SUBCASE("is the interpreter, with one warning, if there is no compiler") {
    const ScopedVariable backend("OPGRAFT_BACKEND", "");
    CHECK(negated() + negated() == -4);
    const char* warning = og_take_warning();
    REQUIRE(warning != nullptr);
    CHECK_CONTAINS(warning, "CC is 'absent-compiler'");
    CHECK(og_take_warning() == nullptr);
  }
  SUBCASE("follows OPGRAFT_BACKEND") {
    const ScopedVariable backend("OPGRAFT_BACKEND", "reference");
    CHECK(negated() == -2);
    CHECK(og_take_warning() == nullptr);
  }
  SUBCASE("refuses an unknown name or number") {
    const ScopedVariable backend("OPGRAFT_BACKEND", "fast");
    CHECK_STATUS(og_plan_create(machine.context.get(), op.get(), &holder.call, &plan),
                 OG_ERROR_INVALID_ARGUMENT, "must be 'reference' or 'compiled', but is 'fast'");
    holder.call.backend = 9;
    CHECK_STATUS(og_plan_create(machine.context.get(), op.get(), &holder.call, &plan),
                 OG_ERROR_INVALID_ARGUMENT, "there is no og_backend 9");
    holder.call.backend = OG_BACKEND_COMPILED;
    holder.call.precision = 2;
    CHECK_STATUS(og_plan_create(machine.context.get(), op.get(), &holder.call, &plan),
                 OG_ERROR_INVALID_ARGUMENT, "there is no og_precision 2");
  }
}

TEST_EVERYWHERE("an output may overwrite an input, if the plan was told") {
  if (!has_device(On::kDevice)) return;
  Machine machine(On::kDevice, On::kBackend);
  const OpHandle op = op_from("op put(x[N], v[]; at: int) -> y updates x { y[at] = v }");
  CallHolder holder({describe({3}), describe({})}, {{"at", {.type = OG_TYPE_INT, .integer = 1}}});
  std::int32_t overwritten = 0;
  holder.call.overwrites = &overwritten;
  const PlanHandle plan = machine.plan(op, holder);
  float* x = machine.upload({1, 2, 3});
  const float* v = machine.upload({9});
  REQUIRE_OK(machine.run(plan, {x, v}, {x}));
  CHECK(machine.download(x, 3) == Floats{1, 9, 3});
  CHECK_STATUS(machine.run(plan, {x, v}, {machine.upload({0, 0, 0})}), OG_ERROR_INVALID_ARGUMENT,
               "the plan is for y to overwrite x, so they must have one address");
  CHECK_STATUS(machine.run(plan, {x, x + 2}, {x}), OG_ERROR_INVALID_ARGUMENT,
               "y shares memory with v");

  Floats host{4, 5, 6, 7};
  const std::array<const void*, 2> inputs{host.data(), &host[3]};
  void* const output = host.data();
  REQUIRE_OK(og_plan_run_on_host(plan.get(), inputs.data(), &output, nullptr));
  CHECK(host == Floats{4, 7, 6, 7});

  og_plan* refused = nullptr;
  for (const auto& [input, why] :
       {std::pair{1, "y must have shape [3]"}, {2, "since there is none"}}) {
    overwritten = input;
    CHECK_STATUS(og_plan_create(machine.context.get(), op.get(), &holder.call, &refused),
                 OG_ERROR_INVALID_ARGUMENT, why);
  }
}

TEST_EVERYWHERE("check_nan finds the first NaN that is made and then used") {
  if (!has_device(On::kDevice)) return;
  Machine machine(On::kDevice, On::kBackend);
  const OpHandle op = op_from(R"(op f(x[..., N]) -> y like x, s[] {
    for i < N {
      let root = sqrt(x[i])
      let twice = 2 * root
      y[i] = twice if x[i] > -5 and x[i] != -1 else 0
      s += x[i] * 1e30
    }
  })");
  CallHolder holder({describe({2, 2})});
  holder.call.check_nan = 1;
  const PlanHandle plan = machine.plan(op, holder);
  const auto run_on = [&](const Floats& x) {
    return machine.run(plan, {machine.upload(x)}, {machine.upload(x), machine.upload(x)});
  };
  REQUIRE_OK(run_on({4, -1, std::numeric_limits<float>::quiet_NaN(), 0}));
  CHECK_STATUS(run_on({4, -1, -2, -3}), OG_ERROR_NAN,
               "f, line 3: sqrt(-2.0) is NaN, where i = 0, at [1] of the batch");
  CHECK_STATUS(run_on({1e30F, -1e30F, 0, 0}), OG_ERROR_NAN,
               "line 6: inf + -inf is NaN, where i = 1");
}

}  // namespace
}  // namespace og::test
