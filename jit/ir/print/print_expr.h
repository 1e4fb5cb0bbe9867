// The printer's names and expressions.
//
// An expression is a graph, so a part that is shared or long gets a name. That is a `let` before
// the statement if the part is always evaluated. Under a guard a `let` would evaluate it too early,
// so there a short part is written out again and a long one becomes a `fn`.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jit/ir/print/phrase.h"

namespace og {

using Lines = std::vector<std::string>;

class ExprPrinter {
 public:
  /// Declares the names of the signature.
  explicit ExprPrinter(const Op& op);

  /// Counts a use by a statement of the innermost scope, or by one nested in it. A scope's uses are
  /// counted before it is printed; until then those of the scope around it stand.
  void count_use(const Expr& root);

  void open() { scopes_.emplace_back(); }
  void close();
  /// Gives a name of the core form a spelling that nothing in scope has.
  std::string declare(const std::string& name, std::vector<Expr> shape = {});
  /// Lets the variable `name` stand for `value` until its scope closes.
  void remember(const Expr& value, const std::string& name);
  [[nodiscard]] const std::vector<Expr>& shape_of(const std::string& name) const {
    return symbols_.at(name).shape;
  }

  /// Adds to `lines` a `let` for each part of the expressions that should have a name.
  void prepare(const std::vector<Expr>& roots, Lines& lines);
  /// The same, for a value that is about to get a name of its own.
  void prepare_parts(const Expr& value, Lines& lines);
  /// Whether it reads well written out in full.
  [[nodiscard]] bool is_short(const Expr& expr) const;
  std::string text(const Expr& root, Precedence loosest = Precedence::kConditional);
  /// The element that a write adds to.
  std::string target(const Write& write);

  /// The value that `print` gives, after the statements that it adds to its argument. If it adds
  /// any, they become the body of a fn, and this is the call.
  std::string outline(const std::string& purpose, const std::function<std::string(Lines&)>& print);
  /// The fns that have been made.
  [[nodiscard]] const Lines& functions() const { return functions_; }

 private:
  struct Symbol {
    std::string spelling;
    std::vector<Expr> shape;
    std::size_t depth = 0;
  };

  /// Text that stands for an expression, and the names that it mentions.
  struct Alias {
    std::string text;
    std::set<std::string> mentions;
  };

  struct Scope {
    std::vector<std::string> spellings;
    std::vector<Expr> aliased;
    std::unordered_map<Expr, int> uses;
  };

  struct Naming {
    Lines* lines;                           // Where `let`s go.
    std::unordered_set<Expr> unguarded;     // What they may name.
    std::unordered_map<Expr, int> weights;  // How many operations each node takes to write out.
  };

  [[nodiscard]] bool is_shared(const Expr& expr) const;
  void find_unguarded(const Expr& expr, Naming& naming) const;
  /// These give the number of operations that are left to write out.
  int name_if_long(const Expr& expr, Naming& naming);
  int name_parts(const Phrase& phrase, Naming& naming);
  void alias(const Expr& expr, Alias alias);
  std::string render(const Expr& expr, Precedence loosest);
  std::string render(const Phrase& phrase);
  /// Adds `fn name(parameters)` and `body`, and gives the call.
  std::string define(const std::string& purpose, const std::set<std::string>& needs,
                     const std::string& body);

  const Op* op_;

  std::unordered_map<std::string, Symbol> symbols_;  // By the name in the core form.
  std::unordered_set<std::string> taken_;            // The spellings in scope.
  std::unordered_map<Expr, Alias> aliases_;
  std::vector<Scope> scopes_;
  std::set<std::string> mentions_;  // Since the start of the innermost fn.
  std::map<std::string, int> function_count_;
  Lines functions_;
};

}  // namespace og
