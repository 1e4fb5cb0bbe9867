// Finds the operation that makes a NaN out of numbers, for the option `check_nan`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit/ir/prim.h"
#include "jit/ir/type.h"

namespace og {

bool is_nan(const Scalar& value);

/// Throws NanError. A NaN in a `let` counts only once a statement of another kind uses it, since a
/// guard may leave it unused.
class NanWatch {
 public:
  explicit NanWatch(std::string op) : op_(std::move(op)) {}

  void enter_loop(std::string_view name, const Scalar* variable) {
    loops_.emplace_back(name, variable);
  }
  void leave_loop() { loops_.pop_back(); }

  void begin_let(const Scalar* variable);
  void end_let() { let_ = nullptr; }

  void note_operation(Prim prim, std::span<const Scalar> operands, const Scalar& result, int line);
  void note_use(const Scalar* variable);

  std::vector<std::int64_t> position;  // Along the leading dimensions.

 private:
  void report(const std::string& message);

  std::string op_;
  std::vector<std::pair<std::string_view, const Scalar*>> loops_;
  const Scalar* let_ = nullptr;  // The one being evaluated.
  std::unordered_map<const Scalar*, std::string> held_back_;
};

}  // namespace og
