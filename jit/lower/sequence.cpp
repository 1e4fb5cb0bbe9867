#include "jit/lower/sequence.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "jit/ir/primitives.h"
#include "jit/lower/jobs.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

class Sequencer {
 public:
  Sequencer(const ThreadProgram& program, std::int64_t& variables, bool is_in_loop)
      : ids_(program.ids),
        predicates_(program.predicates),
        is_in_loop_(is_in_loop),
        variables_(variables) {}

  KernelCode run(const ThreadProgram& program) {
    std::vector<Job> jobs;
    Values roots;
    for (const auto& [loops, store] : program.tasks) {
      jobs.push_back({loops, {store.address, store.value, store.guard}, &store});
      roots.insert(roots.end(), jobs.back().values.begin(), jobs.back().values.end());
    }
    for (const Value& root : roots) {
      ++uses_[root];
      checks_ |= root.has_checks();
    }
    for (const Job& job : jobs) {
      for (const Value& loop : job.loops) checks_ |= loop.has_checks();
    }
    visit(roots, [&](const Value& node) {
      for (const Value& operand : node->operands) ++uses_[operand];
    });
    CodeScope scope{.bound = {ids_.thread, ids_.lane}};
    const auto loops_over_tasks = [&](const Job& job) { return contains(job.loops, ids_.block); };
    if (std::ranges::none_of(jobs, loops_over_tasks)) scope.bound.push_back(ids_.block);
    for (const Value& id : scope.bound) scope.named.emplace(id, id);
    Code body = run_jobs(jobs, scope);
    return {ids_, std::move(body), checks_, premise_};
  }

 private:
  Code run_jobs(const std::vector<Job>& jobs, CodeScope& scope) {
    Code code;
    const std::vector<Values> rounds = rounds_of_folds(jobs, scope);
    for (std::size_t round = rounds.size(); round-- > 0;) {
      std::vector<Job> looping;
      const auto hoist_from = [&](const Job& job) {
        for (const Value& value : hoistable(job, scope)) name(value, scope, code);
      };
      for (const Value& folded : rounds[round]) hoist_from(job_of(folded));
      for (const Job& job : jobs) {
        if (round != 0 || job.loops.empty()) continue;
        hoist_from(job);
        looping.push_back(job);
      }
      for (const Value& folded : rounds[round]) looping.push_back(start_fold(folded, scope, code));
      open_loops(std::move(looping), scope, code);
      for (const Value& folded : rounds[round]) end_fold(folded, scope, code);
    }
    // Loads go first, so that all are in flight before a guarded store ends the basic block.
    std::unordered_set<Value> seen;
    for (const Job& job : jobs) {
      for (const Value& value : job.loops.empty() ? job.values : Values{})
        name_loads(value, seen, scope, code);
    }
    // So do sums among threads that decide whether to add at all, whose shuffles then overlap.
    for (const Job& job : jobs) {
      if (job.loops.empty() && job.store != nullptr && job.store->skips_zero)
        name(job.store->value, scope, code);
    }
    // So do the steps of folds, whose operands would otherwise be held across those stores.
    for (const bool stores : {false, true}) {
      for (const Job& job : jobs) {
        if (job.loops.empty() && (job.store != nullptr) == stores) finish(job, scope, code);
      }
    }
    return code;
  }

  Job start_fold(const Value& folded, CodeScope& scope, Code& code) {
    Job job = job_of(folded);
    const Partial none = identity(job.combine, folded[1]->type);
    if (none.position) {
      // The best value so far is not the fold's result, and may have a range of its own.
      Value::Node best = folded.node();
      best.type = folded[1]->type;
      best.bounds = {};
      job.totals.push_back(new_variable(Value(std::move(best))));
      code.push_back({Declare{job.totals.back(), none.value, true}});
    }
    job.totals.push_back(new_variable(folded, job.combine == Combine::kAddInF64));
    code.push_back({Declare{job.totals.back(), none.result(), true}});
    scope.named.emplace(folded, job.totals.back());
    return job;
  }

