// The parser's place in the tokens, and what it says when the next one does not fit.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "jit/ir/limits.h"
#include "jit/lang/lexer.h"

namespace og::lang {

class Cursor {
 public:
  explicit Cursor(std::string_view source) : tokens_(tokenize(source)) { refuse_stray(); }

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] bool at(Token::Kind kind) const { return peek().kind == kind; }
  [[nodiscard]] bool at(std::string_view text) const { return peek().span.text == text; }
  /// From the start of `first` to the end of the last token taken.
  [[nodiscard]] Span since(Span first) const;

  Span take();
  bool accept(std::string_view text);
  Span expect(std::string_view text, std::string_view hint);
  Span expect_name(std::string_view hint);
  /// Takes the bracket that matches `opening`.
  void close(Span opening, std::string_view hint);

  /// Refuses one more item of a list that has `length` already, if that is too many.
  void make_room(std::size_t length) const;
  /// Calls `item` for each thing between commas, up to but without `)`, `]` or `;`.
  template <class Item>
  void list(Item item) {
    for (std::size_t length = 0; !at(")") && !at("]") && !at(";"); ++length) {
      make_room(length);
      item();
      if (!accept(",")) break;
    }
  }

  /// Refuses the next token. `hint` gives way to one about a habit from another language.
  [[noreturn]] void unexpected(std::string_view wanted, std::string_view hint) const;

  [[nodiscard]] Nesting nest() { return {depth_, kMaxSyntaxDepth, peek().span}; }

  void note_call(Span name) { calls_.push_back(name); }
  /// The calls noted since this was last asked.
  std::vector<Span> take_calls() { return std::exchange(calls_, {}); }

  void note_state() { has_state_ = true; }
  [[nodiscard]] bool has_state() const { return has_state_; }

 private:
  /// No rule takes such a character, and one that met it would blame something else: `1e−3` is
  /// not the bad number `1e`.
  void refuse_stray() const;
  /// `hint`, unless the next token shows a habit from another language.
  [[nodiscard]] std::string best_hint(std::string_view hint) const;
  [[nodiscard]] bool follows_double_slash() const;

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
  std::vector<Span> calls_;
  bool has_state_ = false;
};

}  // namespace og::lang
