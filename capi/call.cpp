#include "capi/call.h"

#include <algorithm>
#include <cstddef>
#include <limits>

#include "capi/barrier.h"
#include "capi/handles.h"
#include "capi/sized_struct.h"
#include "jit/call/bind.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/report/explain.h"
#include "jit/support/text.h"

namespace og::capi {
namespace {

og_call at_our_size(const og_call* given) {
  constexpr std::size_t kFirstSize = offsetof(og_call, deterministic) + sizeof(int32_t);
  return capi::at_our_size(*required(given, "call"), kFirstSize, "call", "og_call");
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

Precision precision_of(og_precision precision) {
  switch (precision) {
    case OG_PRECISION_FULL: return Precision::kFull;
    case OG_PRECISION_FAST: return Precision::kFast;
    default: throw ArgumentError(concat("there is no og_precision ", precision));
  }
}

PlanOptions options_of(const og_call& call) {
  const Backend backend = backend_of(call.backend);
  return {call.check_nan != 0 ? Backend::kCheckingNan : backend,
          {call.deterministic != 0, precision_of(call.precision)}};
}

template <class Show>
og_status give_report(const og_op* op, const og_call* call, const char* target, char** text,
                      const Show& show) {
  return give(text, "text", [&] {
    const auto [calls, options] = read_open_call(op, call);
    const std::string_view name = required(target, "target");
    const Target machine = name == "cuda" ? cuda_context(0).target() : named_target(name);
    return new_text(show(*op->definition, calls, machine, options.mode));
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
  if (std::ranges::any_of(inputs, has_open_axes)) {
    throw ArgumentError(
        concat(core.name, ": this needs a length for every axis, but one is left open"));
  }
  BoundCall bound{.attributes = attributes_of(core, given), .options = options_of(given)};
  bound.call = bind_call(core, std::move(inputs), bound.attributes, choices_of(core, given));
  return bound;
}

std::pair<OpenCall, PlanOptions> read_open_call(const og_op* op, const og_call* call) {
  const Op& core = required(op, "op")->definition->op;
  const og_call given = at_our_size(call);
  const std::vector<Layout> inputs = inputs_of(given);
  const Attributes attributes = attributes_of(core, given);
  const PlanOptions options = options_of(given);
  return {bind_open_call(core, inputs, attributes, choices_of(core, given)), options};
}

void check_output_count(const Op& op, std::size_t count) {
  if (count == op.outputs.size()) return;
  throw ArgumentError(
      concat(op.name, ": the count of outputs must be ", op.outputs.size(), ", but is ", count));
}

int checked_threads(int64_t threads) {
  if (threads < 0) throw ArgumentError(concat("threads may not be negative, but is ", threads));
  return static_cast<int>(std::min<int64_t>(threads, std::numeric_limits<int>::max()));
}

}  // namespace og::capi

using namespace og;
using namespace og::capi;

og_status og_op_infer(const og_op* op, const og_call* call, og_tensor** outputs, size_t count) {
  return guarded([&] {
    std::ranges::fill(required(outputs, count, "outputs"), nullptr);
    const OpenCall bound = read_open_call(op, call).first;
    check_output_count(op->definition->op, count);
    std::vector<std::unique_ptr<og_tensor>> made;
    for (Layout layout : bound.call.outputs) {
      const std::vector<bool> varies =
          varying_axes(bound, op->definition->op.outputs[made.size()].shape, layout);
      for (std::size_t axis = 0; axis < varies.size(); ++axis) {
        if (varies[axis]) layout.shape[axis] = kAnyLength;
      }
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
  return give_report(
      op, call, target, text,
      [](const Definition& definition, const OpenCall& bound, const Target& machine, Mode mode) {
        return explain(first_variant(definition, bound, machine, mode), machine);
      });
}

og_status og_op_explain_passes(const og_op* op, const og_call* call, const char* target,
                               char** text) {
  return give_report(op, call, target, text, explain_passes);
}