  void end_fold(const Value& folded, CodeScope& scope, Code& code) {
    if (folded->combine != Combine::kAddInF64) return;
    const Value rounded = new_variable(folded);
    code.push_back({Declare{rounded, std::exchange(scope.named.at(folded), rounded)}});
  }

  void open_loops(std::vector<Job> jobs, CodeScope& scope, Code& code) {
    while (!jobs.empty()) {
      const Value loop = jobs[0].loops[0];
      std::vector<Job> inside;
      std::vector<Job> others;
      for (Job& job : jobs) (job.loops[0] == loop ? inside : others).push_back(std::move(job));
      for (Job& job : inside) job.loops.erase(job.loops.begin());
      jobs = std::move(others);

      const Value extent = name(extent_of(loop), scope, code);
      const Value counter = loop == ids_.block ? loop : new_variable(loop);
      CodeScope inner{.bound = scope.bound, .named = {{loop, counter}}, .outer = &scope};
      std::erase_if(inner.bound, [&](const Value& variable) { return variable.depends_on(loop); });
      inner.bound.push_back(loop);
      code.push_back({Loop{counter, extent, loop, checks_ && extent_of(loop).depends_on_data(),
                           run_jobs(inside, inner)}});
    }
  }

  void finish(const Job& job, CodeScope& scope, Code& code) {
    if (job.store != nullptr) {
      ThreadStore store = *job.store;
      store.guard = resolve(store.guard, scope, code);
      store.address = resolve_address(store.address, scope, code);
      store.value = resolve(store.value, scope, code);
      if (store.skips_zero)
        store.guard = store.guard & !equal(store.value, zero_of(store.value->type));
      code.push_back({std::move(store)});
      return;
    }
    if (job.totals.size() == 1) {
      const Partial next = accumulate(job.combine, {job.totals[0]}, {job.values[0]}, predicates_);
      code.push_back({Assign{job.totals[0], resolve(next.value, scope, code)}});
      return;
    }
    const Partial term{name(job.values[0], scope, code), name(job.values[1], scope, code)};
    const Partial next = combine(job.combine, {job.totals[0], job.totals[1]}, term);
    // Both follow from the old totals, so neither may be assigned before both are known.
    const Values chosen{name(next.value, scope, code), name(next.result(), scope, code)};
    for (std::size_t i = 0; i < 2; ++i) code.push_back({Assign{job.totals[i], chosen[i]}});
  }

  void name_loads(const Value& value, std::unordered_set<Value>& seen, CodeScope& scope,
                  Code& code) {
    if (!value.depends_on_data() || !seen.insert(value).second || scope.find(value)) return;
    for (const Value& operand : value->operands) name_loads(operand, seen, scope, code);
    if (value->buffer) name(value, scope, code);
  }

  Value new_variable(const Value& like, bool in_f64 = false) {
    return intrinsic(Intrinsic::Variable{++variables_, in_f64},
                     like.depends_on(ids_.lane) ? Values{ids_.lane} : Values{}, like);
  }

  static std::optional<Value> known(const Value& value, const CodeScope& scope) {
    if (value->operands.empty() || is<Intrinsic::Variable>(value) ||
        is<Intrinsic::HostProduct>(value)) {
      return value;
    }
    return scope.find(value);
  }

  /// A variable or a constant that holds the value.
  Value name(const Value& value, CodeScope& scope, Code& code) {
    if (const auto found = known(value, scope)) return *found;
    Value expression = expand(value, scope, code);
    if (!is<Intrinsic::Variable>(expression)) {
      const Value variable = new_variable(value);
      code.push_back(
          {Declare{variable, expression,
                   is<Intrinsic::Shared>(value) && (is_in_loop_ || scope.outer != nullptr)}});
      expression = variable;
    }
    return scope.named.emplace(value, expression).first->second;
  }

