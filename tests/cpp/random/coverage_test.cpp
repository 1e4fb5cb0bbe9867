// Counts what the usual seeds generate, so that the other tests are known to reach the whole
// language, every rewrite and every kind of schedule.
#include <algorithm>
#include <map>
#include <set>

#include "jit/derive/triangles.h"
#include "jit/inspect/print_stage.h"
#include "jit/ir/primitives.h"
#include "jit/ir/proof/order.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/runtime/device/targets.h"
#include "jit/support/split.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/random/motifs.h"
#include "tests/cpp/random/trial.h"
#include "tests/cpp/support/scheduled.h"

namespace og::test {
namespace {

/// How often each feature was met. One that was looked for and never met fails the test.
class Census {
 public:
  void count(const std::string& feature, bool met) { counts_[feature] += met ? 1 : 0; }

  /// `fragments` are separated by backticks or newlines.
  void count_fragments(std::string_view where, const std::string& text, const char* fragments) {
    for (const std::string& fragment : split(fragments, "`\n")) {
      count(concat(where, " has '", fragment, '\''), text.find(fragment) != std::string::npos);
    }
  }

  /// The test program's `--success` shows the counts.
  void check() const {
    for (const auto& entry : counts_) CHECK_MESSAGE(entry.second > 0, entry.first);
  }

