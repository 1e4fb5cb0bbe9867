#include "tests/cpp/random/expressions.h"

#include "jit/support/error.h"
#include "jit/support/split.h"
#include "jit/support/text.h"

namespace og::test {
namespace {

using Patterns = std::initializer_list<const char*>;

// clang-format off
constexpr Patterns kArithmetic = {
    "($r + $r)", "($r - $r)", "($r * $r)", "($r * $r)", "($r * $x + $r)", "(-$r)", "($c * $r)",
    "(($r) ** 2)", "lerp($r, $r, $r)", "($r / (1 + ($r) ** 2))", "($r if $b else $r)"};
constexpr Patterns kSmooth = {
    "sin($r)", "cos($r)", "tan(sin($r))", "asin(0.5 * tanh($r))", "acos(0.5 * cos($r))", "`atan($r)|atan2($r, 1)`",
    "atan2($r, 2 + sin($r))", "sinh(atan($r))", "cosh(erf($r))", "tanh($r)", "sigmoid($r)",
    "softplus($r)", "erf($r)", "exp(-($r) ** 2)", "exp($x)", "exp2(sin($r))", "expm1(tanh($r))",
    "log(1.5 + sin($r))", "log2(1 + ($r) ** 2)", "log1p(($r) ** 2)", "sqrt(0.5 + ($r) ** 2)",
    "rsqrt(1 + ($r) ** 2)", "((1.5 + sin($r)) ** tanh($r))", "((2 + cos($r)) ** ($i % 4 - 2))",
    "(sin($r) ** `1|3|5`)", "(($r) ** 0)", "((2 + cos($r)) ** -2)", "($r / (N + 1))", "straight_through($r)"};
constexpr Patterns kKinked = {
    "abs($t)", "min($t, $t)", "max($t, $t)", "clamp($t, `-0.5|-0.4375`, `0.25|$t|inf`)", "sign($x)",
    "(abs($t) ** `2.5|(3.5 + sin($r))`)", "floor(2 * $e)", "ceil($e)", "round(`2|3` * $e)",
    "trunc(2 * $e)", "($e % `0.7|-0.5|($x + 2)`)", "($e // `0.7|0.25`)", "fraction(3 * $e)",
    "(0.25 * ($i % 5))", "($i % 4 / 2)", "real(`$b|$i % 3`)", "($r * $b)"};
// The side not taken is singular.
constexpr Patterns kGuarded = {
    "safe_root($e)", "(0 if $e <= 0.125 else log($=))", "($r if $x < 0.25 else 1 / $=)",
    "(0 if isnan($x) else $=)", "(0.5 if not isfinite($e) else $=)",
    "root_if_positive(sqrt($e), $=)", "max(sqrt(max($e, 0)), 0.4375)",
    "(`nan|inf` if $x > 2 and isfinite($=) else $r)"};
constexpr Patterns kOrdered = {
    "settle($r)", "newton_root(1.5 + $x)", "(0.25 * halvings(2 + $x))"};
constexpr Patterns kVectorsAndNoise = {
    "erfc($r)", "lgamma(2.5 + sin($r))", "polygamma(`0|1`, 2.5 + sin($r))", "log10(1.5 + sin($r))",
    "cbrt(2 + sin($r))", "hypot($r, 1.5 + sin($r))", "asinh($r)", "acosh(2.5 + sin($r))",
    "atanh(0.5 * sin($r))", "dot([$r, $x], [$x, $c])", "cross([$r, $x, 1], [$x, 0.5, $x])[$i % 3]",
    "[$r, $r][$i & 1]", "([$r, $x] if $b else [$x, 1])[`0|1`]", "($r * TABLE[$i % 2, `0|1|$i & 1`])",
    "(TABLE[1, 0] * weights[`2|$i % 3`] * $r)", "($r * taps[`0|1`] / 2)", "both_parts($r, $x)",
    "($r * uniform(seed, $i))", "($r if uniform(seed, $i, $i) < HALF else 0)", "(0.3 * normal(seed, $i))"};
constexpr Patterns kExact = {
    "($e + $x)", "($x - $e)", "($e * $x)", "($c * $e + $c)", "($e / ($x + 3))", "sqrt($x + 2.5)",
    "($e + 0.3 * ($i % 3))", "(-$e)", "($e / `0.3|gain|3`)", "($x * $x - $x * $x)"};
// Quarters give these without rounding.
constexpr Patterns kUnrounded = {
    "$x", "$x", "($x - $x)", "($x * $x + $x)", "(0.5 * $x + 0.25)", "(-$x)"};
constexpr Patterns kIntegers = {
    "($i + $i)", "($i - $i)", "($i * 2 + 1)", "($i // `2|step|-3`)", "($i % `3|step|-3`)",
    "($i // $i)", "($i % $i)", "(-(1 + $i))", "min($i, $i)", "max($i, $i)", "clamp($i, -1, $i)",
    "`abs|abs|floor`($i)", "sign($i)", "($i & 6)", "($i | 1)", "($i ^ $i)", "($i >> 1)",
    "(1 << ($i & 3))", "($i if $b else $i)", "`int($b)|($b + $b)`", "int(floor(4 * $e))",
    "int(`floor|ceil`(4 * $e))", "int(round(3 * $e))", "int(5 * $e)",
    "int(`floor|ceil|round|trunc`($i % 1000 / `2|step|-3`))", "int(N * `1.5|0.29`)"};
// These pass 32 bits, and some wrap.
constexpr Patterns kWideIntegers = {
    "($i * 2654435761 % 7)", "(hash($i, $i) % (N + 1))", "($i * $i)", "(($i) ** `2|3`)",
    "($i << $i)", "($i >> $i)", "int(1e12 * floor(4 * $x))", "($i + `0x7fffffff|0x7fffffffffffffff`)",
    "(($i - 0x100000000) `%|//` 5)", "(($i << `31|61`) >> `30|60`)"};
constexpr Patterns kComparisons = {
    "($e < $c * $e)", "($e > $c)", "($e >= 0)", "(-0.4 < $e <= 0.5)", "($x `==|!=` $x)",
    "($i % 3 < $i)", "($i `<=|>|>=` $i)", "($i == $i // 2)", "($i != $i)", "($i % `2|step` == 0)",
    "(inside($u) and $= > 0)"};
constexpr Patterns kLogic = {"($b and $b)", "($b or $b)", "(not $b)", "(flip or $b)",
                             "(mode == \"second\" and $b)", "(mode != \"first\" or $b)",
                             "($b if $b else `$b|true|false`)"};
constexpr Patterns kConstants = {"0.5", "0.3", "1.25", "(-0.7)", "gain", "1e-1", "(pi / 4)"};
constexpr Patterns kFunctionNames = {"real", "real", "sin", "tanh", "atan", "erf", "sigmoid"};
// clang-format on

}  // namespace

std::string Expressions::fresh(std::string_view stem) { return concat(stem, ++names_); }

Type Expressions::any_type() {
  return dice_.chance(0.75) ? Type::kReal : dice_.pick({Type::kInt, Type::kInt, Type::kBool});
}

std::string Expressions::expand(std::string_view pattern, const Scope& scope, int depth) {
  std::string text;
  std::string filling;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '`') {
      const std::size_t end = pattern.find('`', ++at);
      text += expand(dice_.pick(split(pattern.substr(at, end - at), "|")), scope, depth);
      at = end;
    } else if (pattern[at] == '$') {
      if (pattern[++at] != '=') filling = hole(pattern[at], scope, depth);
      text += filling;
    } else {
      text += pattern[at];
    }
  }
  return text;
}

