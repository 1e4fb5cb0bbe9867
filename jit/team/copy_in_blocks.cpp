#include "jit/team/copy_in_blocks.h"

#include <algorithm>
#include <cmath>

#include "jit/kernel/placement.h"
#include "jit/ordered/accesses.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/logic.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

constexpr int kThreads = 256;
/// The terms of one chunk, whose loads are in flight together.
constexpr double kChunk = 8 * kThreads;
constexpr double kBlocksPerProcessor = 8;
/// For all the slots of a block, so that a multiprocessor still holds many blocks.
constexpr double kBytesOfSlots = 16 << 10;

double length_of(const Value& loop) { return typical(extent_of(loop)); }

class BlockCopier {
 public:
  BlockCopier(Nest nest, const TeamPolicy& policy, Scratch& scratch)
      : nest_(std::move(nest)), policy_(policy), scratch_(scratch) {}

  Recurrence run() && {
    const Value cut = std::ranges::max(nest_.stores[0].scattered, {}, length_of);
    const double others = typical_count(nest_.stores[0].loops()) / length_of(cut);
    const std::int64_t length = power_of_two_below(kChunk / others, length_of(cut) / 4);
    const auto chunks = static_cast<std::int64_t>(
        std::max(2.0, std::ceil(length_of(cut) / static_cast<double>(length) /
                                (kBlocksPerProcessor * policy_.target.processors))));
    const Value blocks = ceil_divide(extent_of(cut), chunks * length);
    const Value block = new_loop(scratch_, blocks, "block");
    Sweep sweep{.step = new_loop(scratch_, int_value(chunks), "chunk")};
    const Value term = first_free_variable(int_value(length), nest_.loops(), cut->label);
    const Value position = (block * int_value(chunks) + sweep.step) * int_value(length) + term;
    const Value exists = less(position, extent_of(cut));
    nest_ = replace_loops(std::move(nest_), {cut}, {term}, Substitution({{cut, position}}, exists));

    Recurrence recurrence{.instances = {block}};
    recurrence.team = {.threads = kThreads, .number = new_loop(scratch_, blocks, "team")};
    for (Store& store : nest_.stores) {
      store.guard = store.guard & exists;
      // Flags are set without atomics.
      if (store.value->type != Type::kBool) recurrence.team.contended.insert(store.buffer);
      sweep.body.push_back({store});
    }
    Body emptying;
    for (const BufferRef& tensor : recurrence.team.contended) {
      const BufferRef copy = copy_of(tensor, recurrence.team.contended);
      recurrence.body.push_back({zeroing(copy)});
      add_to_copy(sweep.body, tensor, copy);
      emptying.push_back({emptied(copy, tensor)});
    }
    recurrence.body.push_back({std::move(sweep)});
    extend(recurrence.body, std::move(emptying));
    return recurrence;
  }

 private:
  BufferRef copy_of(const BufferRef& tensor, const BufferSet& all) {
    const double bytes = static_cast<double>(product_of(tensor->shape)->bounds.high) *
                         size_in_bytes(tensor->dtype) * static_cast<double>(all.size());
    const Value slots = int_value(power_of_two_below(kBytesOfSlots / bytes, kWarp));
    return new_local(scratch_, tensor->name, "a copy for each block, so that atomics do not queue",
                     tensor->dtype, joined(tensor->shape, {slots}));
  }

  static void add_to_copy(Body& body, const BufferRef& tensor, const BufferRef& copy) {
    visit_work<Store>(body, [&](Store& store) {
      if (store.buffer != tensor) return;
      store.buffer = copy;
      store.indices.push_back(modulo(store.scattered.back(), copy->shape.back()));
    });
  }

  static Store emptied(const BufferRef& copy, const BufferRef& tensor) {
    const Values all = variables_over(copy->shape);
    const Values at(all.begin(), all.end() - 1);
    const Value slot = element(copy, all);
    const Value total =
        all.back().is(Kind::kIndex) ? fold(addition_of(slot->type), all.back(), slot) : slot;
    Store store = setting(tensor, at, total, at);
    store.accumulates = true;
    store.combine = addition_of(slot->type);
    return store;
  }

  Nest nest_;
  const TeamPolicy& policy_;
  Scratch& scratch_;
};

}  // namespace

Program copy_in_blocks(Program program, const TeamPolicy& policy) {
  for (Nest& nest : program.nests) {
    if (nest.adds_in_blocks && !nest.stores[0].scattered.empty())
      nest = {.recurrence = BlockCopier(std::move(nest), policy, program.scratch).run()};
  }
  return program;
}

}  // namespace og
