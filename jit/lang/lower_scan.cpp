// `scan` and `break`. A var that a scan assigns gets a trajectory: an accumulator with a slice for
// its first value, and one for its value after each step.
//
//   var v = a                       acc h[T + 1]; h[0] = a
//   scan t < T { v = v * x[t] }  => scan t < T { h[t + 1] = h[t] * x[t] }
//   y = v                           y = h[T]
#include <algorithm>

#include "jit/ir/state.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

View slice(View trajectory, const Expr& time) {
  trajectory.fixed.front() = time;
  return trajectory;
}

/// The value of a var, from one slice of its trajectory.
Meaning value_in(Builder& builder, std::string_view name, const View& slice) {
  if (!slice.shape().empty()) return slice;
  return builder.let(name, Expr::read(slice.tensor->name, slice.tensor->type, slice.locate({})));
}

/// The same, for use in any later loop. Only its own scan may read an open axis at every step.
Meaning last_value(Builder& builder, std::string_view name, const View& slice) {
  if (slice.shape().empty()) return value_in(builder, name, slice);
  View copy = declare_like(builder, name, slice);
  emit_copy(builder, copy, slice);
  return copy;
}

/// In terms of the signature if it can be, so that the trajectories have a size.
Expr most_steps(const Context& context, Builder& builder, const Range& range) {
  const auto* begin = std::get_if<std::int64_t>(&range.begin.value());
  const auto* end = std::get_if<std::int64_t>(&range.end.value());
  const bool from_zero = range.begin.kind() == Expr::Kind::kLiteral && *begin == 0;
  if (from_zero && range.end.kind() == Expr::Kind::kLiteral && *end >= 0) return range.end;
  if (from_zero && context.sizes.contains(range.end)) return range.end;
  const std::optional<Expr> known = builder.from_signature(length_of(range));
  // The difference of an empty range's ends may wrap around, as after a `max` of nothing.
  const Expr runs = Expr::apply(Prim::kLess, {range.begin, range.end});
  return known ? *known
               : builder.let("length",
                             Expr::apply(Prim::kSelect, {runs, length_of(range), integer(0)}));
}

void lower_ranges(Context& context, const syntax::Scan& written, std::size_t first) {
  const syntax::OrderedRange& ordered = written.ranges[first];
  const Nesting nesting = context.enter(ordered.range.variable);
  Builder& builder = context.builder;
  Scopes& scopes = context.scopes;
  std::vector<std::string_view> vars = assigned_vars(context, written.body);
  std::erase(vars, kStopped);

  scopes.open();
  Scan scan{.range = lower_range(context, ordered.range), .backwards = ordered.reversed};
  scopes.declare_stop(ordered.range.variable);
  Expr steps = vars.empty() ? integer(0) : most_steps(context, builder, scan.range);
  std::vector<View> trajectories;
  for (const std::string_view name : vars) {
    const Meaning& start = scopes.find(name)->meaning;
    trajectories.push_back(declare_like(builder, concat(name, "_at"), start, {steps + integer(1)}));
    emit_copy(builder, slice(trajectories.back(), integer(0)), start);
  }

  const Expr now = steps_before(scan.range, scan.backwards);
  scan.body = builder.capture([&] {
    for (std::size_t which = 0; which < vars.size(); ++which)
      scopes.assign(vars[which], value_in(builder, vars[which], slice(trajectories[which], now)));
    if (first + 1 < written.ranges.size()) {
      lower_ranges(context, written, first + 1);
    } else {
      lower_statements(context, written.body);
    }
    for (std::size_t which = 0; which < vars.size(); ++which) {
      emit_copy(builder, slice(trajectories[which], now + integer(1)),
                scopes.find(vars[which])->meaning);
    }
  });
  scan.stop = std::get<Expr>(scopes.find(kStopped)->meaning);
  scopes.close();

  if (may_stop(scan) && !vars.empty()) {
    steps = Expr::read(builder.fresh("steps"), Type::kInt, {});
    builder.emit(Acc{steps.name(), Type::kInt, {}});
    scan.body.push_back({Write{steps.name(), {}, integer(1)}, builder.line});
  }
  builder.emit(std::move(scan));
  for (std::size_t which = 0; which < vars.size(); ++which)
    scopes.assign(vars[which], last_value(builder, vars[which], slice(trajectories[which], steps)));
}

}  // namespace

void lower_scan(Context& context, const syntax::Scan& scan) { lower_ranges(context, scan, 0); }

void lower_break(Context& context, Span at) {
  if (context.scopes.find(kStopped) == nullptr) {
    fail(at, "'break' stands only inside a scan",
         "the iterations of a 'for' have no order: write 'scan', or put the work under an 'if'");
  }
  if (context.scopes.is_outside_for(kStopped)) {
    fail(at, "'break' cannot leave a 'for', whose iterations have no order",
         "test after the loop, as in 'if any(x[i] > 0 for i < N) { break }'");
  }
  context.scopes.assign(kStopped, boolean(true));
}

bool lower_unless_stopped(Context& context, std::span<const syntax::Statement> rest) {
  const Binding* binding = context.scopes.find(kStopped);
  if (binding == nullptr || rest.empty() || context.scopes.is_outside_for(kStopped)) return false;
  const Expr stopped = std::get<Expr>(binding->meaning);
  if (stopped == boolean(false)) return false;
  std::vector<std::string_view> vars = assigned_vars(context, rest);
  if (std::ranges::count(vars, kStopped) == 0) vars.push_back(kStopped);
  lower_branches(
      context, Expr::apply(Prim::kNot, {stopped}), vars,
      [&] {
        context.scopes.assign(kStopped, boolean(false));
        lower_statements(context, rest);
      },
      [&] { context.scopes.assign(kStopped, boolean(true)); });
  return true;
}

}  // namespace og::lang
