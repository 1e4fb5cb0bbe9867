#include "tests/cpp/random/expressions.h"

#include "jit/support/text.h"

namespace og::test {
namespace {

using Patterns = std::initializer_list<const char*>;

// clang-format off
constexpr Patterns kArithmetic = {
    "($r + $r)", "($r - $r)", "($r * $r)", "($r * $r)", "($r * $x + $r)", "(-$r)", "($c * $r)",
    "(($r) ** 2)", "lerp($r, $r, $r)", "($r / (1 + ($r) ** 2))", "($r if $b else $r)"};
constexpr Patterns kFunctions = {
    "sin($r)", "cos($r)", "tan(sin($r))", "asin(0.5 * tanh($r))", "acos(0.5 * cos($r))", "atan($r)",
    "atan2($r, 2 + sin($r))", "sinh(atan($r))", "cosh(erf($r))", "tanh($r)", "sigmoid($r)",
    "softplus($r)", "erf($r)", "exp(-($r) ** 2)", "exp($x)", "exp2(sin($r))", "expm1(tanh($r))",
    "log(1.5 + sin($r))", "log2(1 + ($r) ** 2)", "log1p(($r) ** 2)", "sqrt(0.5 + ($r) ** 2)",
    "rsqrt(1 + ($r) ** 2)", "((1.5 + sin($r)) ** tanh($r))", "((2 + cos($r)) ** ($i % 4 - 2))",
    "abs($e)", "min($e, $e)", "max($e, $e)", "clamp($e, -0.4375, 0.3)", "sign($x)",
    "floor(2 * $e)", "ceil($e)", "round(3 * $e)", "trunc(2 * $e)", "($e % 0.7)", "($e // 0.7)",
    "(0.25 * ($i % 5))", "($r * $b)", "fraction(3 * $e)", "safe_root($e)"};
constexpr Patterns kExact = {
    "($e + $x)", "($x - $e)", "($e * $x)", "($c * $e + $c)", "($e / ($x + 3))", "sqrt($x + 2.5)",
    "($e + 0.3 * ($i % 3))"};
constexpr Patterns kIntegers = {
    "($i + $i)", "($i - $i)", "($i * 2 + 1)", "($i // 2)", "($i % 3)", "($i // $i)", "($i % $i)",
    "(-(1 + $i))", "min($i, $i)", "max($i, $i)", "abs($i)", "sign($i)", "($i & 6)", "($i | 1)",
    "($i ^ $i)", "($i >> 1)", "(1 << ($i & 3))", "($i * 2654435761 % 7)", "($i if $b else $i)",
    "int($b)", "int(floor(4 * $e))", "int(floor(4 * $e))", "int(round(3 * $e))", "int(5 * $e)"};
constexpr Patterns kComparisons = {
    "($e < $c * $e)", "($e > $c)", "($e >= 0)", "(-0.4 < $e <= 0.6)", "($i % 3 < $i)", "($i == $i // 2)",
    "($i != $i)", "($i % 2 == 0)"};
constexpr Patterns kLogic = {"($b and $b)", "($b or $b)", "(not $b)", "(flip or $b)",
                             "(mode == \"second\" and $b)", "(mode != \"first\" or $b)"};
constexpr Patterns kConstants = {"0.5", "0.3", "1.25", "(-0.7)", "gain", "0.1"};
// clang-format on

}  // namespace

const std::string_view kHelperFunctions = R"(
fn fraction(x) = x - floor(x)
fn safe_root(x) = sqrt(x) if x > 0.125 else 0
fn sample(row[K], at) {
  let cell = int(floor(at))
  return lerp(row[cell] ?? 0, row[cell + 1] ?? 0, fraction(at))
}
)";

std::string Expressions::fresh(char letter) { return concat(letter, ++names_); }

std::string Expressions::expand(std::string_view pattern, const Scope& scope, int depth) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    switch (pattern[at] == '$' ? pattern[++at] : '\0') {
      case 'r': text += real(scope, depth); break;
      case 'e': text += exact(scope, depth); break;
      case 'i': text += integer(scope, depth); break;
      case 'b': text += boolean(scope, depth); break;
      case 'x': text += read(Type::kReal, scope, depth, true); break;
      case 'c': text += dice_.pick(kConstants); break;
      default: text += pattern[at];
    }
  }
  return text;
}

