// Random ops on the compiled back ends, held against the interpreter.
//
// OPGRAFT_TEST_PLACEMENTS is how many placements each op is compiled with. OPGRAFT_TEST_BACKENDS is
// described in support/run.h.
#include <algorithm>
#include <array>

#include "jit/ir/signature.h"
#include "jit/os/environment.h"
#include "tests/cpp/random/arguments.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/random/indeterminate.h"
#include "tests/cpp/random/trial.h"
#include "tests/cpp/support/execute.h"

namespace og::test {
namespace {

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
  constexpr std::size_t kLongestSource = 50000;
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

}  // namespace
}  // namespace og::test
