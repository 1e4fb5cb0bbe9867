// Every pass, in the order that they run. Each one's header shows what it does to a small program.
#include "jit/pipeline.h"

#include <algorithm>

#include "jit/contraction/lower_tiles.h"
#include "jit/contraction/tile_contractions.h"
#include "jit/cost/machine.h"
#include "jit/derive/updates.h"
#include "jit/emit/emit.h"
#include "jit/emit/reuse_scratch.h"
#include "jit/lower/distribute.h"
#include "jit/lower/sequence.h"
#include "jit/lower/size_products.h"
#include "jit/ordered/place_states.h"
#include "jit/ordered/repeat_kernels.h"
#include "jit/ordered/settle_parts.h"
#include "jit/ordered/share_folds.h"
#include "jit/ordered/skew.h"
#include "jit/ordered/split_time.h"
#include "jit/passes/cheapen.h"
#include "jit/passes/copy_inputs.h"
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
#include "jit/passes/split_softmax.h"
#include "jit/passes/split_variances.h"
#include "jit/passes/symmetry.h"
#include "jit/passes/unroll_tables.h"
#include "jit/ragged/balance_segments.h"
#include "jit/scatter/lower_scatters.h"
#include "jit/schedule/in_place.h"
#include "jit/specialise/specialise.h"
#include "jit/support/error.h"
#include "jit/team/check_once.h"
#include "jit/team/copy_in_blocks.h"
#include "jit/team/form_teams.h"
#include "jit/team/group_steps.h"
#include "jit/team/hoist_invariants.h"
#include "jit/team/lower_team.h"
#include "jit/team/mask_sweeps.h"
#include "jit/team/stage_chunks.h"
#include "jit/team/stage_tiles.h"
#include "jit/tuned/roi_align.h"
#include "jit/value/effort.h"
#include "jit/value/memo.h"
#include "jit/weigh.h"

namespace og {
namespace {

class Pipeline {
 public:
  Pipeline(const Op& op, const Call& call, const Target& target, const CompileOptions& options,
           Alternatives& alternatives, const PassObserver& observe)
      : op_(op),
        target_(target),
        options_(options),
        alternatives_(alternatives),
        observe_(observe),
        sizes_(assume_sizes(op, call, options.open_sizes)),
        ordered_(policies_for(target, sizes_.arithmetic, options.mode.deterministic,
                              options.placement_seed)) {}

  [[nodiscard]] Attempt run() const {
    Formulas formulas =
        shown("specialise",
              specialise(with_plain_updates(op_), sizes_,
                         bytes_for_scattering(atomics(), sizes_.arithmetic), alternatives_));
    const SegmentPolicy segments =
        segment_policy(target_.has_cooperating_threads(), options_.placement_seed);
    formulas = shown("balance_segments", balance_segments(std::move(formulas), segments));
    const ScatterPolicy scatters{atomics(),
                                 atomics() == Atomics::kFloating && target_.has_vector_atomics(),
                                 forced_copies(options_.placement_seed)};
    Program program =
        shown("lower_scatters", lower_scatters(std::move(formulas), scatters, alternatives_));
    const Schedule kernels = safe_in_place(optimise(std::move(program)));
    Variant variant = shown("emit", emit(op_, kernels, sizes_, target_, sizes_.arithmetic));
    return {shown("reuse_scratch", reuse_scratch(std::move(variant))),
            cycles_of(kernels, ordered_.teams)};
  }

