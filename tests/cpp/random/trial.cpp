#include "tests/cpp/random/trial.h"

#include <algorithm>
#include <array>
#include <limits>

#include "jit/call/layout.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/variants/size_policy.h"
#include "jit/support/text.h"
#include "tests/cpp/random/arguments.h"

namespace og::test {
namespace {

using Int = std::int64_t;
using Reals = std::numeric_limits<double>;
using Ints = std::numeric_limits<Int>;

/// Gives outputs the memory of inputs that have their shape and format.
void overwrite_some(const Op& op, Arguments& arguments, Dice& dice) {
  const std::vector<Layout> natural = bind_tensors(op, arguments.inputs, arguments.options).outputs;
  arguments.options.outputs.resize(natural.size());
  for (std::size_t input = 0; input < arguments.inputs.size(); ++input) {
    const Layout& own = arguments.inputs[input].layout();
    if (dice.chance(0.2) || footprint(own).begin < 0 || may_overlap_itself(own)) continue;
    for (std::size_t output = 0; output < natural.size(); ++output) {
      OutputChoice& choice = arguments.options.outputs[output];
      if (choice.overwrites || own.dtype != natural[output].dtype ||
          own.shape != natural[output].shape)
        continue;
      choice = {.overwrites = input};
      break;
    }
  }
}

/// The same dice give the same formats and the same kinds of layout at any sizes.
Arguments random_arguments(const Program& program, const std::vector<Op>& stages,
                           const std::vector<Derivation>& steps, Dice dice) {
  Arguments arguments{random_inputs(program, dice), {.attributes = program.attributes()}};
  Tensors& inputs = arguments.inputs;
  RunOptions& options = arguments.options;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    inputs = inputs_after(steps[step], stages[step], inputs, options.attributes, dice.bits());
  }
  // Half of the calls stay dense and aligned, as the fastest code needs.
  if (!dice.chance(0.5)) {
    for (Tensor& input : inputs) input = scattered(input, dice);
    for (const Layout& natural : bind_tensors(stages.back(), inputs, options).outputs) {
      options.outputs.push_back(random_choice(natural, dice));
    }
    options.output_misalignment = dice.chance(0.15) ? 1 : 0;
  }
  if (program.works_in_place) overwrite_some(stages.back(), arguments, dice);
  return arguments;
}

/// The hazards that input `which` is open to. A derivative's own ints must stay true to the op.
std::vector<Hazard> hazards_of(const Program& program, const Tensors& inputs, std::size_t which) {
  const Type type = type_of(inputs[which].dtype());
  if (inputs[which].size() == 0) return {};
  if (type == Type::kReal) return {Hazard::kNan, Hazard::kInfinity};
  if (type == Type::kBool || which >= program.inputs.size() || program.inputs[which].cuts)
    return {};
  return {3, program.inputs[which].indexes ? Hazard::kBadIndex : Hazard::kExtremeInts};
}

Scalar hazardous_value(Hazard hazard, Dice& dice) {
  if (hazard == Hazard::kNan) return Reals::quiet_NaN();
  if (hazard == Hazard::kInfinity) return dice.pick({1, -1}) * Reals::infinity();
  const auto any = static_cast<Int>(dice.bits());
  return dice.pick({Ints::min(), Ints::max(), Int{1} << 31U, (Int{1} << 31U) - 1, Int{-1}, any});
}

std::optional<Arguments> with_hazard(const Program& program, Arguments arguments, Dice& dice) {
  std::vector<std::pair<std::size_t, Hazard>> candidates;
  for (std::size_t which = 0; which < arguments.inputs.size(); ++which) {
    for (const Hazard hazard : hazards_of(program, arguments.inputs, which)) {
      candidates.emplace_back(which, hazard);
    }
  }
  if (candidates.empty()) return {};
  const auto [which, hazard] = dice.pick(candidates);
  arguments.hazard = hazard;
  Tensor& input = arguments.inputs[which];
  const auto anywhere = [&] { return static_cast<Int>(dice.below(input.size())); };
  if (hazard != Hazard::kBadIndex) {
    for (int count = hazard == Hazard::kExtremeInts ? 8 : dice.between(1, 3); count > 0; --count) {
      // The ends are what a thread past the end of an axis reads again.
      const Int element = dice.pick({Int{0}, input.size() - 1, anywhere(), anywhere(), anywhere()});
      input.set(element, hazardous_value(hazard, dice));
    }
    return arguments;
  }
  const Int element = anywhere();
  const Int end = program.inputs[which].indexes->value(program.sizes);
  for (const Int good : {Int{0}, end - 1}) {
    input.set(element, good);
    arguments.mended.push_back(arguments.inputs);
  }
  input.set(element, dice.pick({Int{-1}, end, end + 30000}));
  return arguments;
}

Trial random_trial(const Program& program, const Op& op, const Chain& chain, Dice& dice) {
  using enum Trial::Opening;
  Trial trial;
  std::vector<Op> stages{op};
  for (const Derivation::Kind kind : chain) {
    trial.steps.push_back(random_step(kind, stages.back(), dice));
    stages.push_back(derive(stages.back(), trial.steps.back()));
  }
  trial.op = stages.back();
  trial.opening = dice.pick({kNone, kNone, kNone, kAtRandom, kByPolicy});
  trial.deterministic = dice.chance(0.2);
  trial.starved = dice.chance(0.1);
  trial.seed = dice.bits();

  const Dice forms(dice.bits());
  trial.calls.push_back(random_arguments(program, stages, trial.steps, forms));
  if (auto hazardous = with_hazard(program, trial.calls[0], dice)) {
    trial.calls.push_back(*std::move(hazardous));
  }
  if (trial.opening != kNone) {
    trial.calls.push_back(random_arguments(resized(program, dice), stages, trial.steps, forms));
  }
  return trial;
}

/// Code for other vector widths, for fewer multiprocessors or for an older GPU runs here too.
Target kin_of(Target target, Dice dice) {
  if (!target.is_cuda()) {
    target.vector_bytes = dice.chance(0.6) ? target.vector_bytes : dice.pick({16, 32, 64});
    return target;
  }
  if (dice.chance(0.4)) target.processors = dice.pick({1, 4});
  if (dice.chance(0.2)) target.architecture = std::min(target.architecture, 80);
  return target;
}

}  // namespace

