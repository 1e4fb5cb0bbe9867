#include "jit/derive/recipe.h"

#include <doctest/doctest.h>

#include <fstream>
#include <iterator>
#include <utility>

#include "jit/lang/catalogue.h"
#include "jit/support/error.h"
#include "tests/cpp/support/compare.h"
#include "tests/cpp/support/run.h"

namespace og::test {
namespace {

using enum Derivation::Kind;

// Pickles hold text like this, so it must parse in every release. The checksums here were worked
// out separately, from the definition of FNV-1a.
constexpr std::string_view kSaved =
    "opgraft-recipe 1\n"
    "source 45:op cube(x[], a[]) -> y[] {\n y = a * x ** 3 }\n\n"
    "name 4:cube\n"
    "vjp 1:x 1:a\n"
    "jvp 1:x\n"
    "batch 1:x\n"
    "end 9:797065813\n";

Recipe cube() {
  return {"op cube(x[], a[]) -> y[] {\n y = a * x ** 3 }\n",
          "cube",
          {{kVjp, {"x", "a"}}, {kJvp, {"x"}}, {kBatch, {"x"}}}};
}

TEST_CASE("a catalogue op that 0.1.0 saved opens with its clamps written out") {
  for (const std::string name : {"deform_attention", "hash_grid", "roi_align"}) {
    std::ifstream file(OG_RELEASED "/" + name + ".og");
    Recipe saved{{std::istreambuf_iterator<char>(file), {}}, name, {{kSelect, {"y"}}}};
    REQUIRE_FALSE(saved.source.empty());
    CHECK(parse_recipe(serialize(saved)) ==
          Recipe{std::string(catalogue_source(name)), name, saved.steps});
    saved.source[2] = '?';
    CHECK(parse_recipe(serialize(saved)) == saved);
  }
}

TEST_CASE("a recipe applies its steps in order") {
  const Op op = build(cube());
  CHECK(op.name == "cube_vjp_jvp_batch");
  const Tensors outputs =
      run(op, {tensor({2}, {1, 2}), filled({}, 5), filled({}, 1), filled({}, 1)});
  CHECK(difference(outputs[0], {30, 60}) == "");
  CHECK(difference(outputs[1], {3, 12}) == "");
}

TEST_CASE("the saved form does not change") {
  CHECK(serialize(cube()) == kSaved);
  CHECK(parse_recipe(kSaved) == cube());
}

TEST_CASE("a recipe keeps the outputs that were selected, and an '=' that was once allowed") {
  const Recipe recipe{R"(op f(x[N]) -> unused[], y[N + 1] {
                           for i < N { if x[i] > 0 { y[i] = 1 } else { y[i + 1] = 2 } } })",
                      "f",
                      {{kSelect, {"y"}}}};
  CHECK(serialize(recipe).find("\nselect 1:y\n") != std::string::npos);
  const Tensors outputs = run(build(parse_recipe(serialize(recipe))), {tensor({2}, {-1, 1})});
  CHECK(differences(outputs, {tensor({3}, {0, 3, 0})}) == "");
}

TEST_CASE("any bytes survive saving") {
  using namespace std::string_literals;
  const Recipe recipe{"end 1:0\n\0\r\n θ "s, "", {{kVjp, {}}, {kBatch, {"", " 1:a", "é"}}}};
  CHECK(parse_recipe(serialize(recipe)) == recipe);
}

TEST_CASE("the digest tells recipes apart") {
  std::vector<Recipe> others(5, cube());
  others[0].source += ' ';
  others[1].name = "cub";
  others[2].steps[0].names = {"xa"};
  others[3].steps[1].kind = kVjp;
  std::swap(others[4].steps[1], others[4].steps[2]);
  for (const Recipe& other : others) CHECK(digest_of(other) != digest_of(cube()));
  CHECK(digest_of(parse_recipe(kSaved)) == digest_of(cube()));
}

TEST_CASE("every cut and every changed byte is noticed") {
  for (std::size_t at = 0; at < kSaved.size(); ++at) {
    CHECK_THROWS_WITH_AS(parse_recipe(kSaved.substr(0, at)), doctest::Contains("saved op"),
                         ArgumentError);
    for (const char byte : {'\0', '\n', ' ', '0', '9', ':', 'x'}) {
      std::string text(kSaved);
      if (std::exchange(text[at], byte) == byte) continue;
      CHECK_THROWS_WITH_AS(parse_recipe(text), doctest::Contains("saved op"), ArgumentError);
    }
  }
}

TEST_CASE("the error says what is wrong with the text") {
  const auto refused = [](std::string_view text, const char* message) {
    CHECK_THROWS_WITH_AS(parse_recipe(text), message, ArgumentError);
  };
  refused("op f() {}", "the text is not a saved op");
  refused(kSaved.substr(0, 40), "the saved op is damaged: it is cut short");
  refused(std::string(kSaved) + '\n', "the saved op is damaged: there is more text after its end");
  refused("opgraft-recipe 1\nend 1:0\n", "the saved op is damaged: its checksum does not match");
  refused("opgraft-recipe 1\nsource 99999999999999999999999:",
          "the saved op is damaged: expected a number at byte 24");
  refused("opgraft-recipe 1\nsource 0:\nend 10:1569310985\n",
          "the saved op is damaged: it has no name");
  refused("opgraft-recipe 2\nanything",
          "the saved op needs a later release of opgraft: its version is 2, and this release reads "
          "up to 1");
  refused("opgraft-recipe 1\nsource 0:\nname 0:\nscan 1:x\nend 10:2939697936\n",
          "the saved op needs a later release of opgraft: this release has no step 'scan'");
}

}  // namespace
}  // namespace og::test
