// What forward and reverse mode share. Each active value has a dual: its tangent or its cotangent.
// Each active statement is a few links between values, which forward mode follows one way and
// reverse mode the other.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jit/derive/activity.h"
#include "jit/derive/hoist.h"
#include "jit/derive/slope_graph.h"
#include "jit/derive/step_counters.h"
#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// A direct dependence of one variable or element on another.
struct Link {
  Expr from;
  Expr to;
  std::function<Expr(const Expr&)> times_slope;
};

class Differentiation {
 public:
  /// `mode` is "vjp" or "jvp". Throws ArgumentError for a bad `wrt`.
  Differentiation(const Op& op, const std::vector<std::string>& wrt, std::string_view mode);

  /// The op's body. It reads no real output, and takes what it can from the others.
  [[nodiscard]] const Block& body() const { return body_; }
  /// Makes that ready to be reversed. See hoist.h.
  Hoisted hoisted_body();
  /// The inputs in `wrt`.
  [[nodiscard]] const std::vector<Input>& chosen() const { return chosen_; }

  /// See split.h. The functions below take statements that have been through it. Throws
  /// ArgumentError once the derivative is too large.
  Block split(const Block& block);
  [[nodiscard]] bool is_active(const std::string& name) const { return activity_.of(name); }
  SlopeGraph slope_graph(std::span<const Stmt> statements, Flow flow) {
    return {statements, activity_, flow};
  }
  /// See step_counters.h.
  StepRanges count_steps(Block& block) { return og::count_steps(block, names_); }
  /// See stand_in.h.
  std::optional<Block> stand_in(const Stmt& stmt);
  /// Of a statement that has no stand-in.
  std::vector<Link> links(const Stmt& stmt);

  std::string fresh(std::string_view wanted) { return names_.fresh(wanted); }
  const std::string& dual_name(const std::string& name);
  /// The dual of a variable or an element, as a read.
  Expr dual(const Expr& place);
  /// The accumulator for the dual of what a let, an accumulator or a reduction declares.
  Stmt declare_dual(const Stmt& stmt);

  /// The derived op: it takes the op's inputs, its int and bool outputs, and `seeds`.
  [[nodiscard]] Op finish(const std::vector<Input>& seeds, std::vector<Output> outputs,
                          Block body) const;

 private:
  const Op* op_;
  Op derived_;
  std::vector<Input> chosen_;
  std::unordered_map<std::string, std::string> duals_;
  NameSupply names_;
  Block body_;
  Activity activity_;
  Names signature_;
  Names lags_;  // See proof/order.h.
  std::int64_t statements_split_ = 0;
};

/// An input of the shape that `output` has.
Input as_input(const Op& op, const Output& output);

}  // namespace og
