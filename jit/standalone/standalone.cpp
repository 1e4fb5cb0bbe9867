#include "jit/standalone/standalone.h"

#include <algorithm>
#include <set>

#include "jit/call/layout.h"
#include "jit/emit/source.h"
#include "jit/standalone/interface.h"
#include "jit/standalone/launcher.h"
#include "jit/support/error.h"
#include "jit/support/templates.h"
#include "jit/support/text.h"

namespace og {
namespace {

void check_name(const std::string& name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto may_follow = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
  };
  if (!name.empty() && is_letter(name[0]) && std::ranges::all_of(name, may_follow) &&
      !name.starts_with("og_"))
    return;
  throw ArgumentError(concat("'", name,
                             "' cannot name a C function: use ASCII letters, digits and _, and "
                             "start with a letter, but not with og_"));
}

void check_call(const StandaloneFunction& function, DType arithmetic) {
  const auto is_row_major = [](const Layout& layout) {
    const Layout dense = row_major(layout.dtype, layout.shape);
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
      if (stride_matters(layout, axis) && layout.strides[axis] != dense.strides[axis]) return false;
    }
    return true;
  };
  const Call& call = function.call;
  if (!std::ranges::all_of(call.inputs, is_row_major) ||
      !std::ranges::all_of(call.outputs, is_row_major) || !call.overwrites.empty())
    throw ArgumentError(
        concat(function.op.name,
               ": standalone C takes only dense, row-major tensors that share no memory"));
  if (call.arithmetic != arithmetic)
    throw ArgumentError("the functions of one file must all compute in f32, or all in f64");
}

/// "sizes[0] >= 1 && sizes[0] <= 64".
std::string test_for(const std::vector<SizeRange>& box) {
  std::vector<std::string> tests;
  for (std::size_t size = 0; size < box.size(); ++size) {
    const auto& [name, smallest, largest] = box[size];
    if (!Interval{smallest, largest}.is_unbounded())
      tests.push_back(
          concat("sizes[", size, "] >= ", smallest, " && sizes[", size, "] <= ", largest));
  }
  return tests.empty() ? "1" : join(tests, " && ");
}

/// C has no empty arrays, so each ends in a 0.
std::string array_of(std::string_view declarator, const std::vector<CParameter>& items,
                     std::string_view cast = "") {
  std::string text = concat("  ", declarator, "[] = {");
  for (const CParameter& item : items) text += concat(cast, item.name, ", ");
  return text + "0};\n";
}

std::string definition_of(const std::string& file, const StandaloneFunction& function) {
  const std::string choose = concat("og_", function.name, "_choose");
  std::string text;
  std::string choices;
  for (std::size_t number = 0; number < function.cases.size(); ++number) {
    const std::string name = concat("og_", function.name, "_case", number);
    text += concat('\n', launcher_of(file, name, function.op, function.cases[number]));
    choices += concat("  if (", test_for(function.cases[number].box), ")\n    return ", name,
                      "(tensors, sizes, reals, workspace, needed);\n");
  }
  const Interface interface(function);
  const std::string sizes = array_of("const og_i64 sizes", interface.sizes);
  return concat(
      text, "\nstatic int ", choose,
      "(void* const* tensors, const og_i64* sizes, const double* reals,\n    char* workspace, "
      "size_t* needed) {\n",
      choices, "  return ", status_name(file, "INVALID_ARGUMENT"), ";\n}\n\n",
      interface.workspace_declaration, " {\n", sizes, "  size_t needed = 0;\n  ", choose,
      "(NULL, sizes, NULL, NULL, &needed);\n  return needed;\n}\n\n", interface.declaration, " {\n",
      array_of("void* const tensors", interface.tensors, "(void*)"), sizes,
      array_of("const double reals", interface.reals), "  size_t needed = 0;\n  if (!workspace) ",
      choose, "(NULL, sizes, NULL, NULL, &needed);\n",
      "  void* const own = needed > 0 ? malloc(needed) : NULL;\n  if (needed > 0 && !own) return ",
      status_name(file, "OUT_OF_MEMORY"), ";\n  const int status = ", choose,
      "(tensors, sizes, reals, (char*)(own ? own : workspace), NULL);\n  if (own) free(own);\n  "
      "return status;\n}\n");
}

}  // namespace

StandaloneFiles write_standalone(const std::string& name,
                                 const std::vector<StandaloneFunction>& functions) {
  check_name(name);
  if (functions.empty()) throw ArgumentError("there is no function to write");
  const DType arithmetic = functions.front().call.arithmetic;
  std::set<std::string> names;
  for (const StandaloneFunction& function : functions) {
    check_name(function.name);
    check_call(function, arithmetic);
    if (!names.insert(function.name).second)
      throw ArgumentError(concat("two functions are named ", function.name));
  }
  std::string source =
      concat("#include \"", name, ".h\"\n\n", template_text("kernels/standalone.h"), '\n',
             support_source(Target{}, arithmetic), '\n', template_text("kernels/special.h"));
  for (const StandaloneFunction& function : functions) source += definition_of(name, function);
  return {header_of(name, functions), std::move(source)};
}

}  // namespace og
