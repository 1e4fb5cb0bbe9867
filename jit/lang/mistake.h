// How the front end reports what is wrong with a text.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og::lang {

/// A piece of the source. Where `text` points is where it stands.
struct Span {
  std::string_view text;
  int line = 0;
};

/// A SourceError on its way out, while a call that it passes can still add to it or move it.
struct Mistake : std::runtime_error {
  Mistake(Span where, const std::string& message, std::string advice)
      : std::runtime_error(message), at(where), hint(std::move(advice)) {}

  Span at;
  std::string hint;
  std::vector<std::string> notes;
};

[[noreturn]] void fail(Span at, const std::string& message, std::string hint);

/// The mistake with its line of `source`, a caret, the hint and the notes.
SourceError explain(const Mistake& mistake, std::string_view source);

/// Code within a message: in quotes, on one line, and cut short if it is long.
std::string quoted(std::string_view code);

/// "1 index", "2 indices".
inline std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return concat(count, ' ', count == 1 ? one : many);
}

/// Counts one level of recursion while it lives, so that no text can overflow the stack.
class Nesting {
 public:
  Nesting(int& depth, int limit, Span at);
  ~Nesting() { --*depth_; }
  Nesting(const Nesting&) = delete;
  Nesting(Nesting&&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  Nesting& operator=(Nesting&&) = delete;

 private:
  int* depth_;
};

[[noreturn]] void fail_too_deep(Span at, int limit);

}  // namespace og::lang
