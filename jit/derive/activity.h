// Which values have a derivative at all. Leaving out the others is more than a saving: a zero
// times an infinite slope would be NaN.
#pragma once

#include <string>
#include <unordered_map>

#include "jit/derive/walk.h"
#include "jit/ir/op.h"

namespace og {

/// A value is active if a chain of slopes leads to it from one of the chosen inputs.
class Activity {
 public:
  explicit Activity(Names inputs) : names_(std::move(inputs)) {}

  [[nodiscard]] bool of(const std::string& name) const { return names_.contains(name); }
  bool of(const Expr& expr);

  /// Takes in more statements, which may use the names already seen.
  void analyze(const Block& block);
  void analyze(const Stmt& stmt);

 private:
  bool of_application(const Expr& expr);

  Names names_;
  std::unordered_map<Expr, bool> applications_;
};

}  // namespace og
