#include "jit/ir/proof/order.h"

#include <algorithm>

#include "jit/ir/limits.h"
#include "jit/ir/proof/accesses.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"

namespace og {
namespace {

using Side = Bounds::Side;
using Loops = IndexAlgebra::Loops;
using enum Hazard::Kind;

struct Pair {
  const ElementAccess* write;
  const ElementAccess* read;
};
using Pairs = std::vector<Pair>;

bool meet(const Loops& a, const Loops& b) {
  return std::ranges::any_of(a, [&](Atom loop) { return b.contains(loop); });
}

Hazard hazard(Hazard::Kind kind, const Pair& pair, const Stmt* loop = nullptr) {
  Hazard found{kind, pair.read->element, pair.read->line, pair.write->line};
  if (loop == nullptr) return found;
  found.variable = range_of(*loop)->variable;
  if (const auto* scan = std::get_if<Scan>(&loop->node)) found.backwards = scan->backwards;
  return found;
}

/// Proves the reads of one tensor.
class Prover {
 public:
  Prover(const Accesses& all, const std::vector<ElementAccess>& accesses,
         std::unordered_set<std::string>& lags)
      : all_(&all), accesses_(&accesses), lags_(&lags) {}

  std::optional<Hazard> prove() {
    std::vector<const ElementAccess*> writes;
    for (const ElementAccess& access : *accesses_) {
      if (access.writes) writes.push_back(&access);
    }
    Pairs pairs;
    for (const ElementAccess& read : *accesses_) {
      if (read.writes) continue;
      for (const ElementAccess* write : writes) pairs.push_back({write, &read});
      if (pairs.size() > kMaxRivalWrites * kMaxRivalWrites)
        return hazard(kTooManyPairs, pairs.back());
    }
    return settle(pairs, 0, nullptr);
  }

 private:
  /// How far an access reaches ahead of the step that makes it, in steps.
  struct Lead {
    Polynomial offset;
    std::vector<Polynomial> least;  // Bounds that hold throughout the scan.
    std::vector<Polynomial> most;
    bool follows_scan;
  };

  /// What one choice of a time axis leaves to prove.
  struct Verdict {
    std::optional<Hazard> hazard;
    Pairs same_step;
    Loops lags;
  };

  /// The pairs may meet in one run of a block, `depth` below the declaring one. `scan` is the
  /// innermost around that block, if there is one.
  std::optional<Hazard> settle(const Pairs& pairs, std::size_t depth, const Stmt* scan) {
    std::map<std::size_t, Pairs> by_statement;
    for (const Pair& pair : pairs) {
      const Waypoint& write = pair.write->path[depth];
      const Waypoint& read = pair.read->path[depth];
      // A gradient has the branches of an `if` in the same order, so neither may count as first.
      if (write.block == read.block && write.number < read.number) continue;
      const bool nested = pair.write->path.size() > depth + 1 && pair.read->path.size() > depth + 1;
      if (write.statement != read.statement || !nested)
        return hazard(scan != nullptr ? kSameStep : kIncomplete, pair, scan);
      by_statement[write.number].push_back(pair);
    }
    for (const auto& [number, inside] : by_statement) {
      if (auto found = settle_inside(inside, depth, scan)) return found;
    }
    return std::nullopt;
  }

  std::optional<Hazard> settle_inside(const Pairs& pairs, std::size_t depth, const Stmt* scan) {
    const Stmt& stmt = *pairs.front().write->path[depth].statement;
    if (std::holds_alternative<Scan>(stmt.node)) return settle_scan(pairs, depth, stmt);
    if (scan == nullptr && !holds_scan({&stmt, 1})) return hazard(kIncomplete, pairs.front());
    if (std::holds_alternative<For>(stmt.node) && !tells_apart(stmt, depth))
      return hazard(kOtherTrip, pairs.front(), &stmt);
    // The branches of an `if` number their statements apart.
    std::map<const Block*, Pairs> by_block;
    for (const Pair& pair : pairs) by_block[pair.write->path[depth + 1].block].push_back(pair);
    for (const Block* block : parts_of(stmt).blocks) {
      if (auto found = settle(by_block[block], depth + 1, scan)) return found;
    }
    return std::nullopt;
  }

  std::optional<Hazard> settle_scan(const Pairs& pairs, std::size_t depth, const Stmt& scan) {
    std::optional<Verdict> best;
    const auto cost = [](const Verdict& verdict) {
      return std::pair(verdict.hazard.has_value(), verdict.same_step.size());
    };
    for (std::size_t axis = 0; axis < pairs.front().write->indices.size(); ++axis) {
      for (const int sign : {1, -1}) {
        std::optional<Verdict> verdict = try_axis(pairs, depth, scan, axis, sign);
        if (verdict && (!best || cost(*verdict) < cost(*best))) best = std::move(verdict);
      }
    }
    if (!best) return hazard(kNoTimeAxis, pairs.front(), &scan);
    if (best->hazard) return best->hazard;
    best->lags.erase(all_->variable_of(scan));
    for (const Atom loop : best->lags) lags_->insert(all_->name_of(loop));
    return settle(best->same_step, depth + 1, &scan);
  }

