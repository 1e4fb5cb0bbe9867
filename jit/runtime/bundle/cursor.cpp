#include "jit/runtime/bundle/cursor.h"

#include <algorithm>
#include <charconv>

#include "jit/runtime/bundle/format.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr std::array<std::string_view, 22> kWords{
    "op",     "variant", "twin",      "open", "value",   "arithmetic", "integer", "leading",
    "input",  "output",  "overwrite", "slot", "scratch", "clear",      "site",    "launch",
    "repeat", "tensor",  "scalar",    "code", "fast",    "shared"};

}  // namespace

RecordCursor::RecordCursor(std::string_view bytes) : records_(kBundleFormat.read(bytes)) {
  for (const Record& record : records_) {
    if (std::ranges::count(kWords, record.word) == 0)
      kBundleFormat.too_new(concat("this release has no record '", record.word, "'"));
  }
}

bool RecordCursor::accept(std::string_view word) {
  require(!has_field());
  if (taken_ == records_.size() || records_[taken_].word != word) return false;
  ++taken_;
  field_ = 0;
  return true;
}

void RecordCursor::expect(std::string_view word) {
  if (!accept(word))
    kBundleFormat.damaged(concat("record ", taken_ + 1, " should be '", word, "'"));
}

void RecordCursor::expect_end() {
  require(!has_field());
  if (taken_ < records_.size())
    kBundleFormat.damaged(concat("record ", taken_ + 1, " is out of place"));
}

bool RecordCursor::has_field() const {
  return taken_ > 0 && field_ < records_[taken_ - 1].fields.size();
}

const std::string& RecordCursor::text() {
  require(has_field());
  return records_[taken_ - 1].fields[field_++];
}

std::int64_t RecordCursor::number(std::int64_t lowest, std::int64_t highest) {
  const std::string& digits = text();
  std::int64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  require(std::to_string(value) == digits && lowest <= value && value <= highest);
  return value;
}

std::size_t RecordCursor::one_of(std::span<const std::string_view> words) {
  const auto found = std::ranges::find(words, text());
  require(found != words.end());
  return found - words.begin();
}

DType RecordCursor::dtype(DType first, DType last) {
  std::vector<std::string_view> names;
  for (auto each = static_cast<int>(first); each <= static_cast<int>(last); ++each)
    names.push_back(name_of(static_cast<DType>(each)));
  return static_cast<DType>(static_cast<std::size_t>(first) + one_of(names));
}

void RecordCursor::require(bool holds) const {
  if (!holds)
    kBundleFormat.damaged(
        concat("record ", taken_, " ('", records_[taken_ - 1].word, "') is wrong"));
}

}  // namespace og
