#include "jit/inspect/print_stage.h"

#include "jit/emit/body.h"
#include "jit/inspect/print_values.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

std::string assignment(const ValuePrinter& show, const Buffer& buffer, const Values& indices,
                       std::string_view sign, const Value& value, const Value& guard) {
  return concat("  ", buffer.name, '[', show.list(indices), "] ", sign, ' ', show(value), '\n',
                is_true(guard) ? "" : concat("    if ", show(guard), '\n'));
}

std::string loops(const ValuePrinter& show, std::string_view role, const Values& variables) {
  return variables.empty() ? "" : concat("    ", role, ' ', show.ranges(variables), '\n');
}

std::string print_tensor(const Formulas::Tensor& tensor) {
  const auto& [at, gathered, added, replacing, starts_in_place] = tensor.formula;
  const std::vector<Contribution>& scattered = replacing.empty() ? added : replacing;
  Values roots = at;
  roots.push_back(gathered);
  for (const Contribution& part : scattered) {
    for (const Values& values : {part.loops, part.indices, {part.value, part.guard}}) {
      roots.insert(roots.end(), values.begin(), values.end());
    }
  }
  const ValuePrinter show(roots);
  Values axes = at;
  std::erase(axes, int_value(0));
  std::string text = concat("tensor\n", show.definitions(),
                            assignment(show, *tensor.buffer, at, "=", gathered, constant(true)),
                            loops(show, "for", axes));
  for (const Contribution& part : scattered) {
    text += assignment(show, *tensor.buffer, part.indices, replacing.empty() ? "+=" : "=",
                       part.value, part.guard) +
            loops(show, "for", part.loops);
  }
  return text;
}

std::string print_store(const ValuePrinter& show, const Store& store) {
  return concat(assignment(show, *store.buffer, store.indices, store.accumulates ? "+=" : "=",
                           store.value, store.guard),
                loops(show, "owned by", store.owned), loops(show, "scattered by", store.scattered),
                loops(show, concat(name_of(store.combine), " for"), store.folded));
}

Values printed_in(const Nest& nest) {
  Values values = nest.roots();
  for (const Repeat& repeat : nest.repeats) values.push_back(repeat.count);
  return values;
}

std::string print_stores(const ValuePrinter& show, const Nest& nest) {
  std::string text;
  for (const auto& [step, count] : nest.repeats)
    text += concat("  repeat ", step->label, " < ", show(count), '\n');
  text += show.definitions();
  for (const Store& store : nest.stores) text += print_store(show, store);
  if (!nest.tiling) return text;
  const TileAxes& axes = nest.tiling->axes;
  return concat(text, "  in tiles of ", show(axes.row),
                axes.column ? " by " + show(*axes.column) : "", '\n');
}

std::string indented(const std::string& lines) {
  std::string text;
  for (const char c : lines) {
    if (text.empty() || text.back() == '\n') text += "  ";
    text += c;
  }
  return text;
}

std::string print_body(const ValuePrinter& show, const Body& body) {
  std::string text;
  for (const Work& work : body) {
    text += match(
        work.node, [&](const Store& store) { return print_store(show, store); },
        [&](const Sweep& sweep) {
          std::string first;
          for (const Store& store : sweep.first_values) first += print_store(show, store);
          return concat(first, "  sweep ", show.ranges({sweep.step}),
                        sweep.stop ? ", until " + sweep.stop->name : "", '\n',
                        indented(print_body(show, sweep.body)));
        });
  }
  return text;
}

std::string print_recurrence(const Recurrence& recurrence) {
  const ValuePrinter show(joined(recurrence.instances, roots_of(recurrence.body)));
  return concat(
      "recurrence",
      recurrence.instances.empty() ? "" : " for each " + show.ranges(recurrence.instances), '\n',
      show.definitions(), print_body(show, recurrence.body));
}

std::string print_formulas(const Formulas& formulas) {
  return join(formulas.tensors, "", [](const auto& definition) {
    return match(
        definition, [](const Formulas::Tensor& tensor) { return print_tensor(tensor); },
        [](const Recurrence& recurrence) { return print_recurrence(recurrence); });
  });
}

