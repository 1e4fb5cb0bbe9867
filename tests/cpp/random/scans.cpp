// The part of Statements that writes scans.
//
// A new state is a contraction of the old ones plus something bounded, so neither a value nor a
// rounding error grows, however many steps there are.
#include <algorithm>

#include "jit/support/text.h"
#include "tests/cpp/random/statements.h"

namespace og::test {
namespace {

std::string element_of(const Array& array, const std::vector<std::string>& indices) {
  return concat(array.name, '[', join(indices, ", "), ']');
}

}  // namespace

void Statements::write_with_scans(Array& output, Scope& scope) {
  const Target target{&output, scope.trips};
  const bool has_axes = output.type == Type::kReal && !output.shape.empty();
  const int kind = dice_.between(0, 9);
  if (kind <= 1 && has_axes) {
    recur(output, scope, {});
  } else if (kind <= 3) {
    Array& table = arrays_.emplace_back(Array{expressions_.fresh("r"), Type::kReal,
                                              expressions_.shape(dice_.pick({1, 2, 2, 3}), scope)});
    if (table.shape.empty()) table.shape = {{"2"}};
    line("acc " + table.declaration());
    recur(table, scope, {target});
    scope.readable.push_back(&table);
    nest(target, scope, {target}, 0);
  } else if (kind == 4) {
    triangle(target, scope);
  } else {
    Scope inner = scope;
    std::vector<std::string> ranges;
    for (std::size_t axis = 0; axis + 1 < output.shape.size() && dice_.chance(0.6); ++axis) {
      if (expressions_.affords(output.shape[axis], inner))
        ranges.push_back(expressions_.range_over(output.shape[axis], inner));
    }
    const Body body = [&] { carry(target, inner, {}, 1); };
    ranges.empty() ? body() : block("for " + join(ranges, ", "), body);
  }
  scope.readable.push_back(&output);
}

void Statements::carry(const Target& target, Scope scope, States states, int depth) {
  for (int count = dice_.between(states.empty() ? 1 : 0, 3); count > 0; --count)
    states.push_back(declare_var(scope, states.empty()));
  Scope inner = scope;
  std::string range = expressions_.range(inner);
  if (dice_.chance(0.25)) range += " reversed";
  block("scan " + range, [&] { step(target, inner, states, depth); });
  // Only a read inside the scan shows whether an analysis follows a state from step to step.
  std::erase_if(states, [](const State& state) { return state.kind == State::Kind::kZero; });
  if (dice_.chance(0.7)) observe(target, scope, states);
}

Statements::State Statements::declare_var(Scope& scope, bool must_be_real) {
  using enum State::Kind;
  State state{kSmooth};
  if (!must_be_real) {
    state.kind = expressions_.program().reads_sign_of_zero && dice_.chance(0.7)
                     ? kZero
                     : dice_.pick({kSmooth, kSmooth, kExact, kInt, kBool, kExact});
  }

  state.array = &arrays_.emplace_back(Array{expressions_.fresh("h")});
  const std::string& name = state.array->name;
  Scope inner = scope;
  std::string ranges;
  const char* first = "`0.0|$c|sin($r)|sin($r)`";
  if (state.kind == kSmooth && dice_.chance(0.5)) {
    // Most of the trips are left for the steps.
    inner.trips *= 100;
    state.array->shape = expressions_.shape(dice_.pick({1, 1, 2}), inner);
    ranges = join(state.array->shape, ", ",
                  [&](const Extent& extent) { return expressions_.range_over(extent, inner); });
    scope.trips = inner.trips / 100;
  }
  if (state.kind == kExact) first = "$e";
  if (state.kind == kInt) first = "$i % 5";
  if (state.kind == kBool) first = "$b";
  if (state.kind == kZero) first = "0.0";
  line(concat("var ", name, ranges.empty() ? "" : concat('[', ranges, ']'), " = ",
              expressions_.expand(first, inner, 1)));
  if (state.kind == kExact) scope.exact_reals.push_back(name);
  if (state.kind == kInt) scope.ints.push_back(name);
  if (state.kind == kBool) scope.bools.push_back(name);
  return state;
}

void Statements::step(const Target& target, Scope scope, const States& states, int depth) {
  std::vector<Body> parts{[&] { observe(target, scope, states); }};
  for (const State& state : states) {
    const Body assignment = [&] { update(state, scope, states); };
    parts.push_back(dice_.chance(0.25) ? Body([&, assignment] { branch(scope, assignment); })
                                       : assignment);
  }
  if (dice_.chance(0.2)) parts.emplace_back([&] { definition(scope, {}, 0); });
  if (depth > 0 && dice_.chance(0.25))
    parts.emplace_back([&] { carry(target, scope, states, depth - 1); });
  for (int breaks = dice_.pick({0, 0, 0, 1, 1, 2}); breaks > 0; --breaks) {
    parts.emplace_back([&] {
      block("if " + expressions_.expand("`$b and $x > 0.3|$e > 0.7`", scope, 1), [&] {
        if (dice_.chance(0.3)) update(dice_.pick(states), scope, states);
        line("break");
      });
    });
  }
  dice_.shuffle(parts);
  for (const Body& part : parts) part();
}

void Statements::update(const State& state, Scope scope, const States& states) {
  const Array& array = *state.array;
  const std::string& name = array.name;
  const auto assign = [&](const std::string& target, const std::string& pattern) {
    line(target + expressions_.expand(pattern, scope, 1));
  };
  switch (state.kind) {
    case State::Kind::kInt: return assign(name, concat("` = (", name, " + $i) % 5| += $b`"));
    case State::Kind::kBool: return assign(name, concat("` = not ", name, "| += $b| = $b`"));
    // Only the `+ 0` keeps it from being -0.
    case State::Kind::kZero: return assign(name, " = 0 * $x + 0");
    case State::Kind::kExact: return assign(name, concat(" = `0.5|0.5 * $x` * ", name, " + $x"));
    case State::Kind::kSmooth: break;
  }
  // The scope has paid for the array's elements already.
  const std::int64_t trips = scope.trips;
  Indices indices;
  for (const Extent& extent : array.shape) {
    expressions_.range_over(extent, scope);
    indices.push_back(scope.counters.back().name);
  }
  scope.trips = trips;
  const std::string own = indices.empty() ? name : element_of(array, indices);
  std::string pattern = concat(" = `0.4|0.4 * sin($r)` * $f(", any_state(scope, states), ')');
  if (dice_.chance(0.7)) pattern += concat(" + `0.4|0.4 * tanh($x)` * ", own);
  if (dice_.chance(0.75)) pattern += " + `$x|sin($r)|sqrt(1.5 + sin($r))`";
  assign(own, pattern);
}

std::string Statements::any_state(const Scope& scope, const States& states) {
  const State* state = &states[dice_.below(states.size())];
  if (state->kind != State::Kind::kSmooth) state = states.data();
  const Array& array = *state->array;
  if (array.shape.size() == 1 && dice_.chance(0.2) && expressions_.affords(array.shape[0], scope)) {
    const std::string index = expressions_.fresh("j");
    const std::string size = array.shape[0].text();
    return concat("sum(", array.name, '[', index, "] for ", index, " < ", size, ") / (", size,
                  " + 1)");
  }
  const Element element = expressions_.element(array, scope, 0);
  return element.exists() ? element.text : concat('(', element.text, " ?? 0.5)");
}

void Statements::observe(const Target& target, Scope scope, const States& states) {
  std::string value = any_state(scope, states);
  for (const State& state : states) {
    if (state.kind == State::Kind::kZero)
      value = concat("(", value, ") * (1 if 1 / ", state.array->name, " > 0 else -1)");
    if (state.kind == State::Kind::kExact) value += " + " + state.array->name;
  }
  scope.reals.push_back(expressions_.fresh("v"));
  line(concat("let ", scope.reals.back(), " = ", value));
  dice_.chance(0.3) ? nest(target, scope, {target}, 0) : add(target, scope);
}

void Statements::recur(const Array& array, Scope scope, const Targets& targets) {
  // In the order of the loops: some axes are independent, then come the times, then the free ones.
  std::vector<std::size_t> axes(array.shape.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) axes[axis] = axis;
  dice_.shuffle(axes);
  const std::size_t times = axes.size() > 1 && dice_.chance(0.5) ? 2 : 1;
  const std::size_t first_time = dice_.below(axes.size() - times + 1);

  Indices indices(axes.size());
  Indices before(axes.size());  // Of an element to read, but for the lags.
  std::vector<std::string> heads;
  for (std::size_t level = 0; level < axes.size(); ++level) {
    const std::size_t axis = axes[level];
    const std::string range = expressions_.range_over(array.shape[axis], scope);
    const std::string& name = indices[axis] = before[axis] = scope.counters.back().name;
    const bool is_time = level >= first_time && level < first_time + times;
    const bool reversed = is_time && dice_.chance(0.3);
    heads.push_back(concat(is_time ? "scan " : "for ", range, reversed ? " reversed" : ""));
    if (is_time) before[axis] += reversed ? " + " : " - ";
    if (level >= first_time + times)
      before[axis] = expressions_.expand(concat('`', name, '|', name, " + 1|$i % 3`"), scope, 0);
  }
  const auto earlier = [&](const std::string& lag, const std::string& inner_lag) {
    Indices at = before;
    at[axes[first_time]] += lag;
    if (times == 2) at[axes[first_time + 1]] += inner_lag;
    return concat('(', element_of(array, at), " ?? `0|$c`)");
  };
  const std::string lag = expressions_.fresh("k");
  const std::string window = concat(earlier(lag, "`0|1`"), " for 1 <= ", lag, " < `4|radius + 2`)");
  std::string pattern = concat("0.3 * $f(", earlier("`1|1|2|max(radius, 1)`", "`0|1|-1`"), ") + ");
  if (times == 2) pattern += concat("0.3 * sin($r) * ", earlier("0", "`1|2`"), " + ");
  if (dice_.chance(0.3)) {
    pattern += concat("0.1 * sum(sin($r) * ", window, " + ");
  } else if (dice_.chance(0.3)) {
    pattern += concat("0.3 * max(0.37 * ", lag, " + ", window, " + ");
  }
  const std::string own = element_of(array, indices);
  Body body = [&] {
    line(concat(own, expressions_.expand(concat("` = | += `", pattern, "`$x|sin($r)`"), scope, 1)));
    if (targets.empty() || dice_.chance(0.5) || first_time + times < axes.size()) return;
    scope.reals.push_back(own);
    add(targets.front(), scope);
  };
  std::for_each(heads.rbegin(), heads.rend(), [&](const std::string& head) {
    body = [this, head, inner = std::move(body)] { block(head, inner); };
  });
  body();
}

void Statements::triangle(const Target& target, Scope scope) {
  const Extent extent{dice_.pick(scope.size_names)};
  if (scope.trips * expressions_.value_of(extent) * expressions_.value_of(extent) > 30 * kMostTrips)
    return nest(target, scope, {target}, 1);
  Scope terms = scope;
  std::string ranges = expressions_.range_over(extent, scope);
  const std::string outer = scope.counters.back().name;
  expressions_.range_over(extent, terms);
  const std::string inner = terms.counters.back().name;
  if (const Extent other{dice_.pick(scope.size_names)};
      other != extent && expressions_.affords(other, scope) && dice_.chance(0.5)) {
    ranges += ", " + expressions_.range_over(other, scope);
    expressions_.enter(scope.counters.back(), terms);
  }
  const std::string size = extent.text();
  const std::string range =
      concat(" for `", inner, " < ", outer, '|', inner, " <= ", outer, '|', outer, " <= ", inner,
             " < ", size, '|', outer, " + 1 < ", inner, " < ", size, "``)|)| if $b)`");
  const std::string fold = dice_.chance(0.7) ? concat("sum($r / ", size, range)
                                             : concat("prod(1 + sin($r) / ", size, range);
  block("for " + ranges, [&] {
    scope.reals.push_back(expressions_.fresh("v"));
    line(concat("let ", scope.reals.back(), " = ", expressions_.expand(fold, terms, 1)));
    add(target, scope);
  });
}

}  // namespace og::test
