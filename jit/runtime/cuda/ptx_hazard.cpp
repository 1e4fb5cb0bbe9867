#include "jit/runtime/cuda/ptx_hazard.h"

#include <algorithm>
#include <string>
#include <unordered_set>

#include "jit/support/split.h"

namespace og {

bool has_negated_extreme(std::string_view ptx) {
  std::unordered_set<std::string> negations;
  const auto is_negation = [&](const std::string& name) { return negations.contains(name); };
  for (const std::string& line : split(ptx, "\n")) {
    // Each function numbers its registers afresh.
    if (line == "}") negations.clear();
    const std::vector<std::string> words = split(line, " \t,;");
    if (words.size() < 3) continue;
    const std::string& operation = words[0];
    const bool takes_one = std::any_of(words.begin() + 2, words.end(), is_negation);
    if (takes_one && (operation == "min.s32" || operation == "max.s32")) return true;
    if (operation == "neg.s32" || (takes_one && operation.starts_with("mov."))) {
      negations.insert(words[1]);
    }
  }
  return false;
}

}  // namespace og
