// Short ways to put a piece of source to the front end.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>
#include <vector>

#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/support/error.h"
#include "jit/support/text.h"
#include "tests/cpp/support/compare.h"
#include "tests/cpp/support/run.h"

namespace og::test {

/// An op with one of everything, whose body starts on line 2.
inline std::string in_op(std::string_view body, std::string_view functions = "") {
  return concat(R"(op f(x[N], m[N, M], k[N]: int, s[]; eps = 0.5, n = 2, mode: "a" | "b" = "a"))",
                " -> y[N], z[N, M], u[], c[N]: int, b[N]: bool {\n", body, "\n}\n", functions);
}

/// The message that `source` is refused with, or "accepted".
inline std::string refusal(std::string_view source) {
  try {
    read_op(source);
    return "accepted";
  } catch (const SourceError& error) {
    return error.what();
  }
}

struct Refused {
  std::string source;
  std::string message;  // Part of the first line.
  std::string hint;     // Part of the hint.
};

inline void check_refusals(const std::vector<Refused>& cases) {
  for (const Refused& expected : cases) {
    const std::string text = refusal(expected.source);
    INFO(expected.source.substr(0, 400), "\n", text);
    CHECK(text.substr(0, text.find('\n')).find(expected.message) != std::string::npos);
    CHECK(text.find(expected.hint, text.find("\n  hint: ")) != std::string::npos);
  }
}

/// Runs the op, and checks that its printed source gives the same bits.
inline Tensors run_source(std::string_view source, const Tensors& inputs = {},
                          const Attributes& attributes = {}) {
  const Op op = read_op(source);
  const std::string printed = print(op);
  INFO(printed);
  Tensors outputs = run(op, inputs, {.attributes = attributes});
  CHECK(differences(run(read_op(printed), inputs, {.attributes = attributes}), outputs, 0) == "");
  return outputs;
}

inline std::string repeated(std::string_view piece, int times) {
  std::string text;
  for (int count = 0; count < times; ++count) text += piece;
  return text;
}

}  // namespace og::test
