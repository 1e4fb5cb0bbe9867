#include "jit/specialise/specialise.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <span>
#include <unordered_map>

#include "jit/ir/names.h"
#include "jit/ir/signature.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/program/guards.h"
#include "jit/specialise/accumulator.h"
#include "jit/specialise/extreme.h"
#include "jit/specialise/fixed_span.h"
#include "jit/specialise/open_sweeps.h"
#include "jit/specialise/outputs.h"
#include "jit/specialise/range_checks.h"
#include "jit/specialise/recorder.h"
#include "jit/support/overloaded.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/interval.h"
#include "jit/value/key.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Source loops are numbered from here, clear of the numbers that folds choose.
constexpr std::int64_t kFirstSourceLoop = 1 << 20;
/// A longer first axis is a limit that nobody means to reach, as in Newton's method.
constexpr double kLongestStored = 1 << 24;

double largest_tensor(const Sizes& sizes) {
  double largest = 0;
  for (const auto* buffers : {&sizes.inputs, &sizes.outputs}) {
    for (const BufferRef& buffer : *buffers)
      largest = std::max(largest, typical(product_of(buffer->shape)));
  }
  return largest;
}

class Specialiser {
 public:
  Specialiser(const Op& op, const Sizes& sizes, double bytes_for_scattering,
              Alternatives& alternatives)
      : op_(op),
        sizes_(sizes),
        formulas_{.scratch = Scratch(sizes.arithmetic, scratch_budget(sizes, sizes.typical))},
        recorder_(formulas_),
        spills_{formulas_,
                recorder_,
                bytes_for_scattering,
                {TableList(formulas_), alternatives, next_loop_,
                 std::bind_front(&Recorder::finish_before, &recorder_)},
                largest_tensor(sizes)},
        updates_(extreme_targets(op.body)) {}

  Formulas run() && {
    declare_signature();
    if (!contains(sizes_.leading, int_value(0))) run_block(op_.body);
    recorder_.finish();
    // An input is overwritten after the other outputs have read it.
    std::vector<BufferRef> outputs = sizes_.outputs;
    std::ranges::stable_partition(outputs, [&](const BufferRef& buffer) {
      return std::ranges::count(sizes_.overwrites, buffer->number, &Overwrite::output) == 0;
    });
    for (const BufferRef& buffer : outputs) finish_output(buffer);
    return std::move(formulas_);
  }

 private:
  struct Access {
    Value inside = constant(true);
    Value check = constant(true);
  };

  struct OpenLoop {
    Value variable;  // Counted from zero.
    Value begin;
    Value exists;  // A loop of constant length is still empty if its end wraps around.
  };

  void declare_signature() {
    int reals = 0;
    for (const Attribute& attribute : op_.attributes) {
      if (attribute.type != Type::kReal) continue;
      names_.emplace(attribute.name, Value({.kind = Kind::kParameter,
                                            .type = Type::kReal,
                                            .parameter = reals++,
                                            .label = attribute.name}));
    }
    for (const Value& size : sizes_.leading) position_.push_back(open_loop("p", size));
    for (std::size_t i = 0; i < op_.inputs.size(); ++i) {
      if (op_.inputs[i].seed) formulas_.seeds.push_back(sizes_.inputs[i]);
    }
    for (const Output& output : op_.outputs) declare(output.name, output.type, output.shape);
  }

