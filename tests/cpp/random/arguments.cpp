#include "tests/cpp/random/arguments.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace og::test {
namespace {

using Int = std::int64_t;
using enum DType;

DType any_real_format(Dice& dice) { return dice.pick({kF16, kBF16, kF32, kF64}); }

Shape permuted_and_padded(const Shape& shape, Dice& dice) {
  std::vector<std::size_t> inner_to_outer(shape.size());
  std::iota(inner_to_outer.rbegin(), inner_to_outer.rend(), 0);
  if (dice.chance(0.5)) dice.shuffle(inner_to_outer);
  Shape strides(shape.size());
  Int stride = dice.chance(0.15) ? 2 : 1;
  for (const std::size_t axis : inner_to_outer) {
    strides[axis] = stride;
    stride *= std::max<Int>(shape[axis], 1) + (dice.chance(0.25) ? dice.pick({1, 3, 4}) : 0);
  }
  return strides;
}

Shape broadcastable_to(Shape leading, Dice& dice) {
  if (!leading.empty() && dice.chance(0.25)) leading.erase(leading.begin());
  for (Int& extent : leading) {
    if (dice.chance(0.25)) extent = 1;
  }
  return leading;
}

Tensor random_quarters(const Shape& shape, std::uint64_t seed, DType dtype) {
  Tensor quarters = random_tensor(shape, seed);
  for (Int element = 0; element < quarters.size(); ++element) {
    quarters.set(element, std::round(4 * quarters[element]) / 4);
  }
  return quarters.as(dtype);
}

Tensors inputs_in(const std::vector<DType>& formats, const Program& program, Dice& dice) {
  Tensors inputs;
  for (const Array& input : program.inputs) {
    Shape shape;
    if (input.mapped) {
      shape = inputs.empty() ? program.leading : broadcastable_to(program.leading, dice);
    }
    for (const Extent& extent : input.shape) shape.push_back(extent.value(program.sizes));
    const std::uint64_t seed = dice.bits();
    if (input.type == Type::kReal) {
      const DType dtype = dice.pick(formats);
      inputs.push_back(program.coarse ? random_quarters(shape, seed, dtype)
                                      : random_tensor(shape, seed, dtype));
    } else if (input.cuts) {
      // Cubes give a few long segments, and many short or empty ones.
      Tensor cuts = random_tensor(shape, seed, kF64, 0, 1);
      const auto end = static_cast<double>(input.cuts->value(program.sizes));
      for (Int element = 0; element < cuts.size(); ++element)
        cuts.set(element, std::floor(std::pow(cuts[element], 3) * (end + 1)));
      inputs.push_back(in_order(cuts.as(dice.pick({kI64, kI32, kU16}))));
    } else if (input.indexes) {
      const auto end = static_cast<double>(input.indexes->value(program.sizes));
      inputs.push_back(random_tensor(shape, seed, dice.pick({kI64, kI32, kU16}), 0, end));
    } else if (input.type == Type::kInt) {
      const DType dtype = dice.pick({kI64, kI64, kI32, kI32, kI16, kI8, kU8, kU16, kU32, kU64});
      const auto most = static_cast<double>(dice.chance(0.5) ? 4 : program.sizes.at("N"));
      inputs.push_back(random_tensor(shape, seed, dtype, -1, most + 1));
    } else {
      inputs.push_back(random_tensor(shape, seed, kBool, 0, 2));
    }
  }
  return inputs;
}

}  // namespace

Tensor in_order(const Tensor& offsets) {
  std::vector<double> values = offsets.values();
  const Int length = offsets.shape().back();
  for (auto row = values.begin(); row != values.end(); row += length) std::sort(row, row + length);
  return tensor(offsets.shape(), values, offsets.dtype());
}

Tensors random_inputs(const Program& program, Dice& dice) {
  if (dice.chance(0.2)) return inputs_in({kF16, kBF16, kF32, kF64}, program, dice);
  return inputs_in({dice.pick({kF32, kF32, kF32, kF64, kF64, kF16, kBF16})}, program, dice);
}

Tensors smooth_inputs(Program program, Dice& dice) {
  program.coarse = false;
  return inputs_in({kF64}, program, dice);
}

Program shrunk(Program program) {
  const auto shrink = [](Int& size) { size = size > 4 ? 2 + size % 3 : size; };
  for (auto& [name, size] : program.sizes) shrink(size);
  for (Int& extent : program.leading) extent = std::min<Int>(extent, 2);
  return program;
}

Program resized(Program program, Dice& dice) {
  const auto resize = [&](Int& size) {
    if (size == 0 || dice.chance(0.4)) return;
    // A multiple of 4 mostly stays one, so that a variant for both sizes can still use vectors.
    const int unit = size % 4 == 0 && dice.chance(0.7) ? 4 : 1;
    size = unit * dice.between(1, static_cast<int>(size / unit));
  };
  for (auto& [name, size] : program.sizes) resize(size);
  for (Int& extent : program.leading) resize(extent);
  return program;
}

Tensor scattered(const Tensor& tensor, Dice& dice) {
  Shape strides = permuted_and_padded(tensor.shape(), dice);
  for (Int& stride : strides) stride *= dice.chance(0.15) ? dice.pick({-1, -1, 0}) : 1;
  return tensor.with_strides(strides, dice.chance(0.2) ? dice.between(1, 3) : 0);
}

OutputChoice random_choice(const Layout& natural, Dice& dice) {
  OutputChoice choice;
  if (type_of(natural.dtype) == Type::kReal && dice.chance(0.15)) {
    choice.dtype = any_real_format(dice);
  } else if (natural.dtype == DType::kI64 && dice.chance(0.3)) {
    choice.dtype = DType::kI32;
  }
  if (dice.chance(0.4)) choice.strides = permuted_and_padded(natural.shape, dice);
  return choice;
}

}  // namespace og::test