  /// An expression for the value: a variable, unless it is cheap, pure and used only here.
  Value resolve(const Value& value, CodeScope& scope, Code& code) {
    if (const auto found = known(value, scope)) return *found;
    const bool cheap = value.is(Kind::kApply)
                           ? primitive(value->prim).cost < kCostlyPrimitive
                           : value.is(Kind::kLinear) || value.is(Kind::kFma) ||
                                 is<Intrinsic::Extract>(value) || is<Intrinsic::Peer>(value);
    if (!cheap || uses_[value] > 1 || depth_ >= kDeepestExpression) return name(value, scope, code);
    ++depth_;
    Value expression = expand(value, scope, code);
    --depth_;
    return expression;
  }

  /// In a loop that it vectorises, GCC 12 takes a condition that has become an offset of 1 for its
  /// mask, which is -1. So the lanes' addresses are worked out before any is used, and such an
  /// address is hidden from it in the loops that it might vectorise unasked.
  Value resolve_address(const Value& address, CodeScope& scope, Code& code) {
    if (address.depends_on(ids_.lane)) return name(address, scope, code);
    Value resolved = resolve(address, scope, code);
    const auto is_a_condition = [](const Linear::Term& term) {
      const Value& value = term.value;
      return (value.is(Prim::kToInt) && value[0]->type == Type::kBool) ||
             (value.is(Prim::kSelect) && !value.is_static() && (value[1] - value[2]).is_static());
    };
    if (predicates_ || std::ranges::none_of(Linear(address).terms, is_a_condition)) return resolved;
    Value hidden = new_variable(address);
    code.push_back({Declare{.variable = hidden, .value = resolved, .is_opaque = true}});
    return hidden;
  }

  Value expand(const Value& value, CodeScope& scope, Code& code) {
    if (value.is(Kind::kAfter)) {
      resolve(value[1], scope, code);
      return name(value[0], scope, code);
    }
    Value::Node node = value.node();
    if (value.is(Kind::kQuickRsqrt)) {
      premise_ = premise_.value_or(constant(true)) & value[1];
      node.operands = {name(value[0], scope, code)};
      return Value(std::move(node));
    }
    if (value.is(Kind::kLinear)) {
      // Addresses that differ by a constant or a lane share the rest.
      Linear base(value);
      const std::int64_t per_lane = base.coefficient_of(ids_.lane);
      base.add(ids_.lane, -per_lane).offset = 0;
      if (base.terms.size() > 1 && base.value() != value) {
        node.operands = {name(base.value(), scope, code)};
        node.coefficients = {1};
        if (per_lane != 0) {
          node.operands.push_back(ids_.lane);
          node.coefficients.push_back(per_lane);
        }
        return Value(std::move(node));
      }
    }
    const bool needs_names = is<Intrinsic::Extract>(value) || value.is(Kind::kCheck);
    if (value->buffer) {
      node.operands[0] = resolve(value[0], scope, code);
      node.operands[1] = resolve_address(value[1], scope, code);
      return Value(std::move(node));
    }
    if (value.is(Prim::kLessEqual)) node.operands = sides_of(value);
    for (Value& operand : node.operands) {
      operand = needs_names ? name(operand, scope, code) : resolve(operand, scope, code);
    }
    return Value(std::move(node));
  }

  /// Such a call stays out of conditional expressions, where it would become a branch.
  static constexpr int kCostlyPrimitive = 8;
  static constexpr int kDeepestExpression = 6;

  ThreadIds ids_;
  bool predicates_;
  bool is_in_loop_;
  std::unordered_map<Value, int> uses_;
  bool checks_ = false;
  std::optional<Value> premise_;
  std::int64_t& variables_;
  int depth_ = 0;
};

}  // namespace

KernelCode sequence(const ThreadProgram& program) {
  std::int64_t variables = 0;
  return Sequencer(program, variables, false).run(program);
}

Code sequence_in_loop(const ThreadProgram& program, std::int64_t& variables) {
  return Sequencer(program, variables, true).run(program).body;
}

}  // namespace og
