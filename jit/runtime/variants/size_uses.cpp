#include "jit/runtime/variants/size_uses.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "jit/derive/walk.h"
#include "jit/ir/signature.h"
#include "jit/ir/statements.h"
#include "jit/support/overloaded.h"

namespace og {
namespace {

/// A larger one is taken for data. Or a chain of lets would be walked again at each link.
constexpr int kLargestLet = 256;

bool mentions(const Expr& root, const std::string& variable) {
  bool found = false;
  visit(root, [&](const Expr& expr) {
    found |= expr.kind() == Expr::Kind::kVariable && expr.name() == variable;
  });
  return found;
}

/// The names on which a shape or a bound depends, however indirectly.
Names steering_names(const Op& op) {
  Names steering;
  const auto note_shape = [&](const std::vector<Expr>& shape) {
    for (const Expr& size : shape) collect_names(size, steering);
  };
  for (const Input& input : op.inputs) {
    note_shape(input.shape);
    if (input.offsets_of) note_shape({*input.offsets_of});
  }
  for (const Output& output : op.outputs) note_shape(output.shape);
  std::unordered_map<std::string, Names> sources;
  visit_statements(op.body, [&](const Stmt& stmt) {
    if (const Range* range = range_of(stmt)) note_shape({range->begin, range->end});
    if (const auto* acc = std::get_if<Acc>(&stmt.node)) note_shape(acc->shape);
    const std::string* subject = subject_of(stmt);
    if (subject == nullptr) return;
    for (const Expr& root : expressions_of(stmt)) collect_names(root, sources[*subject]);
  });
  std::vector<std::string> waiting(steering.begin(), steering.end());
  while (!waiting.empty()) {
    const Names& more = sources[waiting.back()];
    waiting.pop_back();
    for (const std::string& name : more) {
      if (steering.insert(name).second) waiting.push_back(name);
    }
  }
  return steering;
}

class Survey {
 public:
  explicit Survey(const Op& op) : mapped_(std::ranges::any_of(op.inputs, &Input::mapped)) {
    for (const SizeSource& source : size_sources(op)) uses_.by_name[source.size];
    for (const Attribute& attribute : op.attributes) {
      if (attribute.type != Type::kReal) uses_.by_name[attribute.name];
    }
    for (const Input& input : op.inputs) note_shape(input.shape);
    for (const Output& output : op.outputs) note_shape(output.shape);
    for (const Input& input : op.inputs) note_lengths(input.shape);
    for (const Output& output : op.outputs) note_lengths(output.shape);
    walk(op.body);
    const Names steering = steering_names(op);
    for (const Attribute& attribute : op.attributes) {
      if (attribute.type != Type::kInt || !attribute.options.empty()) continue;
      SizeUse& use = uses_.by_name.at(attribute.name);
      use.is_plain_data =
          !steering.contains(attribute.name) && !use.scales_an_index && !use.strides_a_read;
    }
  }

  SizeUses uses() && { return std::move(uses_); }

 private:
  using Role = bool SizeUse::*;

  struct Loop {
    std::string variable;
    std::vector<SizeUse*> sizes;
  };

  [[nodiscard]] Expr without_lets(const Expr& root) const {
    return transform(root, [&](const Expr& expr) {
      const auto let = expr.kind() == Expr::Kind::kVariable ? lets_.find(expr.name()) : lets_.end();
      return let != lets_.end() ? let->second : expr;
    });
  }

  void note_lengths(const std::vector<Expr>& shape) {
    for (const Expr& size : shape) {
      if (size.kind() == Expr::Kind::kVariable) uses_.by_name.at(size.name()).is_a_length = true;
    }
  }

  void remember(const Let& let) {
    const Expr value = without_lets(let.value);
    int parts = 0;
    visit(value, [&](const Expr& /*part*/) { ++parts; });
    if (parts <= kLargestLet) lets_.emplace(let.name, value);
  }

  bool is_static(const Expr& expr) {
    if (expr.kind() == Expr::Kind::kVariable) return uses_.by_name.contains(expr.name());
    if (expr.kind() != Expr::Kind::kApply) return expr.kind() != Expr::Kind::kRead;
    if (const auto known = static_.find(expr); known != static_.end()) return known->second;
    const bool all =
        std::ranges::all_of(expr.operands(), [&](const Expr& part) { return is_static(part); });
    return static_[expr] = all;
  }

  std::vector<SizeUse*> sizes_in(const Expr& root) {
    std::vector<SizeUse*> sizes;
    visit(root, [&](const Expr& expr) {
      if (expr.kind() == Expr::Kind::kVariable) sizes.push_back(&uses_.by_name.at(expr.name()));
    });
    return sizes;
  }

  void note_extent(const Expr& extent) {
    if (extent.kind() == Expr::Kind::kApply && std::ranges::count(uses_.extents, extent) == 0) {
      uses_.extents.push_back(extent);
    }
  }

