#include "jit/ir/proof/sole.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "jit/ir/limits.h"
#include "jit/ir/proof/index_algebra.h"
#include "jit/ir/statements.h"
#include "jit/support/overloaded.h"

namespace og {
namespace {

using Loops = IndexAlgebra::Loops;

struct Loop {
  std::string variable;
  Polynomial first;
  Polynomial last;
  /// If it runs from one of some offsets to the next, the indices of the first. Segments do not
  /// overlap, so the loop's variable and the other indices determine the last.
  std::vector<Polynomial> segment;
};

/// What a guard shows of a loop's variable: a value that it does not go above, or below.
struct Limit {
  Atom variable;
  bool is_highest;
  Polynomial value;
};
using Limits = std::vector<Limit>;

struct Branch {
  const If* statement;
  bool taken;
  Loops condition;  // The loops that it changes with.
  Limits limits;
};

struct Site {
  const Write* write;
  int line;
  std::vector<Polynomial> indices;
  Loops loops;  // Between the declaration of the target and the write.
  std::vector<Branch> branches;
  Limits limits;  // Of all those.
};

/// An index whose value is known, to within a tolerance.
struct KnownIndex {
  Polynomial index;
  Polynomial tolerance;
};

bool meet(const Loops& a, const Loops& b) {
  return std::ranges::any_of(a, [&](Atom loop) { return b.contains(loop); });
}

bool is_positive(const Polynomial& polynomial) { return polynomial.constant().value_or(0) > 0; }

std::uint64_t magnitude(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return value < 0 ? -bits : bits;
}

/// Never negative. A modulus of 0 leaves the bits as they are.
std::uint64_t remainder_of(std::int64_t value, std::uint64_t modulus) {
  if (modulus == 0) return static_cast<std::uint64_t>(value);
  const std::uint64_t rest = magnitude(value) % modulus;
  return value < 0 ? (modulus - rest) % modulus : rest;
}

using Rivals = std::vector<const Site*>;

/// Writes can meet only if their indices leave the same remainders by what divides every variable
/// part. That spares comparing each pair of writes in a long unrolled op.
std::map<std::vector<std::uint64_t>, Rivals> by_remainders(const std::vector<Site>& sites) {
  std::vector<std::uint64_t> moduli(sites.front().indices.size());
  for (const Site& site : sites) {
    for (std::size_t axis = 0; axis < moduli.size(); ++axis) {
      for (const auto& [monomial, coefficient] : site.indices[axis].terms) {
        if (!monomial.empty()) moduli[axis] = std::gcd(moduli[axis], magnitude(coefficient));
      }
    }
  }
  std::map<std::vector<std::uint64_t>, Rivals> groups;
  for (const Site& site : sites) {
    std::vector<std::uint64_t> remainders;
    for (std::size_t axis = 0; axis < moduli.size(); ++axis) {
      const auto& terms = site.indices[axis].terms;
      const std::int64_t offset = terms.contains({}) ? terms.at({}) : 0;
      remainders.push_back(remainder_of(offset, moduli[axis]));
    }
    groups[remainders].push_back(&site);
  }
  return groups;
}

class Prover {
 public:
  explicit Prover(const Op& op) {
    for (const Input& input : op.inputs) {
      if (input.offsets_of) offsets_.insert(input.name);
    }
    gather(op.body);
  }

  [[nodiscard]] std::unordered_map<const Write*, Doubt> doubts() const {
    std::unordered_map<const Write*, Doubt> found;
    for (const auto& [target, sites] : sites_) {
      for (const auto& [remainders, rivals] : by_remainders(sites)) {
        for (const Site* site : rivals) {
          if (!site->write->sole) continue;
          if (auto reason = doubt(*site, rivals)) found.emplace(site->write, std::move(*reason));
        }
      }
    }
    return found;
  }

 private:
  void gather(const Block& block) {
    for (const Stmt& stmt : block) {
      note_offsets(stmt);
      match(
          stmt.node, [&](const Let& let) { algebra_.declare_let(let.name, let.value); },
          [&](const Acc& acc) {
            algebra_.declare_opaque(acc.name, open_);
            outside_[acc.name] = open_;
          },
          [&](const For& loop) { gather_loop(loop.range, {&loop.body}); },
          [&](const Scan& scan) { gather_loop(scan.range, {&scan.body}); },
          [&](const If& branch) {
            gather_branch(branch, true);
            gather_branch(branch, false);
          },
          [&](const Write& write) { gather_write(write, stmt.line); },
          [&](const Reduce& reduce) {
            algebra_.declare_opaque(reduce.name, open_);
            gather_loop(reduce.range, {&reduce.filter.body, &reduce.term.body});
          });
    }
  }

