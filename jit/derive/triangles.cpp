#include "jit/derive/triangles.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "jit/derive/dependence.h"
#include "jit/derive/rename.h"
#include "jit/derive/signature.h"
#include "jit/derive/tidy/remove_dead_code.h"
#include "jit/derive/walk.h"
#include "jit/ir/proof/index_algebra.h"
#include "jit/ir/state.h"

namespace og {
namespace {

/// Each rewrite copies what goes before it, so a long op needs a limit.
constexpr int kMostAttempts = 256;

Expr variable_of(const Range& range) { return Expr::variable(range.variable, Type::kInt); }

Expr shifted(const Expr& value, std::int64_t by) { return by == 0 ? value : value + integer(by); }

std::optional<std::int64_t> constant_of(const Expr& expr) {
  return IndexAlgebra().value_of(expr).polynomial.constant();
}

Expr neutral(Prim combine, Type type) {
  if (type == Type::kBool) return boolean(false);
  const int value = combine == Prim::kMul ? 1 : 0;
  return type == Type::kInt ? integer(value) : real(value);
}

bool runs_whole_range(const Stmt& stmt) {
  const auto* scan = std::get_if<Scan>(&stmt.node);
  return scan != nullptr ? !may_stop(*scan) : std::holds_alternative<For>(stmt.node);
}

/// A sum or a product, in one form for both.
struct Fold {
  std::string name;
  Type type;
  Prim combine;
  Range range;
  Block term;  // Adds the term at one index to an accumulator called `name`.
  std::size_t statements;
};

int writes_to(const std::string& target, std::span<const Stmt> statements) {
  int writes = 0;
  visit_statements(statements, [&](const Stmt& stmt) {
    const auto* write = std::get_if<Write>(&stmt.node);
    writes += write != nullptr && write->target == target ? 1 : 0;
  });
  return writes;
}

std::optional<Fold> product_at(const Reduce& reduce, int line) {
  if (reduce.reduction != Reduction::kProd) return std::nullopt;
  const Type type = reduce.term.result.type();
  Block taken = reduce.term.body;
  taken.push_back({Write{reduce.name, {}, reduce.term.result, true}, line});
  Block skipped = {{Write{reduce.name, {}, neutral(Prim::kMul, type), true}, line}};
  Block term = reduce.filter.body;
  term.push_back({If{reduce.filter.result, std::move(taken), std::move(skipped)}, line});
  return Fold{reduce.name, type, Prim::kMul, reduce.range, std::move(term), 1};
}

/// A scalar accumulator and the loop after it, if that fills it and does nothing else.
std::optional<Fold> sum_at(const Acc& acc, std::span<const Stmt> after) {
  const auto* loop = after.empty() ? nullptr : std::get_if<For>(&after.front().node);
  if (loop == nullptr || !acc.shape.empty() || extreme_targets(loop->body).contains(acc.name))
    return std::nullopt;
  Block others = loop->body;
  erase_writes(others, [&](const std::string& target) { return target == acc.name; });
  const Digest before = digest_of(others);
  drop_outward_writes(others);
  if (digest_of(others) != before || writes_to(acc.name, after.subspan(1)) > 0) return std::nullopt;
  const Prim combine = acc.type == Type::kBool ? Prim::kOr : Prim::kAdd;
  return Fold{acc.name, acc.type, combine, loop->range, loop->body, 2};
}

class Rewriter {
 public:
  explicit Rewriter(const Op& op)
      : names_(supply_avoiding(signature_names(op))),
        sizes_(size_names(op)),
        fixed_(sizes_),
        open_(open_accumulators(op.body)) {
    for (const Attribute& attribute : op.attributes) {
      if (attribute.type != Type::kReal) fixed_.insert(attribute.name);
    }
    visit_statements(op.body, [&](const Stmt& stmt) {
      if (const std::string* subject = subject_of(stmt)) names_.reserve(*subject);
      if (const Range* range = range_of(stmt)) names_.reserve(range->variable);
    });
  }

  [[nodiscard]] bool has_changed() const { return changed_; }