std::string Expressions::hole(char letter, const Scope& scope, int depth) {
  switch (letter) {
    case 'r': return real(scope, depth);
    case 'e': return exact(scope, depth);
    case 't': return choosable(scope, depth);
    case 'i': return integer(scope, depth);
    case 'b': return boolean(scope, depth);
    case 'x': return read(Type::kReal, scope, depth, true);
    case 'c': return dice_.pick(kConstants);
    case 'f': return dice_.pick(kFunctionNames);
    case 'u': {
      Scope guarded = scope;
      guarded.trusted.clear();
      return element(*scope.readable.front(), guarded, depth).text;
    }
    default: throw InternalError(concat("a pattern has the unknown hole $", letter));
  }
}

std::string Expressions::value(Type type, const Scope& scope, int depth) {
  if (type == Type::kReal) return real(scope, depth);
  return type == Type::kInt ? integer(scope, depth) : boolean(scope, depth);
}

std::string Expressions::value_to_write(Type type, const Scope& scope, int depth) {
  // An int that is stored as it was named is one that a derivative reads back.
  if (type == Type::kInt && !scope.ints.empty() && dice_.chance(0.4)) return scope.ints.back();
  std::string text = value(type, scope, depth);
  const auto use = [&](Type kind, const std::string& term) {
    if (type != Type::kReal || dice_.chance(0.25)) return;
    const std::string bounded = kind == Type::kInt ? concat("(0.25 * (", term, " % 5))") : term;
    text = concat('(', text, dice_.pick({" + ", " * "}), bounded, ')');
  };
  const Array& array = *scope.readable.back();
  if (!array.is_input) use(array.type, read(array, scope, 1));
  if (!scope.reals.empty()) use(Type::kReal, scope.reals.back());
  if (!scope.ints.empty()) use(Type::kInt, scope.ints.back());
  if (!scope.bools.empty()) use(Type::kBool, scope.bools.back());
  return text;
}

