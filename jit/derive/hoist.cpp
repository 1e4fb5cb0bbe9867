#include "jit/derive/hoist.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "jit/derive/dependence.h"
#include "jit/derive/rename.h"
#include "jit/derive/tidy/remove_dead_code.h"
#include "jit/derive/walk.h"
#include "jit/ir/signature.h"
#include "jit/ir/state.h"

namespace og {
namespace {

/// A copy may hold reductions of its own, which the next round takes out of it.
constexpr int kMostRounds = 6;
/// Each copy is cut from all that goes before it, so a long op needs a limit on the statements.
constexpr std::int64_t kMostCopied = 50'000;

class Hoister {
 public:
  Hoister(const Op& op, const Names& lags, Activity& activity, NameSupply& names)
      : lags_(&lags), activity_(&activity), names_(&names) {
    for (const SizeSource& source : size_sources(op)) sizes_.insert(source.size);
    for (const std::string& size : sizes_) fixed_.emplace(size, Expr::variable(size, Type::kInt));
    for (const Attribute& attribute : op.attributes) {
      if (attribute.type == Type::kReal) continue;
      fixed_.emplace(attribute.name, Expr::variable(attribute.name, attribute.type));
    }
    for (const Output& output : op.outputs) shapes_.emplace(output.name, output.shape);
  }

  Hoisted run(Block body) && {
    for (int round = 0; round < kMostRounds; ++round) {
      const std::size_t before = proxies_.size();
      dependences_ = find_dependences(body);
      states_ = carried_tensors(body);
      states_.merge(open_accumulators(body));
      walk(body, nullptr);
      if (proxies_.size() == before) break;
    }
    return {std::move(body), std::move(proxies_)};
  }

 private:
  /// A block around the statement being looked at.
  struct Frame {
    const Block* block;
    const Range* loop;  // If it is a loop's body.
    bool is_step;       // Of a scan.
    std::size_t at = 0;
    Block copies;  // To go before the statement `at`.
  };

  void walk(Block& block, const Range* loop, bool is_step = false) {
    std::vector<Block> copies;
    frames_.push_back({&block, loop, is_step});
    for (Stmt& stmt : block) {
      look_at(stmt);
      copies.push_back(std::exchange(frames_.back().copies, {}));
      ++frames_.back().at;
    }
    frames_.pop_back();
    Block result;
    for (std::size_t at = 0; at < block.size(); ++at) {
      extend(result, std::move(copies[at]));
      result.push_back(std::move(block[at]));
    }
    block = std::move(result);
  }

  void look_at(Stmt& stmt) {
    if (const auto* let = std::get_if<Let>(&stmt.node)) {
      if (const auto value = as_fixed(let->value)) fixed_.insert_or_assign(let->name, *value);
    } else if (const auto* acc = std::get_if<Acc>(&stmt.node)) {
      shapes_.insert_or_assign(acc->name, acc->shape);
      hoist(acc->name, Expr::read(acc->name, acc->type, {}), acc->shape, stmt.line);
    } else if (auto* reduce = std::get_if<Reduce>(&stmt.node)) {
      hoist(reduce->name, Expr::variable(reduce->name, Type::kReal), {}, stmt.line);
      if (is_reversed_here(reduce->name)) walk(reduce->term.body, &reduce->range);
    } else if (is_reversed_here(stmt)) {
      for (Block* inner : parts_of(stmt).blocks)
        walk(*inner, range_of(stmt), std::holds_alternative<Scan>(stmt.node));
    }
  }

  [[nodiscard]] bool is_reversed_here(const std::string& name) const {
    return activity_->of(name) && !proxies_.contains(name);
  }

