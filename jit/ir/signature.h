// What can be said of an op's inputs before any call.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "jit/ir/op.h"

namespace og {

/// `size` is the extent of `axis` of `input` (not counting leading dimensions), less `excess`.
struct SizeSource {
  std::string size;
  std::size_t input;
  std::size_t axis;
  std::int64_t excess;  // 1 for `start[L + 1]`.
};

/// Where each size comes from: its first bare use, or failing that its first `name + constant`.
/// With these, Output::shape gives the outputs' sizes as expressions of the inputs' extents.
std::vector<SizeSource> size_sources(const Op& op);

/// The input whose format an output has. A real with none has that of the arithmetic.
std::optional<std::size_t> format_source(const Op& op, const Output& output);

/// The input that an output is `like`, or updates.
std::size_t model_of(const Op& op, const Output& output);

/// Whether an int that does not fit its format is a range error. Otherwise it wraps.
inline bool checks_its_values(const Output& output) {
  return output.type == Type::kInt && (output.format || output.updates);
}

/// `stride[1]`.
std::string member_name(std::string_view tuple, std::size_t member);
/// `stride` for `stride[1]`. Empty for a name that is no member of a tuple.
std::string_view tuple_of(std::string_view name);
std::size_t count_members(const Op& op, std::string_view tuple);

/// For each input, whether the body reads it, or an output updates it. The others give only their
/// layout, and their address may be null.
std::vector<bool> inputs_read(const Op& op);

}  // namespace og
