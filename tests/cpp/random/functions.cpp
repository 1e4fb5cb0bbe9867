#include "tests/cpp/random/functions.h"

#include <string_view>

namespace og::test {
namespace {

// Each calls only those below it.
constexpr std::string_view kFunctions[] = {
    R"(fn bilinear(image[H, W], row, col) {
  let top = int(floor(row)); let left = int(floor(col))
  return sum(tent(row, i) * tent(col, j) * image[top + i, left + j] ?? 0 for i < 2, j < 2)
})",
    R"(fn sample(row[K], at) {
  let cell = int(floor(at))
  return lerp(row[cell] ?? 0, row[cell + 1] ?? 0, fraction(at))
})",
    R"(fn mean_above(row[K], least) {
  acc total
  acc count: int
  for k < K { if row[k] > least { total += row[k]; count += 1 } }
  return total / max(count, 1)
})",
    R"(fn settle(a) {
  var v = 0.0
  scan k < 3 { v = 0.5 * cos(v + a) }
  return v
})",
    R"(fn newton_root(a) {
  var r = 1.0
  scan k < 4 { r -= (r * r - a) / (2 * r) }
  return r
})",
    R"(fn halvings(a) {
  var v = a
  scan k < 50 { if not v > 0.3 { break }; v = 0.5 * v }
  return v
})",
    R"(fn spaced(image[H, W], row, col, gap) =
  image[row // gap, col // gap] ?? 0 if row % gap == 0 and col % gap == 0 else 0)",
    "fn both_parts(a, b) { let pair, gap = parts(a, b); let p, q = pair; return p * q + gap }",
    "fn parts(a, b) = [sin(a), b], a - b",
    "fn mean_product(a[K], b[K]) = sum(a[k] * b[k] for k < K) / (K + 1)",
    "fn distance(a[K], b[K]) = sum((a[k] - b[k]) ** 2 for k < K)",
    "fn hash(a, b) = (a ^ b * 2_654_435_761) & 0xffffffff",
    "fn tent(at, tap) = fraction(at) if tap == 1 else 1 - fraction(at)",
    "fn fraction(x) = x - floor(x)", "fn safe_root(x) = sqrt(x) if x > .125 else 0",
    "fn root_if_positive(root, x) { return root if x > .125 else 0 }",
    // Finite differences know nothing of stop_gradient, so its two uses cancel.
    "fn straight_through(x) = stop_gradient(x) + (x - stop_gradient(x))"};

constexpr std::string_view kOwnLerp = "fn lerp(a, b, t) = (1 - t) * a + t * b";

}  // namespace

std::string functions_called_in(const std::string& op, Dice& dice) {
  std::string text;
  const auto add_if_called = [&](std::string_view function) {
    const std::size_t name = function.find(' ') + 1;
    const std::string_view call = function.substr(name, function.find('(') + 1 - name);
    if ((op + text).find(call) != std::string::npos) text.append(function).push_back('\n');
  };
  for (const std::string_view function : kFunctions) add_if_called(function);
  if (dice.chance(0.2)) add_if_called(kOwnLerp);
  return text;
}

}  // namespace og::test