  /// Whether it adds to anything outside itself whose cotangent comes back through it.
  [[nodiscard]] bool is_reversed_here(const Stmt& stmt) const {
    Names own;
    bool reversed = false;
    visit_statements(std::span(&stmt, 1), [&](const Stmt& inner) {
      if (const auto* acc = std::get_if<Acc>(&inner.node)) own.insert(acc->name);
      const auto* write = std::get_if<Write>(&inner.node);
      reversed |=
          write != nullptr && !own.contains(write->target) && is_reversed_here(write->target);
    });
    return reversed;
  }

  /// An int or a bool in terms of the signature alone, if it depends on nothing else.
  [[nodiscard]] std::optional<Expr> as_fixed(const Expr& expr) const {
    constexpr int kLargest = 64;
    if (expr.type() == Type::kReal) return std::nullopt;
    int parts = 0;
    bool is_fixed = true;
    const Expr expanded = transform(expr, [&](const Expr& node) {
      if (!is_place(node)) return node;
      const auto known = fixed_.find(node.name());
      is_fixed &= known != fixed_.end();
      return is_fixed ? known->second : node;
    });
    visit(expanded, [&](const Expr& /*part*/) { ++parts; });
    return is_fixed && parts <= kLargest ? std::optional(expanded) : std::nullopt;
  }

  /// A range of the signature alone that holds every value of a loop's variable. For a triangle or
  /// a bound from data, that is the axis that it writes along: outside it the op has a range error.
  [[nodiscard]] std::optional<Range> fixed_range(std::size_t frame) const {
    const Range& loop = *frames_[frame].loop;
    const std::optional<Expr> begin = as_fixed(loop.begin);
    const std::optional<Expr> end = as_fixed(loop.end);
    if (begin && end) return Range{loop.variable, *begin, *end};
    if (lags_->contains(loop.variable)) return std::nullopt;
    // Each block from there inwards runs whenever the statement being looked at does.
    for (; frame < frames_.size(); ++frame) {
      const auto axis =
          axis_written(*frames_[frame].block, Expr::variable(loop.variable, Type::kInt));
      if (axis) return Range{loop.variable, integer(0), *axis};
    }
    return std::nullopt;
  }

  /// The length of an axis that the block itself, not one inside it, writes at `index`.
  [[nodiscard]] std::optional<Expr> axis_written(const Block& block, const Expr& index) const {
    for (const Stmt& stmt : block) {
      const auto* write = std::get_if<Write>(&stmt.node);
      if (write == nullptr || !shapes_.contains(write->target)) continue;
      const auto at = std::ranges::find(write->indices, index);
      if (at != write->indices.end())
        return as_fixed(shapes_.at(write->target)[at - write->indices.begin()]);
    }
    return std::nullopt;
  }

  /// The length of a fixed range, as the axis of an accumulator.
  [[nodiscard]] Expr extent_of(const Range& range) const {
    Expr extent = range.begin == integer(0) ? range.end : range.end - range.begin;
    if (is_place(extent) && sizes_.contains(extent.name())) return extent;
    return Expr::apply(Prim::kMax, {extent, integer(0)});
  }

  /// The frame of the outermost loop that the copy can leave, and the loops inside that one which
  /// it must take along.
  struct Exit {
    std::size_t frame;
    std::vector<Range> kept;
  };

  [[nodiscard]] std::optional<Exit> find_exit(const Dependence::Loops& changing) const {
    auto depth = static_cast<std::size_t>(
        std::ranges::count_if(frames_, [](const Frame& frame) { return frame.loop != nullptr; }));
    if (depth > Dependence::kDeepest) return std::nullopt;
    std::optional<Exit> exit;
    std::vector<Range> kept;
    for (std::size_t frame = frames_.size(); frame-- > 0;) {
      const Range* loop = frames_[frame].loop;
      if (loop == nullptr) continue;
      if (changing[--depth]) {
        // What changes with a scan may read its state, which only a step can do.
        if (frames_[frame].is_step) break;
        const std::optional<Range> range = fixed_range(frame);
        if (!range) break;
        kept.insert(kept.begin(), *range);
      } else if (!is_short(*loop)) {
        exit = {frame, kept};
      }
    }
    return exit;
  }