std::string Expressions::real(const Scope& scope, int depth) {
  if (depth <= 0 || dice_.chance(0.15)) {
    if (!scope.reals.empty() && dice_.chance(0.4)) return dice_.pick(scope.reals);
    return read(Type::kReal, scope, depth);
  }
  if (program_.has_scans && dice_.chance(0.07)) return with_a_scan(scope, depth - 1);
  if (program_.works_in_place && dice_.chance(0.25))
    return expand(dice_.pick(kVectorsAndNoise), scope, depth - 1);
  if (dice_.chance(0.2)) return real_reduction(scope, depth - 1);
  if (dice_.chance(0.08)) return on_a_slice(scope, depth - 1);
  const Patterns patterns =
      dice_.chance(0.5) ? kArithmetic
                        : dice_.pick({kSmooth, kSmooth, kSmooth, kKinked, kKinked, kGuarded});
  return expand(dice_.pick(patterns), scope, depth - 1);
}

std::string Expressions::with_a_scan(const Scope& scope, int depth) {
  switch (dice_.between(0, 4)) {
    case 0: return reduction("prod", "(1 + 0.05 * sin($r))", scope, depth, 40);
    case 1: return concat("tanh(", reduction("max", "halvings(2 + $x)", scope, depth), ')');
    default: return expand(dice_.pick(kOrdered), scope, depth);
  }
}

std::string Expressions::exact(const Scope& scope, int depth) {
  if (depth > 0 && dice_.chance(0.5)) return expand(dice_.pick(kExact), scope, depth - 1);
  if (!scope.exact_reals.empty() && dice_.chance(0.3)) return dice_.pick(scope.exact_reals);
  return read(Type::kReal, scope, depth, true);
}

std::string Expressions::choosable(const Scope& scope, int depth) {
  return program_.coarse ? expand(dice_.pick(kUnrounded), scope, depth - 1) : exact(scope, depth);
}

std::string Expressions::integer(const Scope& scope, int depth) {
  if (depth > 0 && dice_.chance(0.15)) return int_reduction(scope, depth - 1);
  if (depth > 0 && dice_.chance(0.6)) {
    return expand(dice_.pick(dice_.chance(0.8) ? kIntegers : kWideIntegers), scope, depth - 1);
  }
  if (!scope.ints.empty() && dice_.chance(0.4)) return dice_.pick(scope.ints);
  if (depth >= 0 && dice_.chance(0.4)) return read(Type::kInt, scope, depth);
  if (!scope.counters.empty() && dice_.chance(0.85)) return dice_.pick(scope.counters).name;
  return dice_.pick({"0", "1", "2", "radius", "N"});
}

std::string Expressions::boolean(const Scope& scope, int depth) {
  if (!scope.bools.empty() && dice_.chance(0.3)) return dice_.pick(scope.bools);
  if (depth >= 0 && dice_.chance(0.15)) return read(Type::kBool, scope, depth);
  if (depth > 0 && dice_.chance(0.12)) {
    return reduction(dice_.pick({"any", "all"}), "$b", scope, depth - 1);
  }
  const bool compound = depth > 0 && dice_.chance(0.3);
  return expand(dice_.pick(compound ? kLogic : kComparisons), scope, depth - 1);
}

std::string Expressions::reduction(std::string_view function, std::string_view term,
                                   const Scope& scope, int depth, std::int64_t limit) {
  Scope inner = scope;
  std::string ranges = range(inner, limit);
  if (!function.starts_with("arg") && dice_.chance(0.15)) {
    ranges += ", " + range(inner, function == "prod" ? 2 : limit);
  }
  if (dice_.chance(0.2)) ranges += " if " + boolean(inner, 0);
  std::string text = concat(function, '(', expand(term, inner, depth), " for ", ranges, ')');
  const std::int64_t terms = inner.trips / scope.trips;
  return function == "sum" && term == "$r" && terms > 4 ? concat('(', text, " / ", terms, ')')
                                                        : text;
}

