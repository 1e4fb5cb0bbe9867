#include "jit/specialise/specialise.h"

#include <algorithm>
#include <unordered_map>

#include "jit/ir/limits.h"
#include "jit/ir/names.h"
#include "jit/program/guards.h"
#include "jit/specialise/accumulator.h"
#include "jit/support/error.h"
#include "jit/support/overloaded.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Source loops are numbered from here, clear of the numbers that folds choose.
constexpr std::int64_t kFirstSourceLoop = 1 << 20;

/// Whether `index` is a constant or takes both ends of its bounds, as its loops run.
bool reaches_its_bounds(const Value& index) {
  const Linear linear(index);
  return !index->bounds.is_unbounded() &&
         std::all_of(linear.terms.begin(), linear.terms.end(), [](const Linear::Term& term) {
           return term.value.is(Kind::kIndex) && extent_of(term.value).is(Kind::kConstant);
         });
}

class Specialiser {
 public:
  Specialiser(const Op& op, const Sizes& sizes, double bytes_for_scattering)
      : op_(op),
        sizes_(sizes),
        formulas_{.scratch = Scratch(sizes.arithmetic, scratch_budget(sizes, sizes.typical))},
        spills_{formulas_, bytes_for_scattering} {}

  Formulas run() && {
    declare_signature();
    if (!contains(sizes_.leading, int_value(0))) run_block(op_.body);
    for (const BufferRef& buffer : sizes_.outputs) finish_output(buffer);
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
    std::vector<Contribution> contributions = output.contributions;
    for (Contribution& contribution : contributions) {
      const Values position = position_in(*buffer, output.shape.size());
      contribution.indices.insert(contribution.indices.begin(), position.begin(), position.end());
      contribution.loops.insert(contribution.loops.begin(), loops_.begin(), loops_.end());
    }
    formulas_.tensors.push_back(
        {buffer, define(output.type, buffer->shape, contributions, Gathering::kWhereCheap)});
  }

  void declare(const std::string& name, Type type, const std::vector<Expr>& shape) {
    Values sizes;
    for (const Expr& size : shape) sizes.push_back(maximum(value_of(size), int_value(0)));
    accumulators_.emplace(
        name, Accumulator{std::string(stem_of(name)), type, sizes, loops_, guards_.size()});
  }

  /// Its variable, which is zero if the loop runs once.
  Value open_loop(std::string_view name, const Value& extent) {
    if (int_constant(extent) == 1) return int_value(0);
    return loops_.emplace_back(loop_variable(next_loop_++, extent, stem_of(name)));
  }

  void within_loop(const Range& range, const std::function<void(const OpenLoop&)>& body) {
    const Value begin = value_of(range.begin);
    const Value end = value_of(range.end);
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
    loops_.erase(loops_.begin() + static_cast<std::ptrdiff_t>(outside), loops_.end());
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
    for (const Stmt& statement : block) {
      line_ = statement.line;
      match(
          statement.node,
          [&](const Let& let) {
            names_.emplace(let.name, value_of(let.value).labelled(stem_of(let.name)));
          },
          [&](const Acc& acc) { declare(acc.name, acc.type, acc.shape); },
          [&](const For& loop) {
            within_loop(loop.range, [&](const OpenLoop& /*opened*/) { run_block(loop.body); });
          },
          [&](const If& branch) {
            const Value condition = value_of(branch.condition);
            under_guard(condition, [&] { run_block(branch.then_body); });
            under_guard(!condition, [&] { run_block(branch.else_body); });
          },
          [&](const Write& write) { contribute(write); },
          [&](const Reduce& reduce) {
            names_.emplace(reduce.name, reduction(reduce).labelled(stem_of(reduce.name)));
          });
    }
  }

  void contribute(const Write& write) {
    Accumulator& target = accumulators_.at(write.target);
    const Values indices = values_of(write.indices);
    const Value value = value_of(write.value);
    const Access access = check_access(target.name, indices, target.shape);
    const Values guards(guards_.begin() + static_cast<std::ptrdiff_t>(target.guards_outside),
                        guards_.end());
    Contribution contribution{
        Values(loops_.begin() + std::ssize(target.loops_outside), loops_.end()), indices, value,
        all_of(guards) & access.inside, access.check};
    if (is_false(contribution.guard)) {
      // It is never in range, so all that is left of it is the error.
      contribution.value = zero_of(target.type);
      contribution.indices.assign(indices.size(), int_value(0));
      std::erase_if(contribution.loops,
                    [&](const Value& loop) { return !access.check.depends_on(loop); });
    }
    target.contributions.push_back(std::move(contribution));
  }

