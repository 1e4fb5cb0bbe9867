// docs/architecture.md follows one op through the compiler, and must show what really happens.
#include <fstream>
#include <iterator>

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/report/explain.h"
#include "jit/support/text.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

std::string page() {
  std::ifstream file(OG_ARCHITECTURE);
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> blocks_of(std::string_view language) {
  const std::string text = page();
  const std::string fence = concat("```", language, '\n');
  std::vector<std::string> blocks;
  for (auto at = text.find(fence); at != std::string::npos; at = text.find(fence, at + 1)) {
    const std::size_t start = at + fence.size();
    blocks.push_back(text.substr(start, text.find("```", start) - start));
  }
  return blocks;
}

TEST_CASE("the page shows every stage of its op, in order") {
  const Recipe recipe{blocks_of("og").at(0), "normalise", {}};
  const Definition definition{recipe, build(recipe)};
  const Call call = bind_call(definition.op, {row_major(DType::kF32, {65536, 8})});
  std::vector<std::string> stages = blocks_of("text");
  std::erase_if(stages, [](const std::string& block) { return !block.starts_with("== "); });
  CHECK(join(stages, "") == explain_passes(definition, {call}, named_target("sm_90"), {}));
}

}  // namespace
}  // namespace og::test