std::string Expressions::value(Type type, const Scope& scope, int depth) {
  if (type == Type::kReal) return real(scope, depth);
  return type == Type::kInt ? integer(scope, depth) : boolean(scope, depth);
}

std::string Expressions::value_to_write(Type type, const Scope& scope, int depth) {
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
  if (dice_.chance(0.2)) return real_reduction(scope, depth - 1);
  if (dice_.chance(0.06)) return on_a_slice(scope, depth - 1);
  return expand(dice_.pick(dice_.chance(0.65) ? kArithmetic : kFunctions), scope, depth - 1);
}

std::string Expressions::exact(const Scope& scope, int depth) {
  if (depth > 0 && dice_.chance(0.5)) return expand(dice_.pick(kExact), scope, depth - 1);
  if (!scope.exact_reals.empty() && dice_.chance(0.3)) return dice_.pick(scope.exact_reals);
  return read(Type::kReal, scope, depth, true);
}

std::string Expressions::integer(const Scope& scope, int depth) {
  if (depth > 0 && dice_.chance(0.15)) {
    switch (dice_.between(0, 3)) {
      case 0: return reduction("argmax", "$x", scope, 0);
      case 1: return reduction("argmin", dice_.pick({"$x", "$i"}), scope, 0);
      case 2: return reduction("sum", dice_.pick({"int($b)", "$i"}), scope, depth - 1);
      default: return concat("max(", reduction("max", "$i", scope, depth - 1), ", -1)");
    }
  }
  if (depth > 0 && dice_.chance(0.6)) return expand(dice_.pick(kIntegers), scope, depth - 1);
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
  if (!function.starts_with("arg") && function != "prod" && dice_.chance(0.15)) {
    ranges += ", " + range(inner);
  }
  if (dice_.chance(0.2)) ranges += " if " + boolean(inner, 0);
  std::string text = concat(function, '(', expand(term, inner, depth), " for ", ranges, ')');
  const std::int64_t terms = inner.trips / scope.trips;
  return function == "sum" && term == "$r" && terms > 4 ? concat('(', text, " / ", terms, ')')
                                                        : text;
}

std::string Expressions::real_reduction(const Scope& scope, int depth) {
  // An outer min or max keeps the infinity of an empty one out of the arithmetic.
  switch (dice_.between(0, 9)) {
    case 0: return concat("max(", reduction("max", "$e", scope, depth), ", -2.7)");
    case 1: return concat("min(", reduction("min", "$e", scope, depth), ", 2.7)");
    case 2:
      return reduction("prod", dice_.pick({"$x", "(1 + 0.2 * sin($r))"}), scope, depth - 1, 5);
    case 3: {
      Scope inner = scope;
      const Extent extent{.major = "N", .plus_one = true};
      const std::string ranges = range_over(affords(extent, scope) ? extent : Extent{"2"}, inner);
      return concat("(0.25 * logsumexp(", real(inner, depth), " for ", ranges, "))");
    }
    default: return reduction("sum", "$r", scope, depth);
  }
}

std::string Expressions::on_a_slice(const Scope& scope, int depth) {
  const Array& array = *choose_array(Type::kReal, scope, true);
  if (array.shape.empty()) return array.name;
  const std::size_t open = dice_.below(array.shape.size());
  std::vector<std::string> indices;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const Element chosen = axis == open ? Element{":"} : index(array.shape[axis], scope, 0);
    if (!chosen.exists) return real(scope, depth);
    indices.push_back(chosen.text);
  }
  const std::string slice = concat(array.name, '[', join(indices, ", "), ']');
  if (affords(array.shape[open], scope) && dice_.chance(0.3)) {
    return concat("(0.25 * norm(", slice, "))");
  }
  return concat("sample(", slice, ", 1.3 + 2 * ", exact(scope, depth), ')');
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
  if (!chosen.exists) {
    const char* other = type == Type::kReal  ? dice_.pick({"0", "0", "0.6", "-gain"})
                        : type == Type::kInt ? dice_.pick({"0", "-1"})
                                             : dice_.pick({"false", "true"});
    text = dice_.chance(0.8) ? concat('(', text, " ?? ", other, ')')
                             : concat('(', text, " if inside(", text, ") else ", other, ')');
  }
  return type == Type::kReal && array.terms > 4 ? concat('(', text, " / ", array.terms, ')') : text;
}

}  // namespace og::test