  Value reduction(const Reduce& reduce);

  Access check_access(std::string_view tensor, const Values& indices, const Values& shape) {
    Access access;
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const Value& index = indices[axis];
      const Value inside = within(index, shape[axis]);
      if (is_true(inside)) continue;
      ++uses_of_path_;
      access.inside = access.inside & inside;
      if (implies(path(), inside)) continue;
      const AccessSite site{op_.name, std::string(tensor), line_, static_cast<int>(axis)};
      const auto size = int_constant(shape[axis]);
      if (is_true(path()) && size && reaches_its_bounds(index)) {
        const Interval bounds = index->bounds;
        throw RangeError(
            out_of_range_message(site, bounds.low < 0 ? bounds.low : bounds.high, *size));
      }
      access.check = access.check & check(number_of(site), (!path()) | inside, index, shape[axis]);
    }
    return access;
  }

  /// A search that may be too long for its positions says so, and lets none of them wrap.
  Value position_in_search(const Value& variable, int line) {
    if (variable->bounds.high < kMaxSearchTerms) return variable;
    const Value most = int_value(kMaxSearchTerms);
    const Value& length = extent_of(variable);
    return after(
        minimum(variable, most - int_value(1)),
        check(number_of({.op = op_.name, .line = line}), !less(most, length), length, most));
  }

  int number_of(const AccessSite& site) {
    auto known = std::find(formulas_.sites.begin(), formulas_.sites.end(), site);
    if (known == formulas_.sites.end()) known = formulas_.sites.insert(known, site);
    return static_cast<int>(known - formulas_.sites.begin());
  }

  Value read(const Expr& expr) {
    const Values indices = values_of(expr.operands());
    const auto input =
        std::find_if(sizes_.inputs.begin(), sizes_.inputs.end(),
                     [&](const BufferRef& buffer) { return buffer->name == expr.name(); });
    Values shape;
    Value value = zero_of(expr.type());
    if (input != sizes_.inputs.end()) {
      Values all = position_in(**input, indices.size());
      shape.assign((*input)->shape.begin() + std::ssize(all), (*input)->shape.end());
      all.insert(all.end(), indices.begin(), indices.end());
      value = element(*input, std::move(all));
    } else {
      Accumulator& accumulator = accumulators_.at(expr.name());
      shape = accumulator.shape;
      value = read_accumulator(accumulator, indices, spills_);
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
    return select(first, if_true, value_if(!first, expr.operand(2)));
  }

  const Op& op_;
  const Sizes& sizes_;
  Formulas formulas_;
  Spills spills_;

  Values position_;  // Along each leading dimension.
  Values loops_;
  Values guards_;
  Values paths_{constant(true)};
  int line_ = 0;
  std::int64_t next_loop_ = kFirstSourceLoop;
  std::int64_t uses_of_path_ = 0;
  std::unordered_map<std::string, Value> names_;
  std::unordered_map<std::string, Accumulator> accumulators_;
  std::unordered_map<Digest, Value> done_;
};

Value Specialiser::reduction(const Reduce& reduce) {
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
  within_loop(reduce.range, [&](const OpenLoop& loop) {
    const Value& variable = loop.variable;
    const Value kept = loop.exists & compute(reduce.filter);
    under_guard(kept, [&] {
      Partial term{compute(reduce.term)};
      if (none.position) term.position = position_in_search(variable, line);
      term = filtered(combine, kept, term);
      const bool once = !variable.is(Kind::kIndex);
      const Value best = (once ? term : fold(combine, variable, term)).result();
      if (!none.position) {
        result = best;
        return;
      }
      // The clamp changes nothing, but tells range analysis that the index is one of the loop's.
      const Value extent = once ? int_value(1) : extent_of(variable);
      const Value found = is_true(kept) ? less(int_value(0), extent) : less(best, none.result());
      result = select(found, loop.begin + minimum(best, extent - int_value(1)), result);
    });
  });
  return result;
}

}  // namespace

Formulas specialise(const Op& op, const Sizes& sizes, double bytes_for_scattering) {
  return Specialiser(op, sizes, bytes_for_scattering).run();
}

}  // namespace og