std::string print_program(const Program& program) {
  std::string text;
  for (const BufferRef& buffer : program.cleared) text += concat("clear ", buffer->name, '\n');
  for (const Nest& nest : program.nests)
    text += nest.recurrence ? print_recurrence(*nest.recurrence)
                            : "nest\n" + print_stores(ValuePrinter(printed_in(nest)), nest);
  return text;
}

std::string print_kernel(const PlacedKernel& placed) {
  const auto& [kernel, placement] = placed;
  const ValuePrinter show(printed_in(kernel.nest));
  std::string text = "kernel\n" + print_stores(show, kernel.nest);
  for (const std::size_t axis : placement.order) {
    const Split& split = placement.splits[axis];
    const Counts counts = counts_of(kernel.axes[axis], split);
    text += concat("  place ", show(kernel.axes[axis].variable), ": spread ",
                   static_cast<std::int64_t>(counts.spread), ", serial ",
                   static_cast<std::int64_t>(counts.serial), ", unroll ", split.unroll,
                   ", threads ", split.threads, ", vector ", split.vector, '\n');
  }
  return text;
}

std::string print_thread(const ThreadProgram& program) {
  const Values ids{program.ids.block, program.ids.thread, program.ids.lane};
  Values roots = ids;
  for (const auto& [variables, store] : program.tasks) {
    roots.insert(roots.end(), variables.begin(), variables.end());
    roots.insert(roots.end(), {store.address, store.value, store.guard});
  }
  const ValuePrinter show(roots);
  std::string text = concat("for each ", show.ranges(ids), '\n', show.definitions());
  for (const auto& [variables, store] : program.tasks) {
    const char* adds = store.merges_runs                             ? "by runs, atomic +="
                       : store.mode == ThreadStore::Mode::kAtomicAdd ? "atomic +="
                                                                     : "+=";
    text += concat("  ", store.buffer->name, '[', show(store.address),
                   store.lanes == Lanes::kApart ? "] " : " + lane] ",
                   store.mode == ThreadStore::Mode::kSet ? "=" : adds, ' ', show(store.value), '\n',
                   is_true(store.guard) ? "" : concat("    if ", show(store.guard), '\n'),
                   loops(show, "for", variables));
  }
  return text;
}

std::string names_of(const std::vector<BufferRef>& buffers) {
  return join(buffers, ", ", [](const BufferRef& buffer) { return buffer->name; });
}

std::string print_variant(const Variant& variant) {
  std::string text;
  if (!variant.cleared.empty()) text += concat("clear ", names_of(variant.cleared), '\n');
  for (const Variant::Launch& launch : variant.launches) {
    text += concat("launch ", launch.kernel, '(', names_of(launch.buffers), ")\n");
  }
  for (std::size_t slot = 0; slot < variant.slots.size(); ++slot) {
    text += concat("slot ", slot, ": ", names_of(variant.slots[slot]), '\n');
  }
  return text;
}

}  // namespace

std::string print(const Stage& stage, DType arithmetic) {
  return match(
      stage, [](const Formulas* formulas) { return print_formulas(*formulas); },
      [](const Program* program) { return print_program(*program); },
      [](const PlacedKernel* kernel) { return print_kernel(*kernel); },
      [](const ThreadProgram* program) { return print_thread(*program); },
      [&](const KernelCode* code) { return body_source(*code, arithmetic); },
      // Each of its kernels has been a stage.
      [](const Schedule* /*schedule*/) { return std::string(); },
      [](const Variant* variant) { return print_variant(*variant); });
}

PassObserver printing_to(std::string& text, DType arithmetic) {
  return [&text, arithmetic, before = std::string()](std::string_view pass,
                                                     const Stage& stage) mutable {
    if (std::holds_alternative<const Schedule*>(stage)) return;
    // A compile that outgrows its stack starts again.
    if (pass == "specialise") text.clear();
    std::string after = print(stage, arithmetic);
    text += concat("== ", pass, after == before ? ": no change\n" : '\n' + after);
    before = std::move(after);
  };
}

}  // namespace og
