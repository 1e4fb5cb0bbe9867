// What random ops show without a compiled back end: their derivatives, their printed source, and
// the ranges of their sizes.
#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/program/guards.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/variants/size_policy.h"
#include "jit/support/text.h"
#include "tests/cpp/random/arguments.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/random/trial.h"
#include "tests/cpp/support/gradient.h"

#include <algorithm>

namespace og::test {
namespace {

/// With one more output, whose slope by each element of the first real input is infinite.
Op with_singular_output(Op op) {
  const auto input = std::ranges::find(op.inputs, Type::kReal, &Input::type);
  if (input == op.inputs.end()) return op;
  std::vector<Expr> indices;
  for (std::size_t axis = 0; axis < input->shape.size(); ++axis) {
    indices.push_back(Expr::variable(concat("singular_", axis), Type::kInt));
  }
  const Expr element = Expr::read(input->name, Type::kReal, indices);
  Stmt nest{Write{"singular", {}, Expr::apply(Prim::kSqrt, {element * real(0)})}};
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    nest = {For{{indices[axis].name(), integer(0), input->shape[axis]}, {nest}}};
  }
  op.body.push_back(nest);
  op.outputs.push_back({.name = "singular"});
  return op;
}

TEST_CASE("gradients agree with finite differences, to second order") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    if (real_input_names(op).empty()) return;
    const Program small = shrunk(program);
    INFO(show_attributes(small.attributes()));
    // A step can cross a kink by chance, but not for three sets of data in a row.
    std::string error;
    for (int attempt = 0; attempt < 3 && (attempt == 0 || !error.empty()); ++attempt) {
      error = gradient_error(op, smooth_inputs(small, dice), {.attributes = small.attributes()});
    }
    CHECK(error == "");
  });
}

TEST_CASE("a batch gives what its members give one at a time") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    const Program small = shrunk(program);
    const RunOptions options{.attributes = small.attributes()};
    const Derivation step = random_step(Derivation::Kind::kBatch, op, dice);
    const Op batched = derive(op, step);
    const Tensors drawn = random_inputs(small, dice);
    const Tensors inputs = inputs_after(step, op, drawn, options.attributes, dice.bits());
    const Tensors outputs = run(batched, inputs, options);
    INFO(show_attributes(options.attributes), "\nfrom ", show_layouts(inputs));

    const Shape& shape = outputs[0].shape();
    for (std::int64_t place = 0; place < shape[shape.size() - batched.outputs[0].shape.size()];
         ++place) {
      Tensors own = inputs;
      for (std::size_t which = 0; which < own.size(); ++which) {
        const std::size_t rank = batched.inputs[which].shape.size();
        if (rank > op.inputs[which].shape.size()) own[which] = member_of(own[which], rank, place);
      }
      const Tensors expected = run(op, own, options);
      Tensors actual;
      for (std::size_t which = 0; which < outputs.size(); ++which) {
        actual.push_back(member_of(outputs[which], batched.outputs[which].shape.size(), place));
        CHECK(actual[which].dtype() == expected[which].dtype());
      }
      CHECK(disagreement(actual, expected, inputs) == "");
    }
  });
}

TEST_CASE("an output that is left out leaves no trace in the gradient") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    const Program small = shrunk(program);
    const RunOptions options{.attributes = small.attributes()};
    const Tensors inputs = smooth_inputs(small, dice);
    const Tensors outputs = run(op, inputs, options);
    const std::size_t certain = dice.below(outputs.size());
    Derivation step{Derivation::Kind::kSelect};
    Tensors kept;
    Tensors with_zeros;
    Tensors cotangents;
    for (std::size_t which = 0; which < outputs.size(); ++which) {
      const bool keeps = which == certain || dice.chance(0.3);
      if (keeps) step.names.push_back(op.outputs[which].name);
      if (keeps) kept.push_back(outputs[which]);
      if (op.outputs[which].type != Type::kReal) continue;
      with_zeros.push_back(
          random_tensor(outputs[which].shape(), dice.bits(), DType::kF64, 0, keeps ? 1 : 0));
      if (keeps) cotangents.push_back(with_zeros.back());
    }
    const Op part = derive(with_singular_output(op), step);
    CHECK(disagreement(run(part, inputs, options), kept, inputs) == "");
    if (cotangents.empty() || real_input_names(op).empty()) return;
    CHECK(disagreement(gradients(part, inputs, options, cotangents),
                       gradients(op, inputs, options, with_zeros), inputs) == "");
  });
}

TEST_CASE("printed source means what it was printed from") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    for (const Trial& trial : random_trials(shrunk(program), op, dice)) {
      const Arguments& call = trial.calls[0];
      const std::string printed = print(trial.op);
      INFO(printed, show_attributes(call.options.attributes), "\nfrom ", show_layouts(call.inputs));
      const Tensors actual = run(read_op(printed), call.inputs, call.options);
      const Tensors expected = run(trial.op, call.inputs, call.options);
      CHECK(show_layouts(actual) == show_layouts(expected));
      CHECK(disagreement(actual, expected, call.inputs) == "");
    }
  });
}

TEST_CASE("the ranges of open sizes hold their call, and the shapes follow them") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    const auto call_of = [&](const Program& sized) {
      Tensors inputs = smooth_inputs(sized, dice);
      for (Tensor& input : inputs) input = dice.chance(0.3) ? scattered(input, dice) : input;
      return bind_tensors(op, inputs, {.attributes = sized.attributes()});
    };
    const Definition definition({}, op);
    const Call call = call_of(program);
    const Target target = named_target(dice.chance(0.5) ? "cpu" : "sm_90");
    for (const auto& open :
         {sizes_to_open(definition, call, target, {{call_of(resized(program, dice)), {}}}),
          sizes_to_open_regardless_of_history(definition, call, target)}) {
      const og::Sizes sizes = assume_sizes(op, call, open);
      CHECK(admit(sizes, call));
      for (std::size_t i = 0; i < op.outputs.size(); ++i) {
        const auto assumed = std::span(sizes.outputs[i]->shape).last(op.outputs[i].shape.size());
        for (std::size_t axis = 0; axis < assumed.size(); ++axis) {
          CHECK((is_zero(assumed[axis]) ||
                 assumed[axis] == size_value(op.outputs[i].shape[axis], sizes)));
        }
      }
    }
  });
}

}  // namespace
}  // namespace og::test
