#include "jit/inspect/verify.h"

#include <algorithm>
#include <set>

#include "jit/support/error.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

enum class Form : std::uint8_t { kIndexed, kFlat, kDistributed };

void verify_node(const Value& node, Form form) {
  ensure(!node.is(Kind::kUnknown), "an unknown does not outlive its proof");
  ensure(!node.is(Kind::kIntrinsic) || form == Form::kDistributed,
         "there is no intrinsic before distribute");
  ensure(!node.is(Kind::kLoad) || form != Form::kIndexed,
         "nothing is read by address before flatten");
  if (!node.is(Kind::kElement)) return;
  ensure(form == Form::kIndexed, "nothing is read by indices after flatten");
  ensure(node->operands.size() == node->buffer->shape.size(), "a read has an index for each axis");
}

void verify_values(const Values& roots, Form form) {
  visit(roots, [&](const Value& node) { verify_node(node, form); });
}

void verify_bound(const Values& values, const Values& loops) {
  for (const Value& value : values) {
    for (const Value& variable : value.variables()) {
      ensure(contains(loops, variable), "every free variable is one of the loops around it");
    }
  }
}

/// The tensors that have been given a value so far.
class Written {
 public:
  void add(const BufferRef& buffer) {
    ensure(buffer->role != Buffer::Role::kInput, "no input is written");
    buffers_.insert(buffer);
  }
  [[nodiscard]] bool has(const BufferRef& buffer) const { return buffers_.contains(buffer); }

  void verify_reads(const Values& roots) const {
    visit(roots, [&](const Value& node) {
      ensure(!node->buffer || node->buffer->role == Buffer::Role::kInput || has(node->buffer),
             "a tensor is written before it is read");
    });
  }

 private:
  std::set<BufferRef> buffers_;
};

void verify_store(const Store& store, Form form, const Values& around = {}) {
  const Values loops = store.loops();
  ensure(std::set(loops.begin(), loops.end()).size() == loops.size(), "a store has each loop once");
  ensure(store.indices.size() == (form == Form::kFlat ? 1 : store.buffer->shape.size()),
         "a store has an index for each axis, or after flatten one address");
  ensure(store.value->type == type_of(store.buffer->dtype),
         "a store's value has its tensor's type");
  ensure(store.accumulates || store.scattered.empty(), "a store that scatters adds");
  Values placing = store.indices;
  placing.push_back(store.guard);
  for (const Value& value : placing) {
    ensure(!value.depends_on_any(store.folded),
           "a folded loop moves neither the element nor the guard");
  }
  for (const Values& values : {placing, loops, {store.value}})
    verify_bound(values, joined(around, loops));
}

void verify_body(const Body& body, const Values& around) {
  for (const Work& work : body) {
    match(
        work.node, [&](const Store& store) { verify_store(store, Form::kIndexed, around); },
        [&](const Sweep& sweep) { verify_body(sweep.body, joined(around, {sweep.step})); });
  }
}

/// Until `place_states`, a sweep's sums stand for their own clearing.
void verify_recurrence(const Recurrence& recurrence, Written& written) {
  const Body& body = recurrence.body;
  for (const BufferRef& buffer : buffers_written(body)) written.add(buffer);
  visit_work<Sweep>(body, [&](const Sweep& sweep) {
    for (const BufferRef& sum : sweep.sums) written.add(sum);
  });
  verify_values(roots_of(body), Form::kIndexed);
  written.verify_reads(roots_of(body));
  verify_body(body, joined(recurrence.instances, {recurrence.team.number}));
}

void verify_formulas(const Formulas& formulas) {
  Written written;
  for (const auto& definition : formulas.tensors) {
    if (const auto* recurrence = std::get_if<Recurrence>(&definition)) {
      verify_recurrence(*recurrence, written);
      continue;
    }
    const auto& [buffer, formula] = std::get<Formulas::Tensor>(definition);
    Values roots{formula.gathered};
    verify_bound(roots, formula.at);
    for (const Contribution& part :
         formula.replacing.empty() ? formula.scattered : formula.replacing) {
      Values values = part.indices;
      values.insert(values.end(), {part.value, part.guard, part.check});
      verify_bound(values, part.loops);
      roots.insert(roots.end(), values.begin(), values.end());
    }
    verify_values(roots, Form::kIndexed);
    written.verify_reads(roots);
    written.add(buffer);
  }
}

