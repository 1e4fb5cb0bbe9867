#include "jit/derive/tidy/remove_dead_code.h"

#include <algorithm>

#include "jit/derive/walk.h"

namespace og {
namespace {

bool mark(const Block& block, Names& live);

/// A read may need a write below it, from an earlier step. The stop matters only if the steps do.
bool mark(const Scan& scan, Names& live) {
  std::size_t known = 0;
  do {
    known = live.size();
    if (!mark(scan.body, live)) return false;
    collect_names(scan.stop, live);
  } while (known != live.size());
  return true;
}

bool mark_inside(const Stmt& stmt, Names& live) {
  if (const auto* scan = std::get_if<Scan>(&stmt.node)) return mark(*scan, live);
  const auto parts = parts_of(stmt);
  for (const Expr* result : parts.results) collect_names(*result, live);
  bool needed = false;
  for (const Block* inner : parts.blocks) needed |= mark(*inner, live);
  return needed;
}

/// Adds the names that the needed statements use, and says whether there is any such statement.
bool mark(const Block& block, Names& live) {
  bool needed = false;
  std::for_each(block.rbegin(), block.rend(), [&](const Stmt& stmt) {
    const std::string* subject = subject_of(stmt);
    if (subject != nullptr && !live.contains(*subject)) return;
    if (!mark_inside(stmt, live) && subject == nullptr) return;
    for (const Expr* head : parts_of(stmt).heads) collect_names(*head, live);
    needed = true;
  });
  return needed;
}

void sweep(Block& block, const Names& live) {
  for (Stmt& stmt : block) {
    for (Block* inner : parts_of(stmt).blocks) sweep(*inner, live);
  }
  std::erase_if(block, [&](const Stmt& stmt) {
    const std::string* subject = subject_of(stmt);
    return subject != nullptr ? !live.contains(*subject)
                              : std::ranges::all_of(parts_of(stmt).blocks, &Block::empty);
  });
}

}  // namespace

Block remove_dead_code(Block body, const std::vector<Output>& outputs) {
  Names live;
  for (const Output& output : outputs) live.insert(output.name);
  mark(body, live);
  sweep(body, live);
  return body;
}

}  // namespace og
