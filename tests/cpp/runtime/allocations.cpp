#include "tests/cpp/runtime/allocations.h"

#include <cstdlib>
#include <new>

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return og::test::allocations_left-- > 0 ? std::malloc(bytes == 0 ? 1 : bytes) : nullptr;
}

void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
