#include "jit/emit/source.h"

#include <algorithm>

#include "jit/emit/body.h"
#include "jit/emit/spelling.h"
#include "jit/support/templates.h"
#include "jit/support/text.h"

namespace og {
namespace {

struct Parameter {
  std::string type;
  std::string name;
  /// Nothing but this pointer reaches the memory, in this thread or through a barrier.
  bool is_restricted = false;
};

std::vector<Parameter> spell(const KernelParameters& parameters) {
  const auto is_alone = [&](const BufferRef& buffer) {
    return std::ranges::count(parameters.aliased, buffer) == 0;
  };
  std::vector<Parameter> all;
  for (const BufferRef& buffer : parameters.read)
    all.push_back(
        {concat("const ", stored_type(buffer->dtype), '*'), name_of(*buffer), is_alone(buffer)});
  for (const BufferRef& buffer : parameters.written) {
    all.push_back({concat(stored_type(buffer->dtype), '*'), name_of(*buffer), is_alone(buffer)});
  }
  for (const Value& scalar : parameters.scalars)
    all.push_back({scalar->type == Type::kReal ? "double" : "og_i64", name_of_parameter(scalar)});
  if (parameters.polls) all.push_back({"const volatile int*", "cancelled"});
  if (parameters.reports)
    all.insert(all.end(), {{"og_fault*", "fault", true}, {"og_u64", "token"}});
  return all;
}

/// A function from its first parameter to its end.
std::string parameters_and_body(const KernelParameters& parameters, std::string_view body) {
  const std::string list = join(spell(parameters), ",\n    ", [](const Parameter& parameter) {
    return concat(parameter.type, parameter.is_restricted ? " __restrict__ " : " ", parameter.name);
  });
  if (!parameters.reports) return concat(list, ") {\n", body, "}\n");
  return concat(list, ") {\n  og_note noted;\n  noted.failed = 0;\n", body,
                "  og_report(&noted, fault, token);\n}\n");
}

/// The function that the runtime calls on the CPU, for a range of tasks.
std::string cpu_entry(const std::string& name, const std::vector<Parameter>& parameters) {
  std::string arguments;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string word = concat("arguments[", i, ']');
    arguments += concat(",\n      ", parameters[i].type == "double"
                                         ? concat("og_bits_to_f64(", word, ')')
                                         : concat('(', parameters[i].type, ')', word));
  }
  return concat("\nvoid ", name, "(const og_u64* arguments, og_i64 first, og_i64 end) {\n", "  ",
                name, "_tasks(first, end", arguments, ");\n}\n");
}

}  // namespace

std::vector<BufferRef> KernelParameters::buffers() const {
  std::vector<BufferRef> all = read;
  all.insert(all.end(), written.begin(), written.end());
  return all;
}

KernelParameters parameters_of(const KernelCode& code) {
  KernelParameters parameters{.reports = code.checks};
  CodeContents contents = contents_of(code.body);
  if (code.premise) contents.values.push_back(*code.premise);
  for (const ThreadStore& store : contents.stores) {
    if (!store.buffer->is_local() && std::ranges::count(parameters.written, store.buffer) == 0)
      parameters.written.push_back(store.buffer);
  }
  visit(contents.values, [&](const Value& node) {
    if (node.is(Kind::kParameter) || is<Intrinsic::HostProduct>(node))
      parameters.scalars.push_back(node);
    if (node->buffer && !node->buffer->is_local() &&
        std::count(parameters.read.begin(), parameters.read.end(), node->buffer) == 0) {
      parameters.read.push_back(node->buffer);
    }
  });
  std::erase_if(parameters.read, [&](const BufferRef& buffer) {
    return std::ranges::count(parameters.written, buffer) > 0;
  });
  if (contents.has_barriers) parameters.aliased = parameters.written;
  parameters.polls = contents.polls;
  return parameters;
}

std::string support_source(const Target& target, DType arithmetic) {
  std::string text = concat("#define OG_REAL_BITS ", 8 * size_in_bytes(arithmetic), '\n');
  const std::vector<const char*> on_gpu{"types.h", "ptx.cuh", "cuda.cuh",
                                        "math.h",  "keys.h",  "fault.h"};
  const std::vector<const char*> on_cpu{"types.h", "cpu.h",  "halves.h", "exponentials.h",
                                        "math.h",  "keys.h", "fault.h"};
  for (const char* file : target.is_cuda() ? on_gpu : on_cpu) {
    text += concat('\n', template_text(concat("kernels/", file)));
  }
  return text;
}

std::string cuda_kernel(const std::string& name, const KernelParameters& parameters,
                        std::string_view launch_bounds, std::string_view body) {
  return concat("extern \"C\" __global__ void __launch_bounds__(", launch_bounds, ") ", name,
                "(\n    ", parameters_and_body(parameters, body));
}

std::string kernel_source(const std::string& name, const KernelCode& code,
                          const KernelParameters& parameters, const Target& target,
                          DType arithmetic) {
  const std::string body = body_source(code, arithmetic);
  if (!target.is_cuda()) {
    return concat("static inline void ", name,
                  "_tasks(\n    const og_i64 first, const og_i64 end,\n    ",
                  parameters_and_body(parameters, "  const int thread = 0;\n" + body),
                  cpu_entry(name, spell(parameters)));
  }
  const std::string threads =
      concat(code.ids.thread->bounds.high + 1,
             code.resident_blocks > 0 ? concat(", ", code.resident_blocks) : "");
  const std::string whole =
      concat("  const ", type_name(code.ids.block),
             " block = blockIdx.x;\n  const int thread = threadIdx.x;\n", body);
  if (!code.premise) return cuda_kernel(name, parameters, threads, whole);

  const std::string arguments = join(spell(parameters), ", ", &Parameter::name);
  const std::string choice =
      concat("  if (", ExpressionPrinter(code.ids, arithmetic)(*code.premise), ") ", name,
             "_given(true, ", arguments, ");\n  else ", name, "_given(false, ", arguments, ");\n");
  return concat("OG_INLINE void ", name, "_given(\n    const bool premise,\n    ",
                parameters_and_body(parameters, whole), '\n',
                cuda_kernel(name, parameters, threads, choice));
}

}  // namespace og
