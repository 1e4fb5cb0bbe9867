// Checks a call against an op's signature. Every refusal is an ArgumentError that names the op, the
// argument, what was expected and what came.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jit/call/attributes.h"
#include "jit/call/call.h"
#include "jit/ir/op.h"

namespace og {

/// What a caller wants of one output. The op decides whatever is left out.
struct OutputChoice {
  std::optional<DType> dtype;  // Any real format for a real; i32 or i64 for an int.
  std::optional<std::vector<std::int64_t>> shape;    // Only checked.
  std::optional<std::vector<std::int64_t>> strides;  // Positive, and with no overlap.
  std::optional<std::size_t> overwrites;             // An input, whose layout it then has.
};

/// Binds the attributes that are not real and the sizes, checks the requirements on those, and
/// infers the outputs. `choices` is empty or has one entry for each output. The element count and
/// the span in bytes of every tensor of the result fit an int64.
Call bind_call(const Op& op, std::vector<Layout> inputs, const Attributes& attributes = {},
               const std::vector<OutputChoice>& choices = {});

/// The part of bind_call that needs no sizes: it checks the attributes, and the types and ranks of
/// the inputs. In the result, an output has only its dtype, and `integers` only the attributes.
Call bind_types(const Op& op, std::vector<Layout> inputs, const Attributes& attributes);

/// The shape that an input of this rank has, unless it is broadcast, at the leading dimensions and
/// the integers of `sizes`. A length that is negative, or does not fit 64 bits, is given as -1.
std::vector<std::int64_t> implied_shape(const Input& input, std::size_t rank, const Call& sizes);

/// The attributes that are not real, as a caller would give them for `call`.
Attributes attributes_of(const Op& op, const Call& call);

/// The choices that give `call` its outputs.
std::vector<OutputChoice> choices_of(const Call& call);

}  // namespace og
