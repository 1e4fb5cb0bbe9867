#include "jit/lower/code.h"

#include <array>

#include "jit/kernel/target.h"
#include "jit/support/overloaded.h"

namespace og {
namespace {

void collect(const Code& code, CodeContents& contents) {
  Values& values = contents.values;
  for (const Instruction& instruction : code) {
    match(
        instruction.action,
        [&](const Loop& loop) {
          values.push_back(loop.extent);
          contents.polls |= loop.polls;
          collect(loop.body, contents);
        },
        [&](const Branch& branch) {
          values.push_back(branch.condition);
          collect(branch.body, contents);
          collect(branch.otherwise, contents);
        },
        [&](const ThreadStore& store) {
          values.insert(values.end(), {store.address, store.value, store.guard});
          contents.stores.push_back(store);
        },
        [&](const Barrier& /*barrier*/) { contents.has_barriers = true; },
        [&](const AsyncCopy& copy) {
          values.insert(values.end(), {copy.load, copy.address, copy.guard});
        },
        [&](const MatrixProduct& product) { contents.products.push_back(product); },
        [&](const auto& assignment) { values.push_back(assignment.value); });
  }
}

}  // namespace

std::string_view name_of(MatrixProduct::Format format) {
  constexpr std::array<std::string_view, 3> kNames{"f16", "bf16", "tf32"};
  return kNames.at(static_cast<std::size_t>(format));
}

std::int64_t LocalArray::padded_bytes() const {
  return (elements * size_in_bytes(buffer->dtype) + alignment - 1) / alignment * alignment;
}

std::int64_t KernelCode::shared_bytes() const {
  std::int64_t bytes = 0;
  for (const LocalArray& array : arrays) {
    if (array.buffer->role == Buffer::Role::kShared) bytes += array.padded_bytes();
  }
  return bytes;
}

std::int64_t KernelCode::dynamic_shared_bytes() const {
  return shared_bytes() > Target::kMostStaticSharedBytes ? shared_bytes() : 0;
}

CodeContents contents_of(const Code& code) {
  CodeContents contents;
  collect(code, contents);
  return contents;
}

}  // namespace og
