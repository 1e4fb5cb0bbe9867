// Storage folding: a sweep that touches only a few slices of a trajectory at each step keeps just
// those, in a window that moves with it.
//
//   sweep t                          sweep t
//     h[t + 1, n] += f(h[t, n])  =>    w[1, n] = f(w[0, n])
//                                      w[0, n] = w[1, n]
//
// A small window shifts its slices, so that they can stay in registers. A large one is a ring.
#pragma once

#include "jit/program/program.h"

namespace og {

/// Slices are counted in the direction of the sweep, as *positions*. During step `t` the window
/// holds those from `t + lowest` to `t + highest`, in *slots* that count from 0.
struct Window {
  BufferRef trajectory;
  std::size_t time_axis;
  std::int64_t direction;  // 1 if the index rises with the step, and else -1.
  Value origin;            // The index of position 0.
  /// For each axis, its index if all accesses agree on it. The window has no such axis.
  std::vector<std::optional<Value>> fixed;
  std::int64_t lowest;
  std::int64_t highest;
  Interval written;  // Relative to the step too. A slice is finished once it is the lowest written.
  BufferRef slots;   // By slot, then by the trajectory's other axes.

  [[nodiscard]] std::int64_t length() const { return highest - lowest + 1; }
  [[nodiscard]] Values slice_shape() const;
  [[nodiscard]] bool is_ring() const;

  [[nodiscard]] Value position_of(const Values& indices) const;
  /// The indices within a slice.
  [[nodiscard]] Values rest_of(const Values& indices) const;
  /// Whether an access agrees with the fixed axes.
  [[nodiscard]] bool holds(const Values& indices) const;
  /// Frees those that it does not agree with.
  void widen_to(const Values& indices);
  [[nodiscard]] Values indices_of(const Value& position, const Values& rest) const;

  /// What the window holds of `position` during step `step`, or just before it.
  [[nodiscard]] Value at(const Value& position, const Value& step, const Values& rest) const;
};

/// Nothing unless some axis moves with the sweep, and its accesses stay close together. `around`
/// are the variables that are bound outside the sweep.
std::optional<Window> find_window(const BufferRef& trajectory, const Sweep& sweep,
                                  const Values& around);

/// Whether all its slices can reach the trajectory. Those that are unfinished when a sweep stops
/// cannot, unless its steps are counted.
bool can_write_out(const Window& window, const Sweep& sweep);

/// What a sweep needs around its steps once its windows are in place.
struct Folded {
  Body before;
  Body advance;  // At the end of each step, after whatever copies from the windows.
  Body after;
};

/// Gives the window its buffer, and has the sweep use it. With `keeps_whole`, each slice is also
/// written to the trajectory once it is finished.
void fold_into(Window& window, bool keeps_whole, Sweep& sweep, Folded& folded, Scratch& scratch);

/// Turns a store that zeroes some elements and the next that adds to them into one that sets them.
void merge_zeroing(Body& body);

}  // namespace og
