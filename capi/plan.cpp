#include "jit/runtime/plan.h"

#include <vector>

#include "capi/barrier.h"
#include "capi/call.h"
#include "capi/handles.h"
#include "jit/os/interrupts.h"

using namespace og;
using namespace og::capi;

struct og_plan {
  og_plan(const Context& context, const og_op& op, BoundCall bound)
      : plan(context, op.definition, std::move(bound.call), std::move(bound.attributes),
             bound.options) {
    for (const Layout& layout : plan.call().outputs) outputs.push_back({layout});
  }

  Plan plan;
  std::vector<og_tensor> outputs;
};

namespace {

const Plan& checked(const og_plan* plan, const void* const* inputs, void* const* outputs) {
  const Call& call = required(plan, "plan")->plan.call();
  required(inputs, call.inputs.size(), "inputs");
  required(outputs, call.outputs.size(), "outputs");
  return plan->plan;
}

void run_packed(const og_plan* plan, const void* arguments, Cancellation cancellation) {
  static_assert(sizeof(void*) == sizeof(double));
  struct Rest {
    void* workspace;
    void* stream;
    int64_t threads;
  };
  const Plan& ready = required(plan, "plan")->plan;
  const auto* inputs = static_cast<void* const*>(required(arguments, "arguments"));
  void* const* outputs = inputs + ready.call().inputs.size();
  const auto* reals = reinterpret_cast<const double*>(outputs + ready.call().outputs.size());
  const auto* rest = reinterpret_cast<const Rest*>(reals + ready.reals().size());
  ready.run(inputs, outputs, reals, rest->workspace, rest->stream, checked_threads(rest->threads),
            cancellation);
}

}  // namespace

og_status og_plan_create(const og_context* context, const og_op* op, const og_call* call,
                         og_plan** plan) {
  return give(plan, "plan", [&] {
    const Context& device = required(context, "context")->context;
    BoundCall bound = read_call(op, call);
    return new og_plan(device, *op, std::move(bound));
  });
}

void og_plan_release(og_plan* plan) { delete plan; }

const og_tensor* og_plan_output(const og_plan* plan, size_t index) {
  return plan != nullptr && index < plan->outputs.size() ? &plan->outputs[index] : nullptr;
}

size_t og_plan_workspace_size(const og_plan* plan) {
  return plan != nullptr ? plan->plan.workspace_bytes() : 0;
}

og_status og_plan_run(const og_plan* plan, const void* const* inputs, void* const* outputs,
                      const double* reals, void* workspace, void* stream) {
  return og_plan_run_with(plan, inputs, outputs, reals, workspace, stream, 0, nullptr);
}

og_status og_plan_run_with(const og_plan* plan, const void* const* inputs, void* const* outputs,
                           const double* reals, void* workspace, void* stream, int32_t threads,
                           const volatile int32_t* cancel) {
  return guarded([&] {
    const Plan& ready = checked(plan, inputs, outputs);
    ready.run(inputs, outputs, reals, workspace, stream, checked_threads(threads), cancel);
  });
}

og_status og_plan_run_packed(const og_plan* plan, const void* arguments) {
  return guarded([&] { run_packed(plan, arguments, {}); });
}

og_status og_plan_run_interruptible(const og_plan* plan, const void* arguments) {
  return guarded([&] {
    const InterruptWatch watch;
    run_packed(plan, arguments, watch.cancellation());
  });
}

int32_t og_plan_is_lengthy(const og_plan* plan) {
  return plan != nullptr && plan->plan.is_lengthy() ? 1 : 0;
}

og_status og_plan_run_on_host(const og_plan* plan, const void* const* inputs, void* const* outputs,
                              const double* reals) {
  return guarded([&] { checked(plan, inputs, outputs).run_on_host(inputs, outputs, reals); });
}
