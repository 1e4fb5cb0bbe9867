// Which extremes a derivative leaves out, since they cancel.
#include "jit/derive/vjp.h"
#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

/// Checks the derivatives, too.
bool searches(std::string_view statements) {
  const Op op = read_op(concat(R"(op f(x[N, V]) -> y like x, loss[] {
    for n < N {
      let top = max(x[n, v] for v < V)
      let total = sum(exp(x[n, v] - top) for v < V)
      )",
                               statements, "\n} }"));
  INFO(statements);
  CHECK(gradient_error(op, {random_tensor({3, 5}, 1, DType::kF64)}) == "");
  return print(vjp(op, {"x"})).find("argmax") != std::string::npos;
}

TEST_CASE("a maximum that cancels is not searched for") {
  CHECK_FALSE(searches("for v < V { y[n, v] = exp(x[n, v] - top) / total }"));
  CHECK_FALSE(searches("loss += top + log(total) - x[n, 0]"));
  CHECK_FALSE(searches("let t[v < V] = x[n, v] - top; for v < V { y[n, v] = t[v] - log(total) }"));
  CHECK_FALSE(searches("for v < V { y[n, v] = (exp(x[n, v] - top) if v > 1 else 0) / total }"));
}

TEST_CASE("one that does not cancel keeps its slope") {
  for (const char* statements : {
           "for v < V { y[n, v] = exp(x[n, v] - top) / (total + 0.5) }",
           "for v < V { y[n, v] = exp(x[n, v] - top) }",
           "for v < V { y[n, v] = (exp(x[n, v] - top) if v > 1 else 1) / total }",
           "loss += 2 * top + log(total)",
           "loss += sum(x[n, v] - top for v < V) - log(total)",
           "acc t[V]; for 1 <= v < V { t[v] = x[n, v] - top }; loss += t[0] - log(total)",
           "loss += total / (total * total)",
       })
    CHECK(searches(statements));
}

}  // namespace
}  // namespace og::test