  void note_offsets(const Stmt& stmt) {
    if (offsets_.empty()) return;
    for (const Expr* head : parts_of(stmt).heads) {
      visit(*head, [&](const Expr& node) {
        if (node.kind() == Expr::Kind::kRead && offsets_.contains(node.name()))
          offsets_read_.push_back(node);
      });
    }
  }

  std::vector<Polynomial> segment_between(const Polynomial& begin, const Polynomial& end) {
    for (const Expr& read : offsets_read_) {
      if (algebra_.value_of(read).polynomial != begin) continue;
      std::vector<Expr> next = read.operands();
      next.back() = next.back() + integer(1);
      if (algebra_.value_of(read.with_operands(next)).polynomial != end) continue;
      std::vector<Polynomial> indices;
      for (const Expr& index : read.operands())
        indices.push_back(algebra_.value_of(index).polynomial);
      return indices;
    }
    return {};
  }

  void gather_branch(const If& branch, bool taken) {
    Limits limits;
    add_limits(branch.condition, taken, limits);
    branches_.push_back({&branch, taken, algebra_.value_of(branch.condition).loops, limits});
    gather(taken ? branch.then_body : branch.else_body);
    branches_.pop_back();
  }

  void add_limits(const Expr& condition, bool holds, Limits& limits, int depth = 0) {
    constexpr int kDeepest = 4;
    if (depth < kDeepest && condition.is(holds ? Prim::kAnd : Prim::kOr)) {
      for (const Expr& part : condition.operands()) add_limits(part, holds, limits, depth + 1);
    }
    const bool orders = condition.is(Prim::kLess) || condition.is(Prim::kLessEqual);
    if (!orders || condition.operand(0).type() != Type::kInt) return;
    const Polynomial low = algebra_.value_of(condition.operand(holds ? 0 : 1)).polynomial;
    const Polynomial high = algebra_.value_of(condition.operand(holds ? 1 : 0)).polynomial;
    const Polynomial slack =
        high - low - Polynomial::of(condition.is(Prim::kLess) == holds ? 1 : 0);
    for (const auto& [monomial, coefficient] : slack.terms) {
      if (monomial.size() != 1 || !open_.contains(monomial[0]) || magnitude(coefficient) != 1)
        continue;
      Polynomial rest = slack;
      rest.terms.erase(monomial);
      limits.push_back({monomial[0], coefficient < 0, Polynomial::of(-coefficient) * rest});
    }
  }

  void gather_loop(const Range& range, std::initializer_list<const Block*> bodies) {
    const Polynomial first = algebra_.value_of(range.begin).polynomial;
    const Polynomial last = algebra_.value_of(range.end).polynomial - Polynomial::of(1);
    const Loops around = open_;
    if (first == last) {
      algebra_.declare_let(range.variable, range.begin);
    } else {
      const Atom variable = algebra_.declare_loop(range.variable);
      loops_[variable] = {range.variable, first, last,
                          segment_between(first, last + Polynomial::of(1))};
      open_.insert(variable);
    }
    for (const Block* body : bodies) gather(*body);
    open_ = around;
  }

  void gather_write(const Write& write, int line) {
    Site site{.write = &write, .line = line, .loops = open_, .branches = branches_};
    for (const Branch& branch : branches_) {
      site.limits.insert(site.limits.end(), branch.limits.begin(), branch.limits.end());
    }
    for (const Atom loop : outside_[write.target]) site.loops.erase(loop);
    for (const Expr& index : write.indices)
      site.indices.push_back(algebra_.value_of(index).polynomial);
    sites_[write.target].push_back(std::move(site));
  }

  /// What multiplies each of the `unknown` variables, if the index is linear in them.
  [[nodiscard]] std::optional<std::map<Atom, Polynomial>> strides(const Polynomial& index,
                                                                  const Loops& unknown) const {
    std::map<Atom, Polynomial> found;
    for (const auto& [monomial, coefficient] : index.terms) {
      Monomial rest = monomial;
      const auto factor =
          std::ranges::find_if(rest, [&](Atom atom) { return unknown.contains(atom); });
      if (factor != rest.end()) {
        Polynomial& stride = found[*factor];
        rest.erase(factor);
        stride.terms[rest] = coefficient;
      }
      if (meet(algebra_.loops_of(rest), unknown)) return std::nullopt;
    }
    return found;
  }

