// Sequences of C calls, with any arguments that keep to the header's rules about pointers. Each
// gives a status, and never that of a bug. Plans run on the interpreter, in buffers of exact size.
#include <algorithm>
#include <limits>
#include <memory>
#include <vector>

#include "capi/opgraft.h"
#include "tests/cpp/fuzzers/fuzzer.h"

namespace og::test {
namespace {

using Numbers = std::vector<std::int64_t>;
using Tensor = std::shared_ptr<og_tensor>;

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kEdges[] = {-1,        -3,        64,           4097,     1LL << 16,
                                   1LL << 31, 1LL << 32, kLargest / 2, kLargest, -kLargest - 1};
constexpr double kReals[] = {1, 0, -0.5, 1e-300, 1e300, std::numeric_limits<double>::quiet_NaN()};
/// No size or attribute of a plan that runs is larger, so that it ends soon.
constexpr std::int64_t kSmall = 8;
constexpr std::int64_t kMostElements = 256;
constexpr int kMostDerivations = 2;

bool succeeds(og_status status) {
  insist(status != OG_ERROR_INTERNAL, og_last_error());
  insist(status == OG_OK || *og_last_error() != '\0', "a failure has no message");
  return status == OG_OK;
}

/// What `create(arguments..., &handle)` gives, or null.
template <class T, class Create, class... Arguments>
std::shared_ptr<T> made(void (*release)(T*), Create create, Arguments... arguments) {
  T* handle = nullptr;
  const bool succeeded = succeeds(create(arguments..., &handle));
  insist(succeeded == (handle != nullptr), "a handle and its status disagree");
  return {handle, release};
}

Numbers shape_of(const og_tensor* tensor) {
  return {og_tensor_shape(tensor), og_tensor_shape(tensor) + og_tensor_rank(tensor)};
}

bool is_small(std::int64_t number) { return -kSmall <= number && number <= kSmall; }

/// Memory for just the elements of a tensor, unless they are too many or too far apart.
class Buffer {
 public:
  Buffer(const og_tensor* tensor, std::uint8_t fill) {
    const Numbers shape = shape_of(tensor);
    const auto size = static_cast<std::int64_t>(og_dtype_size(og_tensor_dtype(tensor)));
    std::int64_t before = 0;
    std::int64_t after = 0;
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t stride = og_tensor_strides(tensor)[axis];
      if (!is_small(shape[axis]) || stride < -kMostElements || stride > kMostElements) return;
      (stride < 0 ? before : after) += std::abs(stride) * (shape[axis] - 1);
      count *= shape[axis];
      if (count > kMostElements) return;
    }
    fits_ = true;
    if (count == 0) return;
    bytes_.resize(static_cast<std::size_t>((before + after + 1) * size));
    // The low byte alone, since a loop that data bounds would be long for a large number.
    for (std::size_t at = 0; at < bytes_.size(); at += size) bytes_[at] = fill;
    first_ = before * size;
  }

  [[nodiscard]] bool fits() const { return fits_; }
  void* address() { return bytes_.empty() ? nullptr : bytes_.data() + first_; }

 private:
  std::vector<std::uint8_t> bytes_;
  std::int64_t first_ = 0;
  bool fits_ = false;
};

class Caller {
 public:
  explicit Caller(std::string_view script) : script_(script) {}

  void run() {
    constexpr void (Caller::*kSteps[])() = {
        &Caller::take_op,       &Caller::change_input, &Caller::drop_input,
        &Caller::set_attribute, &Caller::derive,       &Caller::choose_outputs,
        &Caller::emit,          &Caller::plan,         &Caller::run_last_plan,
        &Caller::restore,       &Caller::release};
    take_op();
    while (!script_.empty()) (this->*pick(kSteps))();
  }

 private:
  struct Planned {
    std::shared_ptr<og_plan> plan;
    std::vector<Tensor> inputs;
  };

  std::size_t below(std::size_t end) {
    if (script_.empty() || end == 0) return 0;
    const auto byte = static_cast<std::uint8_t>(script_.front());
    script_.remove_prefix(1);
    return byte % end;
  }
  bool rarely() { return below(8) == 7; }
  template <class Options>
  auto pick(const Options& options) -> std::decay_t<decltype(options[0])> {
    return options[below(std::size(options))];
  }
  std::int64_t number() { return rarely() ? pick(kEdges) : static_cast<int>(below(kSmall + 1)); }

