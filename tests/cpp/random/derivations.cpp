#include "tests/cpp/random/derivations.h"

#include <algorithm>

#include "jit/call/layout.h"
#include "tests/cpp/random/arguments.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

using Int = std::int64_t;
using enum Derivation::Kind;

/// Each member has the same values in another order, so indices stay in range and ties stay ties.
Tensor repeated(const Tensor& tensor, std::size_t rank, Int count) {
  const Int inner = element_count(std::span(tensor.shape()).last(rank));
  Shape shape = tensor.shape();
  shape.insert(shape.end() - static_cast<Int>(rank), count);
  Tensor batch(row_major(tensor.dtype(), shape));
  for (Int element = 0; element < batch.size(); ++element) {
    const Int place = element / inner % count;
    const Int source = (element / inner / count * inner + element % inner + place) % tensor.size();
    const bool negated = place == 1 && type_of(tensor.dtype()) == Type::kReal;
    batch.set(element, negated ? -tensor[source] : tensor.get(source));
  }
  return batch;
}

/// A derivative needs the values of ints and bools, but only the layouts of reals.
Tensors outputs_for_derivative(const Op& op, const Tensors& inputs, const RunOptions& options) {
  if (std::ranges::count(op.outputs, Type::kReal, &Output::type) < std::ssize(op.outputs)) {
    return run(op, inputs, options);
  }
  const std::vector<Layout> layouts = bind_tensors(op, inputs, options).outputs;
  return {layouts.begin(), layouts.end()};
}

std::size_t position_of(const std::string& input, const Op& op) {
  return std::ranges::find(op.inputs, input, &Input::name) - op.inputs.begin();
}

}  // namespace

std::vector<Chain> random_chains(const Op& op, Dice& dice) {
  if (real_input_names(op).empty()) return {{}, {kBatch}};
  switch (dice.between(0, 11)) {
    case 0: return {{kBatch}, {kBatch, kVjp}, {kJvp}};
    case 1: return {{}, {kVjp, kBatch}, {kJvp, kBatch}};
    case 2: return {{}, {kVjp}, {kVjp, kJvp}};
    case 3: return {{}, {kVjp, kVjp}, {kJvp}};
    default: return {{}, {kVjp}, {kJvp}};
  }
}

Derivation random_step(Derivation::Kind kind, const Op& op, Dice& dice) {
  const auto must_be_batched = [&](const Input& input) {
    return input.mapped && std::ranges::any_of(op.outputs, [&](const Output& output) {
             return output.form == Output::Form::kSumLike && output.like == input.name;
           });
  };
  Derivation step{kind};
  while (step.names.empty()) {
    for (const Input& input : op.inputs) {
      const bool chosen = kind == kBatch ? must_be_batched(input) || dice.chance(0.5)
                                         : input.type == Type::kReal && dice.chance(0.8);
      if (chosen) step.names.push_back(input.name);
    }
  }
  dice.shuffle(step.names);
  return step;
}

Tensors inputs_after(const Derivation& step, const Op& op, Tensors inputs,
                     const Attributes& attributes, std::uint64_t seed) {
  Tensors chosen;
  for (const std::string& name : step.names) {
    const std::size_t which = position_of(name, op);
    chosen.push_back(inputs[which]);
    if (step.kind != kBatch) continue;
    const Int count = Dice(seed).pick({1, 2, 2, 3});
    inputs[which] = repeated(inputs[which], op.inputs[which].shape.size(), count);
    if (op.inputs[which].offsets_of) inputs[which] = in_order(inputs[which]);
  }
  if (step.kind == kBatch) return inputs;
  const Tensors outputs = outputs_for_derivative(op, inputs, {.attributes = attributes});
  return derivative_inputs(inputs, outputs,
                           random_seeds(step.kind == kVjp ? outputs : chosen, seed));
}

Tensor member_of(const Tensor& batch, std::size_t rank, Int place) {
  Shape shape = batch.shape();
  const auto axis = shape.end() - static_cast<Int>(rank);
  const Int count = *axis;
  const Int inner = element_count({axis + 1, shape.end()});
  shape.erase(axis);
  Tensor member(row_major(batch.dtype(), shape));
  for (Int element = 0; element < member.size(); ++element) {
    member.set(element, batch.get((element / inner * count + place) * inner + element % inner));
  }
  return member;
}

}  // namespace og::test
