#include "tests/cpp/support/gradient.h"

#include <cmath>

#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "jit/support/error.h"
#include "jit/support/text.h"
#include "tests/cpp/support/compare.h"

namespace og::test {
namespace {

using Int = std::int64_t;

constexpr double kStep = 1e-6;
constexpr double kTolerance = 2e-6;

bool is_real(const Tensor& tensor) { return type_of(tensor.dtype()) == Type::kReal; }

Tensors reals_among(Tensors tensors) {
  std::erase_if(tensors, [](const Tensor& tensor) { return !is_real(tensor); });
  return tensors;
}

/// The same attributes, on the interpreter.
RunOptions on_reference(const RunOptions& options) { return {.attributes = options.attributes}; }

/// `a + factor * b`.
Tensor combined(const Tensor& a, double factor, const Tensor& b) {
  Tensor sum = a.as(DType::kF64);
  for (Int element = 0; element < a.size(); ++element) {
    sum.set(element, a[element] + factor * b[element]);
  }
  return sum;
}

/// The slope of the real outputs as input `which` moves along `direction`.
Tensors central_differences(const Op& op, const Tensors& inputs, std::size_t which,
                            const Tensor& direction, const RunOptions& options) {
  const auto outputs_at = [&](double step) {
    Tensors moved = inputs;
    moved[which] = combined(inputs[which], step, direction);
    return reals_among(run(op, moved, on_reference(options)));
  };
  const Tensors behind = outputs_at(-kStep);
  Tensors slopes = outputs_at(kStep);
  for (std::size_t output = 0; output < slopes.size(); ++output) {
    const Tensor rise = combined(slopes[output], -1, behind[output]);
    slopes[output] = combined(filled(rise.shape(), 0), 0.5 / kStep, rise);
  }
  return slopes;
}

struct InnerProduct {
  double value = 0;
  double magnitude = 0;  // Of the terms, which bounds the error of the sum.

  void add(const Tensor& a, const Tensor& b) {
    for (Int element = 0; element < a.size(); ++element) {
      value += a[element] * b[element];
      magnitude += std::abs(a[element] * b[element]);
    }
  }
};

}  // namespace

std::vector<std::string> real_input_names(const Op& op) {
  std::vector<std::string> names;
  for (const Input& input : op.inputs) {
    if (input.type == Type::kReal) names.push_back(input.name);
  }
  return names;
}

Tensors random_seeds(const Tensors& tensors, std::uint64_t seed) {
  Tensors seeds;
  for (const Tensor& tensor : tensors) {
    if (is_real(tensor)) seeds.push_back(random_tensor(tensor.shape(), seed++, tensor.dtype()));
  }
  return seeds;
}

Tensors derivative_inputs(const Tensors& inputs, const Tensors& outputs, const Tensors& seeds) {
  Tensors all = inputs;
  for (const Tensor& output : outputs) {
    if (!is_real(output)) all.push_back(output);
  }
  all.insert(all.end(), seeds.begin(), seeds.end());
  return all;
}

Tensors gradients(const Op& op, const Tensors& inputs, const RunOptions& options,
                  Tensors cotangents) {
  const Tensors outputs = run(op, inputs, on_reference(options));
  if (cotangents.empty()) {
    for (const Tensor& output : reals_among(outputs)) {
      cotangents.push_back(filled(output.shape(), 1, output.dtype()));
    }
  }
  return run(vjp(op, real_input_names(op)), derivative_inputs(inputs, outputs, cotangents),
             options);
}

std::string gradient_error(const Op& op, const Tensors& inputs, const RunOptions& options,
                           int order) {
  const std::vector<std::string> wrt = real_input_names(op);
  const Tensors outputs = run(op, inputs, on_reference(options));
  const Tensors cotangents = random_seeds(outputs, 1000 + 100 * inputs.size());
  const Tensors directions = random_seeds(inputs, 2000 + 100 * inputs.size());
  const Op backward = vjp(op, wrt);
  const Tensors backward_inputs = derivative_inputs(inputs, outputs, cotangents);
  const Tensors pulled = run(backward, backward_inputs, options);

  // One input at a time, so that a small gradient cannot hide behind a large one.
  Tensors total;
  for (const Tensor& cotangent : cotangents) total.push_back(filled(cotangent.shape(), 0));
  std::size_t next = 0;
  for (std::size_t which = 0; which < inputs.size(); ++which) {
    if (!is_real(inputs[which])) continue;
    ensure(inputs[which].dtype() == DType::kF64, "finite differences are taken in f64");
    const Tensors slopes = central_differences(op, inputs, which, directions[next], options);
    InnerProduct measured;
    for (std::size_t output = 0; output < slopes.size(); ++output) {
      measured.add(slopes[output], cotangents[output]);
      total[output] = combined(total[output], 1, slopes[output]);
    }
    InnerProduct derived;
    derived.add(pulled[next], directions[next]);
    if (!(std::abs(derived.value - measured.value) <= kTolerance * (1 + measured.magnitude))) {
      return concat(backward.name, " by ", wrt[next], " gives a slope of ", show(derived.value),
                    ", and finite differences ", show(measured.value));
    }
    ++next;
  }

  const Op forward = jvp(op, wrt);
  const Tensors pushed = run(forward, derivative_inputs(inputs, outputs, directions), options);
  const std::string wrong = differences(pushed, total, kTolerance);
  if (!wrong.empty()) return concat(forward.name, " against finite differences: ", wrong);
  return order > 1 ? gradient_error(backward, backward_inputs, options, order - 1) : "";
}

}  // namespace og::test
