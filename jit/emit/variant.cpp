#include "jit/emit/variant.h"

#include <algorithm>
#include <climits>
#include <functional>
#include <map>
#include <span>

#include "jit/program/guards.h"
#include "jit/program/program.h"
#include "jit/support/error.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

std::int64_t length_of(const Buffer& buffer, const Parameters& parameters) {
  std::int64_t bytes = size_in_bytes(buffer.dtype);
  for (const Value& size : buffer.shape) bytes *= evaluate_size(size, parameters);
  return bytes;
}

std::int64_t padded(std::int64_t bytes) {
  constexpr std::int64_t kUnit = Scratch::kAlignment;
  return (bytes + kUnit - 1) / kUnit * kUnit;
}

/// The sums of an output that is scattered are no choice of the schedule's. If they alone pass the
/// budget, another variant would do no better.
bool scratch_fits(const Variant& variant, const Parameters& parameters) {
  double all = 0;
  double sums = 0;
  double rest = 0;
  for (const std::vector<BufferRef>& slot : variant.slots) {
    double longest = 0;
    double longest_by_choice = 0;
    for (const BufferRef& buffer : slot) {
      const auto mirrors = [&](const BufferRef& output) { return output->shape == buffer->shape; };
      const double bytes = bytes_of(*buffer, parameters) + Scratch::kAlignment;
      longest = std::max(longest, bytes);
      if (std::ranges::any_of(variant.guards.outputs, mirrors)) {
        sums += bytes;
      } else {
        longest_by_choice = std::max(longest_by_choice, bytes);
      }
    }
    all += longest;
    rest += longest_by_choice;
  }
  const double budget = scratch_budget(variant.guards, parameters);
  return (sums > budget ? rest : all) <= budget;
}

/// Work grows with the grid, and in a loop that the grid does not show, with the tensors.
std::int64_t work_of(const Variant::Launch& launch, const Sizes& sizes,
                     const Parameters& parameters) {
  if (parameters == sizes.typical) return launch.work;
  const auto bytes = [&](const Parameters& at) {
    double total = 1;
    for (const BufferRef& buffer : launch.buffers) total += bytes_of(*buffer, at);
    return total;
  };
  const double growth = std::max(
      static_cast<double>(evaluate_size(launch.blocks, parameters)) / typical(launch.blocks),
      bytes(parameters) / bytes(sizes.typical));
  return static_cast<std::int64_t>(std::min(static_cast<double>(launch.work) * growth, 1e18));
}

/// In the order in which they run, each with the steps of its repeats among the parameters. All of
/// `launches` share their first `depth` repeats.
void for_each_launch(std::span<const Variant::Launch> launches, std::size_t depth,
                     const Parameters& parameters,
                     const std::function<void(const Variant::Launch&, const Parameters&)>& see) {
  while (!launches.empty()) {
    if (launches[0].repeats.size() == depth) {
      see(launches[0], parameters);
      launches = launches.subspan(1);
      continue;
    }
    const Repeat& repeat = launches[0].repeats[depth];
    const auto end = std::ranges::find_if(launches, [&](const Variant::Launch& launch) {
      return launch.repeats.size() == depth || launch.repeats[depth] != repeat;
    });
    Parameters inside = parameters;
    inside.resize(repeat.step->parameter + 1);
    for (const std::int64_t count = evaluate_size(repeat.count, parameters); inside.back() < count;
         ++inside.back())
      for_each_launch({launches.begin(), end}, depth + 1, inside, see);
    launches = {end, launches.end()};
  }
}

}  // namespace

bool grids_fit(const Variant& variant, const Parameters& parameters) {
  return std::ranges::all_of(variant.launches, [&](const Variant::Launch& launch) {
    return evaluate_size(launch.blocks, parameters) <= INT_MAX;
  });
}

bool is_within_limits(const Variant& variant, const Parameters& parameters) {
  return grids_fit(variant, parameters) && scratch_fits(variant, parameters);
}

bool serves(const Variant& variant, const Call& call) {
  const std::optional<Parameters> parameters = admit(variant.guards, call);
  return parameters && (parameters->empty() || is_within_limits(variant, *parameters));
}

std::int64_t unshared_scratch_bytes(const Variant& variant) {
  std::int64_t bytes = 0;
  for (const std::vector<BufferRef>& slot : variant.slots) {
    for (const BufferRef& buffer : slot)
      bytes += padded(length_of(*buffer, variant.guards.typical));
  }
  return bytes;
}

Steps steps_for(const Variant& variant, const Call& call) {
  const std::optional<Parameters> parameters = admit(variant.guards, call);
  if (!parameters)
    throw InternalError("a variant was asked for the steps of a call that it does not serve");
  return steps_for(variant, *parameters);
}

Steps steps_for(const Variant& variant, const Parameters& parameters) {
  Steps steps;
  std::map<int, std::int64_t> offsets;
  for (const std::vector<BufferRef>& slot : variant.slots) {
    std::int64_t longest = 0;
    for (const BufferRef& buffer : slot) {
      offsets.emplace(buffer->number, steps.workspace_bytes);
      longest = std::max(longest, length_of(*buffer, parameters));
    }
    steps.workspace_bytes += padded(longest);
  }
  const auto address_of = [&](const Buffer& buffer) -> Argument {
    if (buffer.role == Buffer::Role::kInput) return {Argument::Kind::kInput, buffer.number};
    if (buffer.role == Buffer::Role::kOutput) return {Argument::Kind::kOutput, buffer.number};
    return {Argument::Kind::kWorkspace, offsets.at(buffer.number)};
  };

  std::vector<BufferRef> to_clear = variant.cleared;
  const auto clear_if_due = [&](const BufferRef& buffer) {
    if (std::erase(to_clear, buffer) == 0) return;
    steps.list.emplace_back(ClearStep{address_of(*buffer), length_of(*buffer, parameters)});
  };
  std::ranges::for_each(variant.guards.outputs, clear_if_due);
  for_each_launch(
      variant.launches, 0, parameters, [&](const Variant::Launch& launch, const Parameters& at) {
        std::ranges::for_each(launch.buffers, clear_if_due);
        LaunchStep step{launch.kernel,
                        evaluate_size(launch.blocks, parameters),
                        launch.threads,
                        {},
                        work_of(launch, variant.guards, parameters),
                        launch.shared_bytes};
        for (const BufferRef& buffer : launch.buffers)
          step.arguments.push_back(address_of(*buffer));
        for (const Value& scalar : launch.scalars) {
          step.arguments.push_back(
              scalar->type == Type::kReal
                  ? Argument{Argument::Kind::kRealAttribute, scalar->parameter}
                  : Argument{Argument::Kind::kInteger, evaluate_size(scalar, at)});
        }
        if (launch.polls) step.arguments.push_back({Argument::Kind::kCancellation});
        if (launch.reports)
          step.arguments.insert(step.arguments.end(),
                                {{Argument::Kind::kFault}, {Argument::Kind::kFaultToken}});
        steps.list.emplace_back(std::move(step));
      });
  return steps;
}

}  // namespace og