  Tensor tensor(og_dtype dtype, const Numbers& shape) {
    Numbers strides(rarely() ? shape.size() : 0);
    for (std::int64_t& stride : strides) stride = number() * (below(2) == 0 ? 1 : 1LL - below(2));
    if (rarely()) dtype = static_cast<og_dtype>(below(OG_F64 + 2));
    return made(og_tensor_release, og_tensor_create, dtype, shape.size(), shape.data(),
                strides.empty() ? nullptr : strides.data());
  }

  void take_op() {
    std::size_t names = 0;
    while (og_builtin_name(names) != nullptr) ++names;
    op_ = made(og_op_release, og_op_builtin, og_builtin_name(below(names)));
    derivations_ = 0;
    inputs_.clear();
    outputs_.clear();
    attributes_.clear();
    const og_signature& signature = *og_op_signature(op_.get());
    for (std::size_t i = 0; i < signature.input_count; ++i) {
      const og_input_info& input = *signature.inputs[i];
      inputs_.push_back(
          tensor(input.type == OG_TYPE_REAL ? OG_F32 : OG_I64, Numbers(input.rank, 2)));
    }
  }

  /// Sets an axis, or all that are as long as it is, since a size usually stands in several.
  void change_input() {
    if (inputs_.empty()) return;
    const std::size_t chosen = below(inputs_.size());
    const Numbers before = shape_of(inputs_[chosen].get());
    const std::size_t axis = below(before.size() + 1);
    const std::int64_t extent = number();
    const bool everywhere = axis < before.size() && below(2) == 0;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (i != chosen && !everywhere) continue;
      Numbers shape = shape_of(inputs_[i].get());
      if (everywhere) {
        std::replace(shape.begin(), shape.end(), before[axis], extent);
      } else if (axis < shape.size()) {
        shape[axis] = extent;
      } else {
        shape.insert(shape.begin(), extent);
      }
      inputs_[i] = tensor(og_tensor_dtype(inputs_[i].get()), shape);
    }
  }

  void drop_input() {
    if (!inputs_.empty()) inputs_.pop_back();
  }

  void set_attribute() {
    const og_signature* signature = og_op_signature(op_.get());
    if (signature == nullptr || signature->attribute_count == 0) return;
    const og_attribute_info& info = *signature->attributes[below(signature->attribute_count)];
    // They must outlive the op that they came from.
    const auto kept = [&](const char* text) {
      return texts_.emplace_back(std::make_unique<std::string>(text))->c_str();
    };
    const char* choice = info.choice_count == 0 ? "" : info.choices[below(info.choice_count)];
    const og_type type = rarely() ? static_cast<og_type>(below(5)) : info.type;
    attributes_.push_back({kept(info.name), {type, number(), pick(kReals), kept(choice)}});
  }

  /// Also gives the inputs what the derived op asks for.
  void derive() {
    const og_signature* signature = og_op_signature(op_.get());
    if (signature == nullptr || ++derivations_ > kMostDerivations) return;
    const auto derivation = pick(std::vector{og_op_vjp, og_op_jvp, og_op_batch});
    const std::vector<Tensor> outputs = inferred();
    std::vector<const char*> names;
    std::vector<Tensor> tangents;
    for (std::size_t i = 0; i < std::min(signature->input_count, inputs_.size()); ++i) {
      if (below(2) == 1) continue;
      names.push_back(signature->inputs[i]->name);
      tangents.push_back(inputs_[i]);
    }
    auto derived = made(og_op_release, derivation, op_.get(), names.data(), names.size());
    if (!derived) return;
    op_ = derived;
    if (derivation == og_op_batch) return;
    const auto is_real = [](const Tensor& y) { return og_tensor_dtype(y.get()) >= OG_F16; };
    std::remove_copy_if(outputs.begin(), outputs.end(), std::back_inserter(inputs_), is_real);
    if (derivation == og_op_vjp) {
      std::copy_if(outputs.begin(), outputs.end(), std::back_inserter(inputs_), is_real);
    } else {
      inputs_.insert(inputs_.end(), tangents.begin(), tangents.end());
    }
  }

  void choose_outputs() {
    outputs_.clear();
    for (const Tensor& output : inferred())
      outputs_.push_back(tensor(og_tensor_dtype(output.get()), shape_of(output.get())));
  }

