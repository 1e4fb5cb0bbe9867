#include <algorithm>
#include <filesystem>
#include <optional>
#include <string_view>

#include "capi/barrier.h"
#include "capi/handles.h"
#include "jit/ir/limits.h"
#include "jit/ir/print/print.h"
#include "jit/lang/catalogue.h"
#include "jit/lang/read.h"
#include "jit/os/files.h"
#include "jit/runtime/variants/should_keep.h"
#include "jit/support/error.h"

using namespace og;
using namespace og::capi;

namespace {

/// `file` is empty for a text.
og_op* read(std::string_view source, std::optional<std::string_view> name, const char* file = "") {
  Recipe recipe{.source = std::string(source)};
  const auto from_disk = [&](const std::string& path) -> std::optional<std::string> {
    const std::string whole = std::filesystem::path(file).parent_path() / path;
    if (!is_regular_file(whole)) return std::nullopt;
    // One byte too many is enough for the lexer to refuse it.
    std::optional<std::string> text = read_file(whole, kMaxSourceBytes + 1);
    if (text) recipe.imports.emplace(path, *text);
    return text;
  };
  Op op = read_op(source, name, Origin::kUser, {file, from_disk});
  recipe.name = op.name;
  return new og_op(std::move(recipe), std::move(op));
}

og_op* after_step(const Definition& from, const Derivation& step) {
  Recipe recipe = from.recipe;
  recipe.steps.push_back(step);
  const bool starts_over =
      step.differentiates() && std::ranges::any_of(from.op.inputs, &Input::is_residual);
  Op op = starts_over ? build(recipe) : derive(from.op, step);
  return new og_op(std::move(recipe), std::move(op));
}

og_status give_derived(const og_op* op, Derivation::Kind kind, const char* const* names,
                       size_t count, og_op** derived) {
  return give(derived, "derived", [&] {
    const Definition& from = *required(op, "op")->definition;
    Derivation step{.kind = kind};
    if (names == nullptr && step.differentiates()) {
      for (const Input& input : from.op.inputs) {
        if (input.type == Type::kReal) step.names.push_back(input.name);
      }
    } else {
      for (const char* name : required(names, count, "names")) {
        step.names.emplace_back(required(name, "names[i]"));
      }
    }
    return after_step(from, step);
  });
}

}  // namespace

og_op::og_op(Recipe from, Op built)
    : definition(std::make_shared<const Definition>(std::move(from), std::move(built))),
      recipe(serialize(definition->recipe)),
      signature(*definition) {}

og_status og_op_compile(const char* source, size_t size, const char* name, og_op** op) {
  return og_op_compile_from(source, size, "", name, op);
}

og_status og_op_compile_from(const char* source, size_t size, const char* path, const char* name,
                             og_op** op) {
  return give(op, "op", [&] {
    std::string_view text(required(source, size, "source").data(), size);
    if (text.ends_with('\0')) text.remove_suffix(1);  // `sizeof` a literal counts it.
    return read(text, name == nullptr ? std::nullopt : std::optional<std::string_view>(name),
                required(path, "path"));
  });
}

og_status og_op_builtin(const char* name, og_op** op) {
  return give(op, "op", [&] {
    const std::string_view wanted = required(name, "name");
    return read(catalogue_source(wanted), wanted);
  });
}

const char* og_builtin_name(size_t index) {
  const char* name = nullptr;
  guarded([&] { name = index < catalogue().size() ? catalogue()[index].name.c_str() : nullptr; });
  return name;
}

og_status og_op_vjp(const og_op* op, const char* const* names, size_t count, og_op** derived) {
  return give_derived(op, Derivation::Kind::kVjp, names, count, derived);
}

og_status og_op_jvp(const og_op* op, const char* const* names, size_t count, og_op** derived) {
  return give_derived(op, Derivation::Kind::kJvp, names, count, derived);
}

og_status og_op_batch(const og_op* op, const char* const* names, size_t count, og_op** derived) {
  return give_derived(op, Derivation::Kind::kBatch, names, count, derived);
}

og_status og_op_value_and_grad(const og_op* op, const char* const* names, size_t count,
                               og_op** derived) {
  return give_derived(op, Derivation::Kind::kValueAndGrad, names, count, derived);
}

og_status og_op_keeping(const og_op* op, const char* const* names, size_t count, og_op** derived) {
  return give_derived(op, Derivation::Kind::kKeeping, names, count, derived);
}

og_status og_op_resume(const og_op* op, const char* const* names, size_t count, og_op** derived) {
  return give_derived(op, Derivation::Kind::kResume, names, count, derived);
}

int32_t og_op_should_keep(const og_op* op, const og_op* keeping, int32_t deterministic) {
  bool keeps = false;
  guarded([&] {
    keeps = should_keep(*required(op, "op")->definition, *required(keeping, "keeping")->definition,
                        deterministic != 0);
  });
  return keeps ? 1 : 0;
}

og_status og_op_select(const og_op* op, const char* const* names, size_t count, og_op** derived) {
  return give_derived(op, Derivation::Kind::kSelect, names, count, derived);
}

og_status og_op_without(const og_op* op, const char* const* names, size_t count, og_op** derived) {
  return give_derived(op, Derivation::Kind::kWithout, names, count, derived);
}

og_status og_op_one_based(const og_op* op, og_op** derived) {
  return give(derived, "derived", [&] {
    const Definition& from = *required(op, "op")->definition;
    const bool has_indices = std::ranges::any_of(from.op.inputs, &Input::is_index) ||
                             std::ranges::any_of(from.op.outputs, &Output::is_index);
    return has_indices ? after_step(from, {.kind = Derivation::Kind::kOneBased})
                       : new og_op(from.recipe, from.op);
  });
}

void og_op_release(og_op* op) { delete op; }

og_status og_op_source(const og_op* op, char** source) {
  return give(source, "source", [&] {
    const Definition& definition = *required(op, "op")->definition;
    const Recipe& recipe = definition.recipe;
    return new_text(recipe.is_derived() || !recipe.imports.empty() ? print(definition.op)
                                                                   : recipe.source);
  });
}

const char* og_op_recipe(const og_op* op) { return op != nullptr ? op->recipe.c_str() : nullptr; }

og_status og_op_restore(const char* recipe, og_op** op) {
  return give(op, "op", [&] {
    const Recipe parsed = parse_recipe(required(recipe, "recipe"));
    return new og_op(parsed, build(parsed));
  });
}

const og_signature* og_op_signature(const og_op* op) {
  return op != nullptr ? op->signature.view() : nullptr;
}
