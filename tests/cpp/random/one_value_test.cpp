// A name has one value. The interpreter cannot show that for a sum, whose last bits it rounds in
// its own way, so these ops compare the reads of a reduction with each other.
#include <algorithm>
#include <span>

#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/random/expressions.h"

namespace og::test {
namespace {

using Int = std::int64_t;

constexpr std::uint64_t kSeeds = 8;

constexpr const char* kScore = R"(`sum|sum|sum|logsumexp`(
    `a[i, d] * b[j, d]|(a[i, d] - b[j, d]) ** 2|$f(a[i, d] * b[j, d] + a[i, d]) / 3` for d < D)
    `+ 0|* 0.3 + a[i, 0] * b[j, 0]|/ (2 + sin(b[j, 0]))|+ log(2 + a[i, 0] * b[j, 0])`)";

/// Each bool says that a score is the best of its row, of its column, or is itself.
std::string source_of(std::string_view score, std::string_view best, bool looks_up) {
  return concat(
      "op f(a[N, D], b[M, D], pick[N]: int) -> score[N, M], of_row[N, M]: bool,\n",
      "    of_column[M, N]: bool, same[N]: bool {\n", "  let s[i < N, j < M] = (", score, ")\n",
      "  score[i, j] = s[i, j]\n", "  of_row[i, j] = s[i, j] == ", best, "(s[i, k] for k < M)\n",
      "  of_column[j, i] = s[i, j] == ", best, "(s[k, j] for k < N)\n",
      "  same[i] = ", looks_up ? "any(s[i, k] == s[i, pick[i]] for k < M)" : "true", "\n}");
}

/// Whether `marks` is true at just those elements of each row that equal one extreme of the row.
bool marks_an_extreme(const Tensor& marks, const Tensor& scores) {
  const Int width = marks.shape()[1];
  const std::vector<double> values = scores.values();
  for (Int start = 0; start < marks.size(); start += width) {
    const auto row = std::span(values).subspan(start, width);
    const auto marks_just = [&](double extreme) {
      for (Int at = 0; at < width; ++at) {
        if ((marks[start + at] != 0) != (row[at] == extreme)) return false;
      }
      return true;
    };
    if (!marks_just(std::ranges::max(row)) && !marks_just(std::ranges::min(row))) return false;
  }
  return true;
}

Tensor transposed(const Tensor& matrix) {
  const Int rows = matrix.shape()[0];
  const Int columns = matrix.shape()[1];
  Tensor result = filled({columns, rows}, 0, matrix.dtype());
  for (Int at = 0; at < matrix.size(); ++at)
    result.set(at % columns * rows + at / columns, matrix.get(at));
  return result;
}

void check_one_value(const std::string& source, Int rows, Int columns, Int terms,
                     std::uint64_t seed) {
  INFO(source, "\nat ", rows, ", ", columns, ", ", terms);
  const Op op = read_op(source);
  const Tensors inputs{random_tensor({rows, terms}, seed, DType::kF32),
                       random_tensor({columns, terms}, ~seed, DType::kF32),
                       random_tensor({rows}, seed, DType::kI32, 0, static_cast<double>(columns))};
  on_every_backend([&](RunOptions options) {
    // As after calls at other sizes.
    if (seed % 4 != 0) options.open_sizes = seed;
    if (seed % 2 != 0 && options.backend == Backend::kCpu) options.placement_seed = seed;
    const Tensors outputs = run(op, inputs, options);
    CHECK(marks_an_extreme(outputs[1], outputs[0]));
    CHECK(marks_an_extreme(outputs[2], transposed(outputs[0])));
    CHECK(difference(outputs[3], filled({rows}, 1, DType::kBool)) == "");
  });
}

TEST_CASE("every read of a reduction has the same bits") {
  for_chosen_seeds(kSeeds, [](std::uint64_t seed) {
    Dice dice(seed);
    const Program program;
    const std::string score = Expressions(dice, program).expand(kScore, {}, 0);
    const char* best = dice.pick({"max", "min"});
    const bool looks_up = !dice.chance(0.5);
    const Int rows = dice.pick({5, 24, 40});
    const Int columns = dice.pick({rows, Int{9}, Int{33}});
    check_one_value(source_of(score, best, looks_up), rows, columns, dice.pick({3, 8, 37, 64, 200}),
                    seed);
  });
}

TEST_CASE("also where only one of the reads takes a part of its terms from a table") {
  const char* score = "logsumexp(a[i, d] * b[j, d] for d < D) + log(2 + a[i, 0] * b[j, 0])";
  check_one_value(source_of(score, "max", true), 5, 5, 64, 4470);
}

}  // namespace
}  // namespace og::test
