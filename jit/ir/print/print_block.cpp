#include "jit/ir/print/print_block.h"

#include <algorithm>
#include <array>

#include "jit/ir/proof/sole.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// The only statement of the block, if it is a `Node`.
template <class Node>
const Node* only(const Block& block) {
  return block.size() == 1 ? std::get_if<Node>(&block.front().node) : nullptr;
}

/// Loops with nothing between them.
struct Nest {
  explicit Nest(const For& outermost) {
    for (const For* loop = &outermost; loop != nullptr; loop = only<For>(loop->body)) {
      ranges.push_back(&loop->range);
      body = &loop->body;
    }
  }

  /// Whether each loop runs over a whole axis of `shape` and is its index, in the order of the
  /// axes.
  [[nodiscard]] bool covers(const Write& write, const std::vector<Expr>& shape) const {
    auto range = ranges.begin();
    for (std::size_t axis = 0; axis < shape.size() && range != ranges.end(); ++axis) {
      if (write.indices[axis] != Expr::variable((*range)->variable, Type::kInt)) continue;
      const bool first_use = std::ranges::count(write.indices, write.indices[axis]) == 1;
      if (!first_use || (*range)->begin != integer(0) || (*range)->end != shape[axis]) return false;
      ++range;
    }
    return range == ranges.end();
  }

  std::vector<const Range*> ranges;
  const Block* body = nullptr;
};

std::vector<Expr> operands_of(const Write& write, const Expr& value) {
  std::vector<Expr> operands = write.indices;
  operands.push_back(value);
  return operands;
}

void add_block(Lines& lines, const std::string& header, const Lines& body) {
  lines.push_back(header + " {");
  for (const std::string& line : body) lines.push_back("  " + line);
  lines.emplace_back("}");
}

class BlockPrinter {
 public:
  BlockPrinter(const Op& op, ExprPrinter& exprs) : exprs_(&exprs), doubts_(doubt_sole_writes(op)) {
    visit_statements(op.body, [&](const Stmt& stmt) {
      if (const auto* write = std::get_if<Write>(&stmt.node)) ++write_counts_[write->target];
    });
  }

  /// Prints the block in a scope that has just been opened.
  void print(const Block& block, Lines& lines) {
    visit_statements(block, [&](const Stmt& stmt) {
      for (const Expr& root : expressions_of(stmt)) exprs_->count_use(root);
    });
    for (std::size_t at = 0; at < block.size(); ++at) {
      const auto* acc = std::get_if<Acc>(&block[at].node);
      const auto* loop = at + 1 < block.size() ? std::get_if<For>(&block[at + 1].node) : nullptr;
      const bool is_kept = block[at].is_kept;
      if (acc != nullptr && loop != nullptr && print_as_let(*acc, Nest(*loop), lines)) {
        ++at;
      } else {
        match(block[at].node, [&](const auto& node) { print(node, lines); });
      }
      if (is_kept && lines.back().starts_with("let ")) lines.back().insert(0, "keep ");
    }
  }

 private:
  Lines scoped(const Block& block) {
    Lines lines;
    exprs_->open();
    print(block, lines);
    exprs_->close();
    return lines;
  }

  [[nodiscard]] bool may_assign(const Write& write) const {
    return write.update == Update::kSet || (write.sole && !doubts_.contains(&write));
  }

  /// Opens a scope with the variables of the ranges, and gives `i < N, lo <= k < hi`.
  std::string open_ranges(const std::vector<const Range*>& ranges) {
    exprs_->open();
    return join(ranges, ", ", [&](const Range* range) { return declare(*range); });
  }

  std::string declare(const Range& range) {
    const auto bound = [&](const Expr& value) { return exprs_->text(value, Precedence::kBitOr); };
    const std::string low = range.begin == integer(0) ? "" : bound(range.begin) + " <= ";
    const std::string high = bound(range.end);
    return concat(low, exprs_->declare(range.variable), " < ", high);
  }

  /// `let s = sum(...)` or `let v[i < N] = ...`, if the loops do nothing but fill the accumulator.
  bool print_as_let(const Acc& acc, const Nest& nest, Lines& lines) {
    const If* filter = acc.shape.empty() ? only<If>(*nest.body) : nullptr;
    if (filter != nullptr && !filter->else_body.empty()) return false;
    const auto* write = only<Write>(filter != nullptr ? filter->then_body : *nest.body);
    if (write == nullptr || write->target != acc.name || write_counts_[acc.name] != 1 ||
        write->update != Update::kAdd)
      return false;
    const bool fills = nest.ranges.size() == acc.shape.size() && nest.covers(*write, acc.shape);
    if ((!acc.shape.empty() && !fills) || !exprs_->is_short(write->value)) return false;

    const std::string name = exprs_->declare(acc.name, acc.shape);
    const std::string ranges = open_ranges(nest.ranges);
    const std::string value = exprs_->text(write->value);
    const std::string condition =
        filter != nullptr ? " if " + exprs_->text(filter->condition, Precedence::kOr) : "";
    exprs_->close();
    lines.push_back(fills ? concat("let ", name, '[', ranges, "] = ", value)
                          : concat("let ", name, " = ", acc.type == Type::kBool ? "any(" : "sum(",
                                   value, " for ", ranges, condition, ')'));
    return true;
  }

  void print(const Let& let, Lines& lines) {
    exprs_->prepare_parts(let.value, lines);
    const std::string value = exprs_->text(let.value);
    lines.push_back(concat("let ", exprs_->declare(let.name), " = ", value));
    exprs_->remember(let.value, let.name);
  }

