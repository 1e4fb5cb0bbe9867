// Random choices that are the same on every platform, unlike the standard distributions.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "jit/support/digest.h"

namespace og::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) { state_.add(seed); }

  std::uint64_t bits() { return state_.add(1).hash(); }
  /// In [0, 1).
  double fraction() { return std::ldexp(static_cast<double>(bits() >> 11U), -53); }
  bool chance(double probability) { return fraction() < probability; }
  /// Both ends included.
  int between(int low, int high) { return low + static_cast<int>(fraction() * (high - low + 1)); }
  std::size_t below(std::size_t count) { return bits() % count; }

  template <class Item>
  Item pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }
  template <class Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }
  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (std::size_t count = items.size(); count > 1; --count) {
      std::swap(items[count - 1], items[below(count)]);
    }
  }

 private:
  Digest state_;
};

}  // namespace og::test
