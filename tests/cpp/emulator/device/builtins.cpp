// The atomics, the promise of alignment, and what stands in for the inline PTX.
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "jit/ir/half.h"
#include "tests/cpp/emulator/device/fail.h"
#include "tests/cpp/emulator/device/races.h"
#include "tests/cpp/emulator/device/sanitizer.h"
#include "tests/cpp/emulator/device/shim.h"

namespace {

using namespace og::emulator;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

void check_atomic(void* address, std::size_t bytes) {
  if (reinterpret_cast<std::uintptr_t>(address) % bytes != 0) {
    fail("misaligned atomic of ", bytes, " bytes");
  }
  if (__asan_region_is_poisoned(address, bytes) != nullptr) fail("atomic out of bounds");
  races.note(address, bytes, Access::kAtomic);
}

template <class Word, class Change>
Word update(Word* address, Change change) {
  check_atomic(address, sizeof(Word));
  return std::exchange(*address, change(*address));
}

template <class Word>
Word add(Word* address, Word term) {
  return update(address, [&](Word sum) { return sum + term; });
}

template <class Word>
Word raise(Word* address, Word term) {
  return update(address, [&](Word best) { return best < term ? term : best; });
}

float flushed(float x) { return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x; }

}  // namespace

void* og_assume_aligned(const void* address, unsigned bytes) {
  if (reinterpret_cast<std::uintptr_t>(address) % bytes != 0) {
    fail("an address lacks its assumed alignment of ", bytes);
  }
  return const_cast<void*>(address);
}

float atomicAdd(float* address, float term) { return add(address, term); }
double atomicAdd(double* address, double term) { return add(address, term); }
unsigned long long atomicAdd(unsigned long long* address, unsigned long long term) {
  return add(address, term);
}
unsigned atomicMax(unsigned* address, unsigned term) { return raise(address, term); }
unsigned long long atomicMax(unsigned long long* address, unsigned long long term) {
  return raise(address, term);
}
unsigned atomicOr(unsigned* address, unsigned bits) {
  return update(address, [&](unsigned word) { return word | bits; });
}
unsigned atomicCAS(unsigned* address, unsigned expected, unsigned desired) {
  return update(address, [&](unsigned word) { return word == expected ? desired : word; });
}

void og_atomic_add_x4(float* address, float a, float b, float c, float d) {
  check_atomic(address, 4 * sizeof(float));
  for (const float term : {a, b, c, d}) *address++ += term;
}

float og_f16_to_f32(unsigned short bits) { return static_cast<float>(og::F16::widen(bits)); }
unsigned short og_f32_to_f16(float value) { return og::F16::narrow(value); }
unsigned short og_f32_to_bf16(float value) { return og::BF16::narrow(value); }

float og_flushing_rsqrt(float x) { return 1 / std::sqrt(flushed(x)); }
float og_flushing_reciprocal(float x) { return flushed(1 / flushed(x)); }
float og_rough_log2(float x) { return std::log2(x); }
float og_quick_sqrt(float x) { return std::sqrt(x); }
float og_flushing_exp2(float x) { return flushed(std::exp2(x)); }

float og_nan_min(float a, float b) { return std::isunordered(a, b) ? kNan : std::fmin(a, b); }
float og_nan_max(float a, float b) { return std::isunordered(a, b) ? kNan : std::fmax(a, b); }
