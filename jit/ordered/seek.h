// A trajectory whose length comes from data has no place in memory. Whoever reads it runs its sweep
// again from the nearest saved state.
//
// States are saved on a few levels: the last R steps, the last R multiples of R, of R * R, and so
// on. Going backwards through n steps then runs each log_R(n) times, in a memory that does not
// depend on n. Going forwards runs each once. Any other order is slower, but as right.
//
//   sweep s < n: g(h[n - 1 - s])   =>   sweep s < n
//                                         from = the nearest saved step before n - 1 - s
//                                         w = saved[from]
//                                         sweep k < n - 1 - s - from: w = f(w); save w
//                                         g(w)
#pragma once

#include "jit/ordered/producer.h"

namespace og {

class SavedStates {
 public:
  /// The lowest level saves every `unit` steps, and only multiples of that are sought.
  SavedStates(Producer producer, std::int64_t unit, Scratch& scratch);

  /// What the original sweep does before its first step, and at the end of each.
  [[nodiscard]] Body start() const;
  [[nodiscard]] Body save(const Value& steps) const;

  /// Leaves the windows as they were after `steps` steps, which is at most all.
  [[nodiscard]] Body seek(const Value& steps) const;

 private:
  [[nodiscard]] Value stride(int level) const;
  [[nodiscard]] Value entry(int level, const Value& steps) const;

  Producer producer_;
  Scratch* scratch_;
  std::int64_t unit_;
  int bits_;  // Of R.
  int levels_ = 1;
  std::vector<std::pair<BufferRef, BufferRef>> saved_;  // Each window's slots, and their copies.
  BufferRef reached_;                                   // The steps that ran last.
};

}  // namespace og
