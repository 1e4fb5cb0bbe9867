// The ops that come with the library: one for each file of templates/ops/.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace og {

struct CatalogueEntry {
  std::string name;
  std::string_view source;
};

/// Sorted by name. The entries live as long as the process.
std::span<const CatalogueEntry> catalogue();

/// Throws ArgumentError, listing the names, if there is no such op.
std::string_view catalogue_source(std::string_view name);

}  // namespace og
