#include "tests/cpp/random/motifs.h"

#include "jit/support/split.h"

namespace og::test {
namespace {

using Words = std::vector<std::string>;

/// From `N`, `N * M` or `N + 1`.
Extent extent_of(std::span<const std::string> words) {
  if (words.size() == 1) return {words[0]};
  return words[1] == "*" ? Extent{words[0], words[2]} : Extent{words[0], "", true};
}

// clang-format off
const Motif kMotifs[] = {
  {"resampling window",
   {{"N", {1, 2}}, {"H", {1, 3, 5}}, {"W", {7, 8, 16, 33}}, {"K", {1, 2, 3, 4}}},
   {"x[N, H, W]", "w[K, K]"},
   {"y[N, max((H * up + radius - K) // step + 1, 0), max((W * up + radius - K) // step + 1, 0)]"}, R"(
  y[n, p, q] = sum(w[`i|K - 1 - i`, j] *
    spaced(x[n, :, :], p * step + i - radius, q * step + j + `1|0|-radius`, up) for i < K, j < K)
)"},
  {"dilated window",
   {{"N", {1, 3, 4}}, {"H", {2, 5}}, {"W", {8, 13, 32}}},
   {"x[N, H, W]", "w[N, H, W]"}, {"y[2 * radius + 1, 2 * radius + 1, H, W]"}, R"(
  for -radius <= i <= radius, -radius <= j <= radius, p < H, q < W {
    y[radius + i, radius + j, p, q] =
      sum(`x[n, p, q]|$r` * w[n, p + i * step, q `+|-` j * `step|up`] ?? `0|$c` for n < N)
  }
)"},
  {"pooling",
   {{"N", {1, 3, 8}}, {"W", {7, 32, 67, 128}}, {"K", {1, 2, 3, 4}}},
   {"x[N, W]", "w[K]"}, {"y[N, (W + step - 1) // step]", "at[N, (W + step - 1) // step]: int"}, R"(
  for n < N, q < (W + step - 1) // step {
    keep let top = max(x[n, q * step + k * up] for k < K if q * step + k * up < W)
    at[n, q] = argmax(x[n, q * step + k * up] for k < K if q * step + k * up < W)
    y[n, q] = $f(top) * `w[0]|$r`
  }
)"},
  {"stencil",
   {{"N", {3, 6, 17}}, {"W", {8, 20, 64, 132}}},
   {"x[N, W]", "w[3, 3]"}, {"y like x"}, R"(
  for n < N, q < W {
    let around = sum(w[i, j] * x[n + i - 1, q + j - `1|2|radius`] ?? 0 for i < 3, j < 3)
    y[n, q] = $f(around) + `$x|$r|x[n, q + 5] ?? 1|x[n, (q + 1) % W]`
  }
)"},
  {"pulled points",
   {{"N", {8, 40, 132}}, {"M", {33, 64}}},
   {"x[M, 3]", "w[N, 3]", "from[N]: int < M", "to[N]: int < M"}, {"y like x", "z[N, 3]"}, R"(
  for n < N, d < 3 {
    let pull = $f(x[from[n], d] - x[to[n], d]) * w[n, d]
    y[to[n], d] += pull
    z[n, d] = pull * w[n, 2 - d]
  }
)"},
  {"hashed table",
   {{"N", {5, 32, 70}}, {"D", {1, 2, 3}}, {"P", {1, 16, 61, 512}}, {"F", {1, 2, 4}}, {"L", {1, 3}}},
   {"x[N, D]", "w[P, F]", "scale[L]"}, {"y[N, L * F]"}, R"(
  for n < N, l < L, f < F, corner < 1 << D {
    keep let at[d < D] = (scale[l] + 2) * x[n, d] + 0.5
    let vertex[d < D] = int(floor(at[d])) + (corner >> d & 1)
    let row = hash(vertex[0] + l, hash(vertex[1] ?? `0|$i`, vertex[2] ?? 0)) % P
    y[n, l * F + f] += prod(tent(at[d], corner >> d & 1) for d < D) * w[row, f]
  }
)"},
  // The sums feed a search, so their terms are rounded to quarters first.
  {"nearest point",
   {{"N", {1, 13, 40}}, {"M", {1, 7, 64, 131}}, {"D", {1, 2, 3}}},
   {"x[N, D]", "w[M, D]"}, {"y[N]", "at[N]: int"}, R"(
  for n < N {
    let best = argmin(sum(round(4 * x[n, d] - 4 * w[m, d]) ** 2 for d < D) for m < M)
    at[n] = best
    y[n] = $f(distance(x[n, :], w[best, :])) + `0|$r`
  }
)"},
  {"pairs",
   {{"N", {256, 257, 290}}, {"D", {1, 2}}},
   {"x[N, D]", "w[N]"}, {"y[]"}, R"(
  for i < N, j < N {
    keep let gap = distance(x[i, :], x[j, :])
    y += `1|gain|1|w[j]` * `rsqrt(gap + gain)|exp(-gap / gain)|1 / (1 + gap)` `+ 0|+ 1|if i != j else 0`
  }
)"},
  {"kernel sum",
   {{"N", {48, 67}}, {"M", {80, 131}}},
   {"x[N]", "w[M]"}, {"y[N]"}, R"(
  for n < N {
    let width = 1.5 + $f(x[n]) / 2
    y[n] = sum(`1|w[m]` * `exp|$f`(-(x[n] - w[m]) ** 2 / width) for m < M)
  }
)"},
  {"normalised rows",
   {{"N", {1, 5, 12}}, {"D", {3, 64, 131, 512, 1028}}},
   {"x[N, D]", "w[D]"}, {"y like x"}, R"(
  for n < N {
    let centre = `max(x[n, d] for d < D)|sum(x[n, d] for d < D) / D|logsumexp(x[n, d] for d < D)`
    keep let scale = rsqrt(sum($f(x[n, d] - centre) ** 2 for d < D) / D + gain)
    for d < D {
      y[n, d] = (x[n, d] - centre) * scale * `w[d]|$r` + tanh(logsumexp(x[n, k] / 8 for k < D))
    }
  }
)"},
  {"rotated halves",
   {{"N", {1, 5, 33}}, {"D", {3, 8, 16, 20}}},
   {"x[N, D * 2]", "w[N, D]"}, {"y like x"}, R"(
  for n < N, d < D {
    y[n, d] = x[n, d] * cos(w[n, d]) - x[n, D + d] * sin(w[n, d])
    y[n, D + d] = x[n, d] * sin(w[n, d]) + x[n, D + d] * `cos(w[n, d])|$r`
  }
)"},
  {"segments",
   {{"N", {4, 13, 100}}, {"C", {1, 4, 5, 32}}, {"S", {1, 3, 9}}},
   {"x[N, C]", "w[C]", "start[S + 1]: int"}, {"y[S, C]"}, R"(
  for s < S, c < C {
    let first = max(start[s], 0); let end = min(start[s + 1], N)
    y[s, c] = w[c] * sigmoid(`sum|sum|logsumexp|max`(x[n, c] for first <= n < end))
  }
)"},
  {"table rows",
   {{"N", {7, 64, 150}}, {"M", {1, 5, 300}}, {"C", {1, 3, 8, 32}}},
   {"x[M, C]", "w[N]", "from[N]: int < M", "to[N]: int < M"}, {"y like x"}, R"(
  for n < N, c < C {
    y[to[n], c] += `w[n]|$r` * $f(x[from[n], c])
  }
)"},
  {"shifted groups",
   {{"N", {1, 4, 7}}, {"G", {1, 2, 4}}, {"C", {1, 3, 8}}, {"W", {1, 4, 9, 16}}},
   {"x[N, G * C, W]", "w[G]", "bias[C]"}, {"y like x"}, R"(
  for n < N, c < G * C, q < W {
    y[n, c, q] = sample(x[:, c, q], n - 2 * w[c // C]) + `bias[c % C]|$r`
  }
)"},
  {"long total",
   {{"N", {4096, 10007, 20000}}},
   {"x[N]", "w[N]"}, {"y[]", "at[]: int"}, R"(
  y = sum($f(x[n]) * `w[n]|x[N - 1 - n]` for n < N) / 64 + `0|max(w[n] for n < N)`
  at = `argmax|argmin`(x[n] for n < N if `true|w[n] > 0.5`)
)"},
  {"counts",
   {{"N", {5, 64, 1031}}, {"M", {1, 7, 600}}},
   {"key[N]: int", "keep[M]: bool"}, {"y[M]", "count[M]: int", "seen sum like keep"}, R"(
  for n < N {
    let bin = key[n] % M
    if keep[bin] `or|and` n % 3 != 0 { count[bin] += 1; seen[bin] += n % 2 == 0 }
  }
  y[m] = count[m] / N
)"},
  {"edge filter",
   {{"N", {1, 3}}, {"H", {2, 9, 13}}, {"W", {8, 13, 40}}},
   {"x[N, H, W]", "w[N, H, W]"}, {"y like x"}, R"(
  for n < N, p < H, q < W {
    let slope = sum([1, -2, 0.5][i] * [-1, 0.25, 1][j] *
      x[n, `clamp(p + i - 1, 0, H - 1)|(p + i - 1) % H`, clamp(q + j - 1, 0, W - 1)] for i < 3, j < 3)
    y[n, p, q] = $f(slope * w[n, p, q]) * sqrt(1 + slope ** 2) + `0|$r`
  }
)"},
  {"group norm",
   {{"N", {1, 3}}, {"G", {1, 2}}, {"C", {2, 5}}, {"W", {7, 16, 33}}},
   {"x[N, G * C, W]", "w[G]", "bias[C]"}, {"y like x"}, R"(
  for n < N, g < G {
    let mean = sum(x[n, g * C + c, q] for c < C, q < W) / (C * W)
    let spread = sum((x[n, g * C + c, q] - mean) ** 2 for c < C, q < W) / (C * W)
    for c < C, q < W {
      y[n, g * C + c, q] = $f((x[n, g * C + c, q] - mean) * rsqrt(spread + 0.1) * w[g] + bias[c])
    }
  }
)"},
  {"pooled maxima",
   {{"N", {1, 4}}, {"H", {3, 8}}, {"W", {7, 24}}},
   {"x[N, H, W]"}, {"y[N, (H + 1) // 2, (W + 1) // 2]", "z like x"}, R"(
  y[n, p, q] = $f(max(x[n, 2 * p + i - 1, 2 * q + j - 1] ?? -2 for i < 3, j < `2|3`))
  for n < N, p < H, q < W - 2 {
    let best = argmax(x[n, p, q + j] for j < 3)
    z[n, p, q + clamp(best, 0, 2)] += x[n, p, q]
  }
)"},
  {"sampler",
   {{"N", {9, 24}}, {"C", {3, 16, 16, 32}}, {"H", {2, 3}}, {"W", {3, 4}}, {"K", {5, 7}}},
   {"x[C, H, W]", "w[N, K, 2]"}, {"y[N, C]"}, R"(
  for n < N, c < C {
    y[n, c] = `1|$r` * sum(bilinear(x[c, :, :], w[n, k, 0] * H + 1, w[n, k, 1] * 2 + 1) for k < K)
  }
)"},
  {"matrix product",
   {{"N", {3, 17, 40}}, {"K", {8, 19, 72}}, {"M", {5, 16, 24}}},
   {"x[N, K]", "w[K, M]", "bias[M]"}, {"y[N, M]"}, R"(
  acc left[N, K]
  for n < N, k < K {
    left[n, k] += `x[n, k]|x[n, k]|$f(x[n, k])|x[n, k] * tanh($r)|x[n, k] if $b else 0|$x`
  }
  acc right[K, M]
  for k < K, m < M {
    right[k, m] += `w[k, m]|w[k, m]|w[k + step, m] ?? 0|w[k, m] + sin($r)|$x`
  }
  for n < N, m < M {
    acc total
    for k < K {
      if `true|true|true|k <= n + radius|k % 3 != 1|$b` { total += left[n, k] * right[k, m] }
    }
    y[n, m] = `total|$f(total / 4)` + `bias[m]|$r`
  }
)"},
  {"attention",
   {{"N", {5, 18, 33}}, {"M", {7, 40}}, {"D", {4, 8}}},
   {"x[N, D]", "w[M, D]", "values[M, D]"}, {"y like x"}, R"(
  for n < N {
    acc s[M]
    for m < M {
      s[m] += (`gain|0.5|1|cos($r)` * sum(x[n, d] * w[m, d] for d < D) + `0|0|(n - m) / 16|sin($r)`
               if `true|true|m <= n|m // 4 == n // 8 % 2|m == 0 or $b` else -inf)
    }
    let top = max(s[m] for m < M)
    let z = `logsumexp(s[m] for m < M)|top + log(sum(exp(s[m] - top) for m < M))`
    for d < D {
      y[n, d] = sum(`exp(s[m] - z)|exp(s[m] - z)|sigmoid(s[m])` * values[m, d]
                    for m < M if `true|true|m <= n + radius|m // 3 == n // 16`) + `0|0|$r`
    }
  }
)"},
  {"distant points",
   {{"N", {6, 20}}, {"M", {9, 16, 70}}, {"D", {5, 8}}},
   {"x[N, D]", "w[M, D]"}, {"y[N]"}, R"(
  for n < N {
    y[n] = `sum|logsumexp`($f(sum(`(x[n, d] - w[m, d]) ** 2|abs(x[n, d] - w[m, d])` for d < D) / D)
                           for m < M)
  }
)"}};
// clang-format on

}  // namespace

std::span<const Motif> motifs() { return kMotifs; }

std::vector<Array> inputs_of(const Motif& motif) {
  std::vector<Array> inputs;
  for (const std::string& text : motif.inputs) {
    const Words parts = split(text, "[]");
    Array& input = inputs.emplace_back(Array{parts[0]});
    for (const std::string& axis : split(parts[1], ",")) {
      input.shape.push_back(extent_of(split(axis, " ")));
    }
    if (parts.size() < 3) continue;
    const Words type = split(parts[2], ": <");
    input.type = type[0] == "int" ? Type::kInt : Type::kBool;
    if (type.size() > 1) input.indexes = Extent{type[1]};
  }
  return inputs;
}

std::vector<Scope::Counter> counters_of(const std::string& line) {
  std::vector<Scope::Counter> counters;
  if (!line.starts_with("for ")) return counters;
  for (const std::string& range : split(line.substr(line.find(' ')), ",{")) {
    const Words words = split(range, " ");
    if (words.size() == 3 || (words.size() == 5 && words[3] == "*")) {
      counters.push_back({words[0], extent_of(std::span(words).subspan(2))});
    }
  }
  return counters;
}

}  // namespace og::test
