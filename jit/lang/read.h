// The front end: from source text to the core form.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "jit/ir/op.h"

namespace og {

/// A recipe's source was accepted once, and must be again. Version 1 let two `=` in the branches of
/// an `if` meet, and they added; from a recipe, those are read as `+=`.
enum class Origin : std::uint8_t { kUser, kRecipe };

/// Where `import` finds its files.
struct Importer {
  std::string file;  // That the source came from. Empty for a text.
  /// The text of a file, by its path from the source's folder. Nothing if it cannot be read.
  std::function<std::optional<std::string>(const std::string&)> read;
};

/// Checks all of `source`, and gives its op called `name`, or without a name its only op. Throws
/// SourceError if the text is wrong, and ArgumentError if `name` does not pick one of its ops.
Op read_op(std::string_view source, std::optional<std::string_view> name = {},
           Origin origin = Origin::kUser, const Importer& importer = {});

/// The comment on the lines just above the op called `name`, without its `#`s.
std::string comment_above(std::string_view source, std::string_view name);

}  // namespace og