  /// The indices of the current position in a tensor whose last `rank` axes are its own.
  [[nodiscard]] Values position_in(const Buffer& buffer, std::size_t rank) const {
    Values indices(position_.end() - static_cast<std::ptrdiff_t>(buffer.shape.size() - rank),
                   position_.end());
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      if (int_constant(buffer.shape[axis]) == 1) indices[axis] = int_value(0);
    }
    return indices;
  }

  /// So far an output has been the accumulator of one position.
  void finish_output(const BufferRef& buffer) {
    const Accumulator& output = accumulators_.at(buffer->name);
    std::vector<Contribution> contributions;
    if (extremes_.contains(buffer->name) && !contains(buffer->shape, int_value(0))) {
      contributions = {each_element(
          output.shape, [&](const Values& at) { return read_target(buffer->name, at); })};
    } else {
      contributions = writes_to_gather(output, spills_);
      for (const Accumulator::Part& part : output.parts) {
        contributions.push_back(each_element(output.shape, [&](const Values& at) {
          return element(part.buffer, joined(part.prefix, at));
        }));
      }
    }
    for (Contribution& contribution : contributions) {
      const Values position = position_in(*buffer, output.shape.size());
      contribution.indices.insert(contribution.indices.begin(), position.begin(), position.end());
      contribution.loops.insert(contribution.loops.begin(), loops_.begin(), loops_.end());
    }
    OutputDefiner(op_, sizes_, formulas_, checks_, spills_.terms.alternatives)
        .add(buffer,
             {std::move(contributions), replaced_.contains(buffer->name), has_spans_for_pairs_});
  }

  Contribution each_element(const Values& shape,
                            const std::function<Value(const Values&)>& value_at) {
    Values loops;
    Values indices;
    for (const Value& size : shape) {
      const bool single = int_constant(size) == 1;
      if (!single) loops.push_back(loop_variable(next_loop_++, size, concat("i", indices.size())));
      indices.push_back(single ? int_value(0) : loops.back());
    }
    return {loops, indices, value_at(indices), constant(true), constant(true)};
  }

  void declare(const std::string& name, Type type, const std::vector<Expr>& shape) {
    Values sizes;
    for (const Expr& size : shape) {
      const Value length = value_of(size);
      // One more than a count wraps around only if that is far more steps than can be run.
      const bool follows_a_count = !length.is_static() && is_never_negative(length - int_value(1));
      sizes.push_back(follows_a_count ? length : maximum(length, int_value(0)));
    }
    const auto add = [&](const std::string& whole_name, Type of_terms) {
      accumulators_.emplace(whole_name, Accumulator{std::string(stem_of(name)), of_terms, sizes,
                                                    loops_, guards_.size()});
    };
    const auto update = updates_.find(name);
    if (update == updates_.end()) return add(name, type);
    extremes_.emplace(name, Extreme{update->second, type});
    add(name, key_type(type, sizes_.arithmetic));
    if (type == Type::kInt) add(Extreme::flags_of(name), Type::kBool);
  }

  /// Its variable, which is zero if the loop runs once.
  Value open_loop(std::string_view name, const Value& extent) {
    if (int_constant(extent) == 1) return int_value(0);
    return loops_.emplace_back(loop_variable(next_loop_++, extent, stem_of(name)));
  }

  std::optional<FixedSpan> span_for(const Value& begin, const Value& end) {
    if (auto span = fixed_span(begin, end)) return span;
    auto span = span_for_pairs(begin, end, loops_, formulas_.offsets);
    if (!span || !spills_.terms.alternatives.takes(Alternative::kTileContractions)) return {};
    has_spans_for_pairs_ = true;
    return span;
  }

  void within_loop(const Range& range, const std::function<void(const OpenLoop&)>& body) {
    const Value begin = value_of(range.begin);
    const Value end = value_of(range.end);
    // A wider span could reach slices of a state that are not finished.
    if (const auto span = recorder_.in_sweep() ? std::nullopt : span_for(begin, end)) {
      const std::size_t outside = loops_.size();
      const Value variable = open_loop(range.variable, span->length);
      const Value position = span->begin + variable;
      names_.insert_or_assign(range.variable, position);
      const Value exists = (!less(position, begin)) & less(position, end);
      under_guard(exists, [&] { body({variable, span->begin, exists}); });
      return close_loops(outside);
    }
    const Value runs = less(begin, end);
    Value extent = maximum(end - begin, int_value(0));
    // Values are evaluated whether or not their guards hold, and a bound from the wrong side of a
    // guard could be anything.
    if (!int_constant(extent) && !(extent.is_static() && is_true(runs))) {
      extent = only_if(path() & runs, end - begin);
    }
    const std::size_t outside = loops_.size();
    const Value variable = open_loop(range.variable, extent);
    names_.insert_or_assign(range.variable, begin + variable);
    paths_.push_back(path() & runs);
    const Value exists = int_constant(extent) ? runs : constant(true);
    under_guard(exists, [&] { body({variable, begin, exists}); });
    paths_.pop_back();
    close_loops(outside);
  }

  void close_loops(std::size_t outside) {
    loops_.erase(loops_.begin() + static_cast<std::ptrdiff_t>(outside), loops_.end());
    recorder_.leave(outside);
  }

  /// Runs a loop as a sweep. `body` gives the condition that ends it after a step.
  void within_sweep(const Stmt& statement, const std::function<Value(const OpenLoop&)>& body) {
    const Range& range = *range_of(statement);
    const Value begin = value_of(range.begin);
    const Value end = value_of(range.end);
    const Value runs = less(begin, end);
    if (is_false(path() & runs)) return;
    const Value length = end - begin;
    const Value positive = maximum(length, int_value(0));
    const Value count = positive.is_static() ? positive : count_if(runs, positive);
    const Value extent = count.is_static() ? count : only_if(path(), count);
    const Value step = loop_variable(next_loop_++, extent, stem_of(range.variable));
    const auto* scan = std::get_if<Scan>(&statement.node);
    const bool backwards = scan != nullptr && scan->backwards;
    names_.insert_or_assign(range.variable, backwards ? end - int_value(1) - step : begin + step);
    Accumulator* const counter = scan != nullptr ? counter_of(*scan) : nullptr;
    loops_.push_back(step);
    recorder_.begin_sweep(loops_, count, targets_of(statement));
    sweeps_.push_back({step, length, count});
    paths_.push_back(path() & runs);
    const Value exists = count.is_static() && !begin.is_static() ? runs : constant(true);
    Value stop = constant(false);
    under_guard(exists, [&] { stop = body({step, begin, exists}); });
    // Where a guard around it fails, nothing else would end it.
    recorder_.end_sweep(is_false(stop) ? stop : stop | !path(), counter);
    paths_.pop_back();
    loops_.pop_back();
    sweeps_.pop_back();
  }

  /// The accumulators from outside that it writes.
  std::vector<Accumulator*> targets_of(const Stmt& loop) {
    std::vector<Accumulator*> targets;
    visit_statements(std::span(&loop, 1), [&](const Stmt& statement) {
      const auto* write = std::get_if<Write>(&statement.node);
      if (write == nullptr) return;
      for (const std::string& name : {write->target, Extreme::flags_of(write->target)}) {
        const auto target = accumulators_.find(name);
        if (target != accumulators_.end() && std::ranges::count(targets, &target->second) == 0)
          targets.push_back(&target->second);
      }
    });
    return targets;
  }

  /// The accumulator that counts the steps of a scan that may stop, and nothing else.
  Accumulator* counter_of(const Scan& scan) {
    if (!may_stop(scan)) return nullptr;
    std::map<std::string, int> writes;
    visit_statements(scan.body, [&](const Stmt& statement) {
      if (const auto* write = std::get_if<Write>(&statement.node)) ++writes[write->target];
    });
    for (const Stmt& statement : scan.body | std::views::reverse) {
      const auto* write = std::get_if<Write>(&statement.node);
      if (write == nullptr || !write->indices.empty() || write->value != integer(1) ||
          write->update != Update::kAdd || writes[write->target] != 1 ||
          !accumulators_.contains(write->target)) {
        continue;
      }
      Accumulator& counter = accumulators_.at(write->target);
      if (counter.contributions.empty() && counter.parts.empty() &&
          counter.loops_outside == loops_ && counter.guards_outside == guards_.size()) {
        return &counter;
      }
    }
    return nullptr;
  }

  /// A parallel loop around a scan gives the instances of a new recurrence, if it can. Otherwise it
  /// is one more sweep.
  bool runs_in_order(const Stmt& loop) {
    if (!holds_scan(std::span(&loop, 1))) return false;
    const Range& range = *range_of(loop);
    const Value begin = value_of(range.begin);
    const Value length = value_of(range.end) - begin;
    const bool is_fixed =
        length.is_static() && length->bounds.low > 0 && (int_constant(length) || begin.is_static());
    if (recorder_.in_sweep() || recorder_.pins > 0 || !is_fixed) return true;
    recorder_.finish();
    return false;
  }

  void run_loop(const Stmt& statement, const For& loop) {
    const auto body = [&](const OpenLoop& /*opened*/) {
      run_block(loop.body);
      return constant(false);
    };
    runs_in_order(statement) ? within_sweep(statement, body) : within_loop(loop.range, body);
  }

  void run_scan(const Stmt& statement, const Scan& scan) {
    within_sweep(statement, [&](const OpenLoop& /*opened*/) {
      run_block(scan.body);
      line_ = statement.line;
      return value_of(scan.stop);
    });
  }

  void run_declaration(const Acc& acc) {
    declare(acc.name, acc.type, acc.shape);
    const Values& shape = accumulators_.at(acc.name).shape;
    if (!shape.empty() && (!shape[0].is_static() || typical(shape[0]) > kLongestStored))
      ++recorder_.pins;
  }

  /// What is known to hold here: the guards, and that each loop around runs at all.
  [[nodiscard]] const Value& path() const { return paths_.back(); }

  void under_guard(const Value& condition, const std::function<void()>& body) {
    guards_.push_back(condition);
    paths_.push_back(path() & condition);
    if (!is_false(path())) body();
    paths_.pop_back();
    guards_.pop_back();
  }

  void run_block(const Block& block) {
    if (is_false(path())) return;
    const int pins = recorder_.pins;
    for (const Stmt& statement : block) {
      line_ = statement.line;
      match(
          statement.node,
          [&](const Let& let) {
            names_.emplace(let.name, value_of(let.value).labelled(stem_of(let.name)));
          },
          [&](const Acc& acc) { run_declaration(acc); },
          [&](const For& loop) { run_loop(statement, loop); },
          [&](const Scan& scan) { run_scan(statement, scan); },
          [&](const If& branch) {
            const Value condition = value_of(branch.condition);
            under_guard(condition, [&] { run_block(branch.then_body); });
            under_guard(!condition, [&] { run_block(branch.else_body); });
          },
          [&](const Write& write) { contribute(write); },
          [&](const Reduce& reduce) {
            names_.emplace(reduce.name,
                           reduction(statement, reduce).labelled(stem_of(reduce.name)));
          });
    }
    recorder_.pins = pins;
  }

  void contribute(const Write& write) {
    Accumulator& target = accumulators_.at(write.target);
    const Values indices = in_counts(values_of(write.indices), target.shape, sweeps_);
    const Value value = value_of(write.value);
    const Access access = check_access(target.name, indices, target.shape);
    if (write.update == Update::kSet) replaced_.insert(write.target);
    if (write.update == Update::kAdd || write.update == Update::kSet)
      return add_to(target, indices, value, access);
    const Extreme& extreme = extremes_.at(write.target);
    add_to(target, indices, extreme.key(value, sizes_.arithmetic), access);
    if (const Value is_worst = extreme.is_worst(value); !is_false(is_worst)) {
      add_to(accumulators_.at(Extreme::flags_of(write.target)), indices, is_worst, {access.inside});
    }
  }

  void add_to(Accumulator& target, const Values& indices, const Value& value,
              const Access& access) {
    const Values guards(guards_.begin() + static_cast<std::ptrdiff_t>(target.guards_outside),
                        guards_.end());
    Contribution contribution{
        Values(loops_.begin() + std::ssize(target.loops_outside), loops_.end()), indices, value,
        all_of(guards) & access.inside, access.check};
    const bool is_ordered = recorder_.crosses_a_sweep(target);
    if (is_false(contribution.guard)) {
      // It is never in range, so all that is left of it is the error.
      contribution.value = zero_of(target.type);
      contribution.indices.assign(indices.size(), int_value(0));
      std::erase_if(contribution.loops, [&](const Value& loop) {
        return !is_ordered && !access.check.depends_on(loop);
      });
    }
    if (is_ordered) return recorder_.add(target, std::move(contribution));
    target.contributions.push_back(std::move(contribution));
  }

  Value reduction(const Stmt& statement, const Reduce& reduce);

  Access check_access(std::string_view tensor, const Values& indices, const Values& shape) {
    Access access;
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const Value& index = indices[axis];
      const Value inside = within(index, shape[axis]);
      if (is_true(inside) || stays_within(index, shape[axis], sweeps_)) continue;
      ++uses_of_path_;
      access.inside = access.inside & inside;
      if (implies(path(), inside)) continue;
      const AccessSite site{op_.name, std::string(tensor), line_, static_cast<int>(axis)};
      access.check = access.check & checks_.of_index(site, index, shape[axis], path());
    }
    return access;
  }

  Value read_target(const std::string& name, const Values& indices) {
    const auto sum = [&](const std::string& of) {
      return read_accumulator(accumulators_.at(of), indices, spills_);
    };
    const auto extreme = extremes_.find(name);
    if (extreme == extremes_.end()) return sum(name);
    narrow_keys(accumulators_.at(name));
    const Value has_worst =
        extreme->second.type == Type::kInt ? sum(Extreme::flags_of(name)) : constant(false);
    return extreme->second.result(sum(name), has_worst);
  }

  Value read_input(const BufferRef& buffer, const Values& indices) {
    const Input& input = op_.inputs[buffer->number];
    if (input.offsets_of) return offsets_in(buffer, *input.offsets_of).at(indices);
    const Value value = element(buffer, indices);
    return input.is_index ? value - int_value(op_.index_base) : value;
  }

  const Offsets& offsets_in(const BufferRef& buffer, const Expr& limit) {
    const auto known = std::ranges::find(formulas_.offsets, buffer, &Offsets::tensor);
    if (known != formulas_.offsets.end()) return *known;
    const auto use =
        Scratch::use_for(*buffer, "_corrupt", "whether the offsets break their promise");
    const Offsets& offsets =
        formulas_.offsets.emplace_back(Offsets{buffer, size_value(limit, sizes_), op_.index_base,
                                               formulas_.scratch.allocate(use, Type::kBool, {})});
    const Value fails =
        offsets.check_all(checks_.number_of({op_.name, buffer->name, 0, AccessSite::kOffsets}));
    formulas_.tensors.emplace_back(Formulas::Tensor{offsets.corrupt, {{}, fails, {}}});
    return offsets;
  }

  Value read(const Expr& expr) {
    Values indices = values_of(expr.operands());
    const auto input =
        std::find_if(sizes_.inputs.begin(), sizes_.inputs.end(),
                     [&](const BufferRef& buffer) { return buffer->name == expr.name(); });
    Values shape;
    Value value = zero_of(expr.type());
    if (input != sizes_.inputs.end()) {
      Values all = position_in(**input, indices.size());
      shape.assign((*input)->shape.begin() + std::ssize(all), (*input)->shape.end());
      all.insert(all.end(), indices.begin(), indices.end());
      value = read_input(*input, all);
    } else {
      shape = accumulators_.at(expr.name()).shape;
      indices = in_counts(std::move(indices), shape, sweeps_);
      value = read_target(expr.name(), indices);
    }
    return after(value, check_access(stem_of(expr.name()), indices, shape).check);
  }

  Values values_of(const std::vector<Expr>& exprs) {
    Values values;
    for (const Expr& expr : exprs) values.push_back(value_of(expr));
    return values;
  }

  Value value_if(const Value& condition, const Expr& expr) {
    Value value = zero_of(expr.type());
    // A side that the path rules out is left as zero, which would be wrong anywhere else.
    if (!is_false(condition) && is_false(path() & condition)) ++uses_of_path_;
    under_guard(condition, [&] { value = value_of(expr); });
    return value;
  }

  /// Only the checks inside a value depend on where it stands, and most values have none.
  Value value_of(const Expr& expr) {
    if (const auto found = done_.find(expr.digest()); found != done_.end()) return found->second;
    const Digest here = Digest(expr.digest()).add(path().digest());
    if (const auto found = done_.find(here); found != done_.end()) {
      ++uses_of_path_;
      return found->second;
    }
    const std::int64_t uses_before = uses_of_path_;
    const Value value = translate(expr);
    done_.emplace(uses_of_path_ == uses_before ? expr.digest() : here, value);
    return value;
  }

  Value translate(const Expr& expr) {
    if (expr.kind() == Expr::Kind::kRead) return read(expr);
    if (expr.kind() != Expr::Kind::kApply) {
      const auto named = names_.find(expr.name());
      return named != names_.end() ? named->second : size_value(expr, sizes_);
    }
    if (!expr.is(Prim::kAnd) && !expr.is(Prim::kOr) && !expr.is(Prim::kSelect)) {
      return simplified(expr.prim(), values_of(expr.operands()), sizes_.arithmetic);
    }
    const Value first = value_of(expr.operand(0));
    if (expr.is(Prim::kAnd)) return first & value_if(first, expr.operand(1));
    if (expr.is(Prim::kOr)) return first | value_if(!first, expr.operand(1));
    const Value if_true = value_if(first, expr.operand(1));
    const Value if_false = value_if(!first, expr.operand(2));
    const bool is_a_length = expr.operand(1).is(Prim::kMax) && if_false == int_value(0);
    return is_a_length ? count_if(first, if_true) : select(first, if_true, if_false);
  }

  const Op& op_;
  const Sizes& sizes_;
  Formulas formulas_;
  RangeChecks checks_{formulas_.sites};
  Recorder recorder_;
  Spills spills_;
  std::map<std::string, Update> updates_;
  std::unordered_map<std::string, Extreme> extremes_;  // Those of them that have been declared.
  std::set<std::string> replaced_;                     // The outputs whose writes are Update::kSet.
  Values position_;                                    // Along each leading dimension.
  Values loops_;
  std::vector<OpenSweep> sweeps_;
  Values guards_;
  Values paths_{constant(true)};
  int line_ = 0;
  std::int64_t next_loop_ = kFirstSourceLoop;
  bool has_spans_for_pairs_ = false;
  std::int64_t uses_of_path_ = 0;
  std::unordered_map<std::string, Value> names_;
  std::unordered_map<std::string, Accumulator> accumulators_;
  std::unordered_map<Digest, Value> done_;
};

