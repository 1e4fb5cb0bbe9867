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
struct Intrinsic;
using BufferRef = std::shared_ptr<const Buffer>;
class Value;
using Values = std::vector<Value>;

class Value {
 public:
  /// A kind's number goes into the digest, by which operands are ordered. So renumbering one
  /// changes the last bits of results, and a new one goes at the end.
  enum class Kind : std::uint8_t {
    kConstant,
    kParameter,   // An open size or a real attribute: an argument of the kernels.
    kIndex,       // (extent): a loop variable in [0, extent).
    kLinear,      // `offset` plus the sum of `coefficients` times operands, wrapping.
    kApply,       // `prim` of the operands, all evaluated. kAnd and an int kMul take any number.
    kFma,         // (a, b, c): a * b + c, rounded once.
    kWhole,       // (real): truncated to an int, which it is known to fit.
    kElement,     // (indices...) of `buffer`, or zero outside it.
    kLoad,        // (mask, address): an element of `buffer` if the mask holds, else zero.
    kFold,        // (index, term[, position]): see fold.h.
    kCheck,       // (holds, index, size): reports a range error unless it holds.
    kAfter,       // (value, check): the value, once the check has been made.
    kQuickRsqrt,  // (x, premise): its rsqrt. If the uniform premise holds, x is not below normal.
    kIntrinsic,   // See Lowered. Its alternatives count on from this number.
    kNarrowInt = 20,  // (real): truncated to an int, which stops at kNarrowIntLimit.
    kRoundedSize,     // (real of sizes alone): truncated to an int, which the host can work out.
    kUnknown,         // (real): some int within `bounds`. It stands only in proofs.
    kKeyOf,           // (real or int): see key.h.
    kTermOf,          // (key).
    kQuick,           // `prim` of the operands to a few units in the last place, with no branch.
  };

  /// An operation of one thread, such as a shuffle. Only jit/lower and the folders above it see
  /// what an Intrinsic is, so no earlier pass can build one.
  struct Lowered {
    std::shared_ptr<const Intrinsic> intrinsic;
    Digest digest;             // Without the operands and the buffer.
    bool is_variable = false;  // It may change, though its operands do not.
    bool binds_lane = false;   // It does not depend on the variable that is its last operand.
  };

  struct Node {
    Kind kind;
    Type type;
    Values operands;
    Prim prim = Prim::kAdd;           // kApply and kQuick.
    Combine combine = Combine::kAdd;  // kFold.
    DType arithmetic = DType::kF32;   // kRoundedSize: the format in which its operand is rounded.
    int site = 0;                     // kCheck: an index into the program's sites.
    int parameter = 0;                // kParameter: its place among the sizes, or among the reals.
    Scalar constant;                  // kConstant.
    std::int64_t typical = 0;         // kParameter, if a size: the value to schedule for.
    std::int64_t loop = 0;            // kIndex: tells it from the other loops of its extent.
    std::int64_t offset = 0;          // kLinear.
    std::vector<std::int64_t> coefficients;  // kLinear.
    BufferRef buffer;                        // Whatever reads memory.
    std::optional<Lowered> lowered;          // kIntrinsic.
    Interval bounds;                         // Of an int.
    std::string label;                       // The user's name for it. Not part of its identity.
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
  enum class Role : std::uint8_t {
    kInput,
    kOutput,
    kScratch,
    kLocal,    // Each instance of a recurrence has its own. It becomes one of the next, or scratch.
    kPrivate,  // An array in each thread, which holds the elements that this thread computes.
    kShared,   // An array in a block's shared memory.
  };

  /// What a pass has promised of the elements of a scratch tensor or a local.
  enum class Holds : std::uint8_t {
    kAnything,
    kRisingIndices,  // Neighbours are equal or close, and none is below the one before.
    kCounts,         // Ints from 0 to kNarrowIntLimit, even where no step has run.
    kRareFallback,   // A bool that is seldom set. Slower loops then run in place of the usual ones.
  };

  Role role;
  int number;  // Among those of its role.
  std::string name;
  DType dtype;
  Values shape;
  Values strides;  // In elements.
  /// For reports: the user's name for what a scratch tensor holds, and why it is needed.
  std::string origin;
  std::string purpose;
  Holds holds = Holds::kAnything;

  /// Whether it lives only while a kernel runs, and so is not one of its arguments.
  [[nodiscard]] bool is_local() const { return role >= Role::kLocal; }
  [[nodiscard]] const std::string& users_name() const { return origin.empty() ? name : origin; }
};

/// How the digest of every value begins.
Digest digest_of_operation(std::size_t kind, Type type, Prim prim, Combine combine,
                           std::int64_t immediate);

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
/// Calls `enters` once on each distinct node from the roots down, but not below one that it
/// refuses.
void descend(const Values& roots, const std::function<bool(const Value&)>& enters);
bool holds_any(const Value& value, const std::function<bool(const Value&)>& is_wanted);

}  // namespace og

template <>
struct std::hash<og::Value> {
  std::size_t operator()(const og::Value& value) const { return value.digest().hash(); }
};
