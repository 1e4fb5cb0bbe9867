#include "jit/specialise/repeated_terms.h"

#include <algorithm>
#include <unordered_set>

#include "jit/specialise/recomputing.h"
#include "jit/value/estimate.h"
#include "jit/value/extraction.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// Each element tests every write that may reach it, so a longer reach is left to atomics.
constexpr double kLongestReach = 8;

double length_of(const Value& loop) { return typical(extent_of(loop)); }

/// Whether one is a higher digit than the other, as in `8 * i + k` for `k < 8`.
bool are_digits(const Linear::Term& a, const Linear::Term& b) {
  const auto stays_below = [](const Linear::Term& low, const Linear::Term& high) {
    const auto weight = [](const Linear::Term& term) {
      return std::abs(static_cast<double>(term.coefficient));
    };
    return high.value.is(Prim::kMul) ||
           (low.value.is(Kind::kIndex) && weight(low) * length_of(low.value) <= weight(high));
  };
  return stays_below(a, b) || stays_below(b, a);
}

/// The loops that shift a longer one in an index. A gather solves that index for the longer one.
Values window_loops(const Contribution& write) {
  const auto length_as_loop = [&](const Linear::Term& term) {
    return contains(write.loops, term.value) ? length_of(term.value) : 0;
  };
  Values windows;
  visit(write.indices, [&](const Value& node) {
    if (!node.is(Kind::kLinear)) return;
    const Linear sum(node);
    const Linear::Term longest = std::ranges::max(sum.terms, {}, length_as_loop);
    for (const Linear::Term& shift : sum.terms) {
      if (length_as_loop(longest) == 0 || are_digits(shift, longest)) continue;
      for (const Value& loop : shift.value.variables()) {
        if (loop != longest.value && contains(write.loops, loop) && !contains(windows, loop))
          windows.push_back(loop);
      }
    }
  });
  return windows;
}

/// The parts of the indices that come from data, if each is added to a loop and spans only a few of
/// its steps. Otherwise none.
Values short_offsets(const Contribution& write) {
  // Otherwise each element would also have to go through the loops that stand in no index.
  const bool has_one_term_for_each_place = std::ranges::all_of(write.loops, [&](const Value& loop) {
    return std::ranges::any_of(
        write.indices, [&](const Value& index) { return Linear(index).coefficient_of(loop) != 0; });
  });
  Values offsets;
  for (const Value& index : write.indices) {
    const Linear sum(index);
    std::optional<double> step;
    for (const auto& [term, coefficient] : sum.terms) {
      const double length =
          has_one_term_for_each_place ? std::abs(static_cast<double>(coefficient)) : 1;
      if (contains(write.loops, term)) step = std::min(step.value_or(length), length);
    }
    for (const auto& [term, coefficient] : sum.terms) {
      if (!term.depends_on_data()) continue;
      if (!step || !term->bounds.fits_32_bits() ||
          static_cast<double>(term->bounds.high - term->bounds.low) >= kLongestReach * *step)
        return {};
      if (!contains(offsets, term)) offsets.push_back(term);
    }
  }
  return offsets;
}

/// Whether each tap of a small window has a weight of its own, which takes a long sum and serves
/// every channel.
bool is_a_costly_weight(const Value& term, const Values& loops, const Values& windows) {
  const auto is_a_channel = [&](const Value& loop) {
    return !term.depends_on(loop) && !contains(windows, loop);
  };
  const auto is_long = [](const Value& loop) { return length_of(loop) > kUnrolledArray; };
  return std::ranges::any_of(loops, is_a_channel) && std::ranges::none_of(windows, is_long) &&
         holds_any(term, [&](const Value& node) {
           return is_fold(node) && is_long(node[0]) && node.depends_on_any(windows);
         });
}

bool can_store(const Value& term, const TableList& tables) {
  const Values axes = term.variables();
  return std::ranges::none_of(axes, is_dynamic) && tables.has_room(term->type, typical_count(axes));
}

class TermStorer {
 public:
  TermStorer(const std::string& target, TermTables& terms)
      : target_(target),
        tables_(terms.tables),
        alternatives_(terms.alternatives),
        next_loop_(terms.next_loop),
        finish_before_(terms.finish_before) {}

