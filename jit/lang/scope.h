// What the user's names stand for, and the rule "write, then read", which is counted in scopes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "jit/ir/op.h"
#include "jit/lang/mistake.h"

namespace og::lang {

/// An input, an output, an accumulator or an array.
struct Tensor {
  std::string name;  // In the core form.
  Type type = Type::kReal;
  std::vector<Expr> shape;
  bool optional = false;
  bool updates = false;  // An output that starts with the values of an input.
  /// Of `[a, b, c]` or a tuple, in row-major order. A read at literal indices is one of these, and
  /// so may set a size.
  std::vector<Expr> elements;
  std::size_t scope = 0;  // How many scopes enclose the one that declares it.
  std::optional<Span> first_read;
  std::optional<Span> last_write;
  int last_writer = 0;  // Which statement of the declaring scope holds the last write.
};

/// A tensor, or a slice of one.
struct View {
  std::shared_ptr<Tensor> tensor;
  std::vector<std::optional<Expr>> fixed;  // For each axis of the tensor; unset if it is kept.

  /// The sizes of the axes that are kept.
  [[nodiscard]] std::vector<Expr> shape() const;
  /// The tensor's indices for the given indices of the view.
  [[nodiscard]] std::vector<Expr> locate(const std::vector<Expr>& indices) const;
};

View whole_view(Tensor tensor);

/// An attribute that has options.
struct Choice {
  std::shared_ptr<const Attribute> attribute;
};

using Meaning = std::variant<Expr, View, Choice>;

enum class Role : std::uint8_t {
  kInput,
  kOutput,
  kAttribute,
  kSize,
  kLoopVariable,
  kLet,
  kAccumulator,
  kParameter,
  kVar,
  kConstant,
};

/// "an input", "a loop variable" and so on.
std::string_view describe(Role role);

struct Binding {
  Span name;
  Role role;
  Meaning meaning;
};

/// Each scan has a var of this name, which no source can spell. `break` sets it.
constexpr std::string_view kStopped = "(stopped)";

/// Refuses a read that a write does not precede.
[[noreturn]] void fail_incomplete(std::string_view tensor, Span read, int write_line);

using Bindings = std::map<std::string_view, Binding>;

class Scopes {
 public:
  /// `sealed` hides every name outside it, as a fn does.
  void open(bool sealed = false) { scopes_.push_back({.sealed = sealed}); }
  /// Opens the scope of a `for`.
  void open_unordered() { scopes_.push_back({.unordered = true}); }
  void close();
  /// Those of the innermost scope.
  [[nodiscard]] const Bindings& names() const { return scopes_.back().names; }
  [[nodiscard]] std::size_t depth() const { return scopes_.size(); }

  /// Those of the file at hand. Any scope sees them, and may hide them.
  const Bindings* constants = nullptr;
  void next_statement() { ++scopes_.back().statement; }

  void declare(Span name, Role role, Meaning meaning);
  void declare_tensor(Span name, Role role, Tensor tensor);
  /// Declares kStopped, which hides that of any scan further out.
  void declare_stop(Span scan);
  /// Gives a var a new value, and returns the old.
  Meaning assign(std::string_view name, Meaning meaning);
  /// Whether a `for` stands between here and the declaration of `name`.
  [[nodiscard]] bool is_outside_for(std::string_view name) const;

  [[nodiscard]] const Binding* find(std::string_view name) const;
  /// Refuses an unknown name, with `hint` if no better guess can be made.
  [[nodiscard]] Binding lookup(Span name, std::string_view hint) const;

  void note_read(Tensor& tensor, Span at) const;
  void note_write(Tensor& tensor, Span at) const;

 private:
  struct Scope {
    bool sealed = false;
    bool unordered = false;
    int statement = 0;
    Bindings names;
    std::map<std::string_view, int> ended;  // The line of each name whose block in here is over.
  };

  [[nodiscard]] const Binding* find_local(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> guess(std::string_view name) const;

  std::vector<Scope> scopes_;
};

}  // namespace og::lang
