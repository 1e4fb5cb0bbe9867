// What the parts of the lowering share while they turn one op into the core form.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jit/ir/names.h"
#include "jit/lang/modules.h"
#include "jit/lang/read.h"
#include "jit/lang/scope.h"
#include "jit/lang/syntax.h"

namespace og::lang {

/// Gathers the statements of the core form, and knows which values the signature alone decides.
class Builder {
 public:
  /// Declares a size or an attribute.
  Expr parameter(std::string_view name, Type type);
  void reserve(std::string_view name) { names_.reserve(std::string(name)); }
  std::string fresh(std::string_view wanted) { return names_.fresh(wanted); }

  void emit(decltype(Stmt::node) node) { block_.push_back({std::move(node), line}); }
  /// Emits a `let`, and gives its variable.
  Expr let(std::string_view name, const Expr& value);
  [[nodiscard]] std::size_t statements() const { return block_.size(); }

  /// What `build` emits, kept out of the current block.
  Block capture(const std::function<void()>& build);
  Computation compute(const std::function<Expr()>& build);
  void splice(Block block);
  /// Emits `body` inside a `for` over each range, the first outermost.
  void emit_loops(const std::vector<Range>& ranges, Block body);

  /// `value` in terms of sizes and attributes alone, if it depends on nothing else.
  std::optional<Expr> from_signature(const Expr& value);
  /// `value`, or if it names a `let`, what that holds.
  [[nodiscard]] Expr definition_of(const Expr& value) const;
  int height(const Expr& value);

  int line = 0;  // Of the statements being emitted.

 private:
  NameSupply names_;
  Block block_;
  std::unordered_map<std::string, Expr> from_signature_;
  std::unordered_map<Expr, Expr> definitions_;
  std::unordered_map<Expr, int> heights_;
};

/// A write as the user wrote it, for the check of `=`, which needs the whole op.
struct WriteSite {
  const syntax::Write* write;
  std::vector<std::string> implied_ranges;
};

struct Context {
  /// Counts a piece of syntax, and a level of recursion, against the limits.
  [[nodiscard]] Nesting enter(Span at);
  /// Without scans, "write, then read" is checked at once. With them it takes the whole op, so
  /// reads are only recorded, as those of an optional input always are. `read` is an element, or a
  /// variable for a tensor that a fn is given.
  void note_read(Tensor& tensor, const Expr& read, Span at);
  void note_write(Tensor& tensor, Span at) const;

  /// Lowers code of `next` from now on, and gives the module that it replaces.
  const Module* move_to(const Module* next);
  /// A statement from another file gets the line of the call that led there.
  void note_line(Span at) {
    if (module == own) builder.line = at.line;
  }

  const Module* prelude;
  const Module* own;               // The op's.
  const Module* module = nullptr;  // That of the code being lowered.
  Origin origin;
  bool has_state = false;  // As the source of the op has.
  Scopes scopes;
  std::map<const Module*, Bindings> constants;
  /// The statements behind each constant and tuple, which go before a body that needs them.
  std::vector<Block> preambles;
  Builder builder;
  std::vector<Requirement> requirements;
  std::map<std::string, std::vector<WriteSite>> writes;  // By target, in the order written.
  /// The results of calls that emitted no statement, by the function and its arguments.
  std::unordered_map<Expr, std::vector<Meaning>> inlined;
  std::unordered_map<Expr, std::vector<Span>> reads;
  /// The refusal for each accumulator whose length is not a size, should it be misused.
  std::map<std::string, Mistake> open_sizes;
  std::unordered_set<Expr> sizes;  // Of the signature, which are never negative.
  int depth = 0;
  int size = 0;  // With that of the ops before this one.
};

}  // namespace og::lang
