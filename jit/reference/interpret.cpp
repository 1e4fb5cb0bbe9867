#include "jit/reference/interpret.h"

#include <algorithm>
#include <array>

#include "jit/call/layout.h"
#include "jit/ir/access.h"
#include "jit/ir/presence.h"
#include "jit/ir/primitives.h"
#include "jit/ir/signature.h"
#include "jit/ir/statements.h"
#include "jit/reference/actions.h"
#include "jit/reference/element.h"
#include "jit/support/error.h"

namespace og {
namespace {

using Int = std::int64_t;
using Shape = std::vector<Int>;

/// Where element `number` of `shape`, counted in row-major order, lies under `strides`.
Int offset_of(Int number, const Shape& shape, const Shape& strides) {
  Int offset = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    offset += number % shape[axis] * strides[axis];
    number /= shape[axis];
  }
  return offset;
}

Shape coordinates_of(Int number, Shape shape) {
  for (std::size_t axis = shape.size(); axis-- > 0;)
    number /= std::exchange(shape[axis], number % shape[axis]);
  return shape;
}

/// A stride that is never followed may be anything, and must not overflow here.
Shape strides_in_bytes(const Layout& layout) {
  Shape strides(layout.shape.size());
  if (element_count(layout.shape) == 0) return strides;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (layout.shape[axis] > 1) strides[axis] = layout.strides[axis] * size_in_bytes(layout.dtype);
  }
  return strides;
}

/// Leaves `view` its last `rank` axes. Returns the strides of the others, broadcast to `leading`.
Shape split_off_leading(TensorView& view, std::size_t rank, const Shape& leading) {
  const std::size_t own = view.shape.size() - rank;
  Shape strides(leading.size());
  for (std::size_t axis = 0; axis < own; ++axis) {
    if (view.shape[axis] > 1) strides[leading.size() - own + axis] = view.strides[axis];
  }
  view.shape.erase(view.shape.begin(), view.shape.begin() + static_cast<Int>(own));
  view.strides.erase(view.strides.begin(), view.strides.begin() + static_cast<Int>(own));
  return strides;
}

class Interpreter {
 public:
  Interpreter(const Op& op, const Call& call, std::span<const void* const> inputs,
              std::span<const double> reals, bool checks_nan, Cancellation cancellation)
      : op_(op), call_(call), evaluator_(op.name, call.arithmetic) {
    if (checks_nan) evaluator_.watch.emplace(op.name);
    evaluator_.cancellation = cancellation;
    declare_scalars(op, reals);
    for (std::size_t which = 0; which < op.inputs.size(); ++which) {
      declare(op.inputs[which], call.inputs[which], inputs[which]);
      if (op.inputs[which].is_index) inputs_.back().view->base = op.index_base;
    }
    for (const Output& output : op.outputs) evaluator_.declare_tensor(output.name);
    body_ = action_of(op.body, evaluator_);
    const std::map<std::string, Update> extremes = extreme_targets(op.body);
    for (std::size_t which = 0; which < op.outputs.size(); ++which) {
      const Output& output = op.outputs[which];
      // Extremes, like reads, are of one position alone.
      evaluator_.tensor(output.name)->is_read |= extremes.contains(output.name);
      declare(output, call.outputs[which]);
      if (output.is_index) results_.back().base = op.index_base;
      if (output.updates) start_from(model_of(op, output), *results_.back().view);
    }
    for (std::size_t which = 0; which < op.inputs.size(); ++which) {
      if (inputs_[which].view->is_read) check_offsets(op.inputs[which], call.inputs[which]);
    }
  }

  void run() {
    const Int positions = element_count(call_.leading);
    for (Int position = 0; position < positions; ++position) {
      for (const Mapped& input : inputs_) input.view->origin = origin_of(input, position);
      for (const Result& result : results_) {
        if (!result.totals) result.view->origin = origin_of(result, position);
      }
      if (evaluator_.watch) evaluator_.watch->position = coordinates_of(position, call_.leading);
      body_();
      for (Result& result : results_) {
        if (result.totals) drain(*result.view, *result.totals, origin_of(result, position));
      }
    }
  }

  /// Throws RangeError unless the output's format holds all its values.
  void check_values(std::size_t which) const {
    if (!checks_its_values(op_.outputs[which])) return;
    const auto [lowest, highest] = limits_of(call_.outputs[which].dtype);
    const Result& result = results_[which];
    const std::vector<std::byte>& sums = (result.totals ? *result.totals : *result.view).sums;
    for (std::size_t offset = 0; offset < sums.size(); offset += sizeof(Int)) {
      const Scalar sum = load_element(DType::kI64, &sums[offset]);
      const Int value =
          std::get<Int>(evaluate(Prim::kAdd, std::array{sum, Scalar(result.base)}, DType::kF64));
      if (value >= lowest && value <= highest) continue;
      throw RangeError(out_of_range_message(
          {op_.name, op_.outputs[which].name, 0, AccessSite::kValue}, value, highest));
    }
  }

  void store(std::size_t which, void* address) const {
    const Result& result = results_[which];
    const TensorView& sums = result.totals ? *result.totals : *result.view;
    const Layout& layout = call_.outputs[which];
    const Shape strides = strides_in_bytes(layout);
    const Int count = element_count(layout.shape);
    for (Int element = 0; element < count; ++element) {
      Scalar value =
          load_element(sums.dtype, sums.sums.data() + element * size_in_bytes(sums.dtype));
      if (result.base != 0)
        value = evaluate(Prim::kAdd, std::array{value, Scalar(result.base)}, DType::kF64);
      if (layout.dtype == DType::kI32 &&
          std::ranges::count(kInfiniteInts, std::get<Int>(value)) > 0) {
        value = clamped_to_i32(std::get<Int>(value));
      }
      store_element(layout.dtype,
                    static_cast<std::byte*>(address) + offset_of(element, layout.shape, strides),
                    value);
    }
  }