Value Specialiser::reduction(const Stmt& statement, const Reduce& reduce) {
  static constexpr Combine kCombines[] = {Combine::kMax, Combine::kMin, Combine::kArgMax,
                                          Combine::kArgMin, Combine::kMultiply};
  const Combine combine = kCombines[static_cast<std::size_t>(reduce.reduction)];
  const Partial none = identity(combine, reduce.term.result.type());
  Value result = none.position ? int_value(kNoIndex) : none.value;
  const int line = line_;
  const auto compute = [&](const Computation& computation) {
    run_block(computation.body);
    line_ = line;
    return value_of(computation.result);
  };
  const bool in_order = runs_in_order(statement);
  const auto body = [&](const OpenLoop& loop) {
    const Value& variable = loop.variable;
    const Value kept = loop.exists & compute(reduce.filter);
    under_guard(kept, [&] {
      Partial term{compute(reduce.term)};
      if (none.position)
        term.position = checks_.position_in_search({.op = op_.name, .line = line}, variable);
      term = filtered(combine, kept, term);
      const bool once = !variable.is(Kind::kIndex);
      const Value best = (in_order ? recorder_.fold_steps(reduce.name, combine, term)
                          : once   ? term
                                   : fold(combine, variable, term))
                             .result();
      if (!none.position) {
        result = best;
        return;
      }
      // The clamp changes nothing, but tells range analysis that the index is one of the loop's.
      const Value extent = once ? int_value(1) : extent_of(variable);
      const Value found = is_true(kept) ? less(int_value(0), extent) : less(best, none.result());
      result = select(found, loop.begin + minimum(best, extent - int_value(1)), result);
    });
    return constant(false);
  };
  in_order ? within_sweep(statement, body) : within_loop(reduce.range, body);
  return result;
}

}  // namespace

Formulas specialise(const Op& op, const Sizes& sizes, double bytes_for_scattering,
                    Alternatives& alternatives) {
  return Specialiser(op, sizes, bytes_for_scattering, alternatives).run();
}

}  // namespace og
