// A stack on which a function can stop and go on later, with AddressSanitizer kept informed.
#pragma once

#include <array>
#include <cstddef>

namespace og::emulator {

class Fiber {
 public:
  /// `work` runs at the first resume(), and again at each one after it has returned.
  explicit Fiber(void (*work)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// From the main stack. Returns when the work yields or returns.
  void resume();
  /// From the work.
  void yield();

 private:
  /// swapcontext makes a system call, and makes the sanitizer forget the stack's red zones.
  using Continuation = std::array<void*, 5>;

  static void start();
  [[noreturn]] void enter();
  void arrive();

  void (*work_)();
  void* stack_;
  bool started_ = false;
  Continuation inside_{};
  Continuation outside_{};
  const void* main_stack_ = nullptr;
  std::size_t main_stack_bytes_ = 0;
};

}  // namespace og::emulator