std::string Expressions::real_reduction(const Scope& scope, int depth) {
  // The outer function keeps the infinity of an empty one out of the arithmetic.
  switch (dice_.between(0, 10)) {
    case 0: return concat("max(", reduction("max", "$t", scope, depth), ", -2.7)");
    case 1: return concat("min(", reduction("min", "$t", scope, depth), ", 2.7)");
    case 2: return concat("tanh(", reduction(dice_.pick({"max", "min"}), "$t", scope, depth), ')');
    case 3: return reduction("prod", "`$x|(1 + 0.2 * sin($r))`", scope, depth - 1, 5);
    case 4: {
      const char* term = "`$r|$r|($r if $b else -inf)`";
      return concat("sigmoid(0.25 * ", reduction("logsumexp", term, scope, depth), ')');
    }
    default: return reduction("sum", "$r", scope, depth);
  }
}

std::string Expressions::int_reduction(const Scope& scope, int depth) {
  switch (dice_.between(0, 6)) {
    case 0:
    case 1: return reduction("argmax", "`$t|$t|$i`", scope, 0);
    case 2: return reduction("argmin", "`$t|$t|$i`", scope, 0);
    case 3: return reduction("sum", "`$b|$i`", scope, depth);
    case 4: return reduction("prod", "$i", scope, depth, 5);
    default: return reduction(dice_.pick({"max", "min"}), "$i", scope, depth);
  }
}

std::string Expressions::on_a_slice(const Scope& scope, int depth) {
  const Array& array = *choose_array(Type::kReal, scope, true);
  if (array.shape.empty()) return array.name;
  std::vector<std::size_t> open{dice_.below(array.shape.size()), dice_.below(array.shape.size())};
  if (open[0] == open[1] || dice_.chance(0.4)) open.pop_back();
  const std::optional<std::string> kept = slice(array, open, scope);
  if (!kept) return real(scope, depth);

  const auto call = [&](std::string_view function, std::string_view arguments) {
    return concat(function, '(', *kept, expand(arguments, scope, depth), ')');
  };
  if (open.size() == 2) return call("bilinear", ", 0.75 + $e, 1.3 + 2 * $e");
  if (!affords(array.shape[open[0]], scope) || dice_.chance(0.4)) {
    return call("sample", ", `1.3|1` + 2 * $e");
  }
  switch (dice_.between(0, 2)) {
    case 0: return concat("(0.25 * ", call("norm", ""), ')');
    case 1: return call("mean_above", ", $e");
    default:
      return concat("mean_product(", *kept, ", ", slice(array, open, scope).value_or(*kept), ')');
  }
}

const Array* Expressions::choose_array(Type type, const Scope& scope, bool only_inputs) {
  // Prefer one that the loops in scope cover, and above all the innermost.
  const Array* best = nullptr;
  double best_score = 0;
  for (const Array* array : scope.readable) {
    if (array->type != type || (only_inputs && !array->is_input)) continue;
    double score = 3 * dice_.fraction() + (array->is_input ? 0 : 0.7);
    for (const Extent& extent : array->shape) {
      if (indices_in_range(extent, scope).empty()) score -= 0.7;
      if (!scope.counters.empty() && scope.counters.back().extent == extent) score += 0.7;
    }
    if (best != nullptr && score < best_score) continue;
    best = array;
    best_score = score;
  }
  return best;
}

std::string Expressions::read(Type type, const Scope& scope, int depth, bool only_inputs) {
  const Array* array = choose_array(type, scope, only_inputs);
  return array != nullptr ? read(*array, scope, depth) : value(type, scope, -1);
}

std::string Expressions::read(const Array& array, const Scope& scope, int depth) {
  const Type type = array.type;
  const Element chosen = element(array, scope, depth);
  std::string text = chosen.text;
  if (!chosen.exists()) {
    const char* other = type == Type::kReal ? dice_.pick({"0", "0", "0.625", "-gain", "(gain / 2)"})
                        : type == Type::kInt ? dice_.pick({"0", "-1", "abs(radius)"})
                                             : dice_.pick({"false", "true"});
    text = dice_.chance(0.7) ? concat('(', text, " ?? ", other, ')')
                             : concat('(', text, " if ", guard(chosen), " else ", other, ')');
  }
  return type == Type::kReal && array.terms > 4 ? concat('(', text, " / ", array.terms, ')') : text;
}

}  // namespace og::test
