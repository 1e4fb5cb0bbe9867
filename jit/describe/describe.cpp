#include "jit/describe/describe.h"

#include <algorithm>
#include <map>
#include <set>

#include "jit/describe/bottlenecks.h"
#include "jit/describe/recurrence.h"
#include "jit/describe/tiles.h"
#include "jit/describe/widths.h"
#include "jit/describe/wording.h"
#include "jit/describe/writes.h"
#include "jit/ir/statements.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

std::string describe_axis(const Kernel& kernel, const Axis& axis, const Split& split,
                          const Target& target) {
  const std::string name = loop_name(kernel, axis.variable);
  if (is_dynamic(axis.variable))
    return concat(name, ": serial",
                  split.threads > 1 ? concat(" x ", split.threads, " threads") : "",
                  ", to a bound found at run time");
  const Counts counts = counts_of(axis, split);
  std::vector<std::string> digits;
  const auto digit = [&](double count, std::string_view level) {
    if (count > 1) digits.push_back(concat(whole(count), ' ', level));
  };
  digit(counts.spread, target.has_cooperating_threads() ? "teams" : "tasks");
  digit(counts.serial, "serial");
  digit(split.unroll, "unrolled");
  digit(split.threads, "threads");
  digit(split.vector, "lanes");
  return concat(name, " < ", whole(axis.extent), ": ", join(digits, " x "));
}

std::string describe_grid(const ScheduledKernel& scheduled, const Target& target) {
  const double blocks = typical(extent_of(scheduled.code.ids.block));
  if (!target.has_cooperating_threads()) return counted(blocks, "task");
  return concat(counted(blocks, "block"), " of ", scheduled.code.ids.thread->bounds.high + 1,
                " threads",
                scheduled.kernel.nest.has_fixed_loops()
                    ? ""
                    : concat(", in teams of ", scheduled.choice.placement.team()));
}

std::string describe_kernel(const Op& op, const std::string& name, const ScheduledKernel& scheduled,
                            const std::vector<TensorUse>& uses, const Target& target) {
  const Kernel& kernel = scheduled.kernel;
  const Placement& placement = scheduled.choice.placement;
  std::string text = concat("kernel ", name, ": ", describe_grid(scheduled, target), "; moves ",
                            show_bytes(bytes_moved(uses)), '\n');
  if (const auto& recurrence = kernel.nest.recurrence)
    return text + describe_recurrence(*recurrence, scheduled.code, target);
  if (kernel.nest.tiling) return text + describe_tiles(*kernel.nest.tiling, scheduled.code);
  for (const auto& [step, count] : kernel.nest.repeats)
    text += concat("  scan ", step->label, " < ", whole(typical(count)),
                   ": in order, with a launch for each step\n");
  for (const std::size_t axis : placement.order) {
    text += concat("  for ",
                   describe_axis(kernel, kernel.axes[axis], placement.splits[axis], target), '\n');
  }
  const auto add = [&](std::string_view opening, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) text += concat("  ", opening, ' ', line, '\n');
  };
  add("write", describe_writes(op, scheduled));
  if (std::ranges::any_of(contents_of(scheduled.code.body).stores, &ThreadStore::merges_runs))
    add("merge", {"the terms of neighbouring threads that have one index"});
  if (target.needs_aligned_vectors()) add("access", describe_widths(scheduled, uses, target));
  add("slow:", describe_bottlenecks(op, scheduled, uses, target));
  return text;
}

std::string describe_totals(const std::vector<TensorUse>& uses) {
  // Every element of an output must be written, but an input may be needed only in part.
  std::map<std::pair<Buffer::Role, int>, double> needed;
  for (const TensorUse& use : uses) {
    const Buffer& buffer = *use.buffer;
    if (buffer.role == Buffer::Role::kScratch) continue;
    double& most = needed[{buffer.role, buffer.number}];
    most = std::max(most, buffer.role == Buffer::Role::kInput ? use.bytes : bytes_in(buffer));
  }
  double least = 0;
  for (const auto& [tensor, bytes] : needed) least += bytes;
  return concat("moves ", show_bytes(bytes_moved(uses)), "; the least possible is ",
                show_bytes(least), '\n');
}

std::string describe_scratch(const std::vector<TensorUse>& uses) {
  std::map<int, BufferRef> scratch;
  for (const TensorUse& use : uses) {
    if (use.buffer->role == Buffer::Role::kScratch) scratch[use.buffer->number] = use.buffer;
  }
  std::string text;
  for (const auto& [number, buffer] : scratch) {
    text += concat("scratch ", buffer->name, ", ", show_bytes(bytes_in(*buffer)), ": ",
                   buffer->purpose, '\n');
  }
  return text;
}

std::string describe_kept(const Op& op) {
  std::string text;
  for (const Input& input : op.inputs) {
    if (input.is_residual) text += concat("read ", input.name, ", which the forward pass kept\n");
  }
  if (std::ranges::any_of(op.inputs, &Input::seed)) return text;
  std::set<int> lines;
  visit_statements(op.body, [&](const Stmt& stmt) {
    if (stmt.is_kept) lines.insert(stmt.line);
  });
  for (const int line : lines)
    text += concat("keep the value of line ", line, ", in a call that keeps any for a gradient\n");
  return text;
}

bool is_stored(const BufferRef& buffer, const Schedule& schedule) {
  return std::ranges::any_of(schedule.kernels, [&](const ScheduledKernel& scheduled) {
    return std::ranges::count(contents_of(scheduled.code.body).stores, buffer,
                              &ThreadStore::buffer) > 0;
  });
}

}  // namespace

std::string summarise(std::string_view op_name, std::size_t kernels,
                      const std::vector<TensorUse>& uses, const Operations& operations) {
  const std::string work =
      operations.empty() ? "" : concat("does ", describe_operations(operations), '\n');
  return concat(op_name, ": ", counted(static_cast<double>(kernels), "kernel"), "; ",
                describe_totals(uses), work, describe_scratch(uses));
}

std::string describe(const Op& op, const Schedule& schedule, const Operations& operations,
                     const std::vector<std::string>& names, const Target& target) {
  std::vector<TensorUse> all;
  std::string steps = describe_kept(op);
  for (const BufferRef& buffer : schedule.cleared) {
    all.push_back({.buffer = buffer, .bytes = bytes_in(*buffer)});
    steps += concat("clear ", buffer->name, ", ", show_bytes(all.back().bytes),
                    is_stored(buffer, schedule) ? ": it is added to at computed indices\n"
                                                : ": it is all zero\n");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ScheduledKernel& kernel = schedule.kernels[i];
    const std::vector<TensorUse> uses =
        kernel.kernel.nest.has_fixed_loops() ? tensor_uses(kernel.code) : tensor_uses(kernel);
    all.insert(all.end(), uses.begin(), uses.end());
    steps += concat('\n', describe_kernel(op, names[i], schedule.kernels[i], uses, target));
  }
  return summarise(op.name, names.size(), all, operations) + steps;
}

}  // namespace og
