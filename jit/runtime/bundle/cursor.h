// Takes a bundle's records in order, and their fields as what they should be. Whatever does not fit
// is an ArgumentError.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jit/ir/type.h"
#include "jit/support/records.h"

namespace og {

class RecordCursor {
 public:
  explicit RecordCursor(std::string_view bytes);

  /// Moves on to the next record if that has this word. No field of the last may be left.
  bool accept(std::string_view word);
  void expect(std::string_view word);
  void expect_end();

  [[nodiscard]] bool has_field() const;
  const std::string& text();
  std::int64_t number(std::int64_t lowest = std::numeric_limits<std::int64_t>::min(),
                      std::int64_t highest = std::numeric_limits<std::int64_t>::max());
  /// A position in a list of this length.
  std::size_t index(std::size_t count) { return number(0, static_cast<std::int64_t>(count) - 1); }
  bool flag() { return number(0, 1) != 0; }
  /// The position of the field among `words`.
  std::size_t one_of(std::span<const std::string_view> words);
  DType dtype(DType first, DType last);

  /// Of the present record.
  void require(bool holds) const;

 private:
  std::vector<Record> records_;
  std::size_t taken_ = 0;
  std::size_t field_ = 0;
};

}  // namespace og
