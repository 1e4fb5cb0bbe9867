#include "jit/contraction/tile_block.h"

#include <algorithm>

#include "jit/lower/digits.h"
#include "jit/lower/exchange.h"
#include "jit/lower/intrinsic.h"
#include "jit/lower/sequence.h"
#include "jit/passes/flatten.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr int kQuads = kWarp / TileBlock::kQuad;

// Clear of the thread's numbers. Those of other loops count down from the last.
constexpr std::int64_t kOwnRow = -4;
constexpr std::int64_t kOwnPair = -6;
constexpr std::int64_t kFirstNewLoop = -(std::int64_t{1} << 24);

void set_unrolling(Code& code, int most) {
  for (Instruction& instruction : code) {
    auto* loop = std::get_if<Loop>(&instruction.action);
    if (loop == nullptr) continue;
    if (loop->original->loop < 0 || most == 1)
      loop->unroll = static_cast<int>(std::min<std::int64_t>(loop->extent->bounds.high, most));
    set_unrolling(loop->body, most);
  }
}

}  // namespace

TileBlock::TileBlock(const TileShape& shape, const Value& blocks, const Target& target,
                     bool aligned, Scratch& scratch)
    : shape_(shape),
      target_(target),
      aligned_(aligned),
      scratch_(scratch),
      ids_(thread_ids(blocks, shape.warps * kWarp, kLanes)),
      own_row_(loop_variable(kOwnRow, int_value(shape.rows_per_warp / kQuads), "row")) {}

Value TileBlock::own_pair(int width) {
  return loop_variable(kOwnPair, int_value(width / (kQuad * kLanes)), "pair");
}

Values TileBlock::own_point(int width) const { return {own_row_, own_pair(width), ids_.lane}; }

Value TileBlock::first_row_of_warp() const {
  return floor_divide(ids_.thread, int_value(kWarp)) * int_value(shape_.rows_per_warp);
}

Value TileBlock::row_in_tile() const {
  return first_row_of_warp() + own_row_ * int_value(kQuads) +
         modulo(floor_divide(ids_.thread, int_value(kQuad)), int_value(kQuads));
}

Value TileBlock::column_in_tile(int width) const {
  return (own_pair(width) * int_value(kQuad) + modulo(ids_.thread, int_value(kQuad))) *
             int_value(kLanes) +
         ids_.lane;
}

Value TileBlock::leads_its_rows() const {
  return equal(modulo(ids_.thread, int_value(kQuad)), int_value(0));
}

Value TileBlock::across_row(Combine how, const Value& own) const {
  return fold_threads(how, fold_lanes(how, {own}, ids_), kQuad - 1, ids_).value;
}

Value TileBlock::new_loop(const Value& extent, std::string_view label) {
  return loop_variable(kFirstNewLoop - 2 * scratch_.take_number(), extent, label);
}

Value TileBlock::new_variable(const Value& like, std::string_view label) {
  const Value named = new_loop(int_value(1), label);
  Value::Node node = named.node();
  node.bounds = like->bounds;
  return intrinsic(Intrinsic::Variable{++variables_, false, named->loop}, {},
                   Value(std::move(node)));
}

Value TileBlock::declare(const Value& value, std::string_view label, Code& code) {
  if (value.is_static()) return value;
  Value variable = new_variable(value, label);
  code.push_back({Declare{variable, spelt(value)}});
  return variable;
}

BufferRef TileBlock::new_array(Buffer::Role role, std::string_view name, DType dtype,
                               const Values& shape) {
  BufferRef array =
      scratch_.declare({.name = name.empty() ? "tile" : std::string(name)}, dtype, shape, role);
  LocalArray& local = arrays_.emplace_back(LocalArray{array, product_of(shape)->bounds.high});
  // An asynchronous copy is slower if it straddles two rows of the banks.
  if (role == Buffer::Role::kShared) local.alignment = kBankRowBytes;
  return array;
}

void TileBlock::run(const std::vector<Store>& stores, Code& code, int most_unrolled) {
  const LaneAccess access(ids_.lane, target_, aligned_);
  const auto widened = rewriter(
      [&](const Value& node) { return node.is(Kind::kLoad) ? access.widened(node) : node; });
  ThreadProgram program{ids_, {}, target_.has_predication()};
  for (const Store& store : stores) {
    ThreadStore placed{store.buffer, flattened(address_of(*store.buffer, store.indices)),
                       widened(flattened(store.value)), flattened(store.guard),
                       ThreadStore::Mode::kSet};
    if (is_false(placed.guard)) continue;
    placed.lanes = access.lanes_of(*store.buffer, placed.address, placed.guard);
    if (placed.lanes != Lanes::kApart) placed.address = placed.address - ids_.lane;
    checks_ |= placed.value.has_checks() || placed.guard.has_checks();
    program.tasks.push_back({store.owned, std::move(placed)});
  }
  Code part = sequence_in_loop(size_products_(std::move(program)), variables_);
  set_unrolling(part, most_unrolled);
  std::ranges::move(part, std::back_inserter(code));
}

Value TileBlock::spelt(const Value& value) { return size_products_(flattened(value)); }

bool TileBlock::is_one_vector(const Buffer& buffer, const Value& address, const Value& mask,
                              const Value& lane) const {
  return LaneAccess(lane, target_, aligned_).lanes_of(buffer, address, mask) == Lanes::kAligned;
}

KernelCode TileBlock::finish(Code body) && {
  return {.ids = ids_,
          .body = std::move(body),
          .checks = checks_,
          .arrays = std::move(arrays_),
          .resident_blocks = shape_.takes_all_registers ? 1 : 0};
}

Store own_store(const BufferRef& array, const Values& at, const Value& value,
                const ThreadIds& ids) {
  Store store{.buffer = array, .indices = at, .value = value, .owned = at};
  std::erase(store.owned, ids.lane);
  return store;
}

Value flattened(const Value& value) {
  return rewriter([](const Value& node) {
    if (!is_guarded(node) || !node[1].is(Kind::kLoad)) return flatten_element(node);
    return load(node[1]->buffer, node[0] & node[1][0], node[1][1]);
  })(value);
}

}  // namespace og
