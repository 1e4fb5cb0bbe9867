#include "jit/lang/read.h"

#include "jit/lang/lower.h"
#include "jit/lang/parse.h"
#include "jit/lang/recursion.h"
#include "jit/support/made_once.h"
#include "jit/support/templates.h"

namespace og {
namespace {

std::vector<Op> read_all(std::string_view source, Origin origin) {
  // An editor does not count it as a column.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  const auto& prelude = made_once([] { return lang::parse(template_text("prelude.og")); });
  try {
    const lang::syntax::File file = lang::parse(source);
    lang::refuse_recursion(file);
    if (file.ops.empty()) {
      lang::fail({source.substr(0, 0), 1}, "the source holds no op",
                 "write 'op name(x[N]) -> y[N] { ... }'");
    }
    return lang::lower_ops(file, prelude, origin);
  } catch (const lang::Mistake& mistake) {
    throw lang::explain(mistake, source);
  }
}

}  // namespace

Op read_op(std::string_view source, std::optional<std::string_view> name, Origin origin) {
  std::vector<Op> ops = read_all(source, origin);
  for (Op& op : ops) {
    if (name ? op.name == *name : ops.size() == 1) return std::move(op);
  }
  const std::string names = join(ops, ", ", &Op::name);
  if (!name) throw ArgumentError(concat("the source holds several ops, so name one of: ", names));
  throw ArgumentError(
      concat("the source has no op named ", lang::quoted(*name), "; it has ", names));
}

}  // namespace og
