#include "jit/team/windows.h"

#include <algorithm>

#include "jit/ordered/accesses.h"
#include "jit/value/estimate.h"
#include "jit/value/interval.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr std::int64_t kLongestReach = 16;

std::optional<WindowAxis> as_window(const Value& index, const Store& store) {
  if (is_zero(index)) return WindowAxis{index, {0, 0}};
  Values loops;
  for (const auto& [term, coefficient] : Linear(index).terms) {
    if (coefficient == 1 && contains(store.owned, term)) loops.push_back(term);
  }
  if (loops.empty()) return std::nullopt;
  const Value loop =
      std::ranges::max(loops, {}, [](const Value& each) { return typical(extent_of(each)); });
  const Value offset = index - loop;
  const bool is_near = offset->bounds.low >= -kLongestReach && offset->bounds.high <= kLongestReach;
  return is_near ? std::optional(WindowAxis{loop, offset->bounds}) : std::nullopt;
}

}  // namespace

std::optional<std::vector<WindowAxis>> window_of(const Store& store, const BufferRef& table) {
  std::vector<WindowAxis> window;
  for (const Values& indices : reads_of(table, roots_of(store))) {
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const std::optional<WindowAxis> read = as_window(indices[axis], store);
      if (!read || indices[axis].depends_on_data()) return std::nullopt;
      if (axis == window.size()) window.push_back(*read);
      if (window[axis].loop != read->loop) return std::nullopt;
      window[axis].reach = hull(window[axis].reach, read->reach);
    }
  }
  const auto has_own_loop = [&](const WindowAxis& axis) {
    return is_zero(axis.loop) || std::ranges::count(window, axis.loop, &WindowAxis::loop) == 1;
  };
  return !window.empty() && std::ranges::all_of(window, has_own_loop) ? std::optional(window)
                                                                      : std::nullopt;
}

}  // namespace og
