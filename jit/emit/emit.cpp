#include "jit/emit/emit.h"

#include <algorithm>

#include "jit/describe/describe.h"
#include "jit/emit/source.h"
#include "jit/emit/spelling.h"
#include "jit/ir/limits.h"
#include "jit/support/error.h"
#include "jit/support/templates.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// Few kernels do, and the others should not pay for compiling them.
bool calls_special_functions(const Schedule& schedule) {
  bool found = false;
  for (const ScheduledKernel& scheduled : schedule.kernels) {
    visit(contents_of(scheduled.code.body).values,
          [&](const Value& node) { found |= node.is(Prim::kPhilox) || node.is(Prim::kPolygamma); });
  }
  return found;
}

bool multiplies_matrices(const ScheduledKernel& scheduled) {
  return !contents_of(scheduled.code.body).products.empty();
}

/// An input and the output that overwrites it are two pointers to the same memory.
void note_aliases(KernelParameters& parameters, const Sizes& sizes) {
  for (const auto& [output, input] : sizes.overwrites) {
    if (std::ranges::count(parameters.written, sizes.outputs[output]) == 0 ||
        std::ranges::count(parameters.read, sizes.inputs[input]) == 0) {
      continue;
    }
    parameters.aliased.insert(parameters.aliased.end(),
                              {sizes.outputs[output], sizes.inputs[input]});
  }
}

void check_arguments(const Op& op, const KernelParameters& parameters) {
  const std::size_t count = parameters.read.size() + parameters.written.size() +
                            parameters.scalars.size() + (parameters.polls ? 1 : 0) +
                            (parameters.reports ? 2 : 0);
  if (count <= kMaxKernelArguments) return;
  throw ArgumentError(concat(op.name, ": one of its kernels would take ", count,
                             " tensors and scalars, scratch included, but ", kMaxKernelArguments,
                             " is the most; split it into several ops"));
}

}  // namespace

Variant emit(const Op& op, const Schedule& schedule, Sizes sizes, const Target& target,
             DType arithmetic) {
  Variant variant{.sites = schedule.sites, .guards = std::move(sizes), .cleared = schedule.cleared};
  if (!schedule.kernels.empty()) {
    variant.source = concat(schedule.scalar_libm ? "#define OG_SCALAR_LIBM\n" : "",
                            support_source(target, arithmetic));
    if (calls_special_functions(schedule))
      variant.source += concat('\n', template_text("kernels/special.h"));
    if (std::ranges::any_of(schedule.kernels, multiplies_matrices))
      variant.source += concat('\n', template_text("kernels/tiles.cuh"));
  }
  variant.support_bytes = variant.source.size();

  std::vector<std::string> names;
  for (const ScheduledKernel& scheduled : schedule.kernels) {
    const std::string name = identifier(op.name, concat("kernel", variant.launches.size()));
    KernelParameters parameters = parameters_of(scheduled.code);
    note_aliases(parameters, variant.guards);
    check_arguments(op, parameters);
    variant.source +=
        concat('\n', kernel_source(name, scheduled.code, parameters, target, arithmetic));
    names.push_back(name);

    const double work = std::min(scheduled.choice.cost.instructions, 1e18);
    variant.launches.push_back({name, extent_of(scheduled.code.ids.block),
                                static_cast<int>(scheduled.code.ids.thread->bounds.high + 1),
                                parameters.buffers(), parameters.scalars, parameters.reports,
                                static_cast<std::int64_t>(work), scheduled.kernel.nest.repeats,
                                parameters.polls,
                                static_cast<int>(scheduled.code.dynamic_shared_bytes())});
  }
  variant.operations = count_operations(schedule);
  variant.explanation = describe(op, schedule, variant.operations, names, target);
  return variant;
}

}  // namespace og
