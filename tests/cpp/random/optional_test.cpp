// Random ops in which one input is made optional.
#include <algorithm>

#include "jit/derive/walk.h"
#include "jit/derive/without.h"
#include "jit/ir/presence.h"
#include "jit/ir/print/print.h"
#include "jit/ir/signature.h"
#include "jit/ir/statements.h"
#include "jit/lang/read.h"
#include "tests/cpp/random/arguments.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/random/derivations.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

/// The last real input, if the signature can do without it.
std::optional<std::ptrdiff_t> spare_input(const Op& op) {
  const std::vector<std::string> reals = real_input_names(op);
  if (reals.size() < 2 || std::ranges::count(op.outputs, reals.back(), &Output::like) > 0)
    return {};
  const auto input = std::ranges::find(op.inputs, reals.back(), &Input::name);
  Op rest = op;
  rest.inputs.erase(rest.inputs.begin() + (input - op.inputs.begin()));
  if (input->mapped || size_sources(rest).size() < size_sources(op).size()) return {};
  return input - op.inputs.begin();
}

/// Leaving such a statement out could move an index out of range.
bool writes_ints(const Stmt& stmt) {
  bool found = false;
  visit_statements(std::span(&stmt, 1), [&](const Stmt& inner) {
    const auto* write = std::get_if<Write>(&inner.node);
    found |= write != nullptr && write->value.type() != Type::kReal;
  });
  return found;
}

/// Puts some of the loops and writes under `test`, and so every read of `input`.
Op guarded(Op op, const std::string& input, const Expr& test, Dice dice) {
  const auto guard = [&](const auto& self, Block& block) -> void {
    for (Stmt& stmt : block) {
      const bool declares =
          subject_of(stmt) != nullptr && !std::holds_alternative<Write>(stmt.node);
      if (!declares && !writes_ints(stmt) && dice.chance(0.2)) {
        stmt = {If{test, {stmt}, {}}, stmt.line};
      } else if (std::holds_alternative<For>(stmt.node)) {
        self(self, std::get<For>(stmt.node).body);
      }
    }
  };
  guard(guard, op.body);
  change_unguarded_reads(op.body, input, [&](const Expr& read, int /*line*/) {
    return select(test, read, real(0.5));
  });
  return op;
}

TEST_CASE("an absent input is one whose test is false, also in a printed derivative") {
  for_chosen_programs(kInterpretedSeeds, [](const Program& program, const Op& op, Dice& dice) {
    const std::optional<std::ptrdiff_t> spare = spare_input(op);
    if (!spare) return;
    const std::string name = op.inputs[*spare].name;
    const Program small = shrunk(program);
    const RunOptions options{.attributes = small.attributes()};
    const Tensors inputs = smooth_inputs(small, dice);
    Op optional = guarded(op, name, presence_of(name), dice);
    optional.inputs[*spare].optional = true;
    const Op never = guarded(op, name, boolean(false), dice);

    std::vector<std::string> others = real_input_names(op);
    others.pop_back();
    const auto check = [&](const Op& tested, const Op& absent, const Op& present, Tensors given) {
      const std::string printed = print(tested);
      INFO(printed);
      const Op read = read_op(printed);
      CHECK(disagreement(run(read, given, options), run(present, given, options), given) == "");
      const Tensors expected = run(absent, given, options);
      given.erase(given.begin() + *spare);
      CHECK(disagreement(run(without(read, {name}), given, options), expected, given) == "");
    };
    check(optional, never, op, inputs);
    for (const auto kind : {Derivation::Kind::kVjp, Derivation::Kind::kJvp}) {
      const Derivation step{kind, others};
      check(derive(optional, step), derive(never, step), derive(op, step),
            inputs_after(step, op, inputs, options.attributes, dice.bits()));
    }
  });
}

TEST_CASE("many random ops have an input that can be optional" * doctest::test_suite("coverage")) {
  int count = 0;
  for_usual_programs(kInterpretedSeeds, [&](const Program& /*program*/, const Op& op, Dice&) {
    count += static_cast<int>(spare_input(op).has_value());
  });
  CHECK(count >= 30);
}

}  // namespace
}  // namespace og::test
