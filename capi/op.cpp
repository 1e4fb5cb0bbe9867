#include <optional>
#include <string_view>

#include "capi/barrier.h"
#include "capi/handles.h"
#include "jit/ir/print/print.h"
#include "jit/lang/catalogue.h"
#include "jit/lang/read.h"
#include "jit/support/error.h"

using namespace og;
using namespace og::capi;

namespace {

og_op* read(std::string_view source, std::optional<std::string_view> name) {
  Op op = read_op(source, name);
  Recipe recipe{.source = std::string(source), .name = op.name};
  return new og_op(std::move(recipe), std::move(op));
}

og_status give_derived(const og_op* op, Derivation::Kind kind, const char* const* names,
                       size_t count, og_op** derived) {
  return give(derived, "derived", [&] {
    const Definition& from = *required(op, "op")->definition;
    Derivation step{.kind = kind};
    if (names == nullptr && (kind == Derivation::Kind::kVjp || kind == Derivation::Kind::kJvp)) {
      for (const Input& input : from.op.inputs) {
        if (input.type == Type::kReal) step.names.push_back(input.name);
      }
    } else {
      for (const char* name : required(names, count, "names")) {
        step.names.emplace_back(required(name, "names[i]"));
      }
    }
    Recipe recipe = from.recipe;
    recipe.steps.push_back(step);
    return new og_op(std::move(recipe), derive(from.op, step));
  });
}

}  // namespace

og_op::og_op(Recipe from, Op built)
    : definition(std::make_shared<const Definition>(std::move(from), std::move(built))),
      recipe(serialize(definition->recipe)),
      signature(*definition) {}

og_status og_op_compile(const char* source, size_t size, const char* name, og_op** op) {
  return give(op, "op", [&] {
    std::string_view text(required(source, size, "source").data(), size);
    if (text.ends_with('\0')) text.remove_suffix(1);  // `sizeof` a literal counts it.
    return read(text, name == nullptr ? std::nullopt : std::optional<std::string_view>(name));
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

og_status og_op_select(const og_op* op, const char* const* names, size_t count, og_op** derived) {
  return give_derived(op, Derivation::Kind::kSelect, names, count, derived);
}

void og_op_release(og_op* op) { delete op; }

og_status og_op_source(const og_op* op, char** source) {
  return give(source, "source", [&] {
    const Definition& definition = *required(op, "op")->definition;
    const bool is_derived = !definition.recipe.steps.empty();
    return new_text(is_derived ? print(definition.op) : definition.recipe.source);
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