  /// Nothing unless each write's index on `axis` is `sign` times the scan's variable, and an
  /// offset.
  [[nodiscard]] std::optional<Verdict> try_axis(const Pairs& pairs, std::size_t depth,
                                                const Stmt& scan, std::size_t axis,
                                                int sign) const {
    Verdict verdict;
    std::unordered_map<const ElementAccess*, Lead> leads;
    for (const ElementAccess* access : inside(scan, depth)) {
      const Lead& lead = leads[access] = lead_of(*access, depth, axis, sign);
      verdict.lags.merge(all_->algebra().loops_of(lead.offset));
      if (lead.follows_scan) continue;
      if (access->writes) return std::nullopt;
      if (!verdict.hazard)
        verdict.hazard = hazard(kLaterStep, {pairs.front().write, access}, &scan);
    }
    for (const Pair& pair : pairs) {
      const std::int64_t lag = least_lag(leads.at(pair.write), leads.at(pair.read));
      if (lag < 0 && !verdict.hazard) verdict.hazard = hazard(kLaterStep, pair, &scan);
      if (lag == 0) verdict.same_step.push_back(pair);
    }
    return verdict;
  }

  [[nodiscard]] Lead lead_of(const ElementAccess& access, std::size_t depth, std::size_t axis,
                             int sign) const {
    const Stmt& scan = *access.path[depth].statement;
    const Monomial time{all_->variable_of(scan)};
    const Polynomial offset =
        Polynomial::of(std::get<Scan>(scan.node).backwards ? -1 : 1) *
        (Polynomial::of(sign) * access.indices[axis] - Polynomial{{{time, 1}}});
    // The inner loops go first, since their bounds may cancel the scan's variable.
    const Loops varying = all_->loops_around(access, depth);
    const auto is_inner = [&](Atom atom) {
      return atom != time.front() && meet(all_->algebra().loops_of(Monomial{atom}), varying);
    };
    const auto bounds = [&](Side side) {
      std::vector<Polynomial> found = all_->bounds().without(offset, side, is_inner);
      std::erase_if(found, [&](const Polynomial& bound) {
        return meet(all_->algebra().loops_of(bound), varying);
      });
      return found;
    };
    Lead lead{offset, bounds(Side::kLower), bounds(Side::kUpper), !offset.terms.contains(time)};
    lead.follows_scan |= !lead.least.empty() || !lead.most.empty();
    return lead;
  }

  /// At least how many steps after the write the read comes, if they meet. Negative if unknown.
  [[nodiscard]] std::int64_t least_lag(const Lead& write, const Lead& read) const {
    std::int64_t lag = -1;
    for (const Polynomial& written : write.least) {
      for (const Polynomial& wanted : read.most)
        lag = std::max(lag, all_->bounds().constant(written - wanted, Side::kLower).value_or(-1));
    }
    return lag;
  }

  /// Whether all the accesses in a `for` have one index in common, which gives its variable.
  [[nodiscard]] bool tells_apart(const Stmt& loop, std::size_t depth) const {
    const std::vector<const ElementAccess*> accesses = inside(loop, depth);
    const Monomial variable{all_->variable_of(loop)};
    for (std::size_t axis = 0; axis < accesses.front()->indices.size(); ++axis) {
      const Polynomial& index = accesses.front()->indices[axis];
      Polynomial rest = index;
      if (rest.terms.erase(variable) == 0) continue;
      const Loops moving = all_->algebra().loops_of(rest);
      const auto agrees = [&](const ElementAccess* access) {
        return access->indices[axis] == index && !meet(moving, all_->loops_around(*access, depth));
      };
      if (std::ranges::all_of(accesses, agrees)) return true;
    }
    return false;
  }

  [[nodiscard]] std::vector<const ElementAccess*> inside(const Stmt& stmt,
                                                         std::size_t depth) const {
    std::vector<const ElementAccess*> found;
    for (const ElementAccess& access : *accesses_) {
      if (access.path.size() > depth + 1 && access.path[depth].statement == &stmt)
        found.push_back(&access);
    }
    return found;
  }

  const Accesses* all_;
  const std::vector<ElementAccess>* accesses_;
  std::unordered_set<std::string>* lags_;
};

/// Whether each write is in an earlier statement of the declaring block than each read.
bool is_plainly_ordered(const std::vector<ElementAccess>& accesses) {
  const auto read = std::ranges::find(accesses, false, &ElementAccess::writes);
  return read == accesses.end() || std::ranges::none_of(accesses, [&](const ElementAccess& access) {
           return access.writes && access.path.front().number >= read->path.front().number;
         });
}

}  // namespace

OrderProof prove_order(const Op& op) {
  std::unordered_set<std::string> written;
  visit_statements(op.body, [&](const Stmt& stmt) {
    if (const auto* write = std::get_if<Write>(&stmt.node)) written.insert(write->target);
  });
  const Accesses all(op, written);
  OrderProof proof;
  for (const auto& [tensor, accesses] : all.all()) {
    if (is_plainly_ordered(accesses)) continue;
    const std::optional<Hazard> found = Prover(all, accesses, proof.lags).prove();
    if (found && (!proof.hazard || found->read_line < proof.hazard->read_line))
      proof.hazard = found;
  }
  return proof;
}

}  // namespace og
