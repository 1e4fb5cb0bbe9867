#include "jit/support/records.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

void add_record(std::string& text, const Record& record) {
  text += record.word;
  for (const std::string& field : record.fields) text += concat(' ', field.size(), ':', field);
  text += '\n';
}

class Reader {
 public:
  Reader(const RecordFormat& format, std::string_view text) : format_(format), text_(text) {}

  std::vector<Record> records() {
    if (!skip(format_.magic)) throw ArgumentError(std::string(format_.if_alien));
    const std::size_t version = number();
    expect("\n", "the end of the line");
    if (version == 0) format_.damaged("its version is 0");
    if (version > format_.version) {
      format_.too_new(
          concat("its version is ", version, ", and this release reads up to ", format_.version));
    }
    std::vector<Record> records;
    while (true) {
      const std::string_view before = text_.substr(0, at_);
      Record next = record();
      if (next.word == "end") {
        if (next.fields != std::vector{checksum(before)})
          format_.damaged("its checksum does not match");
        if (at_ != text_.size()) format_.damaged("there is more text after its end");
        return records;
      }
      records.push_back(std::move(next));
    }
  }

 private:
  Record record() {
    const std::size_t end = std::min(text_.find_first_of(" \n", at_), text_.size());
    Record record{std::string(take(end - at_)), {}};
    while (skip(" ")) {
      const std::size_t length = number();
      expect(":", "a colon");
      record.fields.emplace_back(take(length));
    }
    expect("\n", "the end of the line");
    return record;
  }

  std::size_t number() {
    const std::string_view rest = text_.substr(at_);
    std::size_t value = 0;
    std::from_chars(rest.data(), rest.data() + rest.size(), value);
    expect(std::to_string(value), "a number");
    return value;
  }

  std::string_view take(std::size_t length) {
    if (length > text_.size() - at_) format_.damaged("it is cut short");
    at_ += length;
    return text_.substr(at_ - length, length);
  }

  bool skip(std::string_view wanted) {
    if (!text_.substr(at_).starts_with(wanted)) return false;
    at_ += wanted.size();
    return true;
  }

  void expect(std::string_view wanted, std::string_view description) {
    if (at_ == text_.size()) format_.damaged("it is cut short");
    if (!skip(wanted)) format_.damaged(concat("expected ", description, " at byte ", at_));
  }

  const RecordFormat& format_;
  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

std::string checksum(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return std::to_string(hash);
}

std::string RecordFormat::write(const std::vector<Record>& records) const {
  std::string text = concat(magic, version, '\n');
  for (const Record& record : records) add_record(text, record);
  add_record(text, {"end", {checksum(text)}});
  return text;
}

std::vector<Record> RecordFormat::read(std::string_view text) const {
  return Reader(*this, text).records();
}

void RecordFormat::damaged(std::string_view how) const {
  throw ArgumentError(concat("the ", noun, " is damaged: ", how));
}

void RecordFormat::too_new(std::string_view what) const {
  throw ArgumentError(concat("the ", noun, " needs a later release of opgraft: ", what));
}

}  // namespace og
