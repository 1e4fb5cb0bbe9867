#include "tests/cpp/random/indeterminate.h"

#include <cmath>

#include "tests/cpp/random/checks.h"

namespace og::test {
namespace {

Tensors nudged(Tensors inputs, Dice& dice) {
  for (Tensor& input : inputs) {
    if (type_of(input.dtype()) != Type::kReal) continue;
    const std::vector<double> values = input.values();
    for (std::int64_t element = 0; element < input.size(); ++element) {
      const double error = (2 * dice.fraction() - 1) * tolerance_of(input.dtype());
      input.set(element, values[element] * (1 + error));
    }
  }
  return inputs;
}

void excuse_conflicts(Tensors& actual, const Tensors& expected, const Tensors& nearby) {
  for (std::size_t which = 0; which < expected.size(); ++which) {
    for (std::int64_t element = 0; element < expected[which].size(); ++element) {
      const double value = expected[which][element];
      if (std::isnan(value + nearby[which][element])) actual[which].set(element, value);
    }
  }
}

}  // namespace

void excuse_indeterminate(Tensors& actual, const Tensors& expected, const Op& op,
                          const Tensors& inputs, const RunOptions& options) {
  constexpr int kNudges = 16;
  excuse_conflicts(actual, expected, expected);
  Dice dice(0);
  for (int left = kNudges; left > 0 && !disagreement(actual, expected, inputs).empty(); --left) {
    excuse_conflicts(actual, expected, run(op, nudged(inputs, dice), options));
  }
}

}  // namespace og::test
