#include "jit/derive/read_back.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "jit/derive/rename.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// An element of an output that holds a known value.
struct Stored {
  Expr element;
  std::size_t readable_from;  // The first statement of the block at which its indices have values.
};

/// Equal for two reductions that look for the same winner. Nothing for a product.
std::optional<Digest> search_of(Reduce reduce) {
  if (reduce.reduction == Reduction::kProd) return std::nullopt;
  if (reduce.reduction == Reduction::kMax) reduce.reduction = Reduction::kArgMax;
  if (reduce.reduction == Reduction::kMin) reduce.reduction = Reduction::kArgMin;
  int count = 0;
  return digest_of(rename_locals(Block{{std::move(reduce)}},
                                 [&](const std::string& /*old*/) { return concat('.', ++count); }));
}

/// A search has fewer than 2^31 terms, so the index of one that counts from zero fits any output.
bool always_fits(const Range& search) { return search.begin == integer(0); }

/// The index that a search found, from an output that may have kept only its low 32 bits.
Expr unwrapped(const Expr& stored, const Range& search) {
  if (always_fits(search)) return stored;
  return search.begin + Expr::apply(Prim::kBitAnd, {stored - search.begin, integer(0xffffffff)});
}

/// What one block stores, whenever it runs.
class Stores {
 public:
  Stores(const Block& block, const Names& given) {
    for (std::size_t at = 0; at < block.size(); ++at) {
      const auto* write = std::get_if<Write>(&block[at].node);
      if (write != nullptr && write->sole && given.contains(write->target)) note(block, *write);
      settle(block[at], at);
    }
  }

  /// Adds to `replaced` an accumulator that becomes a let.
  void apply(Stmt& stmt, std::size_t at, Names& replaced) const {
    const std::string* name = subject_of(stmt);
    if (name == nullptr || std::holds_alternative<Write>(stmt.node)) return;
    if (const auto value = by_name_.find(*name);
        value != by_name_.end() && value->second.readable_from <= at) {
      if (std::holds_alternative<Acc>(stmt.node)) replaced.insert(*name);
      stmt.node = Let{*name, value->second.element};
      return;
    }
    auto* reduce = std::get_if<Reduce>(&stmt.node);
    if (reduce == nullptr || by_search_.empty()) return;
    const auto winner = by_search_.find(search_of(*reduce));
    if (winner == by_search_.end() || winner->second.readable_from > at) return;
    const Expr index = unwrapped(winner->second.element, reduce->range);
    reduce->range.begin = Expr::apply(Prim::kMax, {index, reduce->range.begin});
    reduce->range.end = Expr::apply(Prim::kMin, {index + integer(1), reduce->range.end});
  }

 private:
  void settle(const Stmt& stmt, std::size_t at) {
    if (const std::string* subject = subject_of(stmt)) settled_at_[*subject] = at;
    for (const Block* inner : parts_of(stmt).blocks) {
      for (const Stmt& nested : *inner) settle(nested, at);
    }
  }

  void note(const Block& block, const Write& write) {
    Stored stored{Expr::read(write.target, write.value.type(), write.indices), 0};
    Names needed;
    for (const Expr& index : write.indices) collect_names(index, needed);
    for (const std::string& name : needed) {
      if (const auto found = settled_at_.find(name); found != settled_at_.end()) {
        stored.readable_from = std::max(stored.readable_from, found->second + 1);
      }
    }
    note_value(block, write.value, stored);
  }

  /// Follows a name through the lets that only repeat another.
  void note_value(const Block& block, Expr value, const Stored& stored) {
    std::vector<std::string> names;
    const Reduce* search = nullptr;
    while (is_place(value) && value.operands().empty() && settled_at_.contains(value.name())) {
      names.push_back(value.name());
      const Stmt& origin = block[settled_at_.at(value.name())];
      const auto* reduce = std::get_if<Reduce>(&origin.node);
      if (reduce != nullptr && gives_index(reduce->reduction)) search = reduce;
      const auto* let = std::get_if<Let>(&origin.node);
      if (let == nullptr) break;
      value = let->value;
    }
    if (search != nullptr) by_search_.try_emplace(search_of(*search), stored);
    if (value.type() == Type::kBool || (search != nullptr && always_fits(search->range))) {
      for (const std::string& name : names) by_name_.try_emplace(name, stored);
    }
  }

  // The last statement so far that declares or writes each name.
  std::unordered_map<std::string, std::size_t> settled_at_;
  std::unordered_map<std::string, Stored> by_name_;
  std::unordered_map<std::optional<Digest>, Stored> by_search_;
};

void read_back(Block& block, const Names& given, Names& replaced) {
  const Stores stores(block, given);
  for (std::size_t at = 0; at < block.size(); ++at) {
    stores.apply(block[at], at, replaced);
    for (Block* inner : parts_of(block[at]).blocks) read_back(*inner, given, replaced);
  }
}

}  // namespace

Block read_back(Block body, const Names& given) {
  Names replaced;
  read_back(body, given, replaced);
  erase_writes(body, [&](const std::string& target) { return replaced.contains(target); });
  read_as_variables(body, replaced);
  return body;
}

}  // namespace og
