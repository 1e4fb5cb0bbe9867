// The expressions that the optimiser and the scheduler work on.
//
// The core form has statements, and its guards are lazy. A Value has neither: lets are inlined, an
// accumulator is a fold, and a read outside its tensor gives zero. So a Value is safe to evaluate,
// and means the same, wherever its variables are bound, and moving or sharing one needs no
// analysis. Each int carries its range, and the constructors in the neighbouring headers simplify
// as they build.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jit/ir/prim.h"
#include "jit/ir/type.h"
#include "jit/support/digest.h"

namespace og {

struct Interval {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();

  /// Nothing is known, so the arithmetic that led here may have wrapped.
  [[nodiscard]] bool is_unbounded() const { return *this == Interval{}; }
  [[nodiscard]] bool fits_32_bits() const {
    return low > std::numeric_limits<std::int32_t>::min() &&
           high <= std::numeric_limits<std::int32_t>::max();
  }

  friend bool operator==(const Interval&, const Interval&) = default;
};

enum class Combine : std::uint8_t {
  kAdd,
  kMultiply,
  kOr,
  kMax,
  kMin,
  kArgMax,
  kArgMin,
  // Of reals, by one thread, one term after the other and each as written.
  kAddInOrder,
  kMultiplyInOrder,
  kAddInF64,  // Of reals, with a total that is rounded to the arithmetic only at the end.
};

/// Leaves room in 32 bits for what is added to an index.
constexpr std::int64_t kNarrowIntLimit = std::int64_t{1} << 30;

struct Buffer;
using BufferRef = std::shared_ptr<const Buffer>;
class Value;
using Values = std::vector<Value>;

class Value {
 public:
  enum class Kind : std::uint8_t {
    kConstant,
    kParameter,   // Open size or real attribute `number`. `constant` is a typical value.
    kIndex,       // (extent): a loop variable in [0, extent), known by its extent and `number`.
    kLinear,      // `number` plus the sum of `coefficients` times operands, wrapping.
    kApply,       // `prim` of the operands, all evaluated. kAnd and an int kMul take any number.
    kFma,         // (a, b, c): a * b + c, rounded once.
    kWhole,       // (real): truncated to an int, which it is known to fit.
    kElement,     // (indices...) of `buffer`, or zero outside it.
    kLoad,        // (mask, address): an element of `buffer` if the mask holds, else zero.
    kFold,        // (index, term[, position]): see fold.h.
    kCheck,       // (holds, index, size): reports a range error at site `number` unless it holds.
    kAfter,       // (value, check): the value, once the check has been made.
    kQuickRsqrt,  // (x, premise): its rsqrt. If the uniform premise holds, x is not below normal.
    // These appear once a kernel has been distributed over threads.
    kWideLoad,  // (mask, address, lane): a kLoad of consecutive elements. `number` is a Lanes.
    kLane,      // (value, lane): what lane `number` holds.
    kShuffle,   // (value): what the thread holds whose id differs by the bits of `number`.
    kShared,    // (value): the values of all the block's threads, in shared memory.
    kPeer,      // (shared, thread): one of those.
    kArgument,  // (size): worked out by the host, as the kernel's product `number`.
    kVariable,  // ([lane]): local variable `number` of the generated code. It is
    // an f64 if its `combine` is kAddInF64.
    // Like kWhole, these stand for a kToInt of which more is known.
    kNarrowInt,    // (real): stops at kNarrowIntLimit instead.
    kRoundedSize,  // (real of sizes alone): static, and rounded in the DType `number`.
  };

  struct Node {
    Kind kind;
    Type type;
    Values operands;
    Prim prim = Prim::kAdd;
    Combine combine = Combine::kAdd;
    Scalar constant;
    std::int64_t number = 0;
    std::vector<std::int64_t> coefficients;
    BufferRef buffer;
    Interval bounds;    // Of an int.
    std::string label;  // The user's name for it, if any. Not part of its identity.
  };

  /// Does not simplify.
  explicit Value(Node node);

  const Node* operator->() const { return &shared_->node; }
  [[nodiscard]] const Node& node() const { return shared_->node; }
  [[nodiscard]] const Value& operator[](std::size_t operand) const {
    return shared_->node.operands[operand];
  }
  [[nodiscard]] const Digest& digest() const { return shared_->digest; }
  [[nodiscard]] bool is(Kind kind) const { return shared_->node.kind == kind; }
  [[nodiscard]] bool is(Prim prim) const { return is(Kind::kApply) && shared_->node.prim == prim; }

  /// The loop variables that it depends on, with those that their extents depend on.
  [[nodiscard]] Values variables() const;
  [[nodiscard]] bool depends_on(const Value& variable) const;
  [[nodiscard]] bool depends_on_any(const Values& variables) const;
  /// Whether it is an int or a bool that the sizes alone decide.
  [[nodiscard]] bool is_static() const { return shared_->is_static; }
  [[nodiscard]] bool depends_on_data() const { return shared_->depends_on_data; }
  [[nodiscard]] bool has_checks() const { return shared_->has_checks; }

  /// Keeps a label that it already has.
  [[nodiscard]] Value labelled(std::string_view label) const;

  friend bool operator==(const Value& a, const Value& b) { return a.digest() == b.digest(); }
  /// An arbitrary order, but the same in every run.
  friend bool operator<(const Value& a, const Value& b) { return a.digest() < b.digest(); }

 private:
  struct Shared {
    Node node;
    Digest digest;
    Values below;  // The variables of the operands, in order. An index cannot hold itself.
    int height;
    bool is_static;
    bool depends_on_data;
    bool has_checks;
  };

  std::shared_ptr<const Shared> shared_;
};

using Kind = Value::Kind;

/// A tensor in memory.
struct Buffer {
  enum class Role : std::uint8_t { kInput, kOutput, kScratch };

  Role role;
  int number;  // Among those of its role.
  std::string name;
  DType dtype;
  Values shape;
  Values strides;  // In elements.
  /// For reports: the user's name for what a scratch tensor holds, and why it is needed.
  std::string origin;
  std::string purpose;

  [[nodiscard]] const std::string& users_name() const { return origin.empty() ? name : origin; }
};

Value constant(Scalar value);
inline Value int_value(std::int64_t value) { return constant(value); }
Value zero_of(Type type);
std::optional<std::int64_t> int_constant(const Value& value);
bool is_constant(const Value& value, const Scalar& wanted);
inline bool is_true(const Value& value) { return is_constant(value, true); }
inline bool is_false(const Value& value) { return is_constant(value, false); }
inline bool is_zero(const Value& value) { return value == zero_of(value->type); }

/// Numbers from zero up are for fold.h to choose, so that equal loops become the same variable.
/// A negative one is never changed.
Value loop_variable(std::int64_t number, const Value& extent, std::string_view label);
inline const Value& extent_of(const Value& variable) { return variable[0]; }
/// Whether its extent depends on data or on another loop, or may be zero.
inline bool is_dynamic(const Value& variable) {
  return !extent_of(variable).is_static() || extent_of(variable)->bounds.low < 1;
}

/// Whether it is the same throughout a call: it has no variables, and reads no tensor.
bool is_uniform(const Value& value);

bool contains(const Values& values, const Value& wanted);

/// Calls `see` once on each distinct node, operands first.
void visit(const Values& roots, const std::function<void(const Value&)>& see);

}  // namespace og

template <>
struct std::hash<og::Value> {
  std::size_t operator()(const og::Value& value) const { return value.digest().hash(); }
};
