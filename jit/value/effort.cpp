#include "jit/value/effort.h"

#include <pthread.h>

#include <exception>
#include <future>
#include <optional>

#include "jit/ir/limits.h"
#include "jit/ir/statements.h"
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

/// A `std::thread` cannot choose the size of its stack.
void run_on_large_stack(const Op& op, const std::function<void()>& work) {
  std::packaged_task<void()> task(work);
  const auto start = [](void* pending) -> void* {
    (*static_cast<decltype(task)*>(pending))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kLargeStack);
  pthread_t thread{};
  const int failure = pthread_create(&thread, &attributes, start, &task);
  pthread_attr_destroy(&attributes);
  if (failure != 0) {
    throw OutOfMemoryError(concat(op.name,
                                  ": cannot start the thread that compiles so long an op, "
                                  "with a stack of ",
                                  kLargeStack >> 20, " MiB"));
  }
  pthread_join(thread, nullptr);
  task.get_future().get();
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

void count_value(int height) {
  if (!allowance) return;
  if (height > allowance->height) throw TooDeep();
  if (--allowance->values < 0) throw TooMany();
}

}  // namespace og
