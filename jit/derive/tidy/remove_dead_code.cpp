#include "jit/derive/tidy/remove_dead_code.h"

#include <algorithm>

#include "jit/derive/walk.h"

namespace og {
namespace {

// Every read comes after every write, so one pass backwards is enough.
void sweep(Block& block, Names& live) {
  Block kept;
  std::for_each(block.rbegin(), block.rend(), [&](Stmt& stmt) {
    const std::string* subject = subject_of(stmt);
    if (subject != nullptr && !live.contains(*subject)) return;
    const auto parts = parts_of(stmt);
    for (const Expr* result : parts.results) collect_names(*result, live);
    for (Block* inner : parts.blocks) sweep(*inner, live);
    if (subject == nullptr && std::ranges::all_of(parts.blocks, &Block::empty)) return;
    for (const Expr* head : parts.heads) collect_names(*head, live);
    kept.push_back(std::move(stmt));
  });
  std::ranges::reverse(kept);
  block = std::move(kept);
}

}  // namespace

Block remove_dead_code(Block body, const std::vector<Output>& outputs) {
  Names live;
  for (const Output& output : outputs) live.insert(output.name);
  sweep(body, live);
  return body;
}

}  // namespace og
