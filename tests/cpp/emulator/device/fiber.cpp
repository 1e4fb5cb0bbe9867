#include "tests/cpp/emulator/device/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include "tests/cpp/emulator/device/fail.h"
#include "tests/cpp/emulator/device/sanitizer.h"

namespace og::emulator {
namespace {

constexpr std::size_t kStackBytes = std::size_t{1} << 20U;
constexpr std::size_t kGuardBytes = std::size_t{1} << 16U;

Fiber* starting = nullptr;

// The builtin may not stand in the function that it returns to.
[[noreturn, gnu::noinline]] void jump_to(void** continuation) {
  __builtin_longjmp(continuation, 1);
}

}  // namespace

Fiber::Fiber(void (*work)())
    : work_(work),
      stack_(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
  if (stack_ == MAP_FAILED || mprotect(stack_, kGuardBytes, PROT_NONE) != 0) {
    fail("cannot map a stack");
  }
}

Fiber::~Fiber() { munmap(stack_, kStackBytes); }

void Fiber::resume() {
  __sanitizer_start_switch_fiber(nullptr, stack_, kStackBytes);
  if (__builtin_setjmp(outside_.data()) == 0) enter();
  __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
}

void Fiber::yield() {
  __sanitizer_start_switch_fiber(nullptr, main_stack_, main_stack_bytes_);
  if (__builtin_setjmp(inside_.data()) == 0) jump_to(outside_.data());
  arrive();
}

void Fiber::enter() {
  if (started_) jump_to(inside_.data());
  started_ = true;
  starting = this;
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack_, .ss_size = kStackBytes};
  makecontext(&context, start, 0);
  setcontext(&context);
  fail("cannot switch stacks");
}

void Fiber::arrive() { __sanitizer_finish_switch_fiber(nullptr, &main_stack_, &main_stack_bytes_); }

void Fiber::start() {
  Fiber& self = *starting;
  self.arrive();
  while (true) {
    self.work_();
    self.yield();
  }
}

}  // namespace og::emulator
