#include "jit/runtime/variants/compile_log.h"

#include <algorithm>

#include "jit/call/layout.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Phrases = std::vector<std::string>;

std::string change(const std::string& what, const auto& from, const auto& to) {
  return concat(what, " changed from ", from, " to ", to);
}

Phrases changes(const Op& op, const Call& then, const Call& now) {
  Phrases phrases;
  const auto compare = [&](const auto& show) {
    const auto each = [&](const auto& tensors, const auto& before, const auto& after) {
      for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (show(before[i]) == show(after[i])) continue;
        phrases.push_back(change(tensors[i].name, show(before[i]), show(after[i])));
      }
    };
    each(op.inputs, then.inputs, now.inputs);
    if (phrases.empty()) each(op.outputs, then.outputs, now.outputs);
  };
  compare([](const Layout& layout) { return name_of(layout.dtype); });
  for (const auto& [name, value] : now.integers) {
    if (then.integers.at(name) != value)
      phrases.push_back(change(name, then.integers.at(name), value));
  }
  if (then.leading != now.leading) {
    phrases.push_back(
        change("the leading dimensions", show_shape(then.leading), show_shape(now.leading)));
  }
  if (then.overwrites != now.overwrites) phrases.emplace_back("other inputs are overwritten");
  // Strides change along with sizes, and then tell nothing more.
  if (phrases.empty()) {
    compare([](const Layout& layout) {
      return concat(show_shape(layout.shape), " with strides ", show_shape(layout.strides));
    });
  }
  return phrases;
}

std::string show_range(const OpenSize& size) {
  if (Interval{size.smallest, size.largest}.is_unbounded()) return "any " + size.name;
  return concat(
      size.smallest, " <= ", size.name, " <= ", size.largest,
      size.divisor > 1 ? concat(" in steps of ", size.divisor) : "",
      size.unless_multiple_of ? concat(" but for multiples of ", *size.unless_multiple_of) : "");
}

}  // namespace

std::string show_call(const Op& op, const Call& call) {
  const auto show = [](const Layout& layout) {
    return concat(name_of(layout.dtype), show_shape(layout.shape));
  };
  return concat(op.name, '(', join(call.inputs, ", ", show), ')');
}

std::string why_compiling(const Op& op, const Call& call, const std::vector<OpenSize>& open,
                          const std::vector<EarlierCall>& earlier) {
  Phrases fewest;
  for (const EarlierCall& other : earlier) {
    Phrases phrases = changes(op, other.call, call);
    if (fewest.empty() || phrases.size() <= fewest.size()) fewest = std::move(phrases);
  }
  return concat(earlier.empty() ? "its first call" : join(fewest, ", "),
                open.empty() ? "" : "; the kernels will serve ", join(open, ", ", show_range));
}

}  // namespace og