 private:
  [[nodiscard]] Program optimise(Program program) const {
    const auto pass = [&](std::string_view name, auto function, auto&&... arguments) {
      program = shown(name, function(std::move(program), arguments...));
    };
    const Machine machine = machine_for(target_);
    const Teams teams{2 * machine.processors, machine.team_span};
    const bool is_ordered = std::ranges::any_of(
        program.nests, [](const Nest& nest) { return nest.recurrence.has_value(); });
    if (is_ordered) {
      pass("settle_parts", settle_parts);  // Has a scan write its outputs directly.
      pass("share_folds", share_folds);    // Computes a step's long folds once.
      pass("skew_lattices", skew_lattices, ordered_.enough_lattices);  // Runs them by diagonals.
    }
    pass("narrow_conversions", narrow_conversions);  // Keeps `int(x)` in 32 bits.
    pass("repack", repack, simd_lanes(),
         alternatives_);                 // Puts a sampled tensor's channels innermost.
    pass("split_loops", split_loops);    // Removes `//` and `%`.
    pass("split_pieces", split_pieces);  // Removes the tests between pieces of a tensor.
    if (target_.has_tensor_cores()) {
      const ContractionPolicy contractions{machine.processors,
                                           {options_.mode.precision, has_narrow_results()},
                                           options_.placement_seed};
      pass("tile_contractions", tile_contractions, contractions,
           alternatives_);  // Finds the products of matrices.
    }
    pass("split_searches", split_searches);  // Finds the best run, then the position in it.
    pass("split_softmaxes", split_softmaxes, options_.placement_seed.has_value(),
         alternatives_);  // Reads a long row once.
    pass("split_variances", split_variances, options_.placement_seed.has_value(),
         alternatives_);                 // Reads a large group once.
    pass("use_symmetry", use_symmetry);  // Halves a total over pairs.
    pass("regroup", regroup);            // Takes a derivative's factors out of its sums.
    pass("cheapen", cheapen, special_functions(machine));  // Strength reduction.
    pass("fuse_multiply_adds", fuse_multiply_adds);        // Makes FMAs.
    pass("materialise", materialise, teams,
         alternatives_);                 // Stores a fold that would be repeated.
    pass("pin_rounding", pin_rounding);  // Gives a sum that is compared one value.
    if (is_ordered) {
      pass("place_states", place_states, ordered_.states);  // Windows and checkpoints.
      pass("split_time", split_time, ordered_.time);        // Runs a long affine scan in parallel.
      pass("repeat_kernels", repeat_kernels, ordered_.grids,
           static_cast<int>(sizes_.open.size()));          // Steps a whole grid.
      pass("mask_sweeps", mask_sweeps);                    // Gives all instances the same steps.
      pass("form_teams", form_teams, ordered_.teams);      // Decides who runs them.
      pass("stage_chunks", stage_chunks, ordered_.teams);  // Loads and stores along time.
      pass("hoist_invariants", hoist_invariants);          // Loads the rest once.
      pass("check_once", check_once);                      // Drops repeated range checks.
      pass("group_steps", group_steps, ordered_.teams);    // Takes a few steps into registers.
    }
    pass("stage_tiles", stage_tiles, ordered_.teams, options_.placement_seed.has_value(),
         alternatives_);                                  // Keeps a table in shared memory.
    pass("unroll_tables", unroll_tables, alternatives_);  // Makes constants of literals' entries.
    if (std::ranges::any_of(program.nests, &Nest::adds_in_blocks))
      pass("copy_in_blocks", copy_in_blocks, ordered_.teams);  // Scatters through shared memory.
    return program;
  }

  /// Schedules again for as long as that shows one more input to need a copy.
  [[nodiscard]] Schedule safe_in_place(const Program& program) const {
    std::vector<Overwrite> copied;
    while (true) {
      Program saved =
          copied.empty() ? program : shown("copy_inputs", copy_inputs(program, sizes_, copied));
      saved =
          shown("flatten", flatten(std::move(saved)));  // Turns indices into addresses and masks.
      Schedule kernels = shown("schedule", into_kernels(std::move(saved)));
      const std::vector<Overwrite> unsafe = unsafe_overwrites(kernels, sizes_);
      if (unsafe.empty()) return kernels;
      copied.insert(copied.end(), unsafe.begin(), unsafe.end());
      ensure(copied.size() <= sizes_.overwrites.size(), "a copy makes an overwrite safe");
      Memo::forget();
    }
  }

  [[nodiscard]] Schedule into_kernels(Program program) const {
    if (options_.workspace_limit)
      program.scratch.limit_to(static_cast<double>(*options_.workspace_limit));
    // The same bits at any address take the placements of aligned buffers.
    const bool as_if_aligned =
        options_.aligned || options_.mode.deterministic || options_.keeps_aligned_placements;
    return schedule(std::move(program), target_, as_if_aligned, options_.placement_seed,
                    options_.picks,
                    {.before_placing = merge_loops,
                     .lower = std::bind_front(&Pipeline::lower, this),
                     .lower_recurrence = std::bind_front(&Pipeline::lower_recurrence, this),
                     .lower_tiles = std::bind_front(&Pipeline::lower_tiled, this)});
  }

