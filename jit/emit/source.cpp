#include "jit/emit/source.h"

#include <algorithm>

#include "jit/emit/spelling.h"
#include "jit/support/templates.h"
#include "jit/support/text.h"

namespace og {
namespace {

class BodyPrinter {
 public:
  BodyPrinter(const ThreadIds& ids, DType arithmetic)
      : ids_(ids), print_(ids, arithmetic), width_(ids.lane->bounds.high + 1) {}

  std::string operator()(const Code& code) {
    ++depth_;
    for (const Instruction& instruction : code) {
      std::visit([&](const auto& action) { print(action); }, instruction.action);
    }
    --depth_;
    return text_;
  }

 private:
  template <class... Pieces>
  void line(const Pieces&... pieces) {
    text_ += concat(std::string(2 * depth_, ' '), pieces..., '\n');
  }

  [[nodiscard]] bool is_vector(const Value& value) const { return value.depends_on(ids_.lane); }

  /// What makes a statement run for each lane. Only lanes that cannot affect each other may run at
  /// once.
  [[nodiscard]] std::string each_lane(bool vector, bool at_once = true) const {
    return vector ? concat(at_once ? "OG_LANES(" : "OG_LANES_IN_TURN(", width_, ") ") : "";
  }

  [[nodiscard]] std::string declarator(const Value& variable) const {
    return concat(type_name(variable), ' ', name_of_variable(variable),
                  is_vector(variable) ? concat('[', width_, ']') : "");
  }

  [[nodiscard]] std::string pack(const Buffer& buffer) const {
    return concat("og_pack<", stored_type(buffer.dtype), ", ", width_, '>');
  }

  [[nodiscard]] std::string when(const Value& condition) const {
    return is_true(condition) ? "" : concat("if (", print_(condition), ") ");
  }

  void print(const Declare& declare) {
    const auto& [variable, value, changes] = declare;
    if (value.is(Kind::kShared)) {
      line("__shared__ ", declarator(variable), '[', ids_.thread->bounds.high + 1, "];");
      if (changes) line("__syncthreads();");
      line(each_lane(is_vector(variable)), print_(variable), "[thread] = ", print_(value[0]), ';');
      line("__syncthreads();");
    } else if (!is_vector(variable)) {
      line(changes ? "" : "const ", declarator(variable), " = ", print_(value), ';');
    } else if (value.is(Kind::kWideLoad) && static_cast<Lanes>(value->number) == Lanes::kAligned) {
      const std::string raw = name_of_variable(variable) + "_raw";
      line("const auto ", raw, " = ", pack(*value->buffer), "::load(",
           print_.pointer(*value->buffer, value[1]), ", ", print_(value[0]), ");");
      line(declarator(variable), "; ", each_lane(true), print_(variable), " = ",
           from_storage(value->buffer->dtype, raw + ".get(lane)"), ';');
    } else if (value.is(Kind::kWideLoad) && static_cast<Lanes>(value->number) == Lanes::kHalves) {
      load_halves(variable, value);
    } else if (value->buffer && !is_true(value[0]) && !is_vector(value[0])) {
      // A host compiler does not vectorise a loop that holds the test.
      line(declarator(variable), " = {0}; if (", print_(value[0]), ") { ", each_lane(true),
           print_(variable), " = ", print_.unmasked(value), "; }");
    } else {
      line(declarator(variable), "; ", each_lane(true, !value.is(Kind::kCheck)), print_(variable),
           " = ", print_(value), ';');
    }
  }

  void load_halves(const Value& variable, const Value& load) {
    const std::string what =
        concat(name_of(load->buffer->dtype), ", ", width_, ", ", name_of_variable(variable), ", ",
               print_.pointer(*load->buffer, load[1]));
    if (is_vector(load[0])) {
      line(declarator(variable), "; OG_LOAD_SOME_HALVES(", what, ", ", print_(load[0]), ");");
    } else {
      line(declarator(variable), " = {0}; ", when(load[0]), "OG_LOAD_HALVES(", what, ");");
    }
  }

  void print(const Assign& assign) {
    line(each_lane(is_vector(assign.variable)), print_(assign.variable), " = ",
         print_(assign.value), ';');
  }

  void print(const Loop& loop) {
    if (loop.variable == ids_.block) {
      line("for (", type_name(loop.extent), " block = first; block < end; ++block) {");
    } else {
      const std::string counter = name_of_variable(loop.variable);
      line("for (", type_name(loop.extent), ' ', counter, " = 0; ", counter, " < ",
           print_.operand(loop.extent), loop.ends_on_fault ? " && !noted.failed" : "", "; ++",
           counter, ") {");
    }
    (*this)(loop.body);
    line('}');
  }