std::string_view name_of(Hazard hazard) {
  constexpr std::array kNames{"plain data", "NaN", "infinity", "extreme ints", "a bad index"};
  return kNames.at(static_cast<std::size_t>(hazard));
}

std::vector<Trial> random_trials(const Program& program, const Op& op, Dice& dice) {
  std::vector<Trial> trials;
  for (const Chain& chain : random_chains(op, dice)) {
    trials.push_back(random_trial(program, op, chain, dice));
  }
  return trials;
}

Compilation compilation_of(const Trial& trial, const Target& host, int attempt) {
  const auto bound = [&](const Arguments& arguments) {
    return bind_tensors(trial.op, arguments.inputs, arguments.options);
  };
  const Arguments& first = trial.calls.front();
  const Call call = bound(first);
  const Call other = bound(trial.calls.back());
  const Target target = kin_of(host, Dice(trial.seed));

  CompileOptions options{
      .aligned = all_aligned(first.inputs) && first.options.output_misalignment == 0,
      .mode = {trial.deterministic}};
  if (trial.starved) options.workspace_limit = 0;
  if ((trial.seed + attempt) % 2 == 0) options.placement_seed = trial.seed % 1000000 + attempt;
  if (trial.opening == Trial::Opening::kAtRandom) {
    options.open_sizes = ranges_around(trial.op, {call, other}, trial.seed);
  } else if (trial.opening == Trial::Opening::kByPolicy) {
    const Definition definition({}, trial.op);
    options.open_sizes = trial.deterministic
                             ? sizes_to_open_regardless_of_history(definition, call, target)
                             : sizes_to_open(definition, call, target, {{other, {}}});
  }
  return {call, target, options};
}

std::string describe(const Trial& trial, const Compilation& compilation) {
  const auto& [call, target, options] = compilation;
  const auto show_step = [](const Derivation& step) { return join(step.names, ", "); };
  const auto show_open = [](const OpenSize& size) {
    return concat(", ", size.name, " from ", size.smallest, " to ", size.largest);
  };
  return concat(trial.op.name, " (", join(trial.steps, "; ", show_step), ") for ", name_of(target),
                target.is_cuda() ? concat(" with ", target.processors, " multiprocessors")
                                 : concat(" with vectors of ", target.vector_bytes, " bytes"),
                options.placement_seed ? concat(", placement ", *options.placement_seed) : "",
                options.mode.deterministic ? ", deterministic" : "",
                options.workspace_limit ? ", no workspace" : "",
                join(options.open_sizes, "", show_open),
                join(call.overwrites, "", [](const Overwrite& each) {
                  return concat(", output ", each.output, " over input ", each.input);
                }));
}

}  // namespace og::test
