#include "tests/cpp/support/run.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "jit/ir/signature.h"
#include "jit/os/environment.h"
#include "jit/reference/interpret.h"
#include "jit/runtime/variants/size_policy.h"
#include "jit/support/error.h"
#include "jit/support/text.h"
#include "tests/cpp/support/compiling.h"
#include "tests/cpp/support/execute.h"
#include "tests/cpp/support/skip.h"

namespace og::test {
namespace {

constexpr std::array<std::string_view, 4> kNames{"reference", "cpu", "emulated", "cuda"};

std::vector<Backend> read_backends() {
  const std::optional<std::string> chosen = environment("OPGRAFT_TEST_BACKENDS");
  std::istringstream names(chosen.value_or(join(kNames, ",")));
  std::vector<Backend> backends;
  for (std::string name; std::getline(names, name, ',');) {
    const auto* const found = std::ranges::find(kNames, name);
    if (found == kNames.end()) {
      throw Error(
          concat("OPGRAFT_TEST_BACKENDS names ", name, ", not one of ", join(kNames, ", ")));
    }
    backends.push_back(static_cast<Backend>(found - kNames.begin()));
  }
  if (!chosen && cuda_device_count() == 0) {
    skip_everywhere("the cuda back end", "there is no GPU");
    std::erase(backends, Backend::kCuda);
  }
  return backends;
}

void run_interpreted(const Op& op, const Call& call, const Tensors& inputs, Tensors& outputs,
                     std::span<const double> reals) {
  std::vector<const void*> from;
  for (const Tensor& input : inputs) from.push_back(input.data());
  std::vector<void*> to;
  for (Tensor& output : outputs) to.push_back(output.data());
  interpret(op, call, from, to, reals);
}

void run_compiled(const Op& op, const Call& call, const Tensors& inputs, Tensors& outputs,
                  std::span<const double> reals, const RunOptions& options) {
  const Context& context = context_of(options.backend);
  CompileOptions how{.aligned = all_aligned(inputs) && all_aligned(outputs),
                     .mode = {options.deterministic, options.precision},
                     .placement_seed = options.placement_seed};
  if (options.open_sizes) {
    // Tuned kernels need to know the attributes.
    how.open_sizes = options.deterministic
                         ? sizes_to_open_regardless_of_history({{}, op}, call, context.target())
                         : ranges_around(op, {call}, *options.open_sizes, !options.recipe);
  }
  Target target = context.target();
  target.processors = options.processors.value_or(target.processors);
  const Variant variant = checked_variant(op, call, target, how, options.recipe);
  const Executable executable(context.load(variant), steps_for(variant, call));
  execute(context, executable, inputs, inputs_read(op), outputs, reals, call.overwrites);
}

}  // namespace

std::string_view name_of(Backend backend) { return kNames.at(static_cast<std::size_t>(backend)); }

const std::vector<Backend>& chosen_backends() {
  static const std::vector<Backend> backends = read_backends();
  return backends;
}

std::string describe(const RunOptions& options) {
  return concat(name_of(options.backend),
                options.placement_seed ? concat(" with placement ", *options.placement_seed) : "",
                options.deterministic ? ", deterministic" : "",
                options.open_sizes ? concat(", with open sizes ", *options.open_sizes) : "");
}

Call bind_tensors(const Op& op, const Tensors& inputs, const RunOptions& options) {
  std::vector<Layout> layouts;
  for (const Tensor& input : inputs) layouts.push_back(input.layout());
  return bind_call(op, std::move(layouts), options.attributes, options.outputs);
}

Tensors run(const Op& op, const Tensors& inputs, const RunOptions& options) {
  const Call call = bind_tensors(op, inputs, options);
  const std::vector<double> reals = real_attributes(op, options.attributes);
  check_real_requirements(op, call, reals);
  Tensors outputs = outputs_for(call, inputs, options.output_misalignment);
  if (options.backend == Backend::kReference) {
    run_interpreted(op, call, inputs, outputs, reals);
  } else {
    run_compiled(op, call, inputs, outputs, reals, options);
  }
  return outputs;
}

}  // namespace og::test
