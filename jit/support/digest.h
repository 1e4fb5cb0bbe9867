// A 128-bit fingerprint, the same in every process. It is wide enough to stand for what it was
// made from, so comparing two expression graphs takes constant time and needs no table of interned
// nodes. It is not cryptographic.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace og {

class Digest {
 public:
  Digest& add(std::uint64_t word) {
    low_ = mix(low_ ^ word) + high_;
    high_ = mix(high_ + word + kGoldenRatio) ^ (low_ >> 17U);
    return *this;
  }
  Digest& add(const Digest& other) { return add(other.low_).add(other.high_); }
  Digest& add(std::string_view bytes);

  /// 32 hexadecimal digits.
  [[nodiscard]] std::string hex() const;
  [[nodiscard]] std::size_t hash() const { return low_; }

  friend bool operator==(const Digest&, const Digest&) = default;
  friend std::strong_ordering operator<=>(const Digest&, const Digest&) = default;

 private:
  static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t word) {
    word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27U)) * 0x94d049bb133111eb;
    return word ^ (word >> 31U);
  }

  std::uint64_t low_ = 0x243f6a8885a308d3;
  std::uint64_t high_ = 0x13198a2e03707344;
};

}  // namespace og

template <>
struct std::hash<og::Digest> {
  std::size_t operator()(const og::Digest& digest) const { return digest.hash(); }
};
