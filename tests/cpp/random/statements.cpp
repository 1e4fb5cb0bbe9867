#include "tests/cpp/random/statements.h"

#include <algorithm>

#include "jit/support/split.h"
#include "jit/support/text.h"
#include "tests/cpp/random/motifs.h"

namespace og::test {

void Statements::write(const std::vector<Array*>& outputs, Scope& scope) {
  Targets targets;
  for (Array* output : outputs) targets.push_back({output, scope.trips});
  if (dice_.chance(0.25)) definition(scope, {}, 2);
  if (dice_.chance(0.45)) {
    assign(*outputs[0], {}, scope, {targets.begin() + 1, targets.end()});
  } else {
    for (int nests = dice_.pick({1, 1, 2}); nests > 0; --nests) nest(targets[0], scope, targets, 2);
  }
  if (outputs.size() > 1 && outputs[1]->terms == 0) {
    dice_.chance(0.3) ? assign(*outputs[1], {}, scope, {})
                      : nest(targets[1], scope, {targets[1]}, 1);
  }
  scope.readable.insert(scope.readable.end(), outputs.begin(), outputs.end());
}

void Statements::write_by_segments(Array& output, Scope& scope) {
  const Target target{&output, scope.trips};
  Scope outer = scope;
  std::string ranges = expressions_.range_over({"S"}, outer);
  const Extent axis = scope.cuts->cuts.value();
  const Array& data = *scope.readable.front();
  for (const Extent& extent : data.shape) {
    if (extent != axis && expressions_.affords(extent, outer))
      ranges += ", " + expressions_.range_over(extent, outer);
  }
  block("for " + ranges, [&] {
    for (int folds = dice_.between(0, 2); folds > 0; --folds) {
      Scope terms = outer;
      const std::optional<std::string> range = expressions_.segment(terms);
      if (!range) break;
      const std::string fold = concat(
          "`tanh(0.1 * sum($r|tanh(0.1 * sum($r|sigmoid(0.25 * "
          "logsumexp($r|tanh(max($t|sin(argmin($t` for ",
          *range, "`))|))| if $b))`");
      outer.reals.push_back(expressions_.fresh("v"));

      line(concat("let ", outer.reals.back(), " = ", expressions_.expand(fold, terms, 1)));
    }
    const std::optional<std::string> range =
        dice_.chance(0.7) ? expressions_.segment(outer) : std::nullopt;
    const Body body = [&] { fill(target, outer, {target}, 1); };
    range ? block("for " + *range, body) : body();
  });
  scope.readable.push_back(&output);
}

void Statements::fill_in(std::string_view pattern, const Scope& scope) {
  std::vector<Scope> scopes{scope};
  for (const std::string& text : split(pattern, "\n")) {
    const std::string content = text.substr(text.find_first_not_of(' '));
    text_ += expressions_.expand(text, scopes.back(), 1) + '\n';
    if (content.starts_with('}')) scopes.pop_back();
    if (!content.ends_with('{')) continue;
    Scope inner = scopes.back();
    for (const Scope::Counter& counter : counters_of(content)) expressions_.enter(counter, inner);
    scopes.push_back(std::move(inner));
  }
}

void Statements::assign(const Array& array, const Indices& indices, Scope scope,
                        const Targets& others) {
  if (dice_.chance(0.35)) definition(scope, others, 1);
  if (!others.empty() && dice_.chance(0.4)) add(others[0], scope);
  if (indices.size() == array.shape.size()) {
    const Body body = [&] { store(array, indices, scope); };
    return dice_.chance(0.2) ? branch(scope, body) : body();
  }
  if (dice_.chance(0.75)) return assign_next_axis(array, indices, scope, others);

  // An index that is a new name loops by itself.
  Indices all = indices;
  while (all.size() < array.shape.size()) {
    expressions_.range_over(array.shape[all.size()], scope);
    all.push_back(scope.counters.back().name);
  }
  store(array, all, scope);
}

void Statements::assign_next_axis(const Array& array, const Indices& indices, const Scope& scope,
                                  const Targets& others) {
  const Extent& extent = array.shape[indices.size()];
  const auto assign_at = [&](const std::string& index, const Scope& at) {
    Indices longer = indices;
    longer.push_back(index);
    assign(array, longer, at, others);
  };
  const bool in_parts = dice_.chance(0.6);
  if (in_parts && extent == Extent{"2"}) {
    assign_at("0", scope);
    return assign_at("1", scope);
  }

  Scope inner = scope;
  std::string ranges = expressions_.range_over(in_parts ? Extent{extent.major} : extent, inner);
  std::vector<std::string> parts{inner.counters.back().name};
  if (in_parts && extent.minor == "2" && dice_.chance(0.5)) {
    parts = {"2 * " + parts[0], concat("2 * ", parts[0], " + 1")};
  } else if (in_parts && !extent.minor.empty()) {
    ranges += ", " + expressions_.range_over({extent.minor}, inner);
    parts[0] += concat(" * ", extent.minor, " + ", inner.counters.back().name);
  }
  block("for " + ranges, [&] {
    for (const std::string& index : parts) assign_at(index, inner);
  });
  if (in_parts && extent.plus_one) assign_at(extent.major, scope);
}

void Statements::store(const Array& array, const Indices& indices, const Scope& scope) {
  line(concat(array.name, indices.empty() ? "" : concat('[', join(indices, ", "), ']'), " = ",
              expressions_.value_to_write(array.type, scope, dice_.between(1, 3))));
}

void Statements::nest(const Target& target, Scope scope, const Targets& targets, int depth) {
  std::vector<Extent> axes = target.array->shape;
  if (dice_.chance(0.3)) dice_.shuffle(axes);
  std::vector<std::string> ranges;
  if (dice_.chance(0.3)) ranges.push_back(expressions_.range(scope));
  for (const Extent& extent : axes) {
    if (!expressions_.affords(extent, scope) || dice_.chance(0.15)) continue;
    ranges.push_back(expressions_.range_over(extent, scope));
  }
  if (ranges.empty() || dice_.chance(0.3)) ranges.push_back(expressions_.range(scope));
  block("for " + join(ranges, ", "), [&] { fill(target, scope, targets, depth); });
}

void Statements::fill(const Target& target, Scope scope, const Targets& targets, int depth) {
  while (dice_.chance(0.4)) definition(scope, targets, depth - 1);
  if (depth > 0 && dice_.chance(0.25)) {
    Scope inner = scope;
    const std::string range = expressions_.range(inner);
    block("for " + range, [&] { fill(target, inner, targets, depth - 1); });
  } else if (depth > 0 && dice_.chance(0.2)) {
    branch(scope, [&] { fill(target, scope, targets, depth - 1); });
  } else {
    add(target, scope);
  }
  if (dice_.chance(0.25)) add(dice_.pick(targets), scope);
}

void Statements::add(const Target& target, const Scope& scope) {
  Array& array = *target.array;
  const Element element = expressions_.element(array, scope, 2);
  if (expressions_.program().is_ragged && array.terms == 0 && array.type != Type::kBool &&
      dice_.chance(array.updates ? 0.1 : 0.4))
    array.extreme = dice_.pick({" max= ", " min= "});
  array.terms += std::max<std::int64_t>(scope.trips / target.declared_trips / element.spread, 1);
  const char* sign = array.type != Type::kBool && dice_.chance(0.2) ? " -= " : " += ";
  if (array.updates && dice_.chance(array.replacing)) sign = " = ";
  const Body body = [&] {
    if (!array.extreme.empty())
      return line(element.text + array.extreme +
                  expressions_.expand(array.type == Type::kReal ? "$t" : "$i", scope, 2));
    line(element.text + sign + expressions_.value_to_write(array.type, scope, dice_.between(1, 2)));
  };
  element.exists() ? body() : block("if " + expressions_.guard(element), body);
}

void Statements::definition(Scope& scope, const Targets& targets, int depth) {
  const std::string name = expressions_.fresh(dice_.chance(0.95) ? "v" : "λ");
  const auto let = [&](std::vector<std::string>& names, const std::string& value) {
    line(concat("let ", name, " = ", value));
    names.push_back(name);
  };
  const int kind = dice_.between(0, depth >= 0 ? 9 : 5);
  if (kind <= 1) return let(scope.reals, expressions_.value(Type::kReal, scope, 2));
  if (kind <= 3) return let(scope.ints, expressions_.value(Type::kInt, scope, 2));
  if (kind == 4) return let(scope.bools, expressions_.value(Type::kBool, scope, 1));
  if (kind > 5) return define_array(name, scope, targets, depth);
  let(scope.exact_reals, expressions_.expand("$e", scope, 2));
  scope.reals.push_back(name);
}

void Statements::define_array(const std::string& name, Scope& scope, Targets targets, int depth) {
  Array& array = arrays_.emplace_back(
      Array{name, expressions_.any_type(), expressions_.shape(dice_.pick({0, 0, 1, 1, 2}), scope)});
  if (!array.shape.empty() && dice_.chance(0.3)) {
    Scope inner = scope;
    const std::string ranges = join(array.shape, ", ", [&](const Extent& extent) {
      return expressions_.range_over(extent, inner);
    });
    line(concat("let ", name, '[', ranges, "] = ", expressions_.value(array.type, inner, 2)));
  } else {
    std::string declared = array.declaration();
    if (array.shape.empty()) declared.erase(name.size(), 2);
    line("acc " + declared);
    targets.push_back({&array, scope.trips});
    dice_.chance(0.1) ? assign(array, {}, scope, {}) : nest(targets.back(), scope, targets, depth);
  }
  scope.readable.push_back(&array);
}

void Statements::branch(const Scope& scope, const Body& body) {
  block("if " + expressions_.value(Type::kBool, scope, 1), body);
  if (dice_.chance(0.15)) block("else if " + expressions_.value(Type::kBool, scope, 0), body);
  if (dice_.chance(0.4)) block("else", body);
}

void Statements::block(const std::string& head, const Body& body) {
  line(head + " {");
  ++indentation_;
  body();
  --indentation_;
  line("}");
}

void Statements::line(const std::string& content) {
  text_ += concat(std::string(2 * indentation_, ' '), content,
                  dice_.chance(0.02) ? "  # Not code: } \" */\n" : "\n");
}

}  // namespace og::test
