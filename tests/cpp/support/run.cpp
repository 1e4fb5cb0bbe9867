#include "tests/cpp/support/run.h"

#include <array>

#include "jit/reference/interpret.h"
#include "jit/support/error.h"

namespace og::test {

std::string_view name_of(Backend backend) {
  constexpr std::array<std::string_view, 4> kNames{"reference", "cpu", "emulated", "cuda"};
  return kNames.at(static_cast<std::size_t>(backend));
}

Tensors run(const Op& op, const Tensors& inputs, const RunOptions& options) {
  std::vector<Layout> layouts;
  std::vector<const void*> from;
  for (const Tensor& input : inputs) {
    layouts.push_back(input.layout());
    from.push_back(input.data());
  }
  const Call call = bind_call(op, layouts, options.attributes, options.outputs);
  const std::vector<double> reals = real_attributes(op, options.attributes);
  check_real_requirements(op, call, reals);
  Tensors outputs;
  for (const Layout& layout : call.outputs)
    outputs.emplace_back(layout, options.output_misalignment);
  std::vector<void*> to;
  for (Tensor& output : outputs) to.push_back(output.data());
  ensure(options.backend == Backend::kReference, "the back end is the interpreter");
  interpret(op, call, from, to, reals);
  return outputs;
}

}  // namespace og::test