  /// `loop` is the statement whose body `block` is, if that runs it for the whole of a range.
  void rewrite(Block& block, const Stmt* loop) {
    frames_.push_back({&block, loop});
    for (std::size_t at = 0; at < block.size(); ++at) {
      frames_.back().at = at;
      const Stmt* inner_loop = runs_whole_range(block[at]) ? &block[at] : nullptr;
      if (!try_fold(block, at)) {
        for (Block* inner : parts_of(block[at]).blocks) rewrite(*inner, inner_loop);
      }
      Block tables = std::exchange(frames_.back().tables, {});
      block.insert(block.begin() + static_cast<std::ptrdiff_t>(at), tables.begin(), tables.end());
      at += tables.size();
    }
    frames_.pop_back();
  }

 private:
  struct Frame {
    const Block* block;
    const Stmt* loop;
    std::size_t at = 0;
    Block tables;  // To go before the statement `at`.
  };

  /// How a fold's range moves with the loop of one frame.
  struct Triangle {
    std::size_t frame;
    bool is_suffix;      // Its beginning moves, and not its end.
    std::int64_t shift;  // Of the moving bound from the loop's variable.
  };

  [[nodiscard]] bool is_fixed(const Expr& expr) const {
    Names names;
    collect_names(expr, names);
    return std::ranges::all_of(names,
                               [&](const std::string& name) { return fixed_.contains(name); });
  }

  [[nodiscard]] const Range& range_at(std::size_t frame) const {
    return *range_of(*frames_[frame].loop);
  }

  [[nodiscard]] std::optional<Triangle> find_triangle(const Range& fold) const {
    const bool is_suffix = is_fixed(fold.end);
    if (is_suffix == is_fixed(fold.begin)) return std::nullopt;
    for (std::size_t frame = frames_.size(); frames_[--frame].loop != nullptr;) {
      const Range& loop = range_at(frame);
      if (!is_fixed(loop.begin) || !is_fixed(loop.end)) break;
      const auto shift = constant_of((is_suffix ? fold.begin : fold.end) - variable_of(loop));
      if (shift && !is_short(loop)) return Triangle{frame, is_suffix, *shift};
    }
    return std::nullopt;
  }

  bool try_fold(Block& block, std::size_t at) {
    const int line = block[at].line;
    const auto* acc = std::get_if<Acc>(&block[at].node);
    const auto* reduce = std::get_if<Reduce>(&block[at].node);
    const Stmt& looping = block[acc != nullptr ? std::min(at + 1, block.size() - 1) : at];
    const Range* range = acc != nullptr || reduce != nullptr ? range_of(looping) : nullptr;
    const auto triangle = range != nullptr ? find_triangle(*range) : std::nullopt;
    if (!triangle || ++attempts_ > kMostAttempts) return false;
    const auto fold =
        acc != nullptr ? sum_at(*acc, std::span(block).subspan(at + 1)) : product_at(*reduce, line);
    const auto term = fold ? term_alone(*fold, triangle->frame, line) : std::nullopt;
    if (!term) return false;
    const Expr value = tabulate(*fold, *triangle, *term, line);
    if (fold->statements == 1) {
      block[at].node = Let{fold->name, value};
    } else {
      block[at + 1].node = Write{fold->name, {}, value, true};
    }
    changed_ = true;
    return true;
  }

  /// The fold's term with what it needs from inside the loop of `outermost`, if it can do without
  /// that loop.
  [[nodiscard]] std::optional<Block> term_alone(const Fold& fold, std::size_t outermost,
                                                int line) const {
    Block term;
    for (std::size_t frame = outermost; frame < frames_.size(); ++frame) {
      const auto first = frames_[frame].block->begin();
      term.insert(term.end(), first, first + static_cast<std::ptrdiff_t>(frames_[frame].at));
      extend(term, frames_[frame].tables);
    }
    term.push_back({Acc{fold.name, fold.type, {}}, line});
    extend(term, fold.term);
    drop_outward_writes(term);
    term = remove_dead_code(std::move(term), {{.name = fold.name}});

    Names used;
    Names own;
    visit_statements(term, [&](const Stmt& stmt) {
      for (const Expr& root : expressions_of(stmt)) collect_names(root, used);
      if (const auto* acc = std::get_if<Acc>(&stmt.node)) own.insert(acc->name);
    });
    const auto is_out_of_reach = [&](const std::string& name) {
      if (own.contains(name)) return false;
      return name == range_at(outermost).variable || open_.contains(name) ||
             writes_to(name, *frames_[outermost].block) > 0;
    };
    return std::ranges::any_of(used, is_out_of_reach) ? std::nullopt : std::optional(term);
  }

