// The examples of docs/language.md.
#include <fstream>
#include <iterator>

#include "jit/derive/vjp.h"
#include "jit/ir/print/spelling.h"
#include "jit/lang/parse.h"
#include "jit/support/templates.h"
#include "tests/cpp/lang/source.h"
#include "tests/cpp/support/gradient.h"

namespace og::test {
namespace {

std::string manual() {
  std::ifstream file(OG_MANUAL);
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_CASE("each example compiles, or gives the error shown after it") {
  const std::string text = manual();
  const auto fenced = [&](std::size_t fence) {
    const std::size_t start = text.find('\n', fence) + 1;
    return text.substr(start, text.find("\n```", start) - start);
  };
  int examples = 0;
  for (std::size_t at = text.find("```og\n"); at != std::string::npos;
       at = text.find("```og\n", at + 1)) {
    ++examples;
    const std::string source = fenced(at);
    const std::size_t after = text.find("\n```", at) + std::string_view("\n```\n\n").size();
    INFO(source);
    if (text.substr(after).starts_with("```text")) {
      CHECK(refusal(source) == fenced(after));
      continue;
    }
    REQUIRE(refusal(source) == "accepted");
    const Op op = read_op(source);
    const std::string gradient = print(vjp(op, real_input_names(op)));
    CHECK(refusal(gradient) == "accepted");
  }
  CHECK(examples > 5);
}

TEST_CASE("the manual names every built-in function") {
  const std::string text = manual();
  std::vector<std::string_view> names;
  for (const Primitive& row : primitives()) {
    if (is_function(row)) names.push_back(row.name);
  }
  for (const auto& [name, function] : lang::parse(template_text("prelude.og")).functions)
    names.push_back(name);
  for (const std::string_view name : names) {
    INFO(name);
    CHECK(std::min(text.find(concat('`', name, '`')), text.find(concat('`', name, '('))) !=
          std::string::npos);
  }
}

}  // namespace
}  // namespace og::test
