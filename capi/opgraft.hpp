// opgraft for C++17: handles that release themselves, and exceptions for statuses.
//
//   const opgraft::Op cube("op cube(x[N]; gain = 1.0) -> y[N] { y[n] = gain * x[n] ** 3 }");
//   std::vector<float> x{1, 2, 3}, y(3);
//   cube.run({x}, {y}, {{"gain", 0.5}});
//
// It is a thin layer over opgraft.h, which has the rules and the costs. `get()` gives a handle for
// the functions that have no counterpart here.
#ifndef OPGRAFT_HPP
#define OPGRAFT_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "opgraft.h"

namespace opgraft {

class Error : public std::runtime_error {
 public:
  Error(og_status code, const char* message) : std::runtime_error(message), status(code) {}

  og_status status;
};

/// Throws this thread's last error, unless `status` is OG_OK.
inline void check(og_status status) {
  if (status != OG_OK) throw Error(status, og_last_error());
}

namespace detail {

template <class T, class Create, class... Arguments>
std::shared_ptr<T> create(void (*release)(T*), Create function, Arguments... arguments) {
  T* handle = nullptr;
  check(function(arguments..., &handle));
  return {handle, release};
}

template <class T>
constexpr og_dtype dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "give the og_dtype of this type");
  if (std::is_same_v<T, bool>) return OG_BOOL;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? OG_F32 : OG_F64;
  const og_dtype with_sign = sizeof(T) == 1   ? OG_I8
                             : sizeof(T) == 2 ? OG_I16
                             : sizeof(T) == 4 ? OG_I32
                                              : OG_I64;
  return std::is_signed_v<T> ? with_sign : with_sign + 1;
}

/// The lengths or the strides of a view. They are held in place, so that a run allocates nothing.
class Numbers {
 public:
  Numbers() = default;
  Numbers(std::initializer_list<std::int64_t> numbers) { assign(numbers); }
  Numbers(const std::vector<std::int64_t>& numbers) { assign(numbers); }

  [[nodiscard]] const std::int64_t* data() const { return numbers_.data(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  template <class List>
  void assign(const List& numbers) {
    if (numbers.size() > numbers_.size())
      throw Error(OG_ERROR_INVALID_ARGUMENT, "a view may have at most 16 axes");
    for (const std::int64_t number : numbers) numbers_[size_++] = number;
  }

  std::array<std::int64_t, 16> numbers_{};
  std::size_t size_ = 0;
};

}  // namespace detail

/// A tensor in memory that it does not own. `Void` is `const void` for an input.
template <class Void>
class View {
 public:
  /// Strides count elements. Without them it is dense and row-major.
  View(Void* data, og_dtype dtype, const detail::Numbers& shape,
       const detail::Numbers& strides = {})
      : data_(data), dtype_(dtype), shape_(shape), strides_(strides) {
    if (strides.size() != 0 && strides.size() != shape.size())
      throw Error(OG_ERROR_INVALID_ARGUMENT, "a view needs a stride for each axis");
  }

  template <class T, class = std::enable_if_t<std::is_convertible_v<T*, Void*>>>
  View(T* data, const detail::Numbers& shape, const detail::Numbers& strides = {})
      : View(data, detail::dtype_of<std::remove_const_t<T>>(), shape, strides) {}

  /// A vector, from a container such as a std::vector or a std::array.
  template <class Container, class = std::enable_if_t<std::is_convertible_v<
                                 decltype(std::data(std::declval<Container&>())), Void*>>>
  View(Container& all) : View(std::data(all), {static_cast<std::int64_t>(std::size(all))}) {}

  /// It points into this view.
  [[nodiscard]] og_array get() const {
    return {const_cast<void*>(data_), dtype_, shape_.size(), shape_.data(),
            strides_.size() != 0 ? strides_.data() : nullptr};
  }

 private:
  Void* data_;
  og_dtype dtype_;
  detail::Numbers shape_;
  detail::Numbers strides_;
};

using Input = View<const void>;
using Output = View<void>;

/// A name with a bool, an int, a real, or the text of a choice.
struct Attribute : og_attribute {
  Attribute(const char* key, const char* choice)
      : og_attribute{key, {OG_TYPE_CHOICE, 0, 0, choice}} {}

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Attribute(const char* key, T number)
      : og_attribute{key, {OG_TYPE_REAL, 0, static_cast<double>(number), nullptr}} {
    if constexpr (std::is_integral_v<T>)
      value = {std::is_same_v<T, bool> ? OG_TYPE_BOOL : OG_TYPE_INT,
               static_cast<std::int64_t>(number), 0, nullptr};
  }
};
static_assert(sizeof(Attribute) == sizeof(og_attribute));

using Attributes = std::initializer_list<Attribute>;

/// A device. Copies share one handle.
class Context {
 public:
  explicit Context(og_device device = OG_DEVICE_CPU, std::int32_t index = 0)
      : handle_(detail::create(og_context_release, og_context_create, device, index)) {}