  void print(const ThreadStore& store) {
    const Buffer& buffer = *store.buffer;
    const std::string guard = when(store.guard);
    const std::string value = to_storage(buffer.dtype, print_(store.value));
    const bool atomic = store.mode == ThreadStore::Mode::kAtomicAdd;
    if (store.lanes == Lanes::kAligned && store.mode != ThreadStore::Mode::kAdd) {
      line(guard, "{ ", pack(buffer), " out = {}; ", each_lane(true), "out.set(lane, ", value,
           "); out.", atomic ? "add_to(" : "store(", print_.pointer(buffer, store.address), "); }");
      return;
    }
    const bool consecutive = store.lanes != Lanes::kApart;
    const std::string lanes = each_lane(
        consecutive || is_vector(store.address) || is_vector(store.value) || is_vector(store.guard),
        consecutive);
    const std::string element = print_.element(buffer, store.address, store.lanes);
    const std::string action =
        atomic
            ? concat("og_atomic_add(&", element, ", ", value, ");")
            : concat(element, store.mode == ThreadStore::Mode::kAdd ? " += " : " = ", value, ';');
    const std::string in_every_lane =
        store.lanes == Lanes::kHalves
            ? concat("OG_STORE_HALVES(", name_of(buffer.dtype), ", ", width_, ", ",
                     print_.pointer(buffer, store.address), ", ", print_(store.value), ");")
            : lanes + action;
    if (store.masked_at_the_end && consecutive) {
      line("{ const int lane = 0; ", guard, "{ ", in_every_lane, " }");
      line("  else { ", lanes, guard, action, " } }");
    } else if (lanes.empty() || is_vector(store.guard)) {
      line(lanes, guard, action);
    } else {
      line(guard, "{ ", in_every_lane, " }");
    }
  }

  const ThreadIds& ids_;
  ExpressionPrinter print_;
  std::int64_t width_;
  std::size_t depth_ = 0;
  std::string text_;
};

struct Parameter {
  std::string type;
  std::string name;
};

std::vector<Parameter> spell(const KernelParameters& parameters) {
  std::vector<Parameter> all;
  for (const BufferRef& buffer : parameters.read)
    all.push_back({concat("const ", stored_type(buffer->dtype), '*'), name_of(*buffer)});
  for (const BufferRef& buffer : parameters.written)
    all.push_back({concat(stored_type(buffer->dtype), '*'), name_of(*buffer)});
  for (const Value& scalar : parameters.scalars)
    all.push_back({scalar->type == Type::kReal ? "double" : "og_i64", name_of_parameter(scalar)});
  if (parameters.reports) all.insert(all.end(), {{"og_fault*", "fault"}, {"og_u64", "token"}});
  return all;
}

/// A function from its first parameter to its end.
std::string parameters_and_body(const KernelParameters& parameters, std::string_view body) {
  const std::string list = join(spell(parameters), ",\n    ", [](const Parameter& parameter) {
    return concat(parameter.type, parameter.type.ends_with('*') ? " __restrict__ " : " ",
                  parameter.name);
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

KernelParameters parameters_of(const KernelCode& code) {
  KernelParameters parameters{.reports = code.checks};
  CodeContents contents = contents_of(code.body);
  if (code.premise) contents.values.push_back(*code.premise);
  for (const ThreadStore& store : contents.stores) {
    if (std::ranges::count(parameters.written, store.buffer) == 0)
      parameters.written.push_back(store.buffer);
  }
  visit(contents.values, [&](const Value& node) {
    if (node.is(Kind::kParameter) || node.is(Kind::kArgument)) parameters.scalars.push_back(node);
    if (node->buffer &&
        std::count(parameters.read.begin(), parameters.read.end(), node->buffer) == 0) {
      parameters.read.push_back(node->buffer);
    }
  });
  return parameters;
}

std::string support_source(const Target& target, DType arithmetic) {
  std::string text = concat("#define OG_REAL_BITS ", 8 * size_in_bytes(arithmetic), '\n');
  const std::vector<const char*> on_gpu{"types.h", "ptx.cuh", "cuda.cuh", "math.h", "fault.h"};
  const std::vector<const char*> on_cpu{"types.h",        "cpu.h",  "halves.h",
                                        "exponentials.h", "math.h", "fault.h"};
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
  const std::string body = BodyPrinter(code.ids, arithmetic)(code.body);
  if (!target.is_cuda()) {
    return concat("static inline void ", name,
                  "_tasks(\n    const og_i64 first, const og_i64 end,\n    ",
                  parameters_and_body(parameters, "  const int thread = 0;\n" + body),
                  cpu_entry(name, spell(parameters)));
  }
  const std::string threads = concat(code.ids.thread->bounds.high + 1);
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
