// Folds that an earlier nest computes into scratch, each as a table over its variables.
#pragma once

#include <functional>
#include <unordered_map>

#include "jit/program/program.h"

namespace og {

class Tables {
 public:
  /// `append` takes the nest that fills a new table. `purpose` is for reports.
  Tables(Scratch& scratch, std::string purpose, std::function<void(const Nest&)> append)
      : scratch_(scratch), purpose_(std::move(purpose)), append_(std::move(append)) {}

  /// Even if it was met under other names for its variables.
  [[nodiscard]] bool holds(const Value& folded) const;
  [[nodiscard]] bool can_take(const Value& folded) const;
  /// The same value, from its table, which is made if it is new.
  Value read(const Value& folded);

 private:
  Scratch& scratch_;
  std::string purpose_;
  std::function<void(const Nest&)> append_;
  std::unordered_map<Value, BufferRef> stored_;
};

/// Whether two folds of a fixed shape differ only in the names of their variables.
bool share_a_table(const Value& a, const Value& b);

}  // namespace og
