#include "jit/describe/recurrence.h"

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "jit/describe/wording.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

std::string describe_sweeps(const Body& body, const std::string& indent) {
  std::string text;
  for (const Work& work : body) {
    const auto* sweep = std::get_if<Sweep>(&work.node);
    if (sweep == nullptr) continue;
    text +=
        concat(indent, "scan ", sweep->step->label,
               sweep->stop ? ": in order, to an end found at run time"
                           : concat(" < ", whole(typical(extent_of(sweep->step))), ": in order"),
               '\n', describe_sweeps(sweep->body, indent + "  "));
  }
  return text;
}

std::string describe_arrays(const KernelCode& code, const Target& target) {
  // By the place and the purpose.
  std::map<std::pair<std::string, std::string>, std::pair<std::set<std::string>, double>> groups;
  for (const auto& [buffer, elements, alignment] : code.arrays) {
    if (buffer->purpose.empty()) continue;
    const char* home = !target.has_cooperating_threads()       ? "on the stack"
                       : buffer->role == Buffer::Role::kShared ? "in shared memory"
                                                               : "in each thread";
    auto& [names, bytes] = groups[{home, buffer->purpose}];
    names.insert(buffer->name);
    bytes += static_cast<double>(elements) * size_in_bytes(buffer->dtype);
  }
  std::string text;
  for (const auto& [kind, group] : groups) {
    text += concat("  keep ", join(group.first, ", "), ' ', kind.first, ", ",
                   show_bytes(group.second), ": ", kind.second, '\n');
  }
  return text;
}

}  // namespace

std::string describe_recurrence(const Recurrence& recurrence, const KernelCode& code,
                                const Target& target) {
  const Team& team = recurrence.team;
  std::string text;
  for (const Value& instance : recurrence.instances)
    text += concat("  for ", instance->label, " < ", whole(typical(extent_of(instance))),
                   ": in parallel\n");
  if (team.member) {
    text +=
        concat("  for ", (*team.member)->label, " < ", whole(typical(extent_of(*team.member))),
               ": side by side, in the ",
               target.has_cooperating_threads() ? "threads of a warp\n" : "lanes of a vector\n");
  }
  text += describe_sweeps(recurrence.body, "  ") + describe_arrays(code, target);
  for (const BufferRef& buffer : team.contended)
    text += concat("  write ", buffer->users_name(),
                   ": atomic adds, since several blocks reach an element\n");
  return text;
}

std::vector<TensorUse> tensor_uses(const KernelCode& code) {
  const CodeContents contents = contents_of(code.body);
  BufferSet written;
  for (const ThreadStore& store : contents.stores) written.insert(store.buffer);
  std::vector<TensorUse> uses;
  for (const BufferSet& buffers : {buffers_in(contents.values), written}) {
    for (const BufferRef& buffer : buffers) {
      if (!buffer->is_local()) uses.push_back({.buffer = buffer, .bytes = bytes_in(*buffer)});
    }
  }
  return uses;
}

}  // namespace og
