#include "jit/lang/catalogue.h"

#include <vector>

#include "jit/support/error.h"
#include "jit/support/made_once.h"
#include "jit/support/templates.h"
#include "jit/support/text.h"

namespace og {

std::span<const CatalogueEntry> catalogue() {
  return made_once([] {
    constexpr std::string_view kFolder = "ops/";
    std::vector<CatalogueEntry> found;
    for (const auto& [path, text] : templates()) {
      if (!path.starts_with(kFolder)) continue;
      const std::string_view file = path.substr(kFolder.size());
      found.push_back({std::string(file.substr(0, file.rfind('.'))), text});
    }
    return found;
  });
}

std::string_view catalogue_source(std::string_view name) {
  for (const CatalogueEntry& entry : catalogue()) {
    if (entry.name == name) return entry.source;
  }
  throw ArgumentError(concat("the catalogue has no op named '", name, "'; it has ",
                             join(catalogue(), ", ", &CatalogueEntry::name)));
}

}  // namespace og
