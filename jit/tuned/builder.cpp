#include "jit/tuned/builder.h"

#include <algorithm>

#include "jit/describe/describe.h"
#include "jit/emit/source.h"
#include "jit/emit/spelling.h"
#include "jit/support/templates.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"

namespace og {
namespace {

std::string spell(const Value& scalar) {
  const Value only = loop_variable(-1, int_value(1), "");
  const ThreadIds ids{only, only, only};
  return ExpressionPrinter(ids, DType::kF32)(scalar);
}

std::string format_of(DType dtype) {
  if (dtype == DType::kF16) return "F16Format";
  if (dtype == DType::kBF16) return "BF16Format";
  return concat("PlainFormat<", stored_type(dtype), '>');
}

/// As templates/tuned/tensor.cuh has it.
std::string view_of(std::string_view kind, const Buffer& buffer) {
  return concat(kind, '<', format_of(buffer.dtype), ", ", buffer.shape.size(), ">{{}, ",
                name_of(buffer), ", {", join(buffer.shape, ", ", spell), "}, {",
                join(buffer.strides, ", ", spell), "}}");
}

Values parameters_in(const VariantBuilder::Kernel& kernel) {
  Values used = kernel.reals;
  for (const auto* buffers : {&kernel.read, &kernel.written}) {
    for (const BufferRef& buffer : *buffers) {
      used.insert(used.end(), buffer->shape.begin(), buffer->shape.end());
      used.insert(used.end(), buffer->strides.begin(), buffer->strides.end());
    }
  }
  Values parameters;
  visit(used, [&](const Value& node) {
    if (node.is(Kind::kParameter)) parameters.push_back(node);
  });
  return parameters;
}

/// How many blocks the assembler must make room for, which is how it is told to spend registers.
int resident_blocks(const VariantBuilder::Kernel& kernel, const Target& target) {
  const int threads =
      std::min(target.registers_per_processor / kernel.registers, target.threads_per_processor);
  return std::clamp(threads / kernel.threads, 1, target.blocks_per_processor);
}

}  // namespace

VariantBuilder::VariantBuilder(std::string_view op_name, Sizes sizes, std::vector<AccessSite> sites,
                               const Target& target)
    : op_name_(op_name),
      target_(target),
      variant_{.source = support_source(target, DType::kF32),
               .sites = std::move(sites),
               .guards = std::move(sizes)} {
  include("tuned/tensor.cuh");
}

void VariantBuilder::define(std::string_view constant, std::int64_t value) {
  variant_.source += concat("constexpr int ", constant, " = ", value, ";\n");
}

void VariantBuilder::include(std::string_view template_path) {
  variant_.source += concat('\n', template_text(template_path), '\n');
}

void VariantBuilder::launch(const Kernel& kernel) {
  const std::string name = identifier(op_name_, concat("kernel", variant_.launches.size()));
  const KernelParameters parameters{kernel.read, kernel.written, parameters_in(kernel),
                                    kernel.checks};
  std::vector<std::string> arguments;
  for (const BufferRef& buffer : kernel.read) arguments.push_back(view_of("Input", *buffer));
  for (const BufferRef& buffer : kernel.written) arguments.push_back(view_of("Output", *buffer));
  for (const Value& real : kernel.reals) arguments.push_back(spell(real));
  if (kernel.checks) arguments.emplace_back("&noted");
  const std::string body =
      concat("  ", kernel.function, "(\n      ", join(arguments, ",\n      "), ");\n");
  const int resident = resident_blocks(kernel, target_);
  variant_.source +=
      concat('\n', cuda_kernel(name, parameters, concat(kernel.threads, ", ", resident), body));

  variant_.explanation +=
      concat("\nkernel ", name, ": hand-tuned; ", static_cast<std::int64_t>(typical(kernel.blocks)),
             " blocks of ", kernel.threads, " threads\n  ", kernel.explanation, '\n');
  variant_.launches.push_back({.kernel = name,
                               .blocks = kernel.blocks,
                               .threads = kernel.threads,
                               .buffers = parameters.buffers(),
                               .scalars = parameters.scalars,
                               .reports = kernel.checks});
}

Variant VariantBuilder::finish() && {
  std::vector<TensorUse> uses;
  for (const Variant::Launch& launch : variant_.launches) {
    for (const BufferRef& buffer : launch.buffers) {
      if (std::ranges::count(uses, buffer, &TensorUse::buffer) != 0) continue;
      uses.push_back({.buffer = buffer,
                      .both_ways = buffer->role == Buffer::Role::kScratch,
                      .bytes = bytes_in(*buffer)});
    }
  }
  variant_.explanation.insert(0, summarise(op_name_, variant_.launches.size(), uses));
  return std::move(variant_);
}

}  // namespace og