  /// Whether the variables are digits of a number: each stride exceeds all that the smaller reach,
  /// and `reach`, by which the rest of the number may vary.
  [[nodiscard]] bool is_mixed_radix(std::map<Atom, Polynomial> digits, const Loops& unknown,
                                    Polynomial reach) const {
    while (!digits.empty()) {
      std::optional<std::pair<Atom, Polynomial>> next;
      std::int64_t least_slack = 0;
      for (const auto& [variable, stride] : digits) {
        for (const Polynomial& size : {stride, Polynomial{} - stride}) {
          const std::int64_t slack = (size - reach).constant().value_or(0);
          if (slack <= 0 || (next && slack >= least_slack)) continue;
          next = {variable, size};
          least_slack = slack;
        }
      }
      if (!next) return false;
      digits.erase(next->first);
      const Loop& loop = loops_.at(next->first);
      const bool fixed = !meet(algebra_.loops_of(loop.first), unknown) &&
                         !meet(algebra_.loops_of(loop.last), unknown);
      if (!fixed && !digits.empty()) return false;
      reach = reach + next->second * (loop.last - loop.first);
    }
    return true;
  }

  /// Those of the `unknown` variables whose values do not follow from the values of the indices.
  [[nodiscard]] Loops undetermined(const std::vector<KnownIndex>& indices, Loops unknown) const {
    const Loops all = unknown;
    for (std::size_t before = 0; std::exchange(before, unknown.size()) != unknown.size();) {
      std::vector<KnownIndex> known = indices;
      for (const Atom variable : all) {
        const std::vector<Polynomial>& segment = loops_.at(variable).segment;
        const auto is_unknown = [&](const Polynomial& index) {
          return meet(algebra_.loops_of(index), unknown);
        };
        if (!segment.empty() && !unknown.contains(variable) &&
            std::none_of(segment.begin(), segment.end() - 1, is_unknown)) {
          known.push_back({segment.back(), {}});
        }
      }
      for (const auto& [index, tolerance] : known) {
        const auto digits = strides(index, unknown);
        if (!digits || !is_mixed_radix(*digits, unknown, tolerance)) continue;
        for (const auto& [variable, stride] : *digits) unknown.erase(variable);
      }
    }
    return unknown;
  }

  /// Whether two indices leave different remainders, as `2 * i` and `2 * j + 1`, or 0 and 1, do.
  [[nodiscard]] bool remainders_differ(const Polynomial& a, const Polynomial& b,
                                       const Loops& varying) const {
    std::uint64_t modulus = 0;
    std::uint64_t offset = 0;
    for (const auto& [monomial, coefficient] : (a - b).terms) {
      if (monomial.empty()) offset = magnitude(coefficient);
      if (!monomial.empty()) modulus = std::gcd(modulus, magnitude(coefficient));
    }
    // A term that both have cancels only if it is the same in every iteration.
    for (const auto& [monomial, coefficient] : a.terms) {
      if (meet(algebra_.loops_of(monomial), varying))
        modulus = std::gcd(modulus, magnitude(coefficient));
    }
    return (modulus == 0 ? offset : offset % modulus) != 0;
  }

  /// The highest or the lowest value of an index over the `varying` loops.
  [[nodiscard]] std::optional<Polynomial> extreme(const Polynomial& index, const Loops& varying,
                                                  const Limits& limits, bool highest) const {
    Polynomial bound;
    for (const auto& [monomial, coefficient] : index.terms) {
      Polynomial factor{{{monomial, 1}}};
      if (monomial.size() == 1 && varying.contains(monomial[0])) {
        const Loop& loop = loops_.at(monomial[0]);
        const bool at_last = (coefficient > 0) == highest;
        factor = at_last ? loop.last : loop.first;
        for (const Limit& limit : limits) {
          if (limit.variable == monomial[0] && limit.is_highest == at_last) factor = limit.value;
        }
      }
      if (meet(algebra_.loops_of(factor), varying)) return std::nullopt;
      bound = bound + Polynomial::of(coefficient) * factor;
    }
    return bound;
  }

