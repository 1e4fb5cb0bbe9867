// Random ops against themselves, run another way: in pieces, and together with their gradient.
#include <algorithm>
#include <array>

#include "jit/call/cuts.h"
#include "jit/call/layout.h"
#include "jit/derive/residuals.h"
#include "jit/derive/value_and_grad.h"
#include "jit/ir/primitives.h"
#include "tests/cpp/random/arguments.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/random/trial.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using Int = std::int64_t;

/// The positions from `begin` up to `end` of one axis.
Tensor piece_of(const Tensor& whole, int axis, Int begin, Int end) {
  if (axis < 0) return whole;
  Shape shape = whole.shape();
  const Int length = std::exchange(shape[axis], end - begin);
  const Int inner = element_count(std::span(shape).subspan(axis + 1));
  Tensor piece(row_major(whole.dtype(), shape));
  for (Int element = 0; element < piece.size(); ++element) {
    const Int row = element / inner;
    const Int source = row / (end - begin) * length + begin + row % (end - begin);
    piece.set(element, whole.get(source * inner + element % inner));
  }
  return piece;
}

Tensor sum_of(Tensor a, const Tensor& b) {
  for (Int element = 0; element < a.size(); ++element) {
    const std::array terms{a.get(element), b.get(element)};
    a.set(element, evaluate(Prim::kAdd, terms, DType::kF64));
  }
  return a;
}

void check_cut(const Op& op, const Tensors& inputs, const RunOptions& options, const Cut& cut,
               Dice& dice) {
  INFO(op.name, " along ", cut.size);
  const auto cut_input = std::ranges::find_if(cut.inputs, [](int axis) { return axis >= 0; });
  const Int length = inputs[cut_input - cut.inputs.begin()].shape()[*cut_input];
  const Int middle = static_cast<Int>(dice.below(length + 1));
  const std::array<std::pair<Int, Int>, 2> ranges{{{0, middle}, {middle, length}}};
  const Tensors whole = run(op, inputs, options);
  std::vector<Tensors> pieces;
  for (const auto& [begin, end] : ranges) {
    Tensors own;
    for (const Tensor& input : inputs)
      own.push_back(piece_of(input, cut.inputs[own.size()], begin, end));
    pieces.push_back(run(op, own, options));
  }
  for (std::size_t which = 0; which < whole.size(); ++which) {
    const int axis = cut.outputs[which];
    if (axis == Cut::kSum) {
      CHECK(disagreement({sum_of(pieces[0][which], pieces[1][which])}, {whole[which]}, inputs) ==
            "");
      continue;
    }
    for (std::size_t part = 0; part < 2; ++part) {
      const Tensor expected =
          piece_of(whole[which], axis, ranges.at(part).first, ranges.at(part).second);
      CHECK(disagreement({pieces[part][which]}, {expected}, inputs) == "");
    }
  }
}

TEST_CASE("the pieces of every cut make up the whole call") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    for (const Trial& trial : random_trials(shrunk(program), op, dice)) {
      Tensors inputs;
      for (const Tensor& input : trial.calls[0].inputs)
        inputs.push_back(type_of(input.dtype()) == Type::kReal ? input.as(DType::kF64) : input);
      const RunOptions options{.attributes = trial.calls[0].options.attributes};
      for (const Cut& cut : cuts_of(trial.op, bind_tensors(trial.op, inputs, options)))
        check_cut(trial.op, inputs, options, cut, dice);
    }
  });
}

TEST_CASE(
    "an op that keeps values, and the gradient that takes them, give what the plain ones do") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    const std::vector<std::string> wrt = real_input_names(op);
    const std::int64_t longer = 1 + static_cast<Int>(dice.below(3));
    if (wrt.empty()) return;
    const Op first = keeping(op, wrt, longer);
    if (first.outputs.size() == op.outputs.size()) return;
    const Program small = shrunk(program);
    const Tensors inputs = smooth_inputs(small, dice);
    const RunOptions plainly{.attributes = small.attributes()};
    const Tensors outputs = run(op, inputs, plainly);
    const Tensors seeds = random_seeds(outputs, 1);
    const Tensors expected = gradients(op, inputs, plainly, seeds);
    for (const Backend backend : chosen_backends()) {
      if (backend != Backend::kReference && program.reads_sign_of_zero) continue;
      // The gradient of some updates in nested segments takes the C compiler many minutes.
      if (backend != Backend::kReference && std::ranges::any_of(op.outputs, &Output::updates))
        continue;
      const RunOptions options{.backend = backend, .attributes = small.attributes()};
      Tensors results = run(first, inputs, options);
      Tensors taken = derivative_inputs(inputs, outputs, seeds);
      const auto kept = results.begin() + std::ssize(outputs);
      taken.insert(taken.end(), kept, results.end());
      results.erase(kept, results.end());
      CHECK(disagreement(results, outputs, inputs) == "");
      CHECK(disagreement(run(resume(op, wrt, longer), taken, options), expected, inputs) == "");
    }
  });
}

TEST_CASE("an op joined to its gradient gives what the two give apart") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    if (real_input_names(op).empty()) return;
    const Program small = shrunk(program);
    const RunOptions options{.attributes = small.attributes()};
    const Tensors inputs = smooth_inputs(small, dice);
    Tensors expected = run(op, inputs, options);
    std::ranges::move(gradients(op, inputs, options), std::back_inserter(expected));
    CHECK(disagreement(run(value_and_grad(op, real_input_names(op)), inputs, options), expected,
                       inputs) == "");
  });
}

}  // namespace
}  // namespace og::test