  void print(const Acc& acc, Lines& lines) {
    const std::string shape =
        join(acc.shape, ", ", [&](const Expr& size) { return exprs_->text(size); });
    lines.push_back(concat("acc ", exprs_->declare(acc.name, acc.shape),
                           shape.empty() ? "" : concat('[', shape, ']'),
                           acc.type == Type::kReal ? "" : concat(": ", name_of(acc.type))));
  }

  void print(const For& loop, Lines& lines) {
    const Nest nest(loop);
    exprs_->prepare({loop.range.begin, loop.range.end}, lines);
    const std::string ranges = open_ranges(nest.ranges);
    Lines body;
    print(*nest.body, body);
    exprs_->close();
    const auto* write = only<Write>(*nest.body);
    if (body.size() == 1 && write != nullptr && may_assign(*write) &&
        nest.covers(*write, exprs_->shape_of(write->target))) {
      lines.push_back(body.front());
    } else {
      add_block(lines, "for " + ranges, body);
    }
  }

  void print(const Scan& outermost, Lines& lines) {
    std::vector<const Scan*> nest = {&outermost};
    while (!may_stop(*nest.back())) {
      const Scan* inner = only<Scan>(nest.back()->body);
      if (inner == nullptr || may_stop(*inner)) break;
      nest.push_back(inner);
    }
    exprs_->prepare({outermost.range.begin, outermost.range.end}, lines);
    exprs_->open();
    const std::string ranges = join(nest, ", ", [&](const Scan* scan) {
      return declare(scan->range) + (scan->backwards ? " reversed" : "");
    });
    Lines body;
    exprs_->count_use(outermost.stop);
    print(nest.back()->body, body);
    if (may_stop(outermost)) {
      exprs_->prepare({outermost.stop}, body);
      body.push_back(concat("if ", exprs_->text(outermost.stop), " { break }"));
    }
    exprs_->close();
    add_block(lines, "scan " + ranges, body);
  }

  void print(const If& branch, Lines& lines) {
    exprs_->prepare({branch.condition}, lines);
    std::string header = "if " + exprs_->text(branch.condition);
    for (const If* arm = &branch;;) {
      add_block(lines, header, scoped(arm->then_body));
      if (arm->else_body.empty()) return;
      lines.pop_back();
      const If* next = only<If>(arm->else_body);
      if (next == nullptr) {
        add_block(lines, "} else", scoped(arm->else_body));
        return;
      }
      arm = next;
      header = "} else if " + exprs_->text(arm->condition);
    }
  }

  void print(const Write& write, Lines& lines) {
    const bool assigns = may_assign(write);
    const bool subtracts = !assigns && write.update == Update::kAdd && write.value.is(Prim::kNeg);
    const Expr value = without_conversion(subtracts ? write.value.operand(0) : write.value);
    exprs_->prepare(operands_of(write, value), lines);
    const std::string target = exprs_->target(write);
    constexpr std::array kSigns{" += ", " max= ", " min= ", " = "};
    const char* sign = subtracts ? " -= " : kSigns.at(static_cast<std::size_t>(write.update));
    lines.push_back(concat(target, assigns ? " = " : sign, exprs_->text(value)));
  }

  std::string computation(const Computation& computation, const std::string& purpose,
                          Precedence loosest) {
    return exprs_->outline(purpose, [&](Lines& lines) {
      exprs_->count_use(computation.result);
      print(computation.body, lines);
      exprs_->prepare({computation.result}, lines);
      return exprs_->text(computation.result, lines.empty() ? loosest : Precedence::kConditional);
    });
  }

  /// The reduction that is the whole term of `outer`, if the two are one with several ranges.
  static const Reduce* continuation(const Reduce& outer) {
    const auto* inner = only<Reduce>(outer.term.body);
    const bool joins = inner != nullptr && inner->reduction == outer.reduction &&
                       !gives_index(outer.reduction) && !is_filtered(outer) &&
                       outer.term.result == Expr::variable(inner->name, outer.term.result.type());
    return joins ? inner : nullptr;
  }

  static bool is_filtered(const Reduce& reduce) { return reduce.filter.result != boolean(true); }

  void print(const Reduce& reduce, Lines& lines) {
    std::vector<const Range*> nest;
    const Reduce* innermost = &reduce;
    for (const Reduce* level = &reduce; level != nullptr; level = continuation(*level)) {
      nest.push_back(&level->range);
      innermost = level;
    }
    exprs_->prepare({reduce.range.begin, reduce.range.end}, lines);
    const std::string name = exprs_->declare(reduce.name);
    const std::string_view kind = kReductionNames[static_cast<std::size_t>(reduce.reduction)];
    const std::string ranges = open_ranges(nest);
    const std::string filter =
        is_filtered(*innermost)
            ? " if " + computation(innermost->filter, concat(kind, "_filter"), Precedence::kOr)
            : "";
    const std::string term =
        computation(innermost->term, concat(kind, "_term"), Precedence::kConditional);
    exprs_->close();
    lines.push_back(concat("let ", name, " = ", kind, '(', term, " for ", ranges, filter, ')'));
  }

  ExprPrinter* exprs_;
  std::unordered_map<const Write*, Doubt> doubts_;
  std::unordered_map<std::string, int> write_counts_;
};

}  // namespace

Lines print_body(const Op& op, ExprPrinter& exprs) {
  Lines lines;
  exprs.open();
  BlockPrinter(op, exprs).print(op.body, lines);
  exprs.close();
  return lines;
}

}  // namespace og