  void emit() {
    const char* target = pick(std::vector{"sm_90", "cpu", "sm_75", "sm_", "sm_99999999999"});
    with_call(
        [&](const og_call* call) { made(og_text_release, og_op_emit, op_.get(), call, target); });
  }

  void plan() {
    const auto context = made(og_context_release, og_context_create, OG_DEVICE_CPU, 0);
    const bool is_quick = std::all_of(attributes_.begin(), attributes_.end(), [](const auto& each) {
      return is_small(each.value.integer);
    });
    with_call([&](const og_call* call) {
      auto plan = made(og_plan_release, og_plan_create, context.get(), op_.get(), call);
      if (is_quick) planned_ = {std::move(plan), inputs_};
    });
  }

  void run_last_plan() {
    const og_plan* plan = planned_.plan.get();
    std::vector<Buffer> buffers;
    for (const Tensor& input : planned_.inputs) {
      if (!input) return;
      buffers.emplace_back(input.get(), below(og_tensor_dtype(input.get()) == OG_BOOL ? 2 : 3));
    }
    for (std::size_t i = 0; og_plan_output(plan, i) != nullptr; ++i)
      buffers.emplace_back(og_plan_output(plan, i), 0);
    std::vector<void*> addresses;
    for (Buffer& buffer : buffers) {
      if (!buffer.fits()) return;
      addresses.push_back(rarely() ? nullptr : buffer.address());
    }
    const bool scales_far = std::any_of(attributes_.begin(), attributes_.end(),
                                        [](const auto& each) { return each.value.real > kSmall; });
    if (scales_far) return;
    std::vector<std::uint8_t> workspace(og_plan_workspace_size(plan));
    succeeds(og_plan_run(plan, addresses.data(), addresses.data() + planned_.inputs.size(), nullptr,
                         workspace.data(), nullptr));
  }

  /// From a recipe whose ends, which are not source, may be damaged.
  void restore() {
    if (!op_) return;
    std::string recipe = og_op_recipe(op_.get());
    for (std::size_t edits = below(4); edits > 0; --edits) {
      const std::size_t depth = below(std::min<std::size_t>(recipe.size(), 64));
      const std::size_t at = below(2) == 0 ? depth : recipe.size() - depth;
      const std::size_t removed = below(3);
      recipe.replace(at, removed, below(2), static_cast<char>(below(256)));
    }
    if (auto restored = made(og_op_release, og_op_restore, recipe.c_str())) op_ = restored;
    made(og_text_release, og_op_source, op_.get());
  }

  void release() {
    if (below(2) == 0) {
      op_.reset();
    } else {
      planned_ = {};
    }
  }

  template <class Use>
  void with_call(const Use& use) {
    std::vector<const og_tensor*> tensors;
    for (const Tensor& input : inputs_) tensors.push_back(input.get());
    for (const Tensor& output : outputs_) tensors.push_back(output.get());
    const og_call call{.struct_size = rarely() ? below(sizeof call) : sizeof call,
                       .input_count = inputs_.size(),
                       .inputs = tensors.data(),
                       .output_count = outputs_.size(),
                       .outputs = tensors.data() + inputs_.size(),
                       .attribute_count = attributes_.size(),
                       .attributes = attributes_.data(),
                       .backend = rarely() ? 3 : OG_BACKEND_REFERENCE,
                       .deterministic = static_cast<int>(below(2))};
    use(&call);
  }

  std::vector<Tensor> inferred() {
    const og_signature* signature = og_op_signature(op_.get());
    std::vector<og_tensor*> outputs(signature == nullptr ? 0 : signature->output_count);
    std::vector<Tensor> owned;
    with_call([&](const og_call* call) {
      if (!succeeds(og_op_infer(op_.get(), call, outputs.data(), outputs.size()))) return;
      for (og_tensor* output : outputs) owned.emplace_back(output, og_tensor_release);
    });
    return owned;
  }

  std::string_view script_;
  std::shared_ptr<og_op> op_;
  int derivations_ = 0;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<og_attribute> attributes_;
  std::vector<std::unique_ptr<std::string>> texts_;
  Planned planned_;
};

}  // namespace

void try_input(std::string_view bytes) { Caller(bytes).run(); }

}  // namespace og::test
