// The text of a recipe is a list of records (jit/support/records.h):
//
//   opgraft-recipe 1
//   source 48:op scale(x[...], a[...]) -> y[...] { y = a * x }
//   name 5:scale
//   vjp 1:x 1:a
//   end 10:4130228846
//
// An `import` record, with a path and a text, follows the name for each imported file.
//
// Pickles keep this text for ever, so none of it may change. A new kind of step is a new word,
// which leaves every other recipe readable by older releases. The version is for what that cannot
// express, such as a change in the meaning of a source.
#include "jit/derive/recipe.h"

#include <algorithm>
#include <array>
#include <functional>

#include "jit/derive/batch.h"
#include "jit/derive/jvp.h"
#include "jit/derive/residuals.h"
#include "jit/derive/select.h"
#include "jit/derive/value_and_grad.h"
#include "jit/derive/vjp.h"
#include "jit/derive/without.h"
#include "jit/lang/catalogue.h"
#include "jit/lang/read.h"
#include "jit/support/error.h"
#include "jit/support/records.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr RecordFormat kFormat{"opgraft-recipe ", 1, "saved op", "the text is not a saved op"};

struct StepKind {
  std::string_view word;
  Op (*apply)(const Op&, const std::vector<std::string>&);
};

Op one_based(const Op& op, const std::vector<std::string>& /*names*/) {
  Op counted = op;
  counted.index_base = 1;
  return counted;
}

// In the order of Derivation::Kind.
constexpr std::array<StepKind, 9> kStepKinds{
    {{"vjp", vjp},
     {"jvp", jvp},
     {"batch", batch},
     {"select", select_outputs},
     {"without", without},
     {"one_based", one_based},
     {"value_and_grad", value_and_grad},
     {"keeping", [](const Op& op, const auto& wrt) { return keeping(op, wrt); }},
     {"resume", [](const Op& op, const auto& wrt) { return resume(op, wrt); }}}};

const StepKind& kind_of(const Derivation& step) {
  return kStepKinds.at(static_cast<std::size_t>(step.kind));
}

std::string only_field(const std::vector<Record>& records, std::size_t at, std::string_view word) {
  if (at >= records.size() || records[at].word != word || records[at].fields.size() != 1) {
    kFormat.damaged(concat("it has no ", word));
  }
  return records[at].fields.front();
}

Derivation step_of(const Record& record) {
  for (std::size_t kind = 0; kind < kStepKinds.size(); ++kind) {
    if (kStepKinds.at(kind).word == record.word) {
      return {static_cast<Derivation::Kind>(kind), record.fields};
    }
  }
  kFormat.too_new(concat("this release has no step '", record.word, "'"));
}

struct ReleasedSource {
  std::string_view op;
  std::size_t length;
  std::string_view checksum;
};

/// In 0.1.0 `int` stopped at 2^30, and these ops of its catalogue counted on that. Today's sources
/// write the clamp out, and so mean what those did.
constexpr ReleasedSource kSuperseded[] = {
    {"deform_attention", 1276, "1975602814"},
    {"hash_grid", 1560, "732910676"},
    {"roi_align", 3518, "3867904388"},
};

std::string migrated(std::string source) {
  for (const ReleasedSource& released : kSuperseded) {
    if (source.size() == released.length && checksum(source) == released.checksum)
      return std::string(catalogue_source(released.op));
  }
  return source;
}

}  // namespace

bool Derivation::differentiates() const {
  using enum Kind;
  return kind == kVjp || kind == kJvp || kind == kValueAndGrad || kind == kKeeping ||
         kind == kResume;
}

bool Recipe::is_derived() const {
  return std::ranges::any_of(
      steps, [](const Derivation& step) { return step.kind != Derivation::Kind::kOneBased; });
}

Op derive(const Op& op, const Derivation& step) { return kind_of(step).apply(op, step.names); }

Op build(const Recipe& recipe) {
  const auto stored = [&](const std::string& path) {
    const auto found = recipe.imports.find(path);
    return found != recipe.imports.end() ? std::optional(found->second) : std::nullopt;
  };
  Op op = read_op(recipe.source, recipe.name, Origin::kRecipe, {.read = stored});
  for (auto step = recipe.steps.begin(); step != recipe.steps.end(); ++step) {
    const bool recomputes =
        step->kind == Derivation::Kind::kResume &&
        std::any_of(step + 1, recipe.steps.end(), std::mem_fn(&Derivation::differentiates));
    op = recomputes ? resume_recomputing(op, step->names) : derive(op, *step);
  }
  return op;
}

Digest digest_of(const Recipe& recipe) { return Digest().add(serialize(recipe)); }

std::string serialize(const Recipe& recipe) {
  std::vector<Record> records{{"source", {recipe.source}}, {"name", {recipe.name}}};
  for (const auto& [path, source] : recipe.imports) records.push_back({"import", {path, source}});
  for (const Derivation& step : recipe.steps)
    records.push_back({std::string(kind_of(step).word), step.names});
  return kFormat.write(records);
}

Recipe parse_recipe(std::string_view text) {
  const std::vector<Record> records = kFormat.read(text);
  Recipe recipe{migrated(only_field(records, 0, "source")), only_field(records, 1, "name"), {}};
  for (const Record& record : std::span(records).subspan(2)) {
    if (record.word != "import") {
      recipe.steps.push_back(step_of(record));
      continue;
    }
    if (record.fields.size() != 2) kFormat.damaged("an import has a path and a text");
    recipe.imports.emplace(record.fields[0], record.fields[1]);
  }
  return recipe;
}

}  // namespace og
