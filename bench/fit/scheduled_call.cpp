#include "bench/fit/scheduled_call.h"

#include <set>

#include "bench/fit/notation.h"
#include "jit/runtime/variants/size_policy.h"
#include "jit/support/text.h"

namespace og::fit {
namespace {

std::string describe_axis(const Axis& axis) {
  // An extent that data decides is the cost model's guess, which may change.
  const std::string extent =
      is_dynamic(axis.variable) ? "?" : concat(static_cast<std::int64_t>(axis.extent));
  return concat(axis.variable->label, '<', extent);
}

std::string name_for(const Kernel& kernel) {
  std::set<std::string> written;
  for (const Store& store : kernel.nest.stores) written.insert(store.buffer->name);
  std::set<std::string> read;
  for (const BufferRef& buffer : kernel.nest.buffers_read()) read.insert(buffer->name);
  return concat(join(written, " "), " from ", join(read, " "), " over ",
                join(kernel.axes, " ", describe_axis));
}

}  // namespace

ScheduledCall::ScheduledCall(const Recipe& recipe, const std::string& call, const Target& target)
    : definition_(recipe, build(recipe)),
      call_(read_call(definition_.op, call)),
      target_(target),
      usual_(with_picks({})) {
  for (std::size_t position = 0; position < usual_.schedule.kernels.size(); ++position) {
    const ScheduledKernel& scheduled = usual_.schedule.kernels[position];
    const Nest& nest = scheduled.kernel.nest;
    if (scheduled.is_finishing || nest.has_fixed_loops() || !nest.repeats.empty()) continue;
    std::string name = name_for(scheduled.kernel);
    while (!positions_.try_emplace(name, position).second) name += " again";
  }
}

Compiled ScheduledCall::with_picks(std::vector<Pick> picks) const {
  const CompileOptions options{.open_sizes = sizes_to_open(definition_, call_, target_, {}),
                               .picks = std::move(picks)};
  Compiled compiled;
  const auto keep_schedule = [&](std::string_view /*pass*/, const Stage& stage) {
    if (const auto* schedule = std::get_if<const Schedule*>(&stage)) compiled.schedule = **schedule;
  };
  compiled.variant =
      compile(definition_.recipe, definition_.op, call_, target_, options, keep_schedule);
  return compiled;
}

}  // namespace og::fit