  void hoist(const std::string& name, const Expr& value, const std::vector<Expr>& shape, int line) {
    const Dependence& dependence = dependences_.at(name);
    if (!dependence.is_reduction || !is_reversed_here(name) || accumulators_.contains(name) ||
        states_.contains(name) || copied_ > kMostCopied) {
      return;
    }
    const std::optional<Exit> exit = find_exit(dependence.loops);
    if (!exit) return;

    Proxy proxy{.name = names_->fresh(std::string(stem_of(name)) + "_all"),
                .needed = names_->fresh(std::string(stem_of(name)) + "_needed")};
    std::vector<Expr> extents;
    for (const Range& loop : exit->kept) {
      extents.push_back(extent_of(loop));
      const Expr variable = Expr::variable(loop.variable, Type::kInt);
      proxy.indices.push_back(loop.begin == integer(0) ? variable : variable - loop.begin);
    }
    Block copy = statements_from(exit->frame);
    drop_outward_writes(copy);
    extend(copy, add_to_proxy(proxy, value, shape, line));
    copy = remove_dead_code(std::move(copy), {{.name = proxy.name}});
    copy = {{If{Expr::read(proxy.needed, Type::kBool, proxy.indices), std::move(copy), {}}, line}};
    copy = rename_locals(in_loops(exit->kept, std::move(copy), line), *names_);
    activity_->analyze(copy);

    Block& copies = frames_[exit->frame - 1].copies;
    copies.push_back({Acc{proxy.needed, Type::kBool, extents}, line});
    extents.insert(extents.end(), shape.begin(), shape.end());
    copies.push_back({Acc{proxy.name, Type::kReal, extents}, line});
    extend(copies, std::move(copy));
    accumulators_.insert(proxy.name);
    proxies_.emplace(name, std::move(proxy));
  }

  /// All that a definition in the innermost block may need, from the start of `outermost` on.
  Block statements_from(std::size_t outermost) {
    Block statements;
    for (std::size_t frame = outermost; frame < frames_.size(); ++frame) {
      const Block& block = *frames_[frame].block;
      const std::size_t end = frame + 1 < frames_.size() ? frames_[frame].at : block.size();
      statements.insert(statements.end(), block.begin(),
                        block.begin() + static_cast<std::ptrdiff_t>(end));
    }
    visit_statements(statements, [&](const Stmt& /*stmt*/) { ++copied_; });
    return statements;
  }

  Block add_to_proxy(const Proxy& proxy, const Expr& value, const std::vector<Expr>& shape,
                     int line) {
    std::vector<Range> ranges;
    std::vector<Expr> own;
    for (const Expr& size : shape) {
      ranges.push_back({names_->fresh("k"), integer(0), size});
      own.push_back(Expr::variable(ranges.back().variable, Type::kInt));
    }
    std::vector<Expr> indices = proxy.indices;
    indices.insert(indices.end(), own.begin(), own.end());
    return in_loops(ranges, {{Write{proxy.name, indices, value.with_operands(own)}, line}}, line);
  }

  const Names* lags_;
  Activity* activity_;
  NameSupply* names_;
  Names sizes_;
  Names states_;  // Only a step may read one of these slice by slice, so none is copied whole.
  std::unordered_map<std::string, Expr> fixed_;  // Sizes, attributes, and the lets of those.
  std::unordered_map<std::string, std::vector<Expr>> shapes_;  // Of what may be written.
  std::unordered_map<std::string, Dependence> dependences_;
  std::vector<Frame> frames_;
  std::unordered_map<std::string, Proxy> proxies_;
  Names accumulators_;  // Of those.
  std::int64_t copied_ = 0;
};

}  // namespace

Hoisted hoist_reductions(const Op& op, Block body, const Names& lags, Activity& activity,
                         NameSupply& names) {
  return Hoister(op, lags, activity, names).run(std::move(body));
}

}  // namespace og