void verify_nest(const Nest& nest, Form form) {
  ensure(!nest.stores.empty(), "a nest has a store");
  verify_values(nest.roots(), form);
  const std::vector<BufferRef> read = nest.buffers_read();
  for (const Store& store : nest.stores) {
    verify_store(store, form);
    ensure(std::ranges::count(read, store.buffer) == 0 || nest.is_from_a_sweep,
           "no nest reads what it writes");
  }
}

void verify_program(const Program& program) {
  Written written;
  for (const BufferRef& buffer : program.cleared) {
    ensure(is_dense(*buffer), "a tensor that is cleared has no gaps");
    written.add(buffer);
  }
  for (const BufferRef& buffer : program.filled) written.add(buffer);
  for (const Nest& nest : program.nests) {
    if (nest.is_from_a_sweep) written.add(nest.stores[0].buffer);
  }
  for (const Nest& nest : program.nests) {
    if (nest.recurrence) {
      verify_recurrence(*nest.recurrence, written);
      continue;
    }
    verify_nest(nest, program.is_flat && !nest.tiling ? Form::kFlat : Form::kIndexed);
    written.verify_reads(nest.roots());
    for (const Store& store : nest.stores) {
      ensure(!store.accumulates || written.has(store.buffer),
             "a tensor is cleared or covered before it is added to");
      written.add(store.buffer);
    }
  }
}

void verify_kernel(const PlacedKernel& placed) {
  verify_nest(placed.kernel.nest, Form::kFlat);
  ensure(placed.placement.splits.size() == placed.kernel.axes.size(),
         "a placement splits each axis");
}

void verify_thread(const ThreadProgram& program) {
  for (const auto& [loops, store] : program.tasks) {
    Values bound = loops;
    bound.insert(bound.end(), {program.ids.block, program.ids.thread, program.ids.lane});
    const Values values{store.address, store.value, store.guard};
    verify_values(values, Form::kDistributed);
    verify_bound(values, bound);
  }
}

void verify_code(const KernelCode& code) {
  visit(contents_of(code.body).values, [](const Value& node) {
    verify_node(node, Form::kDistributed);
    ensure(!node.is(Kind::kFold), "every fold has become a loop");
  });
}

/// A tensor that comes back after another has had its slot would find its values gone.
void verify_slots(const Variant& variant) {
  for (const std::vector<BufferRef>& slot : variant.slots) {
    auto tenant = slot.begin();
    for (const Variant::Launch& launch : variant.launches) {
      std::set<BufferRef> touched;
      for (const BufferRef& buffer : launch.buffers) {
        if (std::ranges::count(slot, buffer) > 0) touched.insert(buffer);
      }
      if (touched.empty()) continue;
      tenant = std::find(tenant, slot.end(), *touched.begin());
      ensure(touched.size() == 1 && tenant != slot.end(), "the tensors of a slot take turns");
    }
  }
}

}  // namespace

void verify(std::string_view pass, const Stage& stage) {
  try {
    match(
        stage, [](const Formulas* formulas) { verify_formulas(*formulas); },
        [](const Program* program) { verify_program(*program); },
        [](const PlacedKernel* kernel) { verify_kernel(*kernel); },
        [](const ThreadProgram* program) { verify_thread(*program); },
        [](const KernelCode* code) { verify_code(*code); },
        // Each of its kernels has been a stage.
        [](const Schedule* /*schedule*/) {},
        [](const Variant* variant) { verify_slots(*variant); });
  } catch (const InternalError& error) {
    throw InternalError(concat("after ", pass, ": ", error.what()));
  }
}

}  // namespace og
