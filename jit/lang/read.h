// The front end: from source text to the core form.
#pragma once

#include <optional>
#include <string_view>

#include "jit/ir/op.h"

namespace og {

/// Checks all of `source`, and gives its op called `name`, or without a name its only op. Throws
/// SourceError if the text is wrong, and ArgumentError if `name` does not pick one of its ops.
Op read_op(std::string_view source, std::optional<std::string_view> name = {});

}  // namespace og
