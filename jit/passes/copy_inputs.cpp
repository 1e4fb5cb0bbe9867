#include "jit/passes/copy_inputs.h"

#include <algorithm>

#include "jit/program/recurrence.h"
#include "jit/support/text.h"

#include "jit/value/simplify.h"

namespace og {

Program copy_inputs(Program program, const Sizes& sizes, const std::vector<Overwrite>& unsafe) {
  std::vector<Nest> first;
  for (const Overwrite& overwrite : unsafe) {
    const BufferRef& input = sizes.inputs[overwrite.input];
    const BufferRef& output = sizes.outputs[overwrite.output];
    const auto contiguous = std::ranges::find(input->strides, int_value(1));
    const BufferRef copy = program.scratch.allocate(
        Scratch::use_for(*input, "_copy",
                         concat("a copy, since ", output->name, " overwrites it too soon")),
        input->dtype, input->shape, contiguous - input->strides.begin());
    const auto from_the_copy = rewriter([&](const Value& node) {
      return node.is(Kind::kElement) && node->buffer == input ? element(copy, node->operands)
                                                              : node;
    });
    for (Nest& nest : program.nests) nest = map_values(std::move(nest), from_the_copy);
    const Values at = variables_over(input->shape);
    first.push_back({{covering_store(copy, at, element(input, at))}});
    first.back().stands_alone = true;
    // A clear would come before the copy.
    if (std::erase(program.cleared, output) > 0) {
      first.push_back({{covering_store(output, variables_over(output->shape),
                                       zero_of(type_of(output->dtype)))}});
    }
  }
  program.nests.insert(program.nests.begin(), first.begin(), first.end());
  return program;
}

}  // namespace og
