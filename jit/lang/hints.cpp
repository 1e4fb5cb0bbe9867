#include "jit/lang/hints.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "jit/lang/mistake.h"

namespace og::lang {
namespace {

struct Habit {
  std::string_view spellings;  // With a space between them.
  std::string_view hint;
};

constexpr Habit kHabits[] = {
    {"&& ∧", "write 'and'"},
    {"|| ∨", "write 'or'"},
    {"! ¬", "write 'not'"},
    {"~", "write 'not c' for a bool, or '-1 - n' to flip the bits of an int"},
    {"? where select", "write 'a if condition else b'"},
    {"++", "write '+= 1' to add to an accumulator; a loop counts by itself: 'for i < N'"},
    {"*= /= //= %= **= &= |= ^= <<= >>=",
     "only '=', '+=' and '-=' write; for a product, write 'prod(x[i] for i < N)'"},
    {":=", "write 'let name = value'"},
    {"===", "write '=='"},
    {"!== <> ≠", "write '!='"},
    {"=> →", "write '->' before an op's outputs, or '>=' to compare"},
    {"@ matmul einsum", "write the sum out: 'sum(a[i, k] * b[k, j] for k < K)'"},
    {"/* \"\"\"", kCommentHint},
    {"\\", "a line goes on by itself inside brackets, or after an operator"},
    {"…", "write three dots: '...'"},
    {"..", "write a range as 'i < N' or 'lo <= i < hi'"},
    {"...", "'...' stands only first in a shape of the signature; the body leaves those axes out"},
    {"− ‐ ‑ ‒ – —", "that is a typeset minus sign or dash: write '-'"},
    {"× · ⋅ ∗", "write '*'"},
    {"÷", "write '/'"},
    {"≤", "write '<='"},
    {"≥", "write '>='"},
    {"² ³ pow powf power square", "write a power as 'x ** 2'"},
    {"“ ” „ ‘ ’ ‚ « »", "that is a curly quote: write plain ones, as in \"text\""},
    {"True TRUE", "write 'true'"},
    {"False FALSE", "write 'false'"},
    {"PI M_PI π", "write 'pi'"},
    {"Inf INFINITY infinity ∞", "write 'inf'"},
    {"NaN NAN", "write 'nan'"},
    {"None null NULL nullptr",
     "there is no empty value; 'x[i] ?? 0' gives a default, and 'present(x)' tests an optional "
     "input"},
    {"def func function lambda void __global__",
     "write 'op name(x[N]) -> y[N] { ... }', or 'fn name(a) = ...' for a helper"},
    {"import from include", R"(write 'import "shapes.og"', outside any op or fn)"},
    {"elif elseif elsif", "write 'else if'"},
    {"while do", "write 'scan k < most { ... }', and leave it with 'if condition { break }'"},
    {"in range arange", "write a range as 'i < N' or 'lo <= i < hi'"},
    {"continue", "put the rest of the work under 'if condition { ... }'"},
    {"pass", "an empty block is '{ }'"},
    {"assert raise throw", "write 'require condition, \"message\"'"},
    {"const auto mut", "write 'let name = value', or 'var name = value' for one that changes"},
    {"float double float32 float64 f32 f64",
     "the type is called 'real'; only an output takes a format, such as f32"},
    {"long int32 int64 i32 i64",
     "the type is called 'int'; only an output takes a format, such as i32"},
    {"bool", "compare instead: 'x != 0'"},
    {"len size shape", "sizes are named in the signature: with 'x[N]', write 'N'"},
    {"mean avg", "write 'sum(x[i] for i < N) / N'"},
    {"clip", "write 'clamp(x, lo, hi)'"},
    {"relu", "write 'max(x, 0)'"},
    {"maximum fmax fmaxf", "write 'max(a, b)'"},
    {"minimum fmin fminf", "write 'min(a, b)'"},
    {"mod fmod", "write 'a % b'"},
    {"ln", "write 'log'"},
    {"isinf", "write 'abs(x) == inf'"},
    {"detach", "write 'stop_gradient(x)'"},
    {"exp10", "write '10 ** x'"},
    {"arcsin arccos arctan arctan2", "write 'asin', 'acos', 'atan' or 'atan2'"},
    {"arcsinh arccosh arctanh", "write 'asinh', 'acosh' or 'atanh'"},
    {"gammaln gamma tgamma", "'lgamma' is the logarithm of the gamma function"},
    {"digamma", "write 'polygamma(0, x)'"},
    {"sinc", "write '1 if x == 0 else sin(x) / x'"},
    {"logit", "write 'log(x) - log1p(-x)'"},
    {"erfinv erfcx i0 j0", "it is not built in; write a series or an approximation as a 'fn'"},
    {"cumsum cumprod cummax cummin",
     "write a scan: 'scan i < N { y[i] = (y[i - 1] ?? 0) + x[i] }' is a running sum"},
    {"sort argsort topk median unique nonzero",
     "the language cannot sort or compact; do that first, and pass the result as an input"},
    {"rand randn random randint", "write 'uniform(seed, i)' or 'normal(seed, i)'"},
    {"complex conj imag angle fft", kComplexHint},
};

char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// The fewest insertions, deletions, replacements and swaps of neighbours, ignoring case.
std::size_t distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = lower_case(a[i - 1]) == lower_case(b[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> habit(std::string_view spelling) {
  const std::string wanted = concat(' ', spelling, ' ');
  for (const Habit& row : kHabits) {
    if (concat(' ', row.spellings, ' ').find(wanted) != std::string::npos) {
      return std::string(row.hint);
    }
  }
  return std::nullopt;
}

std::string stray_hint(char32_t character) {
  constexpr char32_t kFullWidth = U'！' - U'!';  // As Chinese and Japanese keyboards type them.
  if (character >= kFullWidth + '!' && character <= kFullWidth + '~') {
    return concat("that is a full-width form: write '", static_cast<char>(character - kFullWidth),
                  '\'');
  }
  return "it may be invisible, or look like another: delete it, or type this part again";
}

std::optional<std::string> did_you_mean(std::string_view word,
                                        std::span<const std::string_view> known) {
  constexpr std::size_t kLongest = 64;  // The distance takes quadratic time.
  if (word.size() > kLongest) return std::nullopt;
  std::optional<std::string> hint;
  std::size_t to_beat = word.size() / 3 + 1;
  for (const std::string_view candidate : known) {
    const std::size_t apart = distance(word, candidate);
    if (apart >= to_beat) continue;
    to_beat = apart;
    hint = concat("did you mean ", quoted(candidate), '?');
  }
  return hint;
}

}  // namespace og::lang
