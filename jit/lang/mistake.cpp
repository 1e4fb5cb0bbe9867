#include "jit/lang/mistake.h"

#include <algorithm>

#include "jit/lang/unicode.h"

namespace og::lang {
namespace {

constexpr std::size_t kReach = 80;  // How many characters are shown on each side of the caret.
constexpr std::size_t kMostNotes = 4;

/// Each character as something that is safe to show.
std::vector<std::string_view> characters(std::string_view text) {
  std::vector<std::string_view> shown;
  while (!text.empty()) {
    const auto next = decode(text);
    const std::size_t bytes = next ? next->bytes : 1;
    if (!next) {
      shown.emplace_back("?");
    } else {
      shown.push_back(next->value < ' ' ? " " : text.substr(0, bytes));
    }
    text.remove_prefix(bytes);
  }
  return shown;
}

/// Of a text that may be of any length, more than is shown.
std::string_view start_of(std::string_view text) { return text.substr(0, 8 * kReach); }

std::string first_of(std::vector<std::string_view> shown) {
  if (shown.size() > kReach) {
    shown.resize(kReach);
    shown.emplace_back("...");
  }
  return join(shown, "");
}

}  // namespace

void fail(Span at, const std::string& message, std::string hint) {
  throw Mistake(at, message, std::move(hint));
}

SourceError explain(const Mistake& mistake, std::string_view source) {
  const auto offset = static_cast<std::size_t>(mistake.at.text.data() - source.data());
  const std::string_view head = source.substr(0, offset);
  const std::string_view tail = start_of(source.substr(offset));
  auto before = characters(head.substr(head.find_last_of(kLineEnds) + 1));
  const int column = static_cast<int>(before.size()) + 1;
  if (before.size() > kReach) {
    before.erase(before.begin(), before.end() - kReach);
    std::fill_n(before.begin(), 3, ".");
  }
  const std::string after = first_of(characters(tail.substr(0, tail.find_first_of(kLineEnds))));
  const std::string number = std::to_string(mistake.at.line);
  std::string text = concat(mistake.what(), "\n  ", number, " | ", join(before, ""), after, "\n  ",
                            std::string(number.size(), ' '), " | ", std::string(before.size(), ' '),
                            "^\n  hint: ", mistake.hint);
  // The outermost call is the one in the op, which must not be lost among those in between.
  for (std::size_t which = 0; which < mistake.notes.size(); ++which) {
    if (which + 1 < kMostNotes || which + 1 == mistake.notes.size()) {
      text += concat("\n  note: ", mistake.notes[which]);
    }
  }
  return {text, mistake.at.line, column};
}

std::string quoted(std::string_view code) {
  auto shown = characters(code);
  const auto both_blank = [](std::string_view a, std::string_view b) { return a == " " && a == b; };
  shown.erase(std::unique(shown.begin(), shown.end(), both_blank), shown.end());
  return concat('\'', first_of(std::move(shown)), '\'');
}

Nesting::Nesting(int& depth, int limit, Span at) : depth_(&depth) {
  if (depth >= limit) fail_too_deep(at, limit);
  ++depth;
}

void fail_too_deep(Span at, int limit) {
  fail(at, concat("this is nested more than ", limit, " deep"),
       "name its parts with 'let', or use a loop");
}

}  // namespace og::lang
