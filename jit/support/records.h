// The framing of what users store: a first line with the version, then a record on each line.
//
//   opgraft-recipe 1
//   name 5:scale
//   vjp 1:x 1:a
//   end 10:4130228846
//
// A record is a word and its fields. A field is a length in bytes, a colon and those bytes, so
// nothing is escaped. The last record holds the checksum of all that comes before it. None of this
// may ever change.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace og {

struct Record {
  std::string word;
  std::vector<std::string> fields;
};

/// The 32-bit FNV-1a hash, in decimal. Not a Digest, which is free to change between releases.
std::string checksum(std::string_view text);

/// Every refusal is an ArgumentError.
struct RecordFormat {
  std::string_view magic;  // What stands before the version.
  std::size_t version;
  std::string_view noun;      // For messages: "saved op".
  std::string_view if_alien;  // The message for text that lacks the magic.

  [[nodiscard]] std::string write(const std::vector<Record>& records) const;
  /// All but the last, once the checksum has vouched for them.
  [[nodiscard]] std::vector<Record> read(std::string_view text) const;

  [[noreturn]] void damaged(std::string_view how) const;
  [[noreturn]] void too_new(std::string_view what) const;
};

}  // namespace og