  /// A guard's limit may be looser than the loop's own, so both are tried.
  [[nodiscard]] bool stays_below(const Site& a, const Site& b, std::size_t axis,
                                 const Loops& varying) const {
    const Limits none;
    for (const Limits* mine : {&none, &a.limits}) {
      for (const Limits* theirs : {&none, &b.limits}) {
        const auto highest = extreme(a.indices[axis], varying, *mine, true);
        const auto lowest = extreme(b.indices[axis], varying, *theirs, false);
        if (highest && lowest && is_positive(*lowest - *highest)) return true;
        if (b.limits.empty()) break;
      }
      if (a.limits.empty()) break;
    }
    return false;
  }

  /// The terms that two indices share, which are nearly equal wherever the indices are equal:
  /// `i * N`, to within `N - 1`, for `i * N + j` and `i * N + N - 1 - k`.
  [[nodiscard]] std::optional<KnownIndex> common_part(const Polynomial& a, const Polynomial& b,
                                                      const Loops& varying) const {
    Polynomial common;
    std::ranges::set_intersection(a.terms, b.terms,
                                  std::inserter(common.terms, common.terms.end()));
    const auto lead = [&](const Polynomial& high, const Polynomial& low) {
      const auto highest = extreme(high - common, varying, {}, true);
      const auto lowest = extreme(low - common, varying, {}, false);
      return highest && lowest ? std::optional(*highest - *lowest) : std::nullopt;
    };
    const auto ahead = lead(a, b);
    const auto behind = lead(b, a);
    if (!ahead || !behind || !(*ahead - *behind).constant()) return std::nullopt;
    return KnownIndex{common, is_positive(*ahead - *behind) ? *ahead : *behind};
  }

  /// Nothing if the two never write the same element.
  [[nodiscard]] std::optional<Doubt::Kind> clash(const Site& a, const Site& b) const {
    Loops varying = a.loops;
    varying.insert(b.loops.begin(), b.loops.end());
    std::vector<KnownIndex> shared;
    for (std::size_t axis = 0; axis < a.indices.size(); ++axis) {
      const Polynomial& mine = a.indices[axis];
      const Polynomial& theirs = b.indices[axis];
      if (remainders_differ(mine, theirs, varying) || stays_below(a, b, axis, varying) ||
          stays_below(b, a, axis, varying)) {
        return std::nullopt;
      }
      if (auto common = common_part(mine, theirs, varying)) shared.push_back(std::move(*common));
    }
    for (const Branch& branch : a.branches) {
      const auto other = std::ranges::find(b.branches, branch.statement, &Branch::statement);
      if (other == b.branches.end() || other->taken == branch.taken) continue;
      // Where the element decides the condition, it is written from one side only.
      if (!meet(branch.condition, undetermined(shared, varying))) return std::nullopt;
      return Doubt::Kind::kOtherBranch;
    }
    return Doubt::Kind::kOtherWrite;
  }

  [[nodiscard]] std::optional<Doubt> doubt(const Site& site, const Rivals& rivals) const {
    std::vector<KnownIndex> indices;
    for (const Polynomial& index : site.indices) indices.push_back({index, {}});
    const Loops repeating = undetermined(indices, site.loops);
    if (!repeating.empty())
      return Doubt{Doubt::Kind::kRepeated, loops_.at(*repeating.begin()).variable};
    if (rivals.size() > kMaxRivalWrites) return Doubt{.kind = Doubt::Kind::kTooManyWrites};
    std::optional<Doubt> found;
    for (const Site* other : rivals) {
      const auto kind = other == &site ? std::nullopt : clash(site, *other);
      if (kind) found = Doubt{.kind = *kind, .line = other->line};
      if (kind == Doubt::Kind::kOtherWrite) break;
    }
    return found;
  }

  IndexAlgebra algebra_;
  std::set<std::string> offsets_;
  std::vector<Expr> offsets_read_;
  std::map<Atom, Loop> loops_;
  std::unordered_map<std::string, Loops> outside_;  // The loops around each accumulator.
  std::unordered_map<std::string, std::vector<Site>> sites_;
  Loops open_;
  std::vector<Branch> branches_;
};

}  // namespace

std::unordered_map<const Write*, Doubt> doubt_sole_writes(const Op& op) {
  return Prover(op).doubts();
}

}  // namespace og
