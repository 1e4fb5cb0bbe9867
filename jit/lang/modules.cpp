#include "jit/lang/modules.h"

#include <algorithm>
#include <filesystem>

#include "jit/ir/limits.h"
#include "jit/lang/literal.h"
#include "jit/lang/parse.h"
#include "jit/lang/recursion.h"
#include "jit/support/overloaded.h"

namespace og::lang {
namespace {

using Path = std::filesystem::path;
using Homes = std::map<std::string_view, const Module*>;

void note_own_names(Module& module) {
  for (const auto& [name, function] : module.file.functions) module.functions[name] = &module;
  for (const syntax::Statement& statement : module.file.constants) {
    match(
        statement.node, [&](const syntax::Let& let) { module.constants[let.name.text] = &module; },
        [&](const syntax::Unpack& unpack) {
          for (const Span name : unpack.names) module.constants[name.text] = &module;
        },
        [](const auto& /*other*/) {});
  }
}

/// A module's own name hides one that it imports.
void take_names(Module& module, const Module& from, Homes Module::*kind, Span import) {
  for (const auto& [name, home] : from.*kind) {
    const Module* earlier = (module.*kind).try_emplace(name, home).first->second;
    if (earlier == home || earlier == &module) continue;
    fail(import,
         concat("both ", lang::quoted(earlier->path), " and ", lang::quoted(home->path), " define ",
                lang::quoted(name)),
         "rename one of them, or define it here too, which hides both");
  }
}

}  // namespace

void Modules::read(std::string_view source, const Importer& importer) {
  add(Path(importer.file).filename(), source, importer);
}

const Module& Modules::add(std::string path, std::string_view text, const Importer& importer) {
  // An editor does not count it as a column.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Module& module = all_.emplace_back(Module{std::move(path), std::string(text)});
  module.file = parse(module.text);
  refuse_recursion(module.file);
  note_own_names(module);
  unfinished_.push_back(&module);
  for (const Span token : module.file.imports) {
    const Module& other = imported(token, module, importer);
    take_names(module, other, &Module::functions, token);
    take_names(module, other, &Module::constants, token);
  }
  unfinished_.pop_back();
  return *finished_.emplace_back(&module);
}

const Module& Modules::imported(Span token, const Module& by, const Importer& importer) {
  const Path path = (Path(by.path).parent_path() / string_value(token)).lexically_normal();
  // An error shows a line of the file, so a source must not be able to name just any.
  if (path.extension() != ".og")
    fail(token, "only a file whose name ends in '.og' can be imported", "rename it");
  const auto again = std::ranges::find(unfinished_, path.native(), &Module::path);
  if (again != unfinished_.end()) {
    fail(token,
         concat("these files import each other in a circle: ",
                join(std::span(again, unfinished_.end()), " -> ", &Module::path), " -> ",
                path.native()),
         "move what they share to a file that imports neither");
  }
  const auto known = std::ranges::find(finished_, path.native(), &Module::path);
  if (known != finished_.end()) return **known;
  if (all_.size() > kMaxImports)
    fail(token, concat("a source may import at most ", kMaxImports, " files"), "join some of them");
  const std::optional<std::string> text = importer.read ? importer.read(path) : std::nullopt;
  if (!text) {
    fail(token,
         concat("cannot read '", (Path(importer.file).parent_path() / path).native(), '\'',
                by.path.empty() ? "" : concat(", which '", by.path, "' imports")),
         by.path.empty() ? "in a text that is not a file, a path starts from the working folder"
                         : "a path starts from the folder of the file that holds the 'import'");
  }
  return add(path, *text, importer);
}

SourceError Modules::explain(const Mistake& mistake) const {
  const auto holds_it = [&](const Module& module) {
    const std::less_equal<const char*> in_order;
    const char* const place = mistake.at.text.data();
    return in_order(module.text.data(), place) &&
           in_order(place, module.text.data() + module.text.size());
  };
  const auto module = std::ranges::find_if(all_, holds_it);
  ensure(module != all_.end(), "a mistake is in one of the files");
  SourceError error = lang::explain(mistake, module->text);
  if (module == all_.begin()) return error;
  return {concat("in '", module->path, "': ", error.what()), error.line, error.column};
}

}  // namespace og::lang
