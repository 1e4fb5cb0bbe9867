// The smallest code that can be compiled, cached, loaded and told from another.
#pragma once

#include "jit/os/shared_library.h"
#include "jit/runtime/cpu/host_compiler.h"
#include "jit/support/text.h"

namespace og::test {

inline Binary answering(int number) {
  return compile_c(concat("int answer(void) { return ", number, "; }"));
}

inline int answer_of(const SharedLibrary& library) {
  return reinterpret_cast<int (*)()>(library.symbol("answer"))();
}

inline int answer_of(const Binary& binary) {
  return answer_of(SharedLibrary::from_bytes(binary.code));
}

}  // namespace og::test
