// Random ops on the compiled back ends, held against the interpreter.
//
// OPGRAFT_TEST_PLACEMENTS is how many placements each op is compiled with. OPGRAFT_TEST_BACKENDS is
// described in support/run.h.
#include <algorithm>
#include <array>

#include "jit/ir/signature.h"
#include "jit/os/environment.h"
#include "jit/program/guards.h"
#include "jit/runtime/bundle/bundle.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/variants/size_cover.h"
#include "tests/cpp/random/arguments.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/random/indeterminate.h"
#include "tests/cpp/random/trial.h"
#include "tests/cpp/support/execute.h"

namespace og::test {
namespace {

constexpr std::size_t kLongestSource = 50000;

/// Nothing after a range error.
using Outcome = std::optional<Tensors>;

template <class Run>
Outcome outcome_of(const Arguments& arguments, const Run& run) {
  try {
    return run();
  } catch (const RangeError&) {
    if (arguments.hazard != Hazard::kBadIndex) throw;
    return {};
  }
}

/// A read whose value is not needed may go unreported.
bool is_bad_index_needed(const Op& op, const Arguments& arguments) {
  return !disagreement(run(op, arguments.mended[0], arguments.options),
                       run(op, arguments.mended[1], arguments.options), arguments.inputs)
              .empty();
}

void check_outcome(Outcome actual, const Outcome& expected, const Op& op,
                   const Arguments& arguments) {
  if (!expected) {
    CHECK_MESSAGE((!actual || !is_bad_index_needed(op, arguments)), "a range error was missed");
  } else if (!actual) {
    FAIL_CHECK("a range error was raised for an index that the op does not use");
  } else {
    INFO("to ", show_layouts(*expected));
    if (arguments.hazard == Hazard::kInfinity) {
      excuse_indeterminate(*actual, *expected, op, arguments.inputs, arguments.options);
    }
    CHECK(disagreement(*actual, *expected, arguments.inputs) == "");
  }
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(a.bytes(), b.bytes());
}

void check_calls(const Trial& trial, const Variant& variant, const Context& context) {
  const std::shared_ptr<const Module> module = context.load(variant);
  for (const Arguments& arguments : trial.calls) {
    const Tensors& inputs = arguments.inputs;
    const RunOptions& options = arguments.options;
    const Call call = bind_tensors(trial.op, inputs, options);
    if (!serves(variant, call)) continue;
    const auto run_compiled = [&] {
      Tensors outputs = outputs_for(call, inputs, options.output_misalignment);
      execute(context, Executable(module, steps_for(variant, call)), inputs, inputs_read(trial.op),
              outputs, real_attributes(trial.op, options.attributes), call.overwrites);
      return outputs;
    };
    const auto check_call = [&] {
      const Outcome actual = outcome_of(arguments, run_compiled);
      const Outcome expected =
          outcome_of(arguments, [&] { return run(trial.op, inputs, options); });
      check_outcome(actual, expected, trial.op, arguments);
      if (trial.deterministic && &arguments == trial.calls.data()) {
        CHECK(std::ranges::equal(*actual, run_compiled(), same_bits));
      }
    };
    INFO(name_of(arguments.hazard), ", ", show_attributes(options.attributes), "\nfrom ",
         show_layouts(inputs));
    CHECK_NOTHROW(check_call());
  }
}

/// A few variants would take most of the time: a random placement can unroll a large body many
/// times, or repeat work a thousand times over.
bool is_affordable(const Variant& variant, const Compilation& how, Backend backend) {
  double work = 0;
  for (const auto& step : steps_for(variant, how.call).list) {
    const auto* launch = std::get_if<LaunchStep>(&step);
    work += launch != nullptr ? static_cast<double>(launch->work) : 0;
  }
  return work <= (backend == Backend::kEmulated ? 2e7 : 2e9) &&
         (!how.options.placement_seed || variant.source.size() <= kLongestSource);
}

/// False, with nothing run, if it `may_decline` and the variant is not affordable.
bool check_trial(const Trial& trial, Backend backend, int attempt, bool may_decline) {
  const Context& context = context_of(backend);
  const Compilation how = compilation_of(trial, context.target(), attempt);
  INFO(name_of(backend), ": ", describe(trial, how));
  bool declined = false;
  CHECK_NOTHROW({
    const Variant variant = checked_variant(trial.op, how.call, how.target, how.options);
    declined = may_decline && !is_affordable(variant, how, backend);
    if (!declined) check_calls(trial, variant, context);
  });
  return !declined;
}

TEST_CASE("compiled back ends agree with the interpreter") {
  const int placements = std::stoi(environment("OPGRAFT_TEST_PLACEMENTS").value_or("1"));
  std::vector<Backend> backends = chosen_backends();
  std::erase(backends, Backend::kReference);
  if (backends.empty()) return;
  for_chosen_programs(kCompiledSeeds, [&](const Program& program, const Op& op, const Dice& dice) {
    if (program.reads_sign_of_zero) return;
    const auto trials_of = [&](const Program& sized) {
      Dice same = dice;
      return random_trials(sized, op, same);
    };
    const std::vector<Trial> trials = trials_of(program);
    for (std::size_t which = 0; which < trials.size(); ++which) {
      for (const Backend backend : backends) {
        for (int attempt = 0; attempt < placements; ++attempt) {
          // What is not affordable gets other placements, and failing those, small sizes.
          const auto is_checked_with = [&](int later) {
            return check_trial(trials[which], backend, attempt + later, true);
          };
          if (std::ranges::any_of(std::array{0, 100, 200, 1}, is_checked_with)) continue;
          check_trial(trials_of(shrunk(program))[which], backend, attempt, false);
        }
      }
    }
  });
}

Recipe recipe_of(const Program& program, const Op& op, const Trial& trial) {
  return {program.source, op.name, trial.steps};
}

/// Every number of every step.
std::vector<std::int64_t> numbers_in(const Steps& steps) {
  std::vector<std::int64_t> numbers{steps.workspace_bytes};
  const auto add = [&](const Argument& argument) {
    numbers.insert(numbers.end(), {static_cast<std::int64_t>(argument.kind), argument.number});
  };
  for (const auto& step : steps.list) {
    if (const auto* clear = std::get_if<ClearStep>(&step)) {
      add(clear->start);
      numbers.push_back(clear->bytes);
    } else {
      const auto& launch = std::get<LaunchStep>(step);
      numbers.insert(numbers.end(), {launch.blocks, launch.threads, launch.work});
      std::ranges::for_each(launch.arguments, add);
    }
  }
  return numbers;
}

TEST_CASE("a variant from a bundle serves the same calls, with the same steps") {
  for_chosen_programs(kCompiledSeeds, [&](const Program& program, const Op& op, Dice& dice) {
    for (const Trial& trial : random_trials(program, op, dice)) {
      const Compilation how =
          compilation_of(trial, named_target(dice.chance(0.5) ? "cpu" : "sm_90"), 1);
      INFO(describe(trial, how));
      const Variant made = compile(trial.op, how.call, how.target, how.options);
      const CompiledVariant compiled{made, made.launches.empty() ? "" : "code"};
      const std::string bytes =
          serialize({{recipe_of(program, op, trial), {{"any", {}, how.call, compiled}}}});
      const Bundle bundle = parse_bundle(bytes);
      CHECK(serialize(bundle) == bytes);
      const Variant& read = bundle.at(0).variants.at(0).aligned.variant;
      CHECK(read.sites == made.sites);
      for (const Arguments& arguments : trial.calls) {
        const Call call = bind_tensors(trial.op, arguments.inputs, arguments.options);
        REQUIRE(serves(read, call) == serves(made, call));
        if (serves(made, call))
          CHECK(numbers_in(steps_for(read, call)) == numbers_in(steps_for(made, call)));
      }
    }
  });
}

TEST_CASE("kernels for sizes of any length agree with the interpreter") {
  std::vector<Backend> backends = chosen_backends();
  std::erase(backends, Backend::kReference);
  if (backends.empty()) return;
  for_chosen_programs(kCompiledSeeds / 4, [&](const Program& program, const Op& op, Dice& dice) {
    if (program.reads_sign_of_zero) return;
    const std::vector<Trial> trials = random_trials(shrunk(program), op, dice);
    const Trial& trial = trials[dice.between(0, std::ssize(trials) - 1)];
    const Backend backend = backends[dice.between(0, std::ssize(backends) - 1)];
    const Compilation how = compilation_of(trial, context_of(backend).target(), 1);
    if (!how.options.aligned && how.target.needs_aligned_vectors()) return;
    OpenCall calls{how.call};
    for (const CallSize& size : sizes_of(trial.op, how.call)) {
      const bool is_attribute =
          std::ranges::count(trial.op.attributes, size.name, &Attribute::name) > 0;
      if (!size.place.is_stride() && !is_attribute && calls.ranges.size() < 2 && dice.chance(0.7))
        calls.ranges.push_back({size.name, 0, kLongestOpenAxis});
    }
    INFO(name_of(backend), ": ", describe(trial, how), ", any ",
         join(calls.ranges, " and ", &SizeRange::name));
    std::vector<Covering> variants;
    try {
      variants = cover({recipe_of(program, op, trial), trial.op}, calls, how.target,
                       {trial.deterministic});
    } catch (const ArgumentError& error) {
      // One that is huge at its own sizes may pass the limit of effort at others.
      if (compile(trial.op, how.call, how.target, {}).source.size() <= 2 * kLongestSource)
        CHECK(std::string(error.what()) == containing("too many kernels"));
      return;
    }
    int serving = 0;
    for (const Covering& covering : variants) {
      if (!serves(covering.variant, how.call)) continue;
      ++serving;
      check_calls(trial, covering.variant, context_of(backend));
    }
    CHECK(serving > 0);
  });
}

}  // namespace
}  // namespace og::test
