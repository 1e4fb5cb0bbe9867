// The `let`s at the top of a file. Each op gets its own copy of those that it uses.
#include <algorithm>
#include <unordered_set>

#include "jit/ir/statements.h"
#include "jit/lang/lower.h"

namespace og::lang {
namespace {

using Names = std::unordered_set<std::string>;

void collect_names(const Block& block, Names& names) {
  visit_statements(block, [&](const Stmt& stmt) {
    for (const Expr& root : expressions_of(stmt))
      visit(root, [&](const Expr& node) { names.insert(node.name()); });
  });
}

bool declares_any(const Stmt& stmt, const Names& names) {
  if (const auto* let = std::get_if<Let>(&stmt.node)) return names.contains(let->name);
  if (const auto* acc = std::get_if<Acc>(&stmt.node)) return names.contains(acc->name);
  const auto* reduce = std::get_if<Reduce>(&stmt.node);
  return reduce != nullptr && names.contains(reduce->name);
}

}  // namespace

void lower_constants(Context& context, const Module& module) {
  context.move_to(&module);
  Bindings& visible = context.constants[&module];
  for (const auto& [name, home] : module.constants) {
    if (home != &module) visible.emplace(name, context.constants[home].at(name));
  }
  for (const syntax::Statement& statement : module.file.constants) {
    context.scopes.open(true);
    context.preambles.push_back(context.builder.capture([&] {
      lower_statements(context, {&statement, 1});
    }));
    for (auto [name, binding] : context.scopes.names()) {
      binding.role = Role::kConstant;
      if (Expr* value = std::get_if<Expr>(&binding.meaning))
        *value = context.builder.from_signature(*value).value_or(*value);
      const auto [earlier, is_new] = visible.emplace(name, binding);
      if (is_new) continue;
      fail(binding.name,
           concat("the constant ", quoted(name), " is already defined on line ",
                  earlier->second.name.line),
           "choose another name");
    }
    context.scopes.close();
  }
}

Block with_preambles(const Context& context, Block body) {
  if (context.preambles.empty()) return body;
  Names needed;
  collect_names(body, needed);
  std::for_each(context.preambles.rbegin(), context.preambles.rend(), [&](const Block& preamble) {
    const auto is_needed = [&](const Stmt& stmt) { return declares_any(stmt, needed); };
    if (std::ranges::none_of(preamble, is_needed)) return;
    collect_names(preamble, needed);
    body.insert(body.begin(), preamble.begin(), preamble.end());
  });
  return body;
}

}  // namespace og::lang
