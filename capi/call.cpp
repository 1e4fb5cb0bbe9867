#include "capi/call.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "capi/barrier.h"
#include "capi/handles.h"
#include "jit/call/bind.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/report/explain.h"
#include "jit/support/text.h"

namespace og::capi {
namespace {

/// The caller's header may be older than ours, or newer. A field that it lacks is zero, and one
/// that we lack must be.
og_call at_our_size(const og_call* given) {
  constexpr std::size_t kFirstSize = offsetof(og_call, deterministic) + sizeof(int32_t);
  constexpr std::size_t kLargestSize = 4096;
  const std::size_t size = required(given, "call")->struct_size;
  if (size < kFirstSize || size > kLargestSize) {
    throw ArgumentError(concat("call->struct_size must be sizeof(og_call), but is ", size));
  }
  const std::size_t known = std::min(size, sizeof(og_call));
  const auto* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    throw ArgumentError("the call sets a field that needs a later version of opgraft");
  }
  og_call call = {};
  std::memcpy(&call, given, known);
  return call;
}

std::vector<Layout> inputs_of(const og_call& call) {
  std::vector<Layout> inputs;
  for (const og_tensor* input : required(call.inputs, call.input_count, "inputs")) {
    inputs.push_back(required(input, "inputs[i]")->layout);
  }
  return inputs;
}

AttributeValue value_of(const og_value& value) {
  switch (value.type) {
    case OG_TYPE_BOOL: return value.integer != 0;
    case OG_TYPE_INT: return value.integer;
    case OG_TYPE_REAL: return value.real;
    case OG_TYPE_CHOICE: return std::string(required(value.choice, "attributes[i].value.choice"));
    default: throw ArgumentError(concat("there is no og_type ", value.type));
  }
}

Attributes attributes_of(const Op& op, const og_call& call) {
  Attributes attributes;
  for (const auto& [name, value] : required(call.attributes, call.attribute_count, "attributes")) {
    if (!attributes.emplace(required(name, "attributes[i].name"), value_of(value)).second) {
      throw ArgumentError(concat(op.name, ": attribute ", name, " is given twice"));
    }
  }
  return attributes;
}

void check_output_count(const Op& op, std::size_t count) {
  if (count == op.outputs.size()) return;
  throw ArgumentError(
      concat(op.name, ": the count of outputs must be ", op.outputs.size(), ", but is ", count));
}

std::vector<OutputChoice> choices_of(const Op& op, const og_call& call) {
  if (call.output_count != 0) check_output_count(op, call.output_count);
  std::vector<OutputChoice> choices;
  for (const og_tensor* output : required(call.outputs, call.output_count, "outputs")) {
    OutputChoice& choice = choices.emplace_back();
    if (output == nullptr) continue;
    choice = {output->layout.dtype, output->layout.shape, output->layout.strides};
  }
  if (call.overwrites == nullptr) return choices;
  choices.resize(op.outputs.size());
  for (std::size_t output = 0; output < choices.size(); ++output) {
    if (call.overwrites[output] >= 0) choices[output].overwrites = call.overwrites[output];
  }
  return choices;
}

Backend backend_of(og_backend backend) {
  switch (backend) {
    case OG_BACKEND_DEFAULT: return Backend::kDefault;
    case OG_BACKEND_COMPILED: return Backend::kCompiled;
    case OG_BACKEND_REFERENCE: return Backend::kReference;
    default: throw ArgumentError(concat("there is no og_backend ", backend));
  }
}

template <class Show>
og_status give_report(const og_op* op, const og_call* call, const char* target, char** text,
                      const Show& show) {
  return give(text, "text", [&] {
    const BoundCall bound = read_call(op, call);
    const std::string_view name = required(target, "target");
    const Target machine = name == "cuda" ? cuda_context(0).target() : named_target(name);
    return new_text(show(*op->definition, bound.call, machine, bound.options.deterministic));
  });
}

}  // namespace

GivenCall read_unbound_call(const Op& op, const og_call* call) {
  const og_call given = at_our_size(call);
  return {inputs_of(given), attributes_of(op, given)};
}

BoundCall read_call(const og_op* op, const og_call* call) {
  const Op& core = required(op, "op")->definition->op;
  const og_call given = at_our_size(call);
  std::vector<Layout> inputs = inputs_of(given);
  BoundCall bound{.attributes = attributes_of(core, given),
                  .options = {backend_of(given.backend), given.deterministic != 0}};
  if (given.check_nan != 0) bound.options.backend = Backend::kCheckingNan;
  bound.call = bind_call(core, std::move(inputs), bound.attributes, choices_of(core, given));
  return bound;
}

}  // namespace og::capi

using namespace og;
using namespace og::capi;

og_status og_op_infer(const og_op* op, const og_call* call, og_tensor** outputs, size_t count) {
  return guarded([&] {
    std::ranges::fill(required(outputs, count, "outputs"), nullptr);
    const BoundCall bound = read_call(op, call);
    check_output_count(op->definition->op, count);
    std::vector<std::unique_ptr<og_tensor>> made;
    for (const Layout& layout : bound.call.outputs) {
      made.push_back(std::make_unique<og_tensor>(og_tensor{layout}));
    }
    for (size_t i = 0; i < count; ++i) outputs[i] = made[i].release();
  });
}

og_status og_op_emit(const og_op* op, const og_call* call, const char* target, char** text) {
  return give_report(op, call, target, text,
                     [](const auto&... request) { return first_variant(request...).source; });
}

og_status og_op_explain(const og_op* op, const og_call* call, const char* target, char** text) {
  return give_report(op, call, target, text,
                     [](const Definition& definition, const Call& bound, const Target& machine,
                        bool deterministic) {
                       return explain(first_variant(definition, bound, machine, deterministic),
                                      machine);
                     });
}

og_status og_op_explain_passes(const og_op* op, const og_call* call, const char* target,
                               char** text) {
  return give_report(op, call, target, text, explain_passes);
}
