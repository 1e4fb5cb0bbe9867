// Every pass, in the order that they run. Each one's header shows what it does to a small program.
#include "jit/pipeline.h"

#include "jit/cost/machine.h"
#include "jit/emit/emit.h"
#include "jit/emit/reuse_scratch.h"
#include "jit/lower/distribute.h"
#include "jit/lower/sequence.h"
#include "jit/lower/size_products.h"
#include "jit/passes/cheapen.h"
#include "jit/passes/flatten.h"
#include "jit/passes/fuse_multiply_adds.h"
#include "jit/passes/materialise.h"
#include "jit/passes/merge_loops.h"
#include "jit/passes/narrow_conversions.h"
#include "jit/passes/pin_rounding.h"
#include "jit/passes/regroup.h"
#include "jit/passes/repack.h"
#include "jit/passes/split_loops.h"
#include "jit/passes/split_pieces.h"
#include "jit/passes/split_search.h"
#include "jit/passes/symmetry.h"
#include "jit/scatter/lower_scatters.h"
#include "jit/specialise/specialise.h"
#include "jit/tuned/roi_align.h"
#include "jit/value/effort.h"
#include "jit/value/memo.h"

namespace og {
namespace {

class Pipeline {
 public:
  Pipeline(const Op& op, const Call& call, const Target& target, const CompileOptions& options,
           const PassObserver& observe)
      : op_(op),
        target_(target),
        options_(options),
        observe_(observe),
        sizes_(assume_sizes(op, call, options.open_sizes)) {}

  [[nodiscard]] Variant run() const {
    Formulas formulas = shown(
        "specialise", specialise(op_, sizes_, bytes_for_scattering(atomics(), sizes_.arithmetic)));
    Program program = shown("lower_scatters", lower_scatters(std::move(formulas), atomics()));
    const Schedule kernels = shown("schedule", into_kernels(optimise(std::move(program))));
    Variant variant = shown("emit", emit(op_, kernels, sizes_, target_, sizes_.arithmetic));
    return shown("reuse_scratch", reuse_scratch(std::move(variant)));
  }

 private:
  [[nodiscard]] Program optimise(Program program) const {
    const auto pass = [&](std::string_view name, auto function, const auto&... arguments) {
      program = shown(name, function(std::move(program), arguments...));
    };
    const Machine machine = machine_for(target_);
    const Teams teams{2 * machine.processors, machine.team_span};
    pass("narrow_conversions", narrow_conversions);  // Keeps `int(x)` in 32 bits.
    pass("repack", repack, simd_lanes());            // Puts a sampled tensor's channels innermost.
    pass("split_loops", split_loops);                // Removes `//` and `%`.
    pass("split_pieces", split_pieces);      // Removes the tests between pieces of a tensor.
    pass("split_searches", split_searches);  // Finds the best run, then the position in it.
    pass("use_symmetry", use_symmetry);      // Halves a total over pairs.
    pass("regroup", regroup);                // Takes a derivative's factors out of its sums.
    pass("cheapen", cheapen, target_.has_quick_rsqrt());  // Strength reduction.
    pass("fuse_multiply_adds", fuse_multiply_adds);       // Makes FMAs.
    pass("materialise", materialise, teams);              // Stores a fold that would be repeated.
    pass("pin_rounding", pin_rounding);                   // Gives a sum that is compared one value.
    pass("flatten", flatten);                             // Turns indices into addresses and masks.
    return program;
  }

  [[nodiscard]] Schedule into_kernels(Program program) const {
    if (options_.workspace_limit)
      program.scratch.limit_to(static_cast<double>(*options_.workspace_limit));
    // The same bits at any address take the placements of aligned buffers.
    const bool as_if_aligned =
        options_.aligned || options_.deterministic || options_.keeps_aligned_placements;
    return schedule(
        std::move(program), target_, as_if_aligned, options_.placement_seed,
        {.before_placing = merge_loops, .lower = std::bind_front(&Pipeline::lower, this)});
  }

  KernelPasses::Lowered lower(const PlacedKernel& placed, Scratch& scratch) const {
    if (observe_) observe_("fuse, merge_loops, place", &placed);
    Distributed distributed =
        distribute(placed.kernel, placed.placement, target_, options_.aligned, scratch);
    ThreadProgram thread = shown("distribute", std::move(distributed.program));
    if (target_.is_cuda())
      thread = shown("pass_size_products", pass_size_products(std::move(thread)));
    return {shown("sequence", sequence(thread)), std::move(distributed.finishing)};
  }

  template <class Form>
  [[nodiscard]] Form shown(std::string_view pass, Form result) const {
    if (observe_) observe_(pass, &result);
    return result;
  }

  [[nodiscard]] Atomics atomics() const {
    if (!target_.has_atomics()) return Atomics::kNone;
    return options_.deterministic ? Atomics::kFixedPoint : Atomics::kFloating;
  }

  [[nodiscard]] std::optional<std::int64_t> simd_lanes() const {
    if (!target_.has_simd()) return std::nullopt;
    return target_.vector_bytes / size_in_bytes(sizes_.arithmetic);
  }

  const Op& op_;
  const Target& target_;
  const CompileOptions& options_;
  const PassObserver& observe_;
  Sizes sizes_;
};

}  // namespace

Variant compile(const Op& op, const Call& call, const Target& target, const CompileOptions& options,
                const PassObserver& observe) {
  Variant variant;
  with_bounded_effort(op, [&] {
    const Memo memo;
    variant = Pipeline(op, call, target, options, observe).run();
  });
  return variant;
}

Variant compile(const Recipe& recipe, const Op& op, const Call& call, const Target& target,
                const CompileOptions& options, const PassObserver& observe) {
  std::optional<Variant> tuned =
      tuned_roi_align(recipe, op, assume_sizes(op, call, options.open_sizes), call.arithmetic,
                      target, options.aligned);
  if (!tuned) return compile(op, call, target, options, observe);
  Variant variant = reuse_scratch(std::move(*tuned));
  if (observe) observe("hand-tuned kernels", &variant);
  return variant;
}

std::array<CompileOptions, 2> options_for_misaligned(const Variant& model, CompileOptions options) {
  options.aligned = false;
  CompileOptions quick = options;
  if (!options.deterministic) quick.workspace_limit = unshared_scratch_bytes(model);
  options.keeps_aligned_placements = true;
  return {std::move(quick), std::move(options)};
}

}  // namespace og
