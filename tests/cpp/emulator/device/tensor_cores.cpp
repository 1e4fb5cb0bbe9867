// The instructions on matrices, with the layouts of the PTX manual, and the asynchronous copies.

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <vector>

#include "jit/ir/half.h"
#include "tests/cpp/emulator/device/fail.h"
#include "tests/cpp/emulator/device/races.h"
#include "tests/cpp/emulator/device/sanitizer.h"
#include "tests/cpp/emulator/device/shim.h"

namespace {

using namespace og::emulator;

constexpr unsigned kLanes = 32;
constexpr std::size_t kVectorBytes = 16;

void check_vector(const void* address, Access access) {
  if (reinterpret_cast<std::uintptr_t>(address) % kVectorBytes != 0)
    fail("misaligned access of 16 bytes");
  if (__asan_region_is_poisoned(const_cast<void*>(address), kVectorBytes) != nullptr)
    fail("access of 16 bytes out of bounds");
  races.note(address, kVectorBytes, access);
}

/// What each thread of the warp has brought. Warps take turns only at barriers, so one table will
/// do for all.
template <class Share>
std::array<Share, kLanes> gather(const Share& own) {
  static std::array<Share, kLanes> table;
  table[threadIdx.x % kLanes] = own;
  og_shuffle(~0U, 0, 0, __LINE__);
  const std::array<Share, kLanes> all = table;
  og_shuffle(~0U, 0, 0, __LINE__);
  return all;
}

struct Copy {
  void* to;
  std::array<std::byte, kVectorBytes> bytes;
};

std::map<unsigned, std::vector<Copy>> copies_under_way;  // By thread.

float rounded_towards_zero(double sum) {
  const auto nearest = static_cast<float>(sum);
  return std::isfinite(nearest) && std::abs(nearest) > std::abs(sum) ? std::nextafter(nearest, 0.0F)
                                                                     : nearest;
}

/// A word holds `per_word` neighbours along the depth, which `read` takes out.
template <class Read>
void multiply(float* upper, float* lower, const unsigned* a, const unsigned* b, unsigned per_word,
              Read read) {
  const auto words = gather(std::array{a[0], a[1], a[2], a[3], b[0], b[1]});
  const unsigned group = threadIdx.x % kLanes / 4;
  for (unsigned element = 0; element < 4; ++element) {
    const unsigned half = element / 2;
    const unsigned column = threadIdx.x % 4 * 2 + element % 2;
    float& total = (half == 0 ? upper : lower)[element % 2];
    double sum = total;
    for (unsigned depth = 0; depth < 8 * per_word; ++depth) {
      const unsigned member = depth / per_word % 4;
      const unsigned far = depth / per_word / 4;
      sum += read(words[4 * group + member][2 * far + half], depth % per_word) *
             read(words[4 * column + member][4 + far], depth % per_word);
    }
    total = rounded_towards_zero(sum);
  }
}

template <class Half>
double half_of(unsigned word, unsigned which) {
  return Half::widen(static_cast<std::uint16_t>(word >> 16 * which));
}

}  // namespace

// Until it is awaited, the destination holds NaN.
void og_copy_async(void* to, const void* from, bool exists) {
  Copy copy{to, {}};
  if (exists) {
    check_vector(from, Access::kLoad);
    std::memcpy(copy.bytes.data(), from, kVectorBytes);
  }
  check_vector(to, Access::kStore);
  std::memset(to, -1, kVectorBytes);
  copies_under_way[threadIdx.x].push_back(copy);
}

void og_await_copies() {
  for (const auto& [to, bytes] : copies_under_way[threadIdx.x]) {
    check_vector(to, Access::kStore);
    std::memcpy(to, bytes.data(), kVectorBytes);
  }
  copies_under_way[threadIdx.x].clear();
}

void og_load_matrices(unsigned* words, const unsigned short* line, bool transposed) {
  check_vector(line, Access::kLoad);
  const auto lines = gather(line);
  const unsigned group = threadIdx.x % kLanes / 4;
  for (unsigned matrix = 0; matrix < 4; ++matrix) {
    const auto element = [&](unsigned along) -> unsigned {
      return transposed ? lines[8 * matrix + along][group] : lines[8 * matrix + group][along];
    };
    words[matrix] = element(threadIdx.x % 4 * 2) | element(threadIdx.x % 4 * 2 + 1) << 16U;
  }
}

unsigned og_pack_bf16(float low, float high) {
  return og_f32_to_bf16(low) | static_cast<unsigned>(og_f32_to_bf16(high)) << 16U;
}

unsigned og_pack_f16(float low, float high) {
  return og_f32_to_f16(low) | static_cast<unsigned>(og_f32_to_f16(high)) << 16U;
}

void og_mma_f16(float* upper, float* lower, const unsigned* a, const unsigned* b) {
  multiply(upper, lower, a, b, 2, half_of<og::F16>);
}

void og_mma_bf16(float* upper, float* lower, const unsigned* a, const unsigned* b) {
  multiply(upper, lower, a, b, 2, half_of<og::BF16>);
}

void og_mma_tf32(float* upper, float* lower, const unsigned* a, const unsigned* b) {
  multiply(upper, lower, a, b, 1, [](unsigned word, unsigned /*which*/) -> double {
    return std::bit_cast<float>(word & 0xffffe000U);
  });
}
