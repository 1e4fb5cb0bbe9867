#include "tests/cpp/support/run.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>
#include <sstream>

#include "jit/ir/signature.h"
#include "jit/pipeline.h"
#include "jit/reference/interpret.h"
#include "jit/runtime/environment.h"
#include "jit/runtime/size_policy.h"
#include "jit/support/text.h"
#include "tests/cpp/emulator/emulator.h"
#include "tests/cpp/support/dice.h"
#include "tests/cpp/support/execute.h"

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
    std::puts("skipping the cuda back end: this machine has no GPU");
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

const Context& context_of(Backend backend) {
  if (backend == Backend::kCpu) return cpu_context();
  return backend == Backend::kCuda ? cuda_context(0) : emulated_context();
}

bool all_aligned(const Tensors& tensors) {
  return std::ranges::all_of(tensors, [](const Tensor& tensor) {
    return address_of(tensor.data()) % kBufferAlignment == 0;
  });
}

/// Most of the sizes, int attributes, leading dimensions and loose strides, each scheduled for some
/// other value in its range.
std::vector<OpenSize> ranges_around(const Op& op, const Call& call, const RunOptions& options) {
  Dice dice(options.open_sizes.value_or(0));
  std::vector<OpenSize> open;
  for (const auto& [name, place, value] : sizes_of(op, call)) {
    if (value == 0 || std::abs(value) > kIntLimit / 8 || dice.chance(0.2)) continue;
    // Tuned kernels need to know the attributes.
    if (options.recipe && std::ranges::count(op.attributes, name, &Attribute::name) > 0) continue;
    const std::int64_t divisor = std::gcd(value, 4);
    const std::int64_t step = value > 0 ? divisor : -divisor;
    const std::int64_t inner = dice.chance(0.3) ? step : (value / step + 1) / 2 * step;
    const std::int64_t outer = 8 * value;
    open.push_back({.name = name,
                    .smallest = std::min(inner, outer),
                    .largest = std::max(inner, outer),
                    .divisor = divisor,
                    .typical = dice.pick({inner, value, value, 3 * value, outer})});
  }
  return open;
}

void run_compiled(const Op& op, const Call& call, const Tensors& inputs, Tensors& outputs,
                  std::span<const double> reals, const RunOptions& options) {
  const Context& context = context_of(options.backend);
  CompileOptions how{.deterministic = options.deterministic,
                     .placement_seed = options.placement_seed};
  if (options.open_sizes) {
    how.open_sizes = options.deterministic
                         ? sizes_to_open_regardless_of_history({{}, op}, call, context.target())
                         : ranges_around(op, call, options);
  }
  Target target = context.target();
  target.processors = options.processors.value_or(target.processors);
  const auto compiled = [&] {
    return options.recipe ? compile(*options.recipe, op, call, target, how)
                          : compile(op, call, target, how);
  };
  const bool aligned = all_aligned(inputs) && all_aligned(outputs);
  if (!aligned && !how.placement_seed) {
    // As a plan does, which has told its caller the workspace before it sees an address.
    const Variant model = compiled();
    how.workspace_limit = steps_for(model, model.guards.typical).workspace_bytes;
  }
  how.aligned = aligned;
  const Variant variant = compiled();
  ensure(serves(variant, call), "a variant serves the call that it was compiled for");
  const Executable executable(context.load(variant), steps_for(variant, call));
  ensure(!how.workspace_limit ||
             steps_for(variant, variant.guards.typical).workspace_bytes <= *how.workspace_limit,
         "a variant keeps to its workspace limit");
  execute(context, executable, inputs, inputs_read(op), outputs, reals);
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
  Tensors outputs;
  for (const Layout& layout : call.outputs) {
    outputs.emplace_back(layout, options.output_misalignment);
  }
  if (options.backend == Backend::kReference) {
    run_interpreted(op, call, inputs, outputs, reals);
  } else {
    run_compiled(op, call, inputs, outputs, reals, options);
  }
  return outputs;
}

}  // namespace og::test
