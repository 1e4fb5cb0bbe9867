// The C ABI with its handles owned and its statuses checked, to keep the tests short.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "capi/opgraft.h"
#include "tests/cpp/runtime/sandbox.h"
#include "tests/cpp/support/skip.h"

#define REQUIRE_OK(call) REQUIRE_MESSAGE((call) == OG_OK, std::string(og_last_error()))

#define CHECK_STATUS(call, status, text)   \
  do {                                     \
    CHECK((call) == (status));             \
    CHECK_CONTAINS(og_last_error(), text); \
  } while (false)

namespace og::test {

using Numbers = std::vector<std::int64_t>;
using OpHandle = std::shared_ptr<og_op>;
using TensorHandle = std::shared_ptr<og_tensor>;
using ContextHandle = std::shared_ptr<og_context>;
using PlanHandle = std::shared_ptr<og_plan>;

/// What `create(arguments..., &handle)` gives.
template <class T, class Create, class... Arguments>
std::shared_ptr<T> owned(void (*release)(T*), Create create, Arguments... arguments) {
  T* handle = nullptr;
  REQUIRE_OK(create(arguments..., &handle));
  return {handle, release};
}

template <class Create, class... Arguments>
std::string text_from(Create create, Arguments... arguments) {
  return owned(og_text_release, create, arguments...).get();
}

inline OpHandle op_from(std::string_view source, const char* name = nullptr) {
  return owned(og_op_release, og_op_compile, source.data(), source.size(), name);
}

inline TensorHandle describe(const Numbers& shape, og_dtype dtype = OG_F32,
                             const Numbers& strides = {}) {
  return owned(og_tensor_release, og_tensor_create, dtype, shape.size(), shape.data(),
               strides.empty() ? nullptr : strides.data());
}

inline Numbers shape_of(const og_tensor* tensor) {
  return {og_tensor_shape(tensor), og_tensor_shape(tensor) + og_tensor_rank(tensor)};
}

inline Numbers strides_of(const og_tensor* tensor) {
  return {og_tensor_strides(tensor), og_tensor_strides(tensor) + og_tensor_rank(tensor)};
}

inline og_attribute real_attribute(const char* name, double value) {
  return {name, {.type = OG_TYPE_REAL, .real = value}};
}

/// An og_call and all that it points to.
class CallHolder {
 public:
  explicit CallHolder(std::vector<TensorHandle> inputs, std::vector<og_attribute> attributes = {},
                      std::vector<TensorHandle> outputs = {})
      : tensors_(std::move(inputs)), attributes_(std::move(attributes)) {
    const std::size_t input_count = tensors_.size();
    tensors_.insert(tensors_.end(), outputs.begin(), outputs.end());
    for (const TensorHandle& tensor : tensors_) pointers_.push_back(tensor.get());
    call = {sizeof call,
            input_count,
            pointers_.data(),
            outputs.size(),
            pointers_.data() + input_count,
            attributes_.size(),
            attributes_.data()};
  }
  CallHolder(const CallHolder&) = delete;
  CallHolder& operator=(const CallHolder&) = delete;

  og_call call;

 private:
  std::vector<TensorHandle> tensors_;
  std::vector<const og_tensor*> pointers_;
  std::vector<og_attribute> attributes_;
};

/// A device and a back end, with an empty disk cache. Memory lasts as long as this does.
class Machine {
 public:
  Machine(og_device device, og_backend backend)
      : context(owned(og_context_release, og_context_create, device, 0)), backend_(backend) {}

  [[nodiscard]] PlanHandle plan(const OpHandle& op, const CallHolder& holder) const {
    og_call call = holder.call;
    call.backend = backend_;
    return owned(og_plan_release, og_plan_create, context.get(), op.get(), &call);
  }

  void* allocate(std::size_t bytes) {
    void* memory = nullptr;
    REQUIRE_OK(og_memory_allocate(context.get(), bytes, &memory));
    memory_.emplace_back(memory, [this](void* block) { og_memory_release(context.get(), block); });
    return memory;
  }

  template <class T = float>
  T* upload(const std::vector<T>& values) {
    void* memory = allocate(values.size() * sizeof(T));
    REQUIRE_OK(
        og_memory_copy(context.get(), memory, values.data(), values.size() * sizeof(T), nullptr));
    return static_cast<T*>(memory);
  }

  template <class T>
  std::vector<T> download(const T* memory, std::size_t count) const {
    std::vector<T> values(count);
    REQUIRE_OK(og_memory_copy(context.get(), values.data(), memory, count * sizeof(T), nullptr));
    return values;
  }

  /// Runs and waits, so that every device reports a range error alike.
  og_status run(const PlanHandle& plan, const std::vector<const void*>& inputs,
                const std::vector<void*>& outputs, const double* reals = nullptr) {
    void* workspace = allocate(og_plan_workspace_size(plan.get()));
    const og_status status =
        og_plan_run(plan.get(), inputs.data(), outputs.data(), reals, workspace, nullptr);
    return status == OG_OK ? og_context_synchronize(context.get()) : status;
  }

  const ContextHandle context;

 private:
  FreshCache cache_;
  og_backend backend_;
  std::vector<std::shared_ptr<void>> memory_;
};

/// If not, the test is skipped.
inline bool has_device(og_device device) {
  if (og_device_count(device) == 0) skip("there is no GPU");
  return og_device_count(device) > 0;
}

}  // namespace og::test