 private:
  std::map<std::string, int> counts_;
};

// What lowering leaves no trace of. The core form is counted for the rest.
constexpr const char* kSyntax = R"(
[...]`[..., `[]`: int`: bool`: wide`: like ` like x` sum like ` + 1]`gain: real`step: int
mode == `mode != `require `let λ`acc `] = ` -= `else if `else {`; let`# `cos[
 ?? 0` ?? -` ?? (` ?? abs(`inside(` <= radius` > ` >= `-0.4 < `[:, `:, :]
pi`inf`nan`true`false`0x`2_654`1e-1` .125`fn lerp`return `  acc count
sum(`prod(`logsumexp(`any(`all(`clamp(`lerp(`norm(`isnan(`isfinite(`real(`** 0`** -2
var ` reversed`  break`settle(`newton_root(`halvings(
 max= ` min= `: index`: offsets of ` updates `: f64`TABLE[`taps[`weights[`both_parts(`dot(`cross(
uniform(`normal(`keep let 
)";

constexpr const char* kGpuCode =
    "__shared__`__syncthreads`shuffle`og_atomic_add`og_add_runs`rsqrt`og_fault`"
    "og_multiply`og_copy_async";

void count_expression(const Expr& root, std::set<std::string>& met) {
  visit(root, [&](const Expr& node) {
    if (node.kind() != Expr::Kind::kApply) return;
    met.insert(concat(static_cast<int>(node.prim()), name_of(node.operands().back().type())));
  });
}

/// Each primitive on each type that it takes.
void count_primitives(const Op& op, Census& census) {
  std::set<std::string> met;
  visit_statements(op.body, [&](const Stmt& stmt) {
    for (const Expr& expr : expressions_of(stmt)) count_expression(expr, met);
  });
  using enum Type;
  const std::map<Signature, std::vector<Type>> last_operands{
      {Signature::kNumbers, {kInt, kReal}},
      {Signature::kReals, {kReal}},
      {Signature::kRealAndInt, {kInt}},
      {Signature::kInts, {kInt}},
      {Signature::kComparison, {kInt, kReal}},
      {Signature::kBools, {kBool}},
      {Signature::kSelect, {kBool, kInt, kReal}},
      {Signature::kToInt, {kBool, kReal}},
      {Signature::kToReal, {kInt}}};
  for (const Primitive& row : primitives()) {
    if (row.prim == Prim::kLessAtKink) continue;  // No source holds one.
    for (const Type type : last_operands.at(row.signature)) {
      census.count(concat(row.name, " of ", row.arity, ' ', name_of(type)),
                   met.contains(concat(static_cast<int>(row.prim), name_of(type))));
    }
  }
}

void count_statements(const Op& op, Census& census) {
  visit_statements(op.body, [&](const Stmt& stmt) {
    const auto* reduce = std::get_if<Reduce>(&stmt.node);
    const auto* acc = std::get_if<Acc>(&stmt.node);
    const auto* write = std::get_if<Write>(&stmt.node);
    for (const Type type : {Type::kBool, Type::kInt, Type::kReal}) {
      for (const bool flag : {false, true}) {
        census.count(concat(flag ? "scalar" : "array", " acc of ", name_of(type)),
                     acc != nullptr && acc->type == type && acc->shape.empty() == flag);
        census.count(concat(flag ? "=" : "+=", " of ", name_of(type)),
                     write != nullptr && write->value.type() == type && write->sole == flag);
      }
      for (int kind = 0; kind <= static_cast<int>(Reduction::kProd) && type != Type::kBool;
           ++kind) {
        census.count(concat("reduction ", kind, " of ", name_of(type)),
                     reduce != nullptr && reduce->reduction == static_cast<Reduction>(kind) &&
                         reduce->term.result.type() == type);
      }
    }
    census.count("a filter", reduce != nullptr && reduce->filter.result != boolean(true));
  });
}

/// A read of an array of state at other indices than the one being computed.
void count_state_reads(const Stmt& scan, Census& census) {
  const std::unordered_set<std::string> states = carried_by(scan);
  const auto count_read = [&](const Expr& read) {
    if (read.kind() != Expr::Kind::kRead || !states.contains(read.name())) return;
    const Expr& last = read.operands().back();
    const bool is_array = read.operands().size() > 1;
    for (const Type type : {Type::kBool, Type::kInt, Type::kReal})
      census.count(concat("state of ", name_of(type)), read.type() == type);
    census.count("a scalar state", !is_array);
    census.count("a state that reads its own element", is_array && last.operands().empty());
    census.count("a state that reads a neighbour", is_array && last.is(Prim::kAdd));
    census.count("a state that gathers", is_array && last.is(Prim::kMod));
  };
  visit_statements(std::span(&scan, 1), [&](const Stmt& stmt) {
    for (const Expr& root : expressions_of(stmt)) visit(root, count_read);
  });
}

void count_scans(const Op& op, Census& census) {
  census.count("a lag with a range", !prove_order(op).lags.empty());
  census.count("steps that data bounds", !open_accumulators(op.body).empty());
  census.count("a triangle", !holds_scan(op.body) && holds_scan(scan_triangles(op).body));
  visit_statements(op.body, [&](const Stmt& stmt) {
    const auto parts = parts_of(stmt);
    const bool around = !parts.blocks.empty() && holds_scan(*parts.blocks.back());
    census.count("a scan in a reduction", around && std::holds_alternative<Reduce>(stmt.node));
    census.count("a scan in a branch", around && std::holds_alternative<If>(stmt.node));
    const auto* scan = std::get_if<Scan>(&stmt.node);
    if (scan == nullptr) return;
    census.count("a scan in a scan", around);
    census.count("a lattice",
                 scan->body.size() == 1 && around && !carried_by(scan->body[0]).empty());
    for (const bool stops : {false, true}) {
      for (const bool backwards : {false, true}) {
        census.count(concat(backwards ? "a reversed scan" : "a scan", stops ? " that stops" : ""),
                     may_stop(*scan) == stops && scan->backwards == backwards);
      }
    }
    count_state_reads(stmt, census);
  });
}

void count_layouts(const Call& call, Census& census) {
  const auto has = [](const Shape& numbers, std::int64_t number) {
    return std::ranges::count(numbers, number) > 0;
  };
  for (const Layout& input : call.inputs) {
    using enum DType;
    for (const DType dtype :
         {kBool, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kF16, kBF16, kF32, kF64}) {
      census.count(concat("an input of ", name_of(dtype)), input.dtype == dtype);
    }
    for (const int size : {0, 1, 7, 13, 131, 64}) {
      census.count(concat("a size of ", size), has(input.shape, size));
    }
    census.count("a zero stride", has(input.strides, 0) && !has(input.shape, 0));
    census.count("a negative stride", has(input.strides, -1));
    census.count("a permuted input", !std::ranges::is_sorted(input.strides, std::greater{}));
    census.count("mixed formats",
                 type_of(input.dtype) == Type::kReal && input.dtype != call.inputs[0].dtype);
  }
}

void count_calls(const Trial& trial, Census& census) {
  for (const Arguments& arguments : trial.calls) {
    for (int kind = 0; kind <= static_cast<int>(Hazard::kBadIndex); ++kind) {
      const auto hazard = static_cast<Hazard>(kind);
      census.count(std::string(name_of(hazard)), arguments.hazard == hazard);
    }
    const Call call = bind_tensors(trial.op, arguments.inputs, arguments.options);
    count_layouts(call, census);
    for (std::size_t which = 0; which < call.inputs.size(); ++which) {
      const Input& input = trial.op.inputs[which];
      const Shape& shape = call.inputs[which].shape;
      const Shape leading(shape.begin(), shape.end() - std::ssize(input.shape));
      census.count("a broadcast input", input.mapped && leading != call.leading);
    }
  }
  census.count_fragments("an op's name", trial.op.name + ' ',
                         "n `n_vjp `n_jvp `n_batch `"
                         "vjp_vjp`vjp_jvp`vjp_batch`batch_vjp");
}

void count_placements(const Scheduled& scheduled, const std::string& name, Census& census) {
  const bool has_teams = scheduled.target.has_cooperating_threads();
  for (const auto& [axis, split, counts, depth] : scheduled.loops()) {
    if (is_dynamic(axis.variable)) continue;
    census.count(name + " spreads a loop", counts.spread > 1);
    census.count(name + " has a serial loop", counts.serial > 1);
    census.count(name + " unrolls", split.unroll > 1);
    census.count(name + " vectorises", split.vector > 1);
    if (!has_teams) continue;
    census.count(name + " spreads tiles", counts.spread > 1 && split.tile() > 1);
    census.count(name + " has threads of vectors", split.threads > 1 && split.vector > 1);
  }
  census.count(name + " has a dynamic loop", scheduled.has_dynamic_loop());
  census.count(name + " leaves partial results", scheduled.leaves_partials());
}

void count_writes(const Scheduled& scheduled, const std::string& name, Census& census) {
  census.count(name + " cuts segments into chunks", !scheduled.scratch("_chunks").empty());
  census.count(name + " stores where a window's maximum is",
               std::ranges::count(scheduled.scratch(""), DType::kU8, &Buffer::dtype) > 0);
  census.count(name + " adds in copies", !scheduled.scratch("_copies").empty());
  if (!scheduled.variant.guards.overwrites.empty()) {
    census.count(name + " overwrites an input directly", scheduled.scratch("_copy").empty());
    census.count(name + " copies an input first", !scheduled.scratch("_copy").empty());
  }
  census.count(name + " clears", !scheduled.schedule.cleared.empty());
  census.count(name + " adds plainly", scheduled.has_store(ThreadStore::Mode::kAdd));
  const std::vector<BufferRef> sums = scheduled.scratch("_sums");
  if (scheduled.target.has_atomics()) {
    const auto is_reordered = [](const BufferRef& buffer) {
      return !std::ranges::is_sorted(buffer->strides, std::greater{}, typical);
    };
    census.count(name + " adds atomically", scheduled.uses_atomics());
    census.count(name + " adds in fixed point", !scheduled.scratch("_units").empty());
    census.count(name + " adds in another layout", std::ranges::any_of(sums, is_reordered));
    const auto is_padded = [](const BufferRef& buffer) {
      return buffer->purpose.ends_with("adds to");
    };
    census.count(name + " adds in padded rows", std::ranges::any_of(sums, is_padded));
    census.count(name + " moves 16 bytes", scheduled.widths().contains(16));
    return;
  }
  census.count(name + " adds in scratch", !sums.empty());
  census.count(name + " repacks", !scheduled.scratch("_packed").empty());
  for (const ScheduledKernel& each : scheduled.schedule.kernels) {
    for (const Store& store : each.kernel.nest.stores) {
      census.count(name + " scatters bools", store.accumulates && store.value->type == Type::kBool);
    }
  }
}

void count_schedule(const Trial& trial, const Target& host, Census& census) {
  const auto [call, target, options] = compilation_of(trial, host, 0);
  std::string before;
  const Scheduled scheduled(trial.op, call, target, options,
                            [&](std::string_view pass, const Stage& now) {
                              const std::string after = print(now, DType::kF32);
                              census.count(concat("a change by ", pass), after != before);
                              before = after;
                            });
  const std::string name = name_of(host);
  count_placements(scheduled, name, census);
  count_writes(scheduled, name, census);
  const Variant& variant = scheduled.variant;
  if (host.is_cuda() && !variant.source.empty()) {
    const std::size_t kernels = variant.source.find(variant.launches[0].kernel);
    census.count_fragments(name, variant.source.substr(kernels), kGpuCode);
  }
  const Arguments& last = trial.calls.back();
  const Call other = bind_tensors(trial.op, last.inputs, last.options);
  census.count(name + " at other sizes", other != call && serves(variant, other));
  census.count(name + " misaligned", !options.aligned);
  census.count(name + " deterministic", options.mode.deterministic);
  census.count(name + " by cost", !options.placement_seed);
  census.count(name + " at random", options.placement_seed.has_value());
}

TEST_SUITE("coverage") {
  TEST_CASE("the interpreted seeds use the whole language") {
    Census census;
    for_usual_programs(kInterpretedSeeds, [&](const Program& program, const Op& op, Dice&) {
      census.count_fragments("the source", program.source, kSyntax);
      count_primitives(op, census);
      count_statements(op, census);
      count_scans(op, census);
    });
    census.check();
  }

  TEST_CASE("the compiled seeds reach every kind of call, rewrite and schedule") {
    Census census;
    // The processor of this machine must not decide what is met.
    const Target cpu{.kind = Target::Kind::kCpu, .vector_bytes = 32};
    for_usual_programs(kCompiledSeeds, [&](const Program& program, const Op& op, Dice& dice) {
      for (const Motif& motif : motifs()) census.count(motif.name, program.motif == motif.name);
      census.count("ties", program.coarse);
      for (const Trial& trial : random_trials(program, op, dice)) {
        count_calls(trial, census);
        for (const Target& host : {cpu, named_target("sm_90")}) count_schedule(trial, host, census);
      }
    });
    census.check();
  }
}

}  // namespace
}  // namespace og::test
