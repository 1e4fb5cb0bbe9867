// An op as plain data: its source, and the transformations applied to it. Pickles and framework
// registrations hold this, never the core form, which is free to change between releases.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "jit/ir/op.h"
#include "jit/support/digest.h"

namespace og {

struct Derivation {
  enum class Kind : std::uint8_t {
    kVjp,
    kJvp,
    kBatch,
    kSelect,
    kWithout,
    kOneBased,
    kValueAndGrad,
    kKeeping,
    kResume
  };

  Kind kind = Kind::kVjp;
  std::vector<std::string> names;  // Of inputs, or for kSelect of outputs. kOneBased has none.

  [[nodiscard]] bool differentiates() const;

  friend bool operator==(const Derivation&, const Derivation&) = default;
};

struct Recipe {
  std::string source;
  std::string name;               // Of the op in `source`, before any step.
  std::vector<Derivation> steps;  // In the order that they are applied.
  /// The text of each file that `source` imports, directly or not, by its path from there.
  std::map<std::string, std::string> imports;

  /// Whether a step makes it another op than the one in its source.
  [[nodiscard]] bool is_derived() const;

  friend bool operator==(const Recipe&, const Recipe&) = default;
};

/// `op` after one more step. Throws ArgumentError if the step does not fit it. Only `build` can
/// differentiate an op that reads kept values (residuals.h).
Op derive(const Op& op, const Derivation& step);

/// Reads the source and applies every step. Throws SourceError or ArgumentError.
Op build(const Recipe& recipe);

/// The same in every process.
Digest digest_of(const Recipe& recipe);

/// Text that every later release can parse. It is UTF-8 if the source is.
std::string serialize(const Recipe& recipe);

/// The inverse of `serialize`, but that a source from an earlier catalogue may become today's.
/// Throws ArgumentError if `text` is damaged or needs a later release.
Recipe parse_recipe(std::string_view text);

}  // namespace og
