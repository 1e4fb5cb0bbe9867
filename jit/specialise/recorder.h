// Gathers the stores of ordered loops into a Recurrence, while `specialise` walks the source.
//
// Elsewhere an accumulator is a formula of what is added to it. What a scan adds to one that was
// declared outside it goes to a buffer instead, a *part*, step by step. The accumulator is then its
// formula plus its parts, and everything else stays lazy and parallel.
//
//   h[0] = first                           sweep t < T
//   scan t < T { h[t + 1] = f(h[t]) }  =>    h[t + 1] += f(h[t]), from h[0] = first
//   y = h[T] * 2                           h_last = h[T]
//                                          y = h_last * 2
#pragma once

#include <functional>
#include <map>

#include "jit/program/formulas.h"
#include "jit/specialise/accumulator.h"
#include "jit/value/fold.h"

namespace og {

class Recorder {
 public:
  explicit Recorder(Formulas& formulas) : formulas_(formulas) {}

  [[nodiscard]] bool in_sweep() const { return levels_.size() > 1; }
  /// Whether a write to `target` would stand in a sweep that the declaration does not.
  [[nodiscard]] bool crosses_a_sweep(const Accumulator& target) const;

  /// `loops` are all that are open, and end with the step. The sweep writes `targets`.
  void begin_sweep(const Values& loops, const Value& length,
                   const std::vector<Accumulator*>& targets);
  /// `steps` is the accumulator that counts them, if there is one.
  void end_sweep(const Value& stop, Accumulator* steps);

  /// Ends the recurrence, if one is open and has more than `loops` instances.
  void leave(std::size_t loops);
  void finish();
  /// Ends the recurrence if `value` reads what it writes, so that a table of it can come after.
  void finish_before(const Value& value);

  /// `contribution` has the loops since the declaration of `target`.
  void add(Accumulator& target, Contribution contribution);

  /// The sum of the parts of `source` at `indices`.
  Value read(Accumulator& source, const Values& indices);

  /// While a trajectory is in scope that cannot be stored whole, its recurrence must stay open.
  int pins = 0;

  /// Whether an accumulator that goes to memory has to be filled inside the recurrence. If it need
  /// only come after, the recurrence ends here.
  bool must_hold(const Accumulator& accumulator);
  /// The loops around `accumulator` that the recurrence runs.
  [[nodiscard]] Values loops_around(const Accumulator& accumulator) const;
  /// Fills a buffer inside the recurrence, and gives its element `at`.
  Value hold(const Accumulator& accumulator, const Values& shape,
             const std::vector<Contribution>& contributions, const Values& at);

  /// Folds `term` over the steps of the present sweep. The result holds once that has ended.
  Partial fold_steps(const std::string& name, Combine how, const Partial& term);

 private:
  struct Level {
    std::optional<Sweep> sweep;  // None for the recurrence itself.
    std::size_t loops;           // That are open in its body.
    Body body;
    std::map<BufferRef, std::vector<Contribution>, ByNumber> waiting;
  };

  [[nodiscard]] Values instances_around(const Accumulator& accumulator) const;
  [[nodiscard]] std::size_t level_of(const Accumulator& accumulator) const;
  [[nodiscard]] Values steps() const;
  BufferRef declare(const std::string& name, std::string purpose, Type type, const Values& prefix,
                    const Values& shape);
  void flush(const BufferRef& buffer);
  void take_first_values(Accumulator& source, const Accumulator::Part& part, const Values& indices);
  std::optional<Value> read_slice(const Accumulator& source, const Accumulator::Part& part,
                                  const Values& indices);

  Formulas& formulas_;
  Values instances_;
  std::vector<Level> levels_;  // Empty while no recurrence is open.
  BufferSet written_;
  std::map<BufferRef, std::size_t, ByNumber> time_axes_;
  std::map<std::pair<int, Value>, BufferRef> slices_;  // By the part's number and the index.
};

}  // namespace og
