#include "jit/pipeline.h"

#include "jit/emit/emit.h"
#include "jit/optimize/cheapen.h"
#include "jit/optimize/contract.h"
#include "jit/optimize/effort.h"
#include "jit/optimize/flatten.h"
#include "jit/optimize/materialise.h"
#include "jit/optimize/memo.h"
#include "jit/optimize/narrow_conversions.h"
#include "jit/optimize/pin_rounding.h"
#include "jit/optimize/regroup.h"
#include "jit/optimize/repack.h"
#include "jit/optimize/specialise.h"
#include "jit/optimize/split_loops.h"
#include "jit/optimize/split_pieces.h"
#include "jit/optimize/split_search.h"
#include "jit/optimize/symmetry.h"
#include "jit/schedule/machine.h"
#include "jit/schedule/schedule.h"
#include "jit/tuned/roi_align.h"

namespace og {
namespace {

Variant run_passes(const Op& op, const Call& call, const Target& target,
                   const CompileOptions& options, const PassObserver& observe) {
  const Memo memo;
  struct Pass {
    std::string_view name;
    std::function<Program(Program)> run;
  };
  const auto materialise_for_target = [&](Program program) {
    const Machine machine = machine_for(target);
    return materialise(std::move(program), {2 * machine.processors, machine.team_span});
  };
  const auto cheapen_for_target = [&](Program program) {
    return cheapen(std::move(program), target.is_cuda());
  };
  const auto repack_for_target = [&](Program program) {
    if (target.is_cuda()) return repack(std::move(program), std::nullopt);
    return repack(std::move(program), target.vector_bytes / size_in_bytes(call.arithmetic));
  };
  const Pass passes[] = {
      {"narrow conversions",
       narrow_conversions},                // Keeps `int(x)` in 32 bits where that is unseen.
      {"repack", repack_for_target},       // Makes neighbours of the channels of a sampled tensor.
      {"split loops", split_loops},        // Removes `//` and `%`.
      {"split pieces", split_pieces},      // Removes the tests between equal pieces of a tensor.
      {"split searches", split_searches},  // Keeps one position for each run of terms.
      {"symmetry", use_symmetry},          // Halves a total over pairs.
      {"regroup", regroup},                // Takes a derivative's factors out of its sums.
      {"cheapen", cheapen_for_target},     // Picks cheaper instructions for what is done most.
      {"contract", contract},              // Fuses multiply-adds that feed no jump.
      {"materialise", materialise_for_target},  // Moves repeated or long folds to scratch.
      {"pin rounding", pin_rounding},           // Gives a sum that feeds a jump one value.
      {"flatten", flatten},                     // Turns indices into addresses and masks.
  };

  Sizes sizes = assume_sizes(op, call, options.open_sizes);
  const Atomics on_gpu = options.deterministic ? Atomics::kFixedPoint : Atomics::kFloating;
  Program program = specialise(op, sizes, target.is_cuda() ? on_gpu : Atomics::kNone);
  if (observe) observe("specialise", program);
  for (const Pass& pass : passes) {
    program = pass.run(std::move(program));
    if (observe) observe(pass.name, program);
  }
  // The same bits at any address take the placements, and so the workspace, of aligned buffers.
  const Alignment aligned{options.aligned || options.deterministic, options.aligned};
  if (options.workspace_limit && aligned.assumed == aligned.actual) {
    program.scratch.limit_to(static_cast<double>(*options.workspace_limit));
  }
  const Schedule kernels = schedule(std::move(program), target, aligned, options.placement_seed);
  return emit(op, kernels, std::move(sizes), target, call.arithmetic);
}

}  // namespace

Variant compile(const Op& op, const Call& call, const Target& target, const CompileOptions& options,
                const PassObserver& observe) {
  Variant variant;
  with_bounded_effort(op, [&] { variant = run_passes(op, call, target, options, observe); });
  return variant;
}

Variant compile(const Recipe& recipe, const Op& op, const Call& call, const Target& target,
                const CompileOptions& options) {
  std::optional<Variant> tuned =
      tuned_roi_align(recipe, op, assume_sizes(op, call, options.open_sizes), call.arithmetic,
                      target, options.aligned);
  return tuned ? std::move(*tuned) : compile(op, call, target, options);
}

}  // namespace og
