#include "tests/cpp/support/work.h"

#include <numeric>

#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/pipeline.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {

Work work_of(const Op& op, std::vector<Layout> inputs, const Attributes& attributes, double trips,
             std::string_view target) {
  // The processor of this machine must not decide the count.
  const Target machine = target == "cpu" ? Target{.kind = Target::Kind::kCpu, .vector_bytes = 32}
                                         : named_target(target);
  const auto count = [&](const Op& counted, const Call& call) {
    const std::vector<double> by_power = compile(counted, call, machine, {}).operations;
    double work =
        std::accumulate(by_power.rbegin(), by_power.rend(), 0.0,
                        [&](double higher, double factor) { return higher * trips + factor; });
    for (const auto* layouts : {&call.inputs, &call.outputs}) {
      for (const Layout& layout : *layouts)
        work += static_cast<double>(element_count(layout.shape));
    }
    return work;
  };
  const Call forward = bind_call(op, inputs, attributes);
  for (const bool reals : {false, true}) {
    for (const Layout& output : forward.outputs) {
      if ((type_of(output.dtype) == Type::kReal) == reals) inputs.push_back(output);
    }
  }
  const Op gradient = vjp(op, real_input_names(op));
  return {count(op, forward), count(gradient, bind_call(gradient, inputs, attributes))};
}

}  // namespace og::test
