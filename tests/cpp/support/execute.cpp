#include "tests/cpp/support/execute.h"

#include <algorithm>
#include <deque>

#include "jit/call/layout.h"
#include "jit/support/text.h"
#include "tests/cpp/emulator/emulator.h"

namespace og::test {
namespace {

/// A tensor's bytes on a device, as far from alignment as they are here, between poisoned margins.
class DeviceCopy {
 public:
  DeviceCopy(const Context& context, const Tensor& tensor)
      : context_(context), bytes_(tensor.bytes().size()) {
    if (bytes_ == 0) return;
    // The emulator sees reads too, but only those outside the allocation.
    const std::size_t margin = &context == &emulated_context() ? 0 : 256;
    first_ = margin + address_of(tensor.bytes().data()) % kBufferAlignment;
    image_.assign(first_ + bytes_ + margin, Tensor::kPoison);
    std::ranges::copy(tensor.bytes(), &image_[first_]);
    memory_ = static_cast<std::byte*>(context.allocate(image_.size()));
    element_zero_ = memory_ + first_ + (tensor.data() - tensor.bytes().data());
    context.copy(memory_, image_.data(), image_.size(), nullptr);
  }
  DeviceCopy(const DeviceCopy&) = delete;
  DeviceCopy& operator=(const DeviceCopy&) = delete;
  ~DeviceCopy() {
    if (memory_ != nullptr) context_.release(memory_);
  }

  [[nodiscard]] void* address() const { return element_zero_; }

  /// Brings back the elements, if `tensor` is not null, and checks that all else is as it was.
  void finish(const std::string& name, Tensor* tensor) {
    if (bytes_ == 0) return;
    std::vector<std::byte> now(image_.size());
    context_.copy(now.data(), memory_, now.size(), nullptr);
    if (tensor != nullptr) {
      tensor->copy_elements_from(&now[element_zero_ - memory_]);
      std::ranges::copy(tensor->bytes(), &image_[first_]);
    }
    const auto changed = std::ranges::mismatch(now, image_).in1;
    if (changed == now.end()) return;
    throw InternalError(concat("a stray write changed byte ",
                               (changed - now.begin()) - (element_zero_ - memory_), " of ", name));
  }

 private:
  const Context& context_;
  std::size_t bytes_;
  std::size_t first_ = 0;
  std::vector<std::byte> image_;
  std::byte* memory_ = nullptr;
  std::byte* element_zero_ = nullptr;
};

}  // namespace

Tensors outputs_for(const Call& call, const Tensors& inputs, int misalignment) {
  Tensors outputs;
  for (const Layout& layout : call.outputs) outputs.emplace_back(layout, misalignment);
  for (const auto& [output, input] : call.overwrites) outputs[output] = inputs[input];
  return outputs;
}

void execute(const Context& context, const Executable& executable, const Tensors& inputs,
             const std::vector<bool>& read, Tensors& outputs, std::span<const double> reals,
             std::span<const Overwrite> overwrites) {
  std::deque<DeviceCopy> copies;
  std::vector<const void*> from;
  for (std::size_t which = 0; which < inputs.size(); ++which) {
    const void* address = copies.emplace_back(context, inputs[which]).address();
    from.push_back(read[which] ? address : nullptr);
  }
  std::vector<void*> to;
  for (const Tensor& output : outputs) to.push_back(copies.emplace_back(context, output).address());
  for (const auto& [output, input] : overwrites) from[input] = to[output];
  Tensor scratch(row_major(DType::kU8, {executable.workspace_bytes()}));
  DeviceCopy workspace(context, scratch);

  context.run(executable, {from, to, reals, workspace.address()}, nullptr);
  context.synchronize();

  for (std::size_t which = 0; which < inputs.size(); ++which) {
    copies[which].finish(concat("input ", which), nullptr);
  }
  for (std::size_t which = 0; which < outputs.size(); ++which) {
    copies[inputs.size() + which].finish(concat("output ", which), &outputs[which]);
  }
  workspace.finish("the workspace", &scratch);
}

}  // namespace og::test
