// What the parts of the lowering share while they turn one op into the core form.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit/ir/names.h"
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

  const syntax::File* prelude;
  const syntax::File* file;  // That of the code being lowered.
  Origin origin;
  Scopes scopes;
  Builder builder;
  std::vector<Requirement> requirements;
  std::map<std::string, std::vector<WriteSite>> writes;  // By target, in the order written.
  /// The results of calls that emitted no statement, by the function and its arguments.
  std::unordered_map<Expr, Expr> inlined;
  int depth = 0;
  int size = 0;  // With that of the ops before this one.
};

}  // namespace og::lang
