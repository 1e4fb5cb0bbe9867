// How the emulator's process ends when a kernel does what a GPU would not forgive.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "jit/support/text.h"
#include "tests/cpp/emulator/device/sanitizer.h"
#include "tests/cpp/emulator/device/shim.h"

namespace og::emulator {

template <class... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  const std::string message =
      concat(pieces..., " (block ", blockIdx.x, ", thread ", threadIdx.x, ")\n");
  std::fputs(message.c_str(), stderr);
  __sanitizer_print_stack_trace();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace og::emulator
