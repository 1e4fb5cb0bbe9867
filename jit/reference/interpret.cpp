#include "jit/reference/interpret.h"

#include <algorithm>

#include "jit/call/layout.h"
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
              std::span<const double> reals)
      : call_(call), evaluator_(op.name, call.arithmetic) {
    declare_scalars(op, reals);
    for (std::size_t which = 0; which < op.inputs.size(); ++which) {
      declare(op.inputs[which], call.inputs[which], inputs[which]);
    }
    for (const Output& output : op.outputs) evaluator_.declare_tensor(output.name);
    body_ = action_of(op.body, evaluator_);
    for (std::size_t which = 0; which < op.outputs.size(); ++which) {
      declare(op.outputs[which], call.outputs[which]);
    }
  }

  void run() {
    const Int positions = element_count(call_.leading);
    for (Int position = 0; position < positions; ++position) {
      for (const Mapped& input : inputs_) input.view->origin = origin_of(input, position);
      for (const Result& result : results_) {
        if (!result.totals) result.view->origin = origin_of(result, position);
      }
      body_();
      for (Result& result : results_) {
        if (result.totals) drain(*result.view, *result.totals, origin_of(result, position));
      }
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
  };

  [[nodiscard]] Int origin_of(const Mapped& tensor, Int position) const {
    return offset_of(position, call_.leading, tensor.leading_strides);
  }

  static void drain(TensorView& own, TensorView& totals, Int origin) {
    for (Int offset = 0; offset < std::ssize(own.sums); offset += size_in_bytes(own.dtype)) {
      add_to_sum(totals, origin + offset, load_element(own.dtype, own.data + offset));
    }
    std::ranges::fill(own.sums, std::byte{0});
  }

  void declare_scalars(const Op& op, std::span<const double> reals) {
    for (const auto& [name, value] : call_.integers) *evaluator_.declare_variable(name) = value;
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

  const Call& call_;
  Evaluator evaluator_;
  Action body_;
  std::vector<Mapped> inputs_;
  std::vector<Result> results_;
};

}  // namespace

void interpret(const Op& op, const Call& call, std::span<const void* const> inputs,
               std::span<void* const> outputs, std::span<const double> reals) {
  ensure(inputs.size() == op.inputs.size() && outputs.size() == op.outputs.size(),
         "each tensor has an address");
  Interpreter interpreter(op, call, inputs, reals);
  interpreter.run();
  for (std::size_t which = 0; which < outputs.size(); ++which) {
    interpreter.store(which, outputs[which]);
  }
}

}  // namespace og
