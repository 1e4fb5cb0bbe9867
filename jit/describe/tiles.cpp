#include "jit/describe/tiles.h"

#include "jit/describe/wording.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

std::string describe_loop(const Value& loop, std::string_view how) {
  return concat("  for ", loop->label, " < ", whole(typical(extent_of(loop))), ": ", how, '\n');
}

std::string describe_product(const MatrixProduct& product) {
  return concat("multiply ", product.rows, " x ", product.depth, " by ", product.depth, " x ",
                product.columns, " in each warp, on tensor cores, as ", name_of(product.format),
                product.passes() > 1 ? concat(" in ", product.passes(), " parts") : "");
}

std::string describe_sweeps(const Code& code, const std::string& indent) {
  std::string text;
  for (const Instruction& instruction : code) {
    if (const auto* product = std::get_if<MatrixProduct>(&instruction.action))
      text += concat(indent, describe_product(*product), '\n');
    // Only a chunk has two bodies: one without masks, and one with.
    const auto* branch = std::get_if<Branch>(&instruction.action);
    if (branch != nullptr && !branch->otherwise.empty()) {
      text += concat(indent, "test the masks only in the chunks at their edges\n",
                     describe_sweeps(branch->body, indent));
    }
    const auto* loop = std::get_if<Loop>(&instruction.action);
    if (loop == nullptr || !contents_of(loop->body).has_barriers) continue;
    text += concat(indent, "sweep ", loop->original->label, " in ",
                   loop->extent.is_static() ? "" : "about ",
                   counted(typical(extent_of(loop->original)), "chunk"),
                   loop->extent.is_static() ? "" : ", and skip those that are masked", '\n',
                   describe_sweeps(loop->body, indent + "  "));
  }
  return text;
}

}  // namespace

std::string describe_tiles(const Tiling& tiling, const KernelCode& code) {
  const TileShape& shape = tiling.shape;
  std::string text;
  for (const Value& instance : tiling.instances) text += describe_loop(instance, "in parallel");
  text += describe_loop(tiling.axes.row,
                        concat("in tiles of ", shape.warps * shape.rows_per_warp, " rows"));
  if (tiling.axes.column)
    text += describe_loop(*tiling.axes.column, concat("in tiles of ", shape.columns, " columns"));
  text += describe_sweeps(code.body, "  ");

  std::vector<std::string> staged;
  for (const LocalArray& array : code.arrays) {
    if (array.buffer->role == Buffer::Role::kShared) staged.push_back(array.buffer->name);
  }
  return concat(text, "  stage ", join(staged, ", "), " in shared memory, ",
                show_bytes(static_cast<double>(code.shared_bytes())), '\n');
}

}  // namespace og
