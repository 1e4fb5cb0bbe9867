#include "jit/reference/actions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "jit/call/layout.h"
#include "jit/ir/access.h"
#include "jit/ir/limits.h"
#include "jit/ir/primitives.h"
#include "jit/reference/element.h"
#include "jit/support/error.h"

namespace og {
namespace {

using Int = std::int64_t;
using Node = Evaluator::Node;

/// The state of one reduction, as its terms arrive in order.
class Fold {
 public:
  Fold(Reduction reduction, Type type, DType arithmetic)
      : reduction_(reduction), arithmetic_(arithmetic), value_(identity(type)) {}

  void take(Int index, const Scalar& term) {
    if (reduction_ == Reduction::kProd) {
      value_ = evaluate(Prim::kMul, std::array{value_, term}, arithmetic_);
    } else if (!winner_ || beats(term)) {
      value_ = term;
      winner_ = index;
    }
  }

  [[nodiscard]] Scalar result() const {
    return gives_index(reduction_) ? winner_.value_or(kNoIndex) : value_;
  }

 private:
  [[nodiscard]] bool seeks_largest() const {
    return reduction_ == Reduction::kMax || reduction_ == Reduction::kArgMax;
  }

  [[nodiscard]] bool beats(const Scalar& term) const {
    if (is_nan(value_)) return false;
    return is_nan(term) || (seeks_largest() ? value_ < term : term < value_);
  }

  [[nodiscard]] Scalar identity(Type type) const {
    using Ints = std::numeric_limits<Int>;
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (reduction_ == Reduction::kProd) return type == Type::kInt ? Scalar{Int{1}} : Scalar{1.0};
    if (type == Type::kInt) return seeks_largest() ? Ints::min() : Ints::max();
    return seeks_largest() ? -kInfinity : kInfinity;
  }

  Reduction reduction_;
  DType arithmetic_;
  Scalar value_;
  std::optional<Int> winner_;
};

/// Gives `view` sums that take memory only as far along the first axis as they are written.
void start_growing_sums(TensorView& view, Type type, std::vector<Int> shape) {
  const Int length = std::exchange(shape.front(), 0);
  start_sums(view, type, shape);
  shape.front() = 1;
  Layout slice = row_major(view.dtype, std::move(shape));
  for (Int& stride : slice.strides) stride *= size_in_bytes(view.dtype);
  view.strides = std::move(slice.strides);
  const Int addressable = std::numeric_limits<Int>::max() / std::max<Int>(view.strides.front(), 1);
  view.shape.front() = std::clamp<Int>(length, 0, addressable);
  view.grows = true;
}

void make_room(TensorView& view, Int offset) {
  if (!view.grows || offset < std::ssize(view.sums)) return;
  view.sums.resize(static_cast<std::size_t>(offset + size_in_bytes(view.dtype)));
  view.data = view.sums.data();
}

void keep_extreme(TensorView& view, Int offset, const Scalar& term, Update update) {
  std::byte* element = view.sums.data() + offset;
  const Scalar best = !view.updates && view.contested.insert(offset).second
                          ? term
                          : load_element(view.dtype, element);
  store_element(view.dtype, element,
                evaluate(update == Update::kMax ? Prim::kMax : Prim::kMin, std::array{best, term},
                         DType::kF64));
}

/// Resolves one statement. What it returns holds no reference to it.
class StatementResolver {
 public:
  StatementResolver(Evaluator& evaluator, int line) : evaluator_(&evaluator), line_(line) {}

  Action operator()(const Let& let) const {
    Node* value = evaluator_->resolve(let.value);
    Scalar* variable = evaluator_->declare_variable(let.name);
    return [*this, value, variable] {
      if (watch()) watch()->begin_let(variable);
      *variable = value_of(value);
      if (watch()) watch()->end_let();
    };
  }

  Action operator()(const Acc& acc) const {
    const std::vector<Node*> sizes = evaluator_->resolve(acc.shape);
    TensorView* view = evaluator_->declare_tensor(acc.name);
    return [*this, sizes, view, type = acc.type] {
      std::vector<Int> shape;
      shape.reserve(sizes.size());
      for (Node* size : sizes) shape.push_back(std::get<Int>(value_of(size)));
      (shape.empty() ? start_sums : start_growing_sums)(*view, type, std::move(shape));
    };
  }

  Action operator()(const For& loop) const {
    const Counter counter = resolve(loop.range);
    return [*this, counter, body = action_of(loop.body, *evaluator_)] {
      count(counter, [&](Int /*index*/) { body(); });
    };
  }

  Action operator()(const Scan& scan) const {
    const Counter counter = resolve(scan.range);
    return [*this, counter, backwards = scan.backwards, step = resolve(scan.body, scan.stop)] {
      Int begin = std::get<Int>(value_of(counter.begin));
      Int end = std::get<Int>(value_of(counter.end));
      if (watch()) watch()->enter_loop(counter.name, counter.variable);
      for (bool stopped = false; begin < end && !stopped;) {
        *counter.variable = backwards ? --end : begin++;
        stopped = std::get<bool>(step());
      }
      if (watch()) watch()->leave_loop();
    };
  }

