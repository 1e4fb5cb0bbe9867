// Makes an ordinary Variant out of hand-written kernels under templates/tuned/. Their entry points
// are generated, so each size reaches them as a constant or as an argument, as the guards have it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jit/emit/variant.h"
#include "jit/kernel/target.h"

namespace og {

class VariantBuilder {
 public:
  /// A kernel that calls a device function with the tensors read, those written, the real
  /// attributes, and an `og_note*` if it checks indices.
  struct Kernel {
    std::string_view function;
    std::vector<BufferRef> read;
    std::vector<BufferRef> written;
    Values reals;
    bool checks = false;
    Value blocks;
    int threads;
    /// How many a thread may have. Left to itself the assembler saves a few, at the price of
    /// waiting for each load before it starts the next.
    int registers = 64;
    std::string explanation;
  };

  /// The arithmetic is f32.
  VariantBuilder(std::string_view op_name, Sizes sizes, std::vector<AccessSite> sites,
                 const Target& target);

  // Each adds to the source, in the order of the calls.
  void define(std::string_view constant, std::int64_t value);
  void include(std::string_view template_path);
  void launch(const Kernel& kernel);

  [[nodiscard]] Variant finish() &&;

 private:
  std::string_view op_name_;
  Target target_;
  Variant variant_;
};

}  // namespace og
