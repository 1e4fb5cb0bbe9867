// Names that are unique within an op.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace og {

/// The user's part of a name: `i` for both `i` and `i.2`.
inline std::string_view stem_of(std::string_view name) { return name.substr(0, name.find('.')); }

class NameSupply {
 public:
  void reserve(std::string name) { taken_.insert(std::move(name)); }

  /// The stem of `wanted` if that is free, else the stem, a dot and a number.
  std::string fresh(std::string_view wanted) {
    const std::string stem(stem_of(wanted));
    std::string name = stem;
    while (!taken_.insert(name).second) name = stem + '.' + std::to_string(++last_number_[stem]);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> last_number_;
};

}  // namespace og