  Action operator()(const If& branch) const {
    Node* condition = evaluator_->resolve(branch.condition);
    return [*this, condition, then_body = action_of(branch.then_body, *evaluator_),
            else_body = action_of(branch.else_body, *evaluator_)] {
      (std::get<bool>(value_of(condition)) ? then_body : else_body)();
    };
  }

  Action operator()(const Write& write) const {
    TensorView* target = evaluator_->tensor(write.target);
    Node* value = evaluator_->resolve(write.value);
    return [*this, target, value, indices = evaluator_->resolve(write.indices), sole = write.sole,
            update = write.update] {
      const Scalar term = value_of(value);
      const Int offset = evaluator_->offset_of(*target, indices, line_);
      make_room(*target, offset);
      if (update == Update::kMax || update == Update::kMin) {
        keep_extreme(*target, offset, term, update);
      } else if (update == Update::kSet || (sole && !target->is_shared)) {
        // Adding to zero would lose the sign of a zero.
        store_element(target->dtype, target->sums.data() + offset, term);
      } else {
        add_to_sum(*target, offset, term, watch(), line_);
      }
    };
  }

  Action operator()(const Reduce& reduce) const {
    const Counter counter = resolve(reduce.range);
    const Fold empty(reduce.reduction, reduce.term.result.type(), evaluator_->arithmetic());
    return [*this, counter, empty, searches = gives_index(reduce.reduction),
            filter = resolve(reduce.filter.body, reduce.filter.result),
            term = resolve(reduce.term.body, reduce.term.result),
            result = evaluator_->declare_variable(reduce.name)] {
      if (searches) check_search(counter);
      Fold fold = empty;
      count(counter, [&](Int index) {
        if (!std::get<bool>(filter())) return;
        const std::array factors{fold.result(), term()};
        fold.take(index, factors[1]);
        if (watch()) watch()->note_operation(Prim::kMul, factors, fold.result(), line_);
      });
      *result = fold.result();
    };
  }

 private:
  struct Counter {
    Node* begin;
    Node* end;
    Scalar* variable;
    std::string name;
  };

  [[nodiscard]] std::optional<NanWatch>& watch() const { return evaluator_->watch; }

  void check_search(const Counter& counter) const {
    const auto begin = std::get<Int>(value_of(counter.begin));
    const auto end = std::get<Int>(value_of(counter.end));
    Int length = 0;
    if (__builtin_sub_overflow(end, begin, &length)) length = std::numeric_limits<Int>::max();
    if (end <= begin || length <= kMaxSearchTerms) return;
    throw RangeError(
        out_of_range_message({.op = evaluator_->op(), .line = line_}, length, kMaxSearchTerms));
  }

  [[nodiscard]] Counter resolve(const Range& range) const {
    return {evaluator_->resolve(range.begin), evaluator_->resolve(range.end),
            evaluator_->declare_variable(range.variable), range.variable};
  }

  [[nodiscard]] std::function<Scalar()> resolve(const Block& block, const Expr& last) const {
    Action body = action_of(block, *evaluator_);
    return [*this, body = std::move(body), result = evaluator_->resolve(last)] {
      body();
      return value_of(result);
    };
  }

  template <class Step>
  void count(const Counter& counter, const Step& step) const {
    const Int begin = std::get<Int>(value_of(counter.begin));
    const Int end = std::get<Int>(value_of(counter.end));
    if (watch()) watch()->enter_loop(counter.name, counter.variable);
    for (Int index = begin; index < end; ++index) {
      *counter.variable = index;
      step(index);
    }
    if (watch()) watch()->leave_loop();
  }

  [[nodiscard]] Scalar value_of(Node* node) const { return evaluator_->value_of(node, line_); }

  Evaluator* evaluator_;
  int line_;
};

}  // namespace

Action action_of(const Block& block, Evaluator& evaluator) {
  std::vector<Action> actions;
  actions.reserve(block.size());
  for (const Stmt& stmt : block) {
    actions.push_back(std::visit(StatementResolver(evaluator, stmt.line), stmt.node));
  }
  return [actions = std::move(actions), &evaluator] {
    evaluator.cancellation.throw_if_requested();
    for (const Action& action : actions) action();
  };
}

void start_sums(TensorView& view, Type type, std::vector<Int> shape) {
  constexpr std::array kFormats{DType::kBool, DType::kI64, DType::kF64};
  view.dtype = kFormats.at(static_cast<std::size_t>(type));
  const Int width = size_in_bytes(view.dtype);
  Layout layout = row_major(view.dtype, std::move(shape));
  for (Int& stride : layout.strides) stride *= width;
  view.sums.assign(static_cast<std::size_t>(element_count(layout.shape) * width), std::byte{0});
  view.data = view.sums.data();
  view.contested.clear();
  view.shape = std::move(layout.shape);
  view.strides = std::move(layout.strides);
}

void add_to_sum(TensorView& view, Int offset, const Scalar& term, std::optional<NanWatch>& watch,
                int line) {
  std::byte* sum = view.sums.data() + offset;
  const Prim combine = view.dtype == DType::kBool ? Prim::kOr : Prim::kAdd;
  const std::array operands{load_element(view.dtype, sum), term};
  const Scalar total = evaluate(combine, operands, DType::kF64);
  if (watch) watch->note_operation(combine, operands, total, line);
  store_element(view.dtype, sum, total);
}

}  // namespace og
