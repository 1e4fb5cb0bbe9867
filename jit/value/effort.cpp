#include "jit/value/effort.h"

#include <exception>
#include <optional>

#include "jit/ir/limits.h"
#include "jit/ir/statements.h"
#include "jit/os/threads.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// A pass takes up to about a kilobyte of stack for each level, and more under a sanitizer.
constexpr int kHeightOnAnyStack = 500;
constexpr std::size_t kLargeStack = std::size_t{4096} * kMaxChain;

struct TooDeep : std::exception {};
struct TooMany : std::exception {};

struct Allowance {
  std::int64_t values;
  int height;
};
thread_local std::optional<Allowance> allowance;

std::int64_t operations_in(const Op& op) {
  std::int64_t count = 0;
  visit_statements(op.body, [&](const Stmt& stmt) {
    for (const Expr& root : expressions_of(stmt)) {
      visit(root, [&](const Expr& expr) { count += expr.operands().empty() ? 0 : 1; });
    }
    ++count;
  });
  return count;
}

void run_within(Allowance given, const std::function<void()>& compile) {
  struct Revoke {
    ~Revoke() { allowance.reset(); }
  } const revoke;
  allowance = given;
  compile();
}

void run_on_large_stack(const Op& op, const std::function<void()>& work) {
  if (!run_on_stack_of(kLargeStack, work)) {
    throw OutOfMemoryError(concat(op.name,
                                  ": cannot start the thread that compiles so long an op, "
                                  "with a stack of ",
                                  kLargeStack >> 20, " MiB"));
  }
}

}  // namespace

void with_bounded_effort(const Op& op, const std::function<void()>& compile) {
  const std::int64_t values = kMaxValues + kMaxValuesPerOperation * operations_in(op);
  try {
    try {
      run_within({values, kHeightOnAnyStack}, compile);
    } catch (const TooDeep&) {
      run_on_large_stack(op, [&] { run_within({values, kMaxChain}, compile); });
    }
  } catch (const TooDeep&) {
    throw ArgumentError(
        concat(op.name, ": a chain of operations that each need the one before may be ", kMaxChain,
               " long, and this op has a longer one; split it into several ops"));
  } catch (const TooMany&) {
    throw ArgumentError(
        concat(op.name, ": at these sizes it expands to more than ", values,
               " expressions, as when arrays that read each other do not fit the scratch memory; "
               "split it into several ops"));
  }
}

void as_a_trial(const std::function<void()>& trial) {
  const std::optional<Allowance> before = allowance;
  trial();
  allowance = before;
}

void count_value(int height) {
  if (!allowance) return;
  if (height > allowance->height) throw TooDeep();
  if (--allowance->values < 0) throw TooMany();
}

}  // namespace og
