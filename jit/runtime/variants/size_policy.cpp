#include "jit/runtime/variants/size_policy.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "jit/runtime/variants/size_ranges.h"

namespace og {
namespace {

using Int = std::int64_t;
using Names = std::set<std::string>;

constexpr Int kLargestInt = std::numeric_limits<Int>::max();
/// An inner loop up to this long may be unrolled whole.
constexpr Int kSmall = 16;
/// An attribute that gives an axis more elements than this counts data, such as the nodes of a
/// graph, and changes as a size does.
constexpr Int kLongestSetting = 32;
/// How many variants the values of the kept sizes may tell apart.
constexpr std::size_t kMostKeptValues = 16;
/// How far a size may move from the one that its kernels were scheduled for.
constexpr Int kGrowth = 32;
constexpr Int kShrinkage = 16;
/// No more threads idle than in one tile of an outer loop, so one this short may shrink to nothing.
constexpr Int kModest = 4096;
constexpr Int kShortRow = 512;
/// A longer row does not fit the registers of a block.
constexpr Int kLongestRow = 16384;
/// Of an image. A longer axis that bounds no loop is taken for the rows of a table.
constexpr Int kLongestSide = 1024;

Int times(Int a, Int b) { return a > kLargestInt / b ? kLargestInt : a * b; }

/// A size of one call, and what the op does with it.
class Candidate {
 public:
  Candidate(CallSize size, const Definition& definition, const Target& target)
      : size_(std::move(size)) {
    if (size_.place.kind == SizePlace::Kind::kNamed) {
      use_ = definition.size_uses.by_name.at(size_.name);
      const bool is_a_count = use_.is_a_length && magnitude() > kLongestSetting;
      is_setting_ = !is_a_count &&
                    std::ranges::count(definition.op.attributes, size_.name, &Attribute::name) > 0;
    } else if (size_.place.kind == SizePlace::Kind::kLeading) {
      use_ = {.loops = 1, .is_inner = size_.place.axis > 0};
    }
    is_row_ = target.has_cooperating_threads() && use_.is_a_row() && magnitude() <= kLongestRow;
  }

  [[nodiscard]] const std::string& name() const { return size_.name; }
  [[nodiscard]] Int value() const { return size_.value; }

  /// No range holds zero, at which loops and tensors vanish.
  [[nodiscard]] bool can_open() const { return value() != 0 && value() >= -kLargestInt; }

  /// Whether it is worth a compile for each of a few values.
  [[nodiscard]] bool is_kept() const { return is_setting_ || shapes_the_code(); }

  /// Whether it is worth a compile for each value, however many there may be.
  [[nodiscard]] bool shapes_the_code() const {
    if (use_.scales_an_index || (is_setting_ && use_.loops > 0)) return true;
    // Leading dimensions are merged where they can be, and not unrolled.
    const bool is_named = size_.place.kind == SizePlace::Kind::kNamed;
    return magnitude() <= kSmall &&
           (size_.place.is_stride() || is_setting_ || (is_named && use_.is_inner));
  }

  [[nodiscard]] bool is_inner() const { return use_.is_inner; }

  /// For kernels that are scheduled for this very value.
  [[nodiscard]] OpenSize range_around() const {
    if (is_row_) return row_range();
    const bool may_vanish = !use_.is_inner && magnitude() <= kModest;
    return range(may_vanish ? 1 : std::max<Int>(magnitude() / kShrinkage, 1),
                 times(magnitude(), kGrowth));
  }

  /// One of a set of ranges that do not overlap, most of them scheduled for their middle.
  [[nodiscard]] OpenSize fixed_range() const {
    if (is_row_) return row_range();
    if (use_.loops == 0 && magnitude() > kLongestSide) return table_range();
    // The schedule hardly depends on a size that bounds no loop, such as the side of an image. It
    // depends most on an inner one, which seldom changes.
    const Int width = use_.loops == 0 ? 64 : use_.is_inner ? 4 : 16;
    Int smallest = 1;
    Int largest = kSmall;
    while (largest < magnitude()) {
      smallest = largest + 1;
      largest = times(largest, width);
    }
    const double middle = std::sqrt(static_cast<double>(smallest) * static_cast<double>(largest));
    return range(smallest, largest,
                 static_cast<Int>(std::bit_floor(static_cast<std::uint64_t>(middle))));
  }

  [[nodiscard]] bool reaches(Int other) const {
    const OpenSize range = range_around();
    return range.smallest <= other && other <= range.largest;
  }

 private:
  [[nodiscard]] Int magnitude() const { return std::abs(std::max(value(), -kLargestInt)); }

  /// A thread holds as many registers as the longest row needs, so the others may not be much
  /// shorter. The ranges end at powers of two and, for long rows, halfway between those.
  [[nodiscard]] OpenSize row_range() const {
    const auto power = static_cast<Int>(std::bit_ceil(static_cast<std::uint64_t>(magnitude())));
    const Int step = power / (power > kShortRow ? 4 : 2);
    const Int top = magnitude() > power - step ? power : power - step;
    return range(std::min(top - step + 1, top), top, top);
  }

  /// A table is cut into slabs that fit the cache, and what fits for the most rows fits for fewer.
  [[nodiscard]] OpenSize table_range() const {
    Int top = kLongestSide;
    while (top < magnitude()) top = times(top, 4);
    return range(top / 4 + 1, top, top);
  }

