#include "jit/pipeline.h"

#include "jit/cost/machine.h"
#include "jit/emit/emit.h"
#include "jit/passes/cheapen.h"
#include "jit/passes/flatten.h"
#include "jit/passes/fuse_multiply_adds.h"
#include "jit/passes/materialise.h"
#include "jit/passes/narrow_conversions.h"
#include "jit/passes/pin_rounding.h"
#include "jit/passes/regroup.h"
#include "jit/passes/repack.h"
#include "jit/passes/split_loops.h"
#include "jit/passes/split_pieces.h"
#include "jit/passes/split_search.h"
#include "jit/passes/symmetry.h"
#include "jit/schedule/schedule.h"
#include "jit/specialise/specialise.h"
#include "jit/tuned/roi_align.h"
#include "jit/value/effort.h"
#include "jit/value/memo.h"

namespace og {
namespace {

Variant run_passes(const Op& op, const Call& call, const Target& target,
                   const CompileOptions& options, const PassObserver& observe,
                   Schedule* scheduled) {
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
    return cheapen(std::move(program), target.has_quick_rsqrt());
  };
  const auto repack_for_target = [&](Program program) {
    if (!target.has_simd()) return repack(std::move(program), std::nullopt);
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
      {"fuse multiply-adds", fuse_multiply_adds},  // Fuses multiply-adds that feed no jump.
      {"materialise", materialise_for_target},     // Moves repeated or long folds to scratch.
      {"pin rounding", pin_rounding},              // Gives a sum that feeds a jump one value.
      {"flatten", flatten},                        // Turns indices into addresses and masks.
  };

  Sizes sizes = assume_sizes(op, call, options.open_sizes);
  const Atomics on_gpu = options.deterministic ? Atomics::kFixedPoint : Atomics::kFloating;
  Program program = specialise(op, sizes, target.has_atomics() ? on_gpu : Atomics::kNone);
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
  if (scheduled != nullptr) *scheduled = kernels;
  return emit(op, kernels, std::move(sizes), target, call.arithmetic);
}

}  // namespace

Variant compile(const Op& op, const Call& call, const Target& target, const CompileOptions& options,
                const PassObserver& observe, Schedule* scheduled) {
  Variant variant;
  with_bounded_effort(op,
                      [&] { variant = run_passes(op, call, target, options, observe, scheduled); });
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