  void note_shape(const std::vector<Expr>& shape) {
    for (const Expr& size : shape) {
      if (const Expr extent = without_lets(size); is_static(extent)) note_extent(extent);
    }
  }

  void note_scale(const Expr& scaled, const Expr& scale, Role role) {
    if (!is_static(scale) || is_static(scaled)) return;
    for (SizeUse* use : sizes_in(scale)) use->*role = true;
  }

  void note_divisors(const Expr& root) {
    visit(root, [&](const Expr& expr) {
      if (expr.is(Prim::kFloorDiv) && expr.type() == Type::kInt) {
        note_scale(without_lets(expr.operand(0)), without_lets(expr.operand(1)),
                   &SizeUse::scales_an_index);
      }
    });
  }

  void note_multipliers(const Expr& index, Role role, std::unordered_set<Expr>& seen) {
    const bool linear = index.is(Prim::kAdd) || index.is(Prim::kSub) || index.is(Prim::kMul);
    if (!linear || !seen.insert(index).second) return;
    if (index.is(Prim::kMul)) {
      note_scale(index.operand(0), index.operand(1), role);
      note_scale(index.operand(1), index.operand(0), role);
    }
    for (const Expr& operand : index.operands()) note_multipliers(operand, role, seen);
  }

  void note_reads(const Expr& root) {
    visit(root, [&](const Expr& expr) {
      if (expr.kind() != Expr::Kind::kRead) return;
      for (const Expr& index : expr.operands())
        note_multipliers(without_lets(index), &SizeUse::strides_a_read, read_indices_);
    });
  }

  void note_pairs(const Expr& root) {
    for (auto outer = loops_.begin(); outer != loops_.end(); ++outer) {
      for (auto inner = outer + 1; inner != loops_.end(); ++inner) {
        if (outer->sizes != inner->sizes || outer->sizes.empty()) continue;
        const bool both = mentions(root, outer->variable) && mentions(root, inner->variable);
        for (SizeUse* use : outer->sizes) use->makes_pairs |= both;
      }
    }
  }

  static void note_fold(const Loop& loop) {
    for (SizeUse* use : loop.sizes) use->is_folded = use->is_inner = true;
  }

  void note_write(const Write& write) {
    std::vector<Expr> indices;
    for (const Expr& index : write.indices)
      note_multipliers(indices.emplace_back(without_lets(index)), &SizeUse::scales_an_index,
                       written_indices_);
    const auto declared = loops_outside_.find(write.target);
    if (declared == loops_outside_.end()) return;
    for (std::size_t depth = declared->second; depth < loops_.size(); ++depth) {
      const auto moves = [&](const Expr& index) { return mentions(index, loops_[depth].variable); };
      if (std::ranges::none_of(indices, moves)) note_fold(loops_[depth]);
    }
  }

  void open_loop(const Range& range) {
    const Expr extent =
        without_lets(range.begin == integer(0) ? range.end : range.end - range.begin);
    Loop loop{range.variable, {}};
    if (is_static(extent)) {
      note_extent(extent);
      loop.sizes = sizes_in(extent);
    }
    for (SizeUse* use : loop.sizes) {
      ++use->loops;
      use->is_inner |= mapped_ || !loops_.empty();
    }
    loops_.push_back(std::move(loop));
  }

  void walk(const Block& block) {
    for (const Stmt& statement : block) {
      for (const Expr& root : expressions_of(statement)) {
        note_divisors(root);
        note_pairs(root);
      }
      match(
          statement.node,
          [&](const Let& let) {
            if (let.value.type() != Type::kReal) remember(let);
          },
          [&](const Acc& acc) {
            note_shape(acc.shape);
            loops_outside_.emplace(acc.name, loops_.size());
          },
          [&](const For& loop) {
            open_loop(loop.range);
            walk(loop.body);
            loops_.pop_back();
          },
          [&](const Scan& scan) {
            open_loop(scan.range);
            walk(scan.body);
            loops_.pop_back();
          },
          [&](const If& branch) {
            walk(branch.then_body);
            walk(branch.else_body);
          },
          [&](const Write& write) { note_write(write); },
          [&](const Reduce& reduce) {
            open_loop(reduce.range);
            note_fold(loops_.back());
            walk(reduce.filter.body);
            walk(reduce.term.body);
            loops_.pop_back();
          });
      // By now the lets inside a reduction are known.
      for (const Expr& root : expressions_of(statement)) note_reads(root);
    }
  }

  bool mapped_;
  SizeUses uses_;
  std::vector<Loop> loops_;
  std::unordered_map<std::string, Expr> lets_;
  std::unordered_map<std::string, std::size_t> loops_outside_;  // Of each accumulator.
  std::unordered_map<Expr, bool> static_;
  std::unordered_set<Expr> read_indices_;
  std::unordered_set<Expr> written_indices_;
};

}  // namespace

SizeUses size_uses_of(const Op& op) { return Survey(op).uses(); }

}  // namespace og