  void synchronize() const { check(og_context_synchronize(get())); }
  [[nodiscard]] const og_context* get() const { return handle_.get(); }

 private:
  std::shared_ptr<og_context> handle_;
};

/// Those of og_op_run, with their defaults.
struct Options : og_run_options {
  Options() : og_run_options() { struct_size = sizeof(og_run_options); }
  /// The context must last as long as the options are used.
  Options(const Context& device, void* on_stream = nullptr) : Options() {
    context = device.get();
    stream = on_stream;
  }
};

/// Copies share one handle, and with it the plans of earlier runs.
class Op {
 public:
  /// `name` picks one of several ops in the source.
  explicit Op(std::string_view source, const char* name = nullptr)
      : Op(detail::create(og_op_release, og_op_compile, source.data(), source.size(), name)) {}

  static Op builtin(const char* name) {
    return Op(detail::create(og_op_release, og_op_builtin, name));
  }

  /// With no names, these are in every real input. Keep the result, since each takes milliseconds.
  [[nodiscard]] Op vjp(const std::vector<const char*>& names = {}) const {
    return derived(og_op_vjp, names);
  }
  [[nodiscard]] Op jvp(const std::vector<const char*>& names = {}) const {
    return derived(og_op_jvp, names);
  }
  [[nodiscard]] Op value_and_grad(const std::vector<const char*>& names = {}) const {
    return derived(og_op_value_and_grad, names);
  }

  template <std::size_t Inputs, std::size_t Outputs>
  void run(const Input (&inputs)[Inputs], const Output (&outputs)[Outputs],
           Attributes attributes = {}, Options options = {}) const {
    std::array<og_array, Inputs + Outputs> arrays{};
    for (std::size_t i = 0; i < Inputs; ++i) arrays[i] = inputs[i].get();
    for (std::size_t i = 0; i < Outputs; ++i) arrays[Inputs + i] = outputs[i].get();
    options.attributes = attributes.begin();
    options.attribute_count = attributes.size();
    check(og_op_run(get(), arrays.data(), Inputs, arrays.data() + Inputs, Outputs, &options));
  }

  /// Compiles for every run that differs from one on these inputs only within `ranges`, or in axes
  /// of OG_ANY_LENGTH. It reads no data.
  void prepare(const std::vector<Input>& inputs, const std::vector<og_range>& ranges = {},
               Attributes attributes = {}, const Options& options = {}) const {
    std::vector<std::shared_ptr<og_tensor>> tensors;
    std::vector<const og_tensor*> handles;
    for (const Input& input : inputs) {
      const og_array array = input.get();
      tensors.push_back(detail::create(og_tensor_release, og_tensor_create, array.dtype, array.rank,
                                       array.shape, array.strides));
      handles.push_back(tensors.back().get());
    }
    og_call call{};
    call.struct_size = sizeof call;
    call.input_count = handles.size();
    call.inputs = handles.data();
    call.attribute_count = attributes.size();
    call.attributes = attributes.begin();
    call.backend = options.backend;
    call.deterministic = options.deterministic;
    call.precision = options.precision;
    const Context cpu;
    check(og_op_prepare(options.context != nullptr ? options.context : cpu.get(), get(), &call,
                        ranges.data(), ranges.size()));
  }

  [[nodiscard]] const og_signature& signature() const { return *og_op_signature(get()); }
  [[nodiscard]] const og_op* get() const { return handle_.get(); }

 private:
  explicit Op(std::shared_ptr<og_op> handle) : handle_(std::move(handle)) {}

  template <class Derive>
  Op derived(Derive derive, const std::vector<const char*>& names) const {
    return Op(detail::create(og_op_release, derive, get(), names.empty() ? nullptr : names.data(),
                             names.size()));
  }

  std::shared_ptr<og_op> handle_;
};

/// Notes the calls of every thread, from its start until `stop` or its end.
class Recording {
 public:
  void stop() { og_recording_stop(handle_.get()); }

  /// Writes a bundle.
  void save(const std::string& path, const std::vector<const char*>& targets = {}) const {
    check(og_recording_save(handle_.get(), path.c_str(), targets.data(), targets.size()));
  }

 private:
  std::shared_ptr<og_recording> handle_ = detail::create(og_recording_release, og_recording_start);
};

/// A bundle is code that will run. Load only one that you would trust as a shared library.
inline void load_bundle(const std::string& path) { check(og_bundle_load(path.c_str())); }

}  // namespace opgraft

#endif  // OPGRAFT_HPP
