#include "jit/lower/code.h"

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
        [&](const ThreadStore& store) {
          values.insert(values.end(), {store.address, store.value, store.guard});
          contents.stores.push_back(store);
        },
        [&](const Barrier& /*barrier*/) { contents.has_barriers = true; },
        [&](const auto& assignment) { values.push_back(assignment.value); });
  }
}

}  // namespace

CodeContents contents_of(const Code& code) {
  CodeContents contents;
  collect(code, contents);
  return contents;
}

}  // namespace og