 private:
  struct Mapped {
    TensorView* view;
    Shape leading_strides;
  };

  /// Each position has outputs of its own. Unless the body reads one that positions share, it
  /// cannot tell that from adding to the totals directly, which saves a pass for each position.
  struct Result : Mapped {
    std::optional<TensorView> totals;
    Int base = 0;
  };

  [[nodiscard]] Int origin_of(const Mapped& tensor, Int position) const {
    return offset_of(position, call_.leading, tensor.leading_strides);
  }

  void start_from(std::size_t input, TensorView& output) const {
    const TensorView& view = *inputs_[input].view;
    const Layout& layout = call_.inputs[input];
    const Shape strides = strides_in_bytes(layout);
    for (Int element = 0; element < element_count(layout.shape); ++element) {
      Scalar value =
          load_element(view.dtype, view.data + offset_of(element, layout.shape, strides));
      if (view.base != 0)
        value = evaluate(Prim::kSub, std::array{value, Scalar(view.base)}, DType::kF64);
      store_element(output.dtype, output.sums.data() + element * size_in_bytes(output.dtype),
                    value);
    }
    output.updates = true;
  }

  void drain(TensorView& own, TensorView& totals, Int origin) {
    for (Int offset = 0; offset < std::ssize(own.sums); offset += size_in_bytes(own.dtype)) {
      add_to_sum(totals, origin + offset, load_element(own.dtype, own.data + offset),
                 evaluator_.watch, op_.body.back().line);
    }
    std::ranges::fill(own.sums, std::byte{0});
    own.contested.clear();
  }

  void declare_scalars(const Op& op, std::span<const double> reals) {
    for (const auto& [name, value] : call_.integers) {
      *evaluator_.declare_variable(name) = input_tested_by(name) ? Scalar(true) : Scalar(value);
    }
    auto next_real = reals.begin();
    for (const Attribute& attribute : op.attributes) {
      Scalar& value = *evaluator_.declare_variable(attribute.name);
      if (attribute.type == Type::kBool) value = std::get<Int>(value) != 0;
      if (attribute.type != Type::kReal) continue;
      ensure(next_real != reals.end(), "each real attribute has a value");
      value = *next_real++;
    }
  }

  void declare(const Input& input, const Layout& layout, const void* address) {
    TensorView* view = evaluator_.declare_tensor(input.name);
    view->dtype = layout.dtype;
    view->shape = layout.shape;
    view->strides = strides_in_bytes(layout);
    view->data = static_cast<const std::byte*>(address);
    inputs_.push_back({view, split_off_leading(*view, input.shape.size(), call_.leading)});
  }

  void check_offsets(const Input& input, const Layout& layout) {
    if (!input.offsets_of || element_count(call_.leading) == 0) return;
    const TensorView& view = *evaluator_.tensor(input.name);
    const Int limit = std::get<Int>(evaluator_.value_of(evaluator_.resolve(*input.offsets_of), 0));
    const Shape strides = strides_in_bytes(layout);
    Int before = 0;
    for (Int element = 0; element < element_count(layout.shape); ++element) {
      const Int position = element % layout.shape.back();
      const Int offset = std::get<Int>(
          load_element(view.dtype, view.data + offset_of(element, layout.shape, strides)));
      if (offset < (position == 0 ? view.base : before) || offset - view.base > limit) {
        throw RangeError(out_of_range_message(
            {evaluator_.op(), input.name, 0, AccessSite::kOffsets}, position, limit));
      }
      before = offset;
    }
  }

  void declare(const Output& output, const Layout& layout) {
    TensorView* view = evaluator_.tensor(output.name);
    start_sums(*view, output.type, layout.shape);
    const auto own = std::span(layout.shape).first(layout.shape.size() - output.shape.size());
    const bool shared = element_count(own) != element_count(call_.leading);
    Result result{{view, split_off_leading(*view, output.shape.size(), call_.leading)}};
    if (shared && view->is_read) {
      start_sums(result.totals.emplace(), output.type, layout.shape);
      start_sums(*view, output.type, view->shape);
    }
    view->is_shared = shared && !view->is_read;
    results_.push_back(std::move(result));
  }

  const Op& op_;
  const Call& call_;
  Evaluator evaluator_;
  Action body_;
  std::vector<Mapped> inputs_;
  std::vector<Result> results_;
};

}  // namespace

void interpret(const Op& op, const Call& call, std::span<const void* const> inputs,
               std::span<void* const> outputs, std::span<const double> reals, bool checks_nan,
               Cancellation cancellation) {
  ensure(inputs.size() == op.inputs.size() && outputs.size() == op.outputs.size(),
         "each tensor has an address");
  Interpreter interpreter(op, call, inputs, reals, checks_nan, cancellation);
  interpreter.run();
  for (std::size_t which = 0; which < outputs.size(); ++which) interpreter.check_values(which);
  for (std::size_t which = 0; which < outputs.size(); ++which) {
    interpreter.store(which, outputs[which]);
  }
}

}  // namespace og
