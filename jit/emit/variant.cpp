#include "jit/emit/variant.h"

#include <map>

#include "jit/optimize/estimate.h"
#include "jit/optimize/program.h"
#include "jit/support/error.h"

namespace og {

bool serves(const Variant& variant, const Call& call) {
  return admit(variant.guards, call).has_value();
}

Steps steps_for(const Variant& variant, const Call& call) {
  const auto admitted = admit(variant.guards, call);
  if (!admitted)
    throw InternalError("a variant was asked for the steps of a call that it does not serve");
  const std::vector<std::int64_t>& open = *admitted;
  const auto bytes_of = [&](const Buffer& buffer) {
    std::int64_t bytes = size_in_bytes(buffer.dtype);
    for (const Value& size : buffer.shape) bytes *= evaluate_size(size, open);
    return bytes;
  };

  Steps steps;
  std::map<int, std::int64_t> offsets;
  const auto address_of = [&](const Buffer& buffer) -> Argument {
    if (buffer.role == Buffer::Role::kInput) return {Argument::Kind::kInput, buffer.number};
    if (buffer.role == Buffer::Role::kOutput) return {Argument::Kind::kOutput, buffer.number};
    const auto [offset, is_new] = offsets.try_emplace(buffer.number, steps.workspace_bytes);
    constexpr std::int64_t kUnit = Scratch::kAlignment;
    if (is_new) steps.workspace_bytes += (bytes_of(buffer) + kUnit - 1) / kUnit * kUnit;
    return {Argument::Kind::kWorkspace, offset->second};
  };

  for (const BufferRef& buffer : variant.cleared) {
    steps.list.emplace_back(ClearStep{address_of(*buffer), bytes_of(*buffer)});
  }
  for (const Variant::Launch& launch : variant.launches) {
    LaunchStep step{
        launch.kernel, evaluate_size(launch.blocks, open), launch.threads, {}, launch.work};
    for (const BufferRef& buffer : launch.buffers) step.arguments.push_back(address_of(*buffer));
    for (const Value& scalar : launch.scalars) {
      step.arguments.push_back(scalar->type == Type::kReal
                                   ? Argument{Argument::Kind::kRealAttribute, scalar->number}
                                   : Argument{Argument::Kind::kInteger,
                                              open.at(static_cast<std::size_t>(scalar->number))});
    }
    if (launch.reports)
      step.arguments.insert(step.arguments.end(),
                            {{Argument::Kind::kFault}, {Argument::Kind::kFaultToken}});
    steps.list.emplace_back(std::move(step));
  }
  return steps;
}

}  // namespace og