  /// From magnitudes.
  [[nodiscard]] OpenSize range(Int smallest, Int largest, std::optional<Int> typical = {}) const {
    if (value() > 0)
      return {.name = name(), .smallest = smallest, .largest = largest, .typical = typical};
    if (typical) typical = -*typical;
    return {.name = name(), .smallest = -largest, .largest = -smallest, .typical = typical};
  }

  CallSize size_;
  SizeUse use_;
  bool is_setting_ = false;
  bool is_row_ = false;
};

using Candidates = std::vector<Candidate>;

Candidates candidates_of(const Definition& definition, const Call& call, const Target& target) {
  Candidates candidates;
  for (CallSize& size : sizes_of(definition.op, call)) {
    const auto use = definition.size_uses.by_name.find(size.name);
    if (use != definition.size_uses.by_name.end() && use->second.is_plain_data) continue;
    candidates.emplace_back(std::move(size), definition, target);
  }
  return candidates;
}

const Candidate* find(const Candidates& candidates, const std::string& name) {
  const auto found = std::ranges::find(candidates, name, &Candidate::name);
  return found != candidates.end() ? &*found : nullptr;
}

Int value_in(const Candidates& candidates, const std::string& name) {
  const Candidate* found = find(candidates, name);
  return found != nullptr ? found->value() : 0;
}

/// The kept sizes that have not taken too many values. The one with the most goes first.
Names still_kept(const Candidates& now, const std::vector<Candidates>& earlier) {
  const auto count_values = [&](const Names& names) {
    std::set<std::vector<Int>> distinct;
    const auto add = [&](const Candidates& call) {
      std::vector<Int> values;
      for (const std::string& name : names) values.push_back(value_in(call, name));
      distinct.insert(std::move(values));
    };
    add(now);
    std::ranges::for_each(earlier, add);
    return distinct.size();
  };
  Names kept;
  for (const Candidate& size : now) {
    if (size.is_kept()) kept.insert(size.name());
  }
  while (count_values(kept) > kMostKeptValues) {
    kept.erase(std::ranges::max_element(
        kept, {}, [&](const std::string& name) { return count_values({name}); }));
  }
  return kept;
}

/// The sizes that differ between two calls. None if the calls are too far apart to share kernels.
Names changes_between(const Candidates& now, const Candidates& then, const Names& kept) {
  Names changed;
  for (const Candidate& size : now) {
    const Candidate* old = find(then, size.name());
    if (old == nullptr || old->value() == size.value()) continue;
    const bool near = !size.can_open() || !old->can_open() || size.reaches(old->value()) ||
                      old->reaches(size.value());
    if (!near || kept.contains(size.name())) return {};
    changed.insert(size.name());
  }
  return changed;
}

/// An inner loop whose lengths have all been round needs no test for a ragged last tile.
Int round_divisor(const Candidate& size, const std::vector<Candidates>& earlier) {
  constexpr Int kRound = 64;
  constexpr Int kRoundest = 1024;
  Int divisor = std::gcd(size.value(), kRoundest);
  for (const Candidates& call : earlier) {
    divisor = std::gcd(divisor, value_in(call, size.name()) % kRoundest);
  }
  return size.is_inner() && divisor >= kRound ? divisor : 1;
}

std::vector<OpenSize> finished(std::vector<OpenSize> wanted, const Definition& definition,
                               const Call& call, const Target& target) {
  wanted = narrow_for_speed(std::move(wanted), definition, call, target);
  std::ranges::move(always_open(definition), std::back_inserter(wanted));
  return wanted;
}

bool same_kind(const Call& a, const Call& b) {
  return a.overwrites == b.overwrites &&
         std::ranges::equal(a.inputs, b.inputs, [](const Layout& one, const Layout& other) {
           return one.dtype == other.dtype && one.shape.size() == other.shape.size();
         });
}

}  // namespace

std::vector<OpenSize> always_open(const Definition& definition) {
  std::vector<OpenSize> open;
  for (const auto& [name, use] : definition.size_uses.by_name) {
    if (use.is_plain_data)
      open.push_back(
          {.name = name, .smallest = -kLargestInt - 1, .largest = kLargestInt, .typical = 1});
  }
  return open;
}

std::vector<OpenSize> sizes_to_open(const Definition& definition, const Call& call,
                                    const Target& target, const std::vector<EarlierCall>& earlier) {
  const Candidates now = candidates_of(definition, call, target);
  std::vector<Candidates> kin;
  Names changing;
  for (const EarlierCall& other : earlier) {
    if (!same_kind(other.call, call)) continue;
    kin.push_back(candidates_of(definition, other.call, target));
    for (const OpenSize& size : other.open) changing.insert(size.name);
  }
  const Names kept = still_kept(now, kin);
  for (const Candidates& then : kin) changing.merge(changes_between(now, then, kept));

  std::vector<OpenSize> wanted;
  for (const Candidate& size : now) {
    const bool opens =
        size.is_kept() ? !kept.contains(size.name()) : changing.contains(size.name());
    if (!opens || !size.can_open()) continue;
    wanted.emplace_back(size.range_around()).divisor = round_divisor(size, kin);
  }
  return finished(std::move(wanted), definition, call, target);
}

std::vector<OpenSize> sizes_to_open_regardless_of_history(const Definition& definition,
                                                          const Call& call, const Target& target) {
  std::vector<OpenSize> wanted;
  for (const Candidate& size : candidates_of(definition, call, target)) {
    if (size.can_open() && !size.shapes_the_code()) wanted.push_back(size.fixed_range());
  }
  return finished(std::move(wanted), definition, call, target);
}

}  // namespace og
