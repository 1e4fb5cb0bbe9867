// Any text is an op or is refused. An op prints as source that reads again, as do its derivatives.
#include <optional>

#include "jit/derive/recipe.h"
#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/support/error.h"
#include "tests/cpp/fuzzers/fuzzer.h"

namespace og::test {
namespace {

template <class Make>
std::optional<Op> unless_refused(const Make& make) {
  try {
    return make();
  } catch (const SourceError& error) {
    insist(error.line >= 1 && error.column >= 1, "a mistake has no place");
  } catch (const ArgumentError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

void try_input(std::string_view bytes) {
  const std::optional<Op> op = unless_refused([&] { return read_op(bytes); });
  if (!op) return;
  read_op(print(*op));

  std::vector<std::string> reals;
  for (const Input& input : op->inputs) {
    if (input.type == Type::kReal) reals.push_back(input.name);
  }
  for (const auto kind : {Derivation::Kind::kVjp, Derivation::Kind::kJvp}) {
    const auto derived = unless_refused([&] { return derive(*op, {kind, reals}); });
    if (derived) read_op(print(*derived));
  }
}

}  // namespace og::test