  KernelCode lower_recurrence(const Recurrence& recurrence, Scratch& scratch) const {
    return shown("lower_team", lower_team(recurrence, ordered_.teams, options_.aligned, scratch));
  }

  KernelCode lower_tiled(const Nest& nest, Scratch& scratch) const {
    return shown("lower_tiles", lower_tiles(nest, target_, options_.aligned, scratch));
  }

  KernelPasses::Lowered lower(const PlacedKernel& placed, Scratch& scratch) const {
    if (observe_) observe_("fuse, merge_loops, place", &placed);
    Distributed distributed = distribute(placed.kernel, placed.placement, target_, options_.aligned,
                                         scratch, inputs_overwritten_by(placed, sizes_));
    ThreadProgram thread = shown("distribute", std::move(distributed.program));
    if (target_.is_cuda()) thread = shown("pass_size_products", SizeProducts()(std::move(thread)));
    return {shown("sequence", sequence(thread)), std::move(distributed.finishing)};
  }

  template <class Form>
  [[nodiscard]] Form shown(std::string_view pass, Form result) const {
    if (observe_) observe_(pass, &result);
    return result;
  }

  /// A value that is kept for the gradient is f32, but serves only results of halves.
  [[nodiscard]] bool has_narrow_results() const {
    bool has_halves = false;
    for (const BufferRef& output : sizes_.outputs) {
      if (type_of(output->dtype) != Type::kReal || op_.outputs[output->number].is_residual)
        continue;
      if (size_in_bytes(output->dtype) > 2) return false;
      has_halves = true;
    }
    return has_halves;
  }

  [[nodiscard]] Atomics atomics() const {
    if (!target_.has_atomics()) return Atomics::kNone;
    return options_.mode.deterministic ? Atomics::kFixedPoint : Atomics::kFloating;
  }

  [[nodiscard]] std::optional<SpecialFunctions> special_functions(const Machine& machine) const {
    if (!target_.has_special_function_unit()) return std::nullopt;
    // Addresses, conversions and stalls take the rest of the issue slots.
    constexpr double kShareOfReals = 0.4;
    return SpecialFunctions{kShareOfReals * machine.instructions_per_cycle * machine.warp /
                            machine.memory_bytes_per_cycle};
  }

  [[nodiscard]] std::optional<std::int64_t> simd_lanes() const {
    if (!target_.has_simd()) return std::nullopt;
    return target_.vector_bytes / size_in_bytes(sizes_.arithmetic);
  }

  const Op& op_;
  const Target& target_;
  const CompileOptions& options_;
  Alternatives& alternatives_;
  const PassObserver& observe_;
  Sizes sizes_;
  OrderedPolicies ordered_;
};

}  // namespace

Variant compile(const Op& op, const Call& call, const Target& target, const CompileOptions& options,
                const PassObserver& observe) {
  const auto attempt = [&](Alternatives& alternatives, const CompileOptions& given,
                           const PassObserver& observer) {
    Attempt result;
    with_bounded_effort(op, [&] {
      const Memo memo;
      result = Pipeline(op, call, target, given, alternatives, observer).run();
    });
    return result;
  };
  Alternatives alternatives = drawn_alternatives(options.placement_seed, target);
  if (!options.placement_seed) {
    CompileOptions unpicked = options;
    unpicked.picks.clear();
    Weighed best =
        weigh_alternatives([&](Alternatives& trial) { return attempt(trial, unpicked, {}); },
                           prospects_of(assume_sizes(op, call, options.open_sizes), target));
    if (!observe && options.picks.empty()) return std::move(best.attempt.variant);
    alternatives = Alternatives(best.taken);
  }
  return attempt(alternatives, options, observe).variant;
}

Variant compile(const Recipe& recipe, const Op& op, const Call& call, const Target& target,
                const CompileOptions& options, const PassObserver& observe) {
  if (!call.overwrites.empty()) return compile(op, call, target, options, observe);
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
  if (!options.mode.deterministic) quick.workspace_limit = unshared_scratch_bytes(model);
  options.keeps_aligned_placements = true;
  return {std::move(quick), std::move(options)};
}

}  // namespace og
