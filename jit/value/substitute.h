// Replacing loop variables by values, all at once and without capture.
#pragma once

#include <memory>
#include <utility>

#include "jit/value/memo.h"
#include "jit/value/value.h"

namespace og {

class Substitution {
 public:
  using Bindings = std::vector<std::pair<Value, Value>>;

  /// A replacement may leave its variable's range where `valid` is false. The result is then
  /// meaningless, but it reports no range error and runs no loop that data bounds.
  explicit Substitution(Bindings bindings, Value valid = constant(true))
      : bindings_(std::move(bindings)), valid_(std::move(valid)) {}

  Value operator()(const Value& value);
  Values operator()(const Values& values);

 private:
  [[nodiscard]] bool affects(const Value& value) const;
  [[nodiscard]] Digest digest() const;
  Value replace(const Value& value);
  Value replace_extent(const Value& variable);
  Value replace_in_fold(const Value& folded);

  Bindings bindings_;
  Value valid_;
  /// Inside a fold, whatever does not depend on its variable, the last binding, is left to the
  /// enclosing substitution, which has probably done it already.
  Substitution* enclosing_ = nullptr;
  std::shared_ptr<Rewritten> done_;  // Null until it is needed.
};

}  // namespace og
