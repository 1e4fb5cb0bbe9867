#include "jit/runtime/staging.h"

#include <algorithm>
#include <exception>

#include "jit/call/layout.h"

namespace og {

void ReleaseMemory::operator()(void* memory) const noexcept {
  try {
    context->release(memory);
  } catch (const std::exception&) {
    return;  // A GPU refuses only once it is broken, which its next use reports.
  }
}

OwnedMemory allocate_owned(const Context& context, std::size_t bytes) {
  return {bytes == 0 ? nullptr : context.allocate(bytes), {&context}};
}

StagedTensors::StagedTensors(const Context& gpu, const Context& place, const Call& call,
                             const std::vector<bool>& reads, const Buffers& originals, void* stream)
    : gpu_(gpu),
      place_(place),
      stream_(stream),
      inputs_(call.inputs.size()),
      outputs_(call.outputs.size()) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const bool is_overwritten = std::ranges::count(call.overwrites, i, &Overwrite::input) > 0;
    if (!reads[i] || is_overwritten || element_count(call.inputs[i].shape) == 0) continue;
    Stretch& stretch = read_.emplace_back(stretch_of(originals.inputs[i], call.inputs[i]));
    allocate(stretch, true);
    inputs_[i] = stretch.copy_of(address_of(originals.inputs[i]));
  }

  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (element_count(call.outputs[i].shape) == 0) continue;
    Stretch stretch = stretch_of(originals.outputs[i], call.outputs[i]);
    stretch.is_read |= std::ranges::count(call.overwrites, i, &Overwrite::output) > 0;
    include_output(std::move(stretch));
  }
  for (Stretch& stretch : written_) {
    allocate(stretch, stretch.is_read);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const std::uint64_t address = address_of(originals.outputs[i]);
      if (stretch.begin <= address && address < stretch.end) outputs_[i] = stretch.copy_of(address);
    }
  }
  for (const auto& [output, input] : call.overwrites) inputs_[input] = outputs_[output];
}

void StagedTensors::write_back() const {
  for (const Stretch& stretch : written_) {
    gpu_.copy(reinterpret_cast<void*>(stretch.begin), stretch.copy_of(stretch.begin),
              stretch.end - stretch.begin, stream_);
  }
}

void* StagedTensors::Stretch::copy_of(std::uint64_t address) const {
  // A stretch may start with a byte and go on with doubles, which must stay aligned.
  return static_cast<std::byte*>(memory.get()) + begin % alignment + (address - begin);
}

StagedTensors::Stretch StagedTensors::stretch_of(const void* tensor, const Layout& layout) {
  const auto [first, end] = footprint(layout);
  const std::int64_t size = size_in_bytes(layout.dtype);
  return {.begin = address_of(tensor) + first * size,
          .end = address_of(tensor) + end * size,
          .alignment = static_cast<std::uint64_t>(size),
          .is_read = end - first != element_count(layout.shape)};
}

/// Outputs that interleave share one stretch, so that writing one back does not undo another.
void StagedTensors::include_output(Stretch added) {
  const auto met = std::ranges::partition(written_, [&](const Stretch& other) {
    return other.end <= added.begin || added.end <= other.begin;
  });
  for (const Stretch& other : met) {
    added = {.begin = std::min(added.begin, other.begin),
             .end = std::max(added.end, other.end),
             .alignment = std::max(added.alignment, other.alignment),
             .is_read = true};
  }
  written_.erase(met.begin(), met.end());
  written_.push_back(std::move(added));
}

void StagedTensors::allocate(Stretch& stretch, bool with_contents) const {
  const std::uint64_t bytes = stretch.end - stretch.begin;
  stretch.memory = allocate_owned(place_, stretch.begin % stretch.alignment + bytes);
  if (!with_contents) return;
  gpu_.copy(stretch.copy_of(stretch.begin), reinterpret_cast<const void*>(stretch.begin), bytes,
            stream_);
}

}  // namespace og
