// Random ops, held against the interpreter, finite differences and their own printed source.
//
// OPGRAFT_TEST_SEEDS is one seed or `first:end`. OPGRAFT_TEST_PLACEMENTS is how many placements
// each op is compiled with. OPGRAFT_TEST_BACKENDS is described in support/run.h.
#include <doctest/doctest.h>

#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "jit/ir/layout.h"
#include "jit/ir/print.h"
#include "jit/lang/read.h"
#include "jit/runtime/environment.h"
#include "jit/runtime/size_policy.h"
#include "jit/runtime/targets.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"
#include "tests/cpp/random/arguments.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

/// Runs `check` on each program. Whatever it reports or throws is shown with the seed and source.
template <class Check>
void for_each_program(std::uint64_t usual_count, const Check& check) {
  const std::string seeds = environment("OPGRAFT_TEST_SEEDS").value_or(concat("0:", usual_count));
  const std::size_t colon = seeds.find(':');
  const std::uint64_t first = std::stoull(seeds);
  const std::uint64_t end =
      colon == std::string::npos ? first + 1 : std::stoull(seeds.substr(colon + 1));
  for (std::uint64_t seed = first; seed < end; ++seed) {
    const Program program = random_program(seed);
    const std::string attributes = join(program.attributes, ", ", [](const auto& attribute) {
      return concat(attribute.first, " = ",
                    match(
                        attribute.second, [](const std::string& text) { return text; },
                        [](auto number) { return show(number); }));
    });
    INFO("OPGRAFT_TEST_SEEDS=", seed, " with ", attributes, "\n", program.source);
    Dice dice(~seed);
    CHECK_NOTHROW(check(program, read_op(program.source), dice));
  }
}

std::string show_layouts(const Tensors& tensors) {
  return join(tensors, "; ", [](const Tensor& tensor) {
    return concat(name_of(tensor.dtype()), show_shape(tensor.shape()), " by ",
                  show_shape(tensor.layout().strides), " at +", tensor.misalignment());
  });
}

/// An op, and something to call it with.
struct Use {
  Op op;
  Tensors inputs;
};

/// The op, its vjp and its jvp, each by some of the inputs.
std::vector<Use> with_derivatives(const Op& op, const Tensors& inputs, const Attributes& attributes,
                                  Dice& dice) {
  std::vector<std::string> wrt;
  Tensors chosen;
  for (std::size_t which = inputs.size(); which-- > 0;) {
    if (op.inputs[which].type != Type::kReal) continue;
    if (dice.chance(0.2) && (which > 0 || !wrt.empty())) continue;
    wrt.push_back(op.inputs[which].name);
    chosen.push_back(inputs[which]);
  }
  const Tensors outputs = run(op, inputs, {.attributes = attributes});
  return {{op, inputs},
          {vjp(op, wrt), derivative_inputs(inputs, outputs, random_seeds(outputs, dice.bits()))},
          {jvp(op, wrt), derivative_inputs(inputs, outputs, random_seeds(chosen, dice.bits()))}};
}

/// Long sums may be taken in any order, and the result is then rounded to its format.
void check_close(const Tensors& actual, const Tensors& expected, const Tensors& inputs) {
  double of_arithmetic = 5e-4;
  for (const Tensor& input : inputs) {
    if (input.dtype() == DType::kF64) of_arithmetic = 1e-10;
  }
  for (std::size_t which = 0; which < actual.size(); ++which) {
    const double tolerance = of_arithmetic + tolerance_of(actual[which].dtype());
    CHECK_MESSAGE(difference(actual[which], expected[which], tolerance) == "", "output ", which);
  }
}

TEST_CASE("gradients agree with finite differences, to second order") {
  for_each_program(200, [](const Program& program, const Op& op, Dice& dice) {
    // A step can cross a kink by chance, but not for three sets of data in a row.
    std::string error;
    for (int attempt = 0; attempt < 3 && (attempt == 0 || !error.empty()); ++attempt) {
      const Tensors inputs = random_inputs(shrunk(program), dice, true);
      error = gradient_error(op, inputs, {.attributes = program.attributes});
    }
    CHECK(error == "");
  });
}

TEST_CASE("printed source means what it was printed from") {
  for_each_program(200, [](const Program& program, const Op& op, Dice& dice) {
    const RunOptions options{.attributes = program.attributes};
    const Tensors drawn = random_inputs(shrunk(program), dice, false);
    for (const auto& [original, inputs] : with_derivatives(op, drawn, program.attributes, dice)) {
      const std::string printed = print(original);
      INFO(printed, show_layouts(inputs));
      const Tensors actual = run(read_op(printed), inputs, options);
      const Tensors expected = run(original, inputs, options);
      CHECK(show_layouts(actual) == show_layouts(expected));
      check_close(actual, expected, inputs);
    }
  });
}

TEST_CASE("the ranges of open sizes hold their call, and the shapes follow them") {
  for_each_program(200, [](const Program& program, const Op& op, Dice& dice) {
    const auto call_of = [&](const Program& sized) {
      Tensors inputs = random_inputs(sized, dice, true);
      for (Tensor& input : inputs) input = dice.chance(0.3) ? scattered(input, dice) : input;
      return bind_tensors(op, inputs, {.attributes = program.attributes});
    };
    const Definition definition({}, op);
    const Call call = call_of(program);
    const Target target = named_target(dice.chance(0.5) ? "cpu" : "sm_90");
    for (const auto& open :
         {sizes_to_open(definition, call, target, {{call_of(shrunk(program)), {}}}),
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

TEST_CASE("compiled back ends agree with the interpreter") {
  const int placements = std::stoi(environment("OPGRAFT_TEST_PLACEMENTS").value_or("1"));
  for_each_program(60, [&](const Program& program, const Op& op, Dice& dice) {
    const Tensors drawn = random_inputs(program, dice, false);
    for (Use& use : with_derivatives(op, drawn, program.attributes, dice)) {
      RunOptions options{.attributes = program.attributes};
      // Half of the calls stay dense and aligned, as the fastest code needs.
      if (dice.chance(0.5)) {
        for (Tensor& input : use.inputs) input = scattered(input, dice);
        for (const Layout& natural : bind_tensors(use.op, use.inputs, options).outputs) {
          options.outputs.push_back(random_choice(natural, dice));
        }
        options.output_misalignment = dice.chance(0.15) ? 1 : 0;
      }
      const Tensors expected = run(use.op, use.inputs, options);
      INFO(use.op.name, " from ", show_layouts(use.inputs), "\nto ", show_layouts(expected));
      options.deterministic = dice.chance(0.2);
      if (dice.chance(0.4)) options.open_sizes = dice.below(1000000);
      const int cheapest = dice.between(0, 1);
      const std::uint64_t first_placement = dice.below(1000000);
      for (int attempt = 0; attempt < placements; ++attempt) {
        options.placement_seed = first_placement + attempt;
        if (attempt == cheapest) options.placement_seed.reset();
        for (const Backend backend : chosen_backends()) {
          if (backend == Backend::kReference) continue;
          options.backend = backend;
          INFO(describe(options));
          CHECK_NOTHROW(check_close(run(use.op, use.inputs, options), expected, use.inputs));
        }
      }
    }
  });
}

}  // namespace
}  // namespace og::test
