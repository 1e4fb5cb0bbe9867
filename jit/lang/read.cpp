#include "jit/lang/read.h"

#include <algorithm>
#include <memory>

#include "jit/lang/lexer.h"
#include "jit/lang/lower.h"
#include "jit/lang/unicode.h"
#include "jit/support/made_once.h"
#include "jit/support/templates.h"

namespace og {
namespace {

const lang::Module& prelude() {
  return *made_once([] {
            auto modules = std::make_unique<lang::Modules>();
            modules->read(template_text("prelude.og"), {});
            return modules;
          })
              ->in_order()
              .back();
}

std::vector<Op> read_all(std::string_view source, Origin origin, const Importer& importer) {
  lang::Modules modules;
  try {
    modules.read(source, importer);
    const lang::Module& own = *modules.in_order().back();
    if (own.file.ops.empty()) {
      lang::fail({std::string_view(own.text).substr(0, 0), 1}, "the source holds no op",
                 "write 'op name(x[N]) -> y[N] { ... }'");
    }
    return lang::lower_ops(modules.in_order(), prelude(), origin);
  } catch (const lang::Mistake& mistake) {
    throw modules.explain(mistake);
  }
}

}  // namespace

Op read_op(std::string_view source, std::optional<std::string_view> name, Origin origin,
           const Importer& importer) {
  std::vector<Op> ops = read_all(source, origin, importer);
  for (Op& op : ops) {
    if (name ? op.name == *name : ops.size() == 1) return std::move(op);
  }
  const std::string names = join(ops, ", ", &Op::name);
  if (!name) throw ArgumentError(concat("the source holds several ops, so name one of: ", names));
  throw ArgumentError(
      concat("the source has no op named ", lang::quoted(*name), "; it has ", names));
}

std::string comment_above(std::string_view source, std::string_view name) {
  const std::vector<lang::Token> tokens = lang::tokenize(source);
  const auto op = std::ranges::adjacent_find(tokens, [&](const auto& word, const auto& next) {
    return word.span.text == "op" && next.span.text == name;
  });
  std::string_view above = source.substr(0, op->span.text.data() - source.data());
  std::string comment;
  for (std::size_t end = 0;
       (end = above.find_last_of(lang::kLineEnds)) != std::string_view::npos;) {
    above = above.substr(0, above.substr(0, end + 1).ends_with("\r\n") ? end - 1 : end);
    std::string_view line = above.substr(above.find_last_of(lang::kLineEnds) + 1);
    line.remove_prefix(std::min(line.find_first_not_of(" \t\xEF\xBB\xBF"), line.size()));
    if (!line.starts_with('#')) break;
    line.remove_prefix(line.starts_with("# ") ? 2 : 1);
    comment = concat(line, comment.empty() ? "" : "\n", comment);
  }
  return comment;
}

}  // namespace og
