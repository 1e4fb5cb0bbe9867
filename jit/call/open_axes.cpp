#include "jit/call/open_axes.h"

#include <algorithm>
#include <array>
#include <exception>
#include <stdexcept>

#include "jit/call/layout.h"
#include "jit/ir/signature.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

using Int = std::int64_t;

/// What to schedule for if one, two or more sizes are open. The rest are for ops that refuse those.
constexpr std::array<Int, 8> kTypicalLengths{4096, 256, 64, 840, 63, 8, 2, 1};

class OpenAxes {
 public:
  OpenAxes(const Op& op, const std::vector<Layout>& inputs, const Attributes& attributes)
      : op_(op), inputs_(inputs), known_(bind_types(op, inputs, attributes)) {
    for (std::size_t input = 0; input < inputs.size(); ++input) find_leading(input);
    for (std::size_t axis = 0; axis < known_.leading.size(); ++axis) {
      if (known_.leading[axis] == kAnyLength)
        ranges.push_back({leading_name(axis), 0, kLongestOpenAxis});
    }
    for (const SizeSource& source : size_sources(op)) {
      const Int size = known_.integers[source.size] = value_of(source);
      if (size == kAnyLength) ranges.push_back({source.size, 0, kLongestOpenAxis - source.excess});
    }
  }

  [[nodiscard]] std::vector<Layout> inputs_at(Int typical) const {
    Call sizes = known_;
    std::ranges::replace(sizes.leading, kAnyLength, typical);
    for (const SizeRange& range : ranges) sizes.integers[range.name] = typical;

    std::vector<Layout> inputs = inputs_;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      Layout& layout = inputs[input];
      if (!has_open_axes(layout)) continue;
      const std::vector<Int> implied = implied_shape(op_.inputs[input], layout.shape.size(), sizes);
      for (std::size_t axis = 0; axis < implied.size(); ++axis) {
        if (layout.shape[axis] == kAnyLength) layout.shape[axis] = implied[axis];
      }
      try {
        layout = row_major(layout.dtype, layout.shape);
      } catch (const std::overflow_error&) {
        throw ArgumentError(
            concat(op_.name, ": ", op_.inputs[input].name, " is too large to address"));
      }
    }
    return inputs;
  }

  std::vector<SizeRange> ranges;

 private:
  [[nodiscard]] std::size_t leading_rank(std::size_t input) const {
    return inputs_[input].shape.size() - op_.inputs[input].shape.size();
  }

  /// An open axis outranks a 1, which broadcasts, and any other number outranks it.
  void find_leading(std::size_t input) {
    const std::size_t rank = leading_rank(input);
    std::vector<Int>& joint = known_.leading;
    if (rank > joint.size()) joint.insert(joint.begin(), rank - joint.size(), 1);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const Int own = inputs_[input].shape[axis];
      Int& all = joint[joint.size() - rank + axis];
      if (own != 1 && (all == 1 || all == kAnyLength)) all = own;
    }
  }

  [[nodiscard]] Int value_of(const SizeSource& source) const {
    const auto length = [&](std::size_t input, std::size_t axis) {
      return inputs_[input].shape[leading_rank(input) + axis];
    };
    if (const Int own = length(source.input, source.axis); own != kAnyLength)
      return own - source.excess;
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      const std::vector<Expr>& declared = op_.inputs[input].shape;
      for (std::size_t axis = 0; axis < declared.size(); ++axis) {
        const bool is_bare =
            declared[axis].kind() == Expr::Kind::kVariable && declared[axis].name() == source.size;
        if (is_bare && length(input, axis) != kAnyLength) return length(input, axis);
      }
    }
    return kAnyLength;
  }

  const Op& op_;
  const std::vector<Layout>& inputs_;
  Call known_;
};

}  // namespace

std::string leading_name(std::size_t axis) { return concat("leading[", axis, ']'); }

bool has_open_axes(const Layout& layout) {
  return std::ranges::count(layout.shape, kAnyLength) > 0;
}

std::vector<bool> varying_axes(const OpenCall& calls, const std::vector<Expr>& declared,
                               const Layout& layout) {
  const auto is_open = [&](const std::string& name) {
    return std::ranges::count(calls.ranges, name, &SizeRange::name) > 0;
  };
  const std::vector<Int>& joint = calls.call.leading;
  const std::size_t leading = layout.shape.size() - declared.size();
  std::vector<bool> varies;
  for (std::size_t place = joint.size() - leading; place < joint.size(); ++place)
    varies.push_back(layout.shape[varies.size()] == joint[place] && is_open(leading_name(place)));
  for (const Expr& length : declared) {
    bool found = false;
    visit(length, [&](const Expr& expr) {
      found |= expr.kind() == Expr::Kind::kVariable && is_open(expr.name());
    });
    varies.push_back(found);
  }
  return varies;
}

OpenCall bind_open_call(const Op& op, const std::vector<Layout>& inputs,
                        const Attributes& attributes, const std::vector<OutputChoice>& choices) {
  if (std::ranges::none_of(inputs, has_open_axes))
    return {bind_call(op, inputs, attributes, choices)};
  const OpenAxes open(op, inputs, attributes);
  std::exception_ptr first_refusal;
  const std::size_t first = std::clamp<std::size_t>(open.ranges.size(), 1, 3) - 1;
  for (const Int typical : std::span(kTypicalLengths).subspan(first)) {
    try {
      return {bind_call(op, open.inputs_at(typical), attributes, choices), open.ranges};
    } catch (const ArgumentError&) {
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  std::rethrow_exception(first_refusal);
}

}  // namespace og
