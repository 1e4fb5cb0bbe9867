// The verifier must be able to fail. Each case breaks one rule in a program that was valid.
#include "jit/inspect/verify.h"

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/lang/read.h"
#include "jit/lower/intrinsic.h"
#include "jit/passes/flatten.h"
#include "jit/scatter/lower_scatters.h"
#include "jit/specialise/specialise.h"
#include "jit/value/simplify.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

/// It clears `h`, scatters into that, and then fills `y` from it.
Program histogram() {
  const Op op = read_op(R"(op f(x[N], t[N]: int) -> y[N] {
    acc h[100]
    for i < N { h[t[i]] += x[i] }
    y[i] = h[t[i]] })");
  const Call call = bind_call(op, {row_major(DType::kF32, {500}), row_major(DType::kI32, {500})});
  Alternatives none;
  return lower_scatters(specialise(op, assume_sizes(op, call, {}), 0, none), {Atomics::kFloating},
                        none);
}

std::string complaint(const std::function<void(Program&, Store& last)>& damage) {
  Program program = histogram();
  verify("lower_scatters", &program);
  damage(program, program.nests.back().stores[0]);
  return thrown<InternalError>([&] { verify("damage", &program); });
}

TEST_CASE("the verifier names the pass and the rule") {
  CHECK(complaint([](Program& program, Store& /*last*/) { program.cleared.clear(); }) ==
        "after damage: broken invariant: a tensor is cleared or covered before it is added to");
  CHECK(complaint([](Program& /*program*/, Store& last) { last.owned.clear(); }) ==
        containing("free variable"));
  CHECK(complaint([](Program& /*program*/, Store& last) {
          last.value = element(last.buffer, last.indices);
        }) == containing("reads what it writes"));
  CHECK(complaint([](Program& /*program*/, Store& last) {
          last.folded = std::exchange(last.owned, {});
        }) == containing("a folded loop"));
  CHECK(complaint([](Program& program, Store& /*last*/) {
          program.cleared.clear();
          std::ranges::reverse(program.nests);
        }) == containing("written before it is read"));
}

TEST_CASE("it knows which kinds of value each stage may hold") {
  CHECK(complaint([](Program& /*program*/, Store& last) {
          last.value = intrinsic(Intrinsic::Shuffle{1}, {last.value}, last.value);
        }) == containing("no intrinsic before distribute"));
  CHECK(complaint([](Program& program, Store& /*last*/) { program.is_flat = true; }) ==
        containing("after flatten"));
  CHECK(complaint([](Program& program, Store& /*last*/) {
          program = flatten(program);
          program.is_flat = false;
        }) == containing("before flatten"));
}

}  // namespace
}  // namespace og::test
