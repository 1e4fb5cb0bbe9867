// The interpreter's names and expressions. Each name is resolved once, to the place of its value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "jit/ir/expr.h"
#include "jit/reference/nan_watch.h"
#include "jit/support/cancellation.h"

namespace og {

/// An input, an output or an accumulator, as the body sees it: without leading dimensions.
struct TensorView {
  std::string name;
  DType dtype = DType::kF64;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // In bytes.
  const std::byte* data = nullptr;
  std::int64_t origin = 0;  // From `data` to element 0 at this position, in bytes.
  /// What `data` points to in an output or an accumulator: f64, i64 or bool.
  std::vector<std::byte> sums;
  /// The sums reach only as far as has been written, and the rest are zero. A scan that stops early
  /// may use a sliver of its trajectory.
  bool grows = false;
  bool is_read = false;
  /// Of an input: what its elements count from.
  std::int64_t base = 0;
  /// For `max=` and `min=`: the offsets of the sums that have had a term.
  std::unordered_set<std::int64_t> contested;
  /// Its sums start with an input's values, which count as terms.
  bool updates = false;
  /// Other positions of the call add to these same sums.
  bool is_shared = false;
};

class Evaluator {
 public:
  /// An expression with its names resolved, and its last value.
  struct Node {
    Expr expr;
    std::vector<Node*> operands;
    const Scalar* variable = nullptr;
    const TensorView* tensor = nullptr;
    Scalar value;
    std::uint64_t evaluated_in = 0;
  };

  Evaluator(std::string op, DType arithmetic) : op_(std::move(op)), arithmetic_(arithmetic) {}

  [[nodiscard]] const std::string& op() const { return op_; }
  [[nodiscard]] DType arithmetic() const { return arithmetic_; }

  std::optional<NanWatch> watch;
  Cancellation cancellation;

  /// What these return lives as long as the evaluator.
  Scalar* declare_variable(const std::string& name) { return &variables_[name]; }
  TensorView* declare_tensor(const std::string& name);
  TensorView* tensor(const std::string& name);
  Node* resolve(const Expr& expr);
  std::vector<Node*> resolve(const std::vector<Expr>& exprs);

  /// Evaluates each node at most once, and only the side taken. `line` is for a RangeError.
  Scalar value_of(Node* node, int line);
  /// From `tensor.data` to an element, in bytes.
  std::int64_t offset_of(const TensorView& tensor, std::span<Node* const> indices, int line);

 private:
  void begin_evaluation(int line);
  const Scalar& value(Node* node);
  Scalar compute(const Node& node);
  Scalar apply(Prim prim, std::span<Node* const> operands);
  std::int64_t offset(const TensorView& tensor, std::span<Node* const> indices);
  [[nodiscard]] Scalar rounded(const Scalar& value) const;

  std::string op_;
  DType arithmetic_;
  std::unordered_map<std::string, Scalar> variables_;
  std::unordered_map<std::string, TensorView> tensors_;
  std::unordered_map<Expr, Node> nodes_;
  std::uint64_t evaluation_ = 0;
  int line_ = 0;
};

}  // namespace og
