#include "jit/standalone/interface.h"

#include <algorithm>
#include <array>

#include "jit/emit/spelling.h"
#include "jit/ir/print/phrase.h"
#include "jit/ir/print/print.h"
#include "jit/ir/signature.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// In the order of DType. A bool is a byte, and a half is its bits.
constexpr std::array<std::string_view, 13> kElementTypes{
    "uint8_t", "int8_t",   "uint8_t",  "int16_t",  "uint16_t", "int32_t", "uint32_t",
    "int64_t", "uint64_t", "uint16_t", "uint16_t", "float",    "double"};

bool is_argument(const StandaloneFunction& function, const std::string& name) {
  return std::ranges::count(function.cases.front().box, name, &SizeRange::name) > 0;
}

/// "x: f32[N, 3]".
template <class Tensor>
std::string describe(const StandaloneFunction& function, const Tensor& tensor,
                     const Layout& layout) {
  const std::vector<bool> varies =
      varying_axes({function.call, function.cases.front().box}, tensor.shape, layout);
  std::vector<std::string> axes;
  for (std::size_t axis = 0; axis < varies.size(); ++axis) {
    const std::size_t from_end = varies.size() - axis;
    const std::size_t declared = tensor.shape.size();
    axes.push_back(!varies[axis] ? concat(layout.shape[axis])
                   : from_end <= declared
                       ? print(tensor.shape[declared - from_end], function.op)
                       : leading_name(function.call.leading.size() + declared - from_end));
  }
  return concat(tensor.name, ": ", name_of(layout.dtype), '[', join(axes, ", "), ']');
}

std::string list_of(const std::vector<CParameter>& parameters) {
  std::string text;
  for (const CParameter& parameter : parameters) {
    text += concat("\n    ", parameter.type, ' ', parameter.name,
                   &parameter == &parameters.back() ? "" : ",", " /* ", parameter.remark, " */");
  }
  return text.empty() ? "void" : text;
}

/// "G = 4, H = 32", for those that are no arguments.
std::string fixed_values(const StandaloneFunction& function) {
  std::vector<std::string> values;
  for (const Attribute& attribute : function.op.attributes) {
    if (attribute.type == Type::kReal || is_argument(function, attribute.name)) continue;
    const std::int64_t value = function.call.integers.at(attribute.name);
    // An option is any text, which could end a comment.
    values.push_back(
        concat(attribute.name, " = ", attribute.options.empty() ? "" : "option ", value));
  }
  return join(values, ", ");
}

}  // namespace

Interface::Interface(const StandaloneFunction& function) {
  const Op& op = function.op;
  const Sizes& guards = function.cases.front().variant.guards;
  const std::vector<bool> reads = inputs_read(op);
  const auto pointer = [](const Layout& layout) {
    return concat(kElementTypes.at(static_cast<std::size_t>(layout.dtype)), '*');
  };
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    const Layout& layout = function.call.inputs[i];
    tensors.push_back({"const " + pointer(layout), name_of(*guards.inputs[i]),
                       concat(describe(function, op.inputs[i], layout),
                              reads[i] ? "" : "; not read, so it may be NULL")});
  }
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    const Layout& layout = function.call.outputs[i];
    tensors.push_back(
        {pointer(layout), name_of(*guards.outputs[i]), describe(function, op.outputs[i], layout)});
  }
  for (const SizeRange& size : function.cases.front().box)
    sizes.push_back({"int64_t", identifier(size.name, concat("size", sizes.size())), size.name});
  for (const Attribute& attribute : op.attributes) {
    if (attribute.type != Type::kReal) continue;
    reals.push_back(
        {"double", identifier(attribute.name, concat("attr", reals.size())),
         concat(attribute.name,
                attribute.fallback ? ", by default " + spell_literal(*attribute.fallback) : "")});
  }

  std::vector<CParameter> all = tensors;
  for (const auto* more : {&sizes, &reals}) all.insert(all.end(), more->begin(), more->end());
  all.push_back({"void*", "workspace", "or NULL"});
  workspace_declaration = concat("size_t ", function.name, "_workspace_size(", list_of(sizes), ')');
  declaration = concat("int ", function.name, '(', list_of(all), ')');
}

std::string status_name(const std::string& file, std::string_view status) {
  std::string prefix = file;
  for (char& c : prefix) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return concat(prefix, '_', status);
}

std::string header_of(const std::string& file, const std::vector<StandaloneFunction>& functions) {
  std::string text = concat(
      "/* Written by opgraft. Compile ", file,
      ".c with GCC or Clang, and link to libm:\n"
      " *\n"
      " *   cc -O2 -fopenmp-simd -fno-math-errno -fno-trapping-math -march=native -c ",
      file,
      ".c\n"
      " *\n"
      " * Tensors are dense and row-major. An output needs no clearing, and shares no memory with "
      "another\n"
      " * tensor. A workspace has the size that its function's _workspace_size gives, and starts "
      "at a\n"
      " * multiple of 16. With NULL for it, the function calls malloc if it needs any. A call runs "
      "on the\n"
      " * calling thread and keeps no state, so any number of threads may call at once. */\n"
      "#ifndef ",
      status_name(file, "H"), "\n#define ", status_name(file, "H"),
      "\n\n#include <stddef.h>\n#include <stdint.h>\n\n#ifdef __cplusplus\nextern \"C\" "
      "{\n#endif\n\nenum {\n  ",
      status_name(file, "OK"), " = 0,\n  ", status_name(file, "INVALID_ARGUMENT"),
      " = 2, /* A size or an attribute is not allowed. */\n  ", status_name(file, "OUT_OF_RANGE"),
      " = 4, /* The op touched an element that does not exist. */\n  ",
      status_name(file, "OUT_OF_MEMORY"), " = 6\n};\n");
  for (const StandaloneFunction& function : functions) {
    const Interface interface(function);
    const std::string fixed = fixed_values(function);
    text +=
        concat("\n/* The op ", function.op.name, fixed.empty() ? "" : ", with ", fixed, ". */\n",
               interface.declaration, ";\n\n", interface.workspace_declaration, ";\n");
  }
  return text + "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}

}  // namespace og