  std::vector<Contribution> run(std::vector<Contribution> writes) && {
    std::vector<Contribution*> gathered;
    for (Contribution& write : writes) {
      if (std::ranges::any_of(write.loops, is_dynamic)) continue;
      make_windows_of_offsets(write);
      if (std::ranges::none_of(write.indices, &Value::depends_on_data)) gathered.push_back(&write);
    }
    for (const Contribution* write : gathered) count_repeats(*write);
    for (Contribution* write : gathered) store_terms(*write);
    return writes;
  }

 private:
  Value stored(const Value& term) {
    finish_before_(term);
    const Values axes = axes_for(term);
    const Scratch::Use use{
        .name = term->label.empty() ? target_ + "_term" : term->label,
        .purpose = "a term that would be computed again for each element that it reaches"};
    return tables_.add(use, axes, term).at(axes);
  }

  void make_windows_of_offsets(Contribution& write) {
    const Values offsets = short_offsets(write);
    const auto fits = [&](const Value& offset) { return can_store(offset, tables_); };
    if (offsets.empty() || !is_true(write.check) || !std::ranges::all_of(offsets, fits) ||
        !alternatives_.takes(Alternative::kStoreTerms))
      return;
    std::unordered_map<Value, Value> places;
    Value is_reached = constant(true);
    for (const Value& offset : offsets) {
      const Value low = int_value(offset->bounds.low);
      const Value tap =
          loop_variable(next_loop_++, int_value(offset->bounds.high + 1) - low, "tap");
      write.loops.push_back(tap);
      places.emplace(offset, low + tap);
      is_reached = is_reached & equal(stored(offset - low), tap);
    }
    Extraction at_the_taps = replacing(places);
    for (Value& index : write.indices) index = at_the_taps(index);
    write.guard = at_the_taps(write.guard) & is_reached;
  }

  /// Writes to one element share what they compute, and others do not.
  void count_repeats(const Contribution& write) {
    const double taps = typical_count(window_loops(write));
    const Digest place = digest_of(write.indices);
    visit({write.value}, [&](const Value& part) {
      if (counted_.insert(Digest(place).add(part.digest())).second) repeats_[part] += taps;
    });
  }

  static Digest digest_of(const Values& indices) {
    Digest all;
    for (const Value& index : indices) all.add(index.digest());
    return all;
  }

  void store_terms(Contribution& write) {
    const Values windows = window_loops(write);
    Extraction from_tables([&](const Value& part) -> std::optional<Value> {
      if (part->type != Type::kReal) return part;
      const bool is_arithmetic =
          part.is(Kind::kApply) || (is_fold(part) && length_of(part[0]) <= kUnrolledArray);
      if (is_a_costly_weight(part, write.loops, windows) && can_store(part, tables_) &&
          alternatives_.takes(Alternative::kStoreTerms))
        return stored(part);
      if (part.depends_on_any(windows) || repeats_[part] <= 1)
        return is_arithmetic ? std::nullopt : std::optional(part);
      return pays(part, write.loops, typical_count(windows)) ? stored(part) : part;
    });
    write.value = from_tables(write.value);
  }

  bool pays(const Value& term, Values loops, double taps) {
    std::erase_if(loops, [&](const Value& loop) { return !term.depends_on(loop); });
    const double operations = operations_along(term, loops);
    if (typical_count(loops) <= kUnrolledArray || operations <= kCheapElement ||
        !can_store(term, tables_))
      return false;
    return is_worth_storing(operations, taps) || alternatives_.takes(Alternative::kStoreTerms);
  }

  const std::string& target_;
  TableList& tables_;
  Alternatives& alternatives_;
  std::int64_t& next_loop_;
  const std::function<void(const Value&)>& finish_before_;
  std::unordered_set<Digest> counted_;
  std::unordered_map<Value, double> repeats_;
};

}  // namespace

std::vector<Contribution> with_repeated_terms_stored(std::vector<Contribution> writes,
                                                     const std::string& target, TermTables& terms) {
  return TermStorer(target, terms).run(std::move(writes));
}

}  // namespace og