  [[nodiscard]] Expr extent_of(const Range& range) const {
    const bool is_size = range.end.operands().empty() && sizes_.contains(range.end.name());
    return is_size && range.begin == integer(0) ? range.end : length_of(range);
  }

  /// Puts a scan that finds the fold for every bound before the loop, and gives the one needed
  /// here.
  Expr tabulate(const Fold& fold, const Triangle& triangle, Block step, int line) {
    const Range& loop = range_at(triangle.frame);
    Range all = fold.range;
    if (triangle.is_suffix) {
      all.begin = shifted(loop.begin, triangle.shift);
    } else {
      all.end = shifted(loop.end, triangle.shift - 1);
    }

    // The loops between the two are further axes.
    Acc table{names_.fresh(std::string(stem_of(fold.name)) + "_so_far"),
              fold.type,
              {extent_of(all) + integer(1)}};
    std::vector<Range> between;
    std::vector<Expr> indices{integer(0)};
    for (std::size_t frame = triangle.frame + 1; frame < frames_.size(); ++frame) {
      between.push_back(range_at(frame));
      table.shape.push_back(extent_of(between.back()));
      indices.push_back(steps_before(between.back(), false));
    }
    const auto element = [&](const Expr& count) {
      indices.front() = count;
      return Expr::read(table.name, fold.type, indices);
    };
    const auto write = [&](const Expr& count, const Expr& value) {
      return Stmt{Write{table.name, element(count).operands(), value, true}, line};
    };

    const Expr done = steps_before(all, triangle.is_suffix);
    const Expr term = Expr::read(fold.name, fold.type, {});
    step.push_back(write(done + integer(1), Expr::apply(fold.combine, {element(done), term})));
    Block scan = {{Scan{all, triangle.is_suffix, in_loops(between, std::move(step), line)}, line}};
    // With no iteration of the loop there is no term.
    if (constant_of(loop.end - loop.begin - (all.end - all.begin)).value_or(-1) < 0)
      scan = {{If{Expr::apply(Prim::kLess, {loop.begin, loop.end}), std::move(scan), {}}, line}};

    Block& tables = frames_[triangle.frame - 1].tables;
    tables.push_back({table, line});
    if (fold.combine == Prim::kMul) {
      const Stmt start = write(integer(0), neutral(fold.combine, fold.type));
      extend(tables, rename_locals(in_loops(between, {start}, line), names_));
    }
    extend(tables, rename_locals(std::move(scan), names_));

    // A count that is never negative needs no `max`, which would hide its stride.
    const Expr fewest = triangle.is_suffix ? all.end - loop.end - integer(triangle.shift - 1)
                                           : shifted(loop.begin, triangle.shift) - all.begin;
    const Expr count = length_of(fold.range);
    return element(constant_of(fewest).value_or(-1) >= 0 ? count.operand(0) : count);
  }

  NameSupply names_;
  Names sizes_;
  Names fixed_;  // Those, and the attributes that may set one.
  Names open_;
  std::vector<Frame> frames_;
  int attempts_ = 0;
  bool changed_ = false;
};

}  // namespace

Op scan_triangles(Op op) {
  // A term may hold a triangle of its own, which the next round finds in the new scan.
  constexpr int kMostRounds = 4;
  for (int round = 0; round < kMostRounds; ++round) {
    Rewriter rewriter(op);
    rewriter.rewrite(op.body, nullptr);
    if (!rewriter.has_changed()) break;
  }
  return op;
}

}  // namespace og
