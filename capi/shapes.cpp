#include "jit/call/shapes.h"

#include <deque>
#include <vector>

#include "capi/barrier.h"
#include "capi/call.h"
#include "capi/handles.h"

using namespace og;
using namespace og::capi;

namespace {

static_assert(static_cast<og_extent_kind>(Extent::Kind::kOpaque) == OG_EXTENT_OPAQUE &&
              static_cast<og_extent_kind>(Extent::Kind::kBitXor) == OG_EXTENT_BIT_XOR);

/// Every og_extent_info is one of these, so that og_extent_evaluate needs no other argument.
struct Node : og_extent_info {
  const SymbolicShapes* shapes;
  std::size_t index;
};

}  // namespace

struct og_shapes {
  explicit og_shapes(SymbolicShapes built) : shapes_(std::move(built)) {
    for (const Extent& extent : shapes_.nodes) {
      const bool is_attribute = extent.kind == Extent::Kind::kAttribute;
      const og_extent_info info = {.kind = static_cast<og_extent_kind>(extent.kind),
                                   .constant = extent.constant,
                                   .input = extent.input,
                                   .axis = extent.axis,
                                   .attribute = is_attribute ? extent.attribute.c_str() : nullptr,
                                   .operand_count = extent.operands.size(),
                                   .operands = pointers_to(extent.operands)};
      nodes_.push_back({info, &shapes_, nodes_.size()});
    }
    for (const auto& [dtype, extents] : shapes_.outputs) {
      outputs_.push_back({static_cast<og_dtype>(dtype), extents.size(), pointers_to(extents)});
    }
  }
  og_shapes(const og_shapes&) = delete;
  og_shapes& operator=(const og_shapes&) = delete;

  [[nodiscard]] const og_shape_info* output(std::size_t index) const {
    return index < outputs_.size() ? &outputs_[index] : nullptr;
  }

 private:
  const og_extent_info* const* pointers_to(const std::vector<std::size_t>& indices) {
    std::vector<const og_extent_info*>& list = lists_.emplace_back();
    for (const std::size_t index : indices) list.push_back(&nodes_[index]);
    return list.data();
  }

  SymbolicShapes shapes_;
  // A deque leaves its items in place as it grows.
  std::deque<Node> nodes_;
  std::deque<std::vector<const og_extent_info*>> lists_;
  std::vector<og_shape_info> outputs_;
};

og_status og_shapes_create(const og_op* op, const og_call* call, og_shapes** shapes) {
  return give(shapes, "shapes", [&] {
    const Op& core = required(op, "op")->definition->op;
    GivenCall given = read_unbound_call(core, call);
    return new og_shapes(symbolic_shapes(core, std::move(given.inputs), given.attributes));
  });
}

void og_shapes_release(og_shapes* shapes) { delete shapes; }

const og_shape_info* og_shapes_output(const og_shapes* shapes, size_t index) {
  return shapes != nullptr ? shapes->output(index) : nullptr;
}

og_status og_extent_evaluate(const og_extent_info* extent, const int64_t* operands,
                             int64_t* value) {
  return guarded([&] {
    const auto& node = static_cast<const Node&>(*required(extent, "extent"));
    required(value, "value");
    *value = node.shapes->evaluate(node.index, required(operands, node.operand_count, "operands"));
  });
}
