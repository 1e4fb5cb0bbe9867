// The text of a recipe is a first line with the version, then a record on each line:
//
//   opgraft-recipe 1
//   source 48:op scale(x[...], a[...]) -> y[...] { y = a * x }
//   name 5:scale
//   vjp 1:x 1:a
//   end 10:4130228846
//
// An `import` record, with a path and a text, follows the name for each imported file.
//
// A record is a word and its fields. A field is a length in bytes, a colon and those bytes, so
// nothing is escaped. The last record holds the 32-bit FNV-1a hash of all that comes before it.
//
// Pickles keep this text for ever, so none of it may change. A new kind of step is a new word,
// which leaves every other recipe readable by older releases. The version is for what that cannot
// express, such as a change in the meaning of a source.
#include "jit/derive/recipe.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "jit/derive/batch.h"
#include "jit/derive/jvp.h"
#include "jit/derive/select.h"
#include "jit/derive/value_and_grad.h"
#include "jit/derive/vjp.h"
#include "jit/derive/without.h"
#include "jit/lang/catalogue.h"
#include "jit/lang/read.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr std::string_view kMagic = "opgraft-recipe ";
constexpr std::size_t kVersion = 1;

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
constexpr std::array<StepKind, 7> kStepKinds{{{"vjp", vjp},
                                              {"jvp", jvp},
                                              {"batch", batch},
                                              {"select", select_outputs},
                                              {"without", without},
                                              {"one_based", one_based},
                                              {"value_and_grad", value_and_grad}}};

const StepKind& kind_of(const Derivation& step) {
  return kStepKinds.at(static_cast<std::size_t>(step.kind));
}

/// Not a Digest, which is free to change between releases.
std::string checksum(std::string_view text) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return std::to_string(hash);
}

void add_record(std::string& text, std::string_view word, const std::vector<std::string>& fields) {
  text += word;
  for (const std::string& field : fields) text += concat(' ', field.size(), ':', field);
  text += '\n';
}

[[noreturn]] void damaged(std::string_view how) {
  throw ArgumentError(concat("the saved op is damaged: ", how));
}

[[noreturn]] void too_new(std::string_view what) {
  throw ArgumentError(concat("the saved op needs a later release of opgraft: ", what));
}

struct Record {
  std::string_view word;
  std::vector<std::string> fields;
};

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  /// All but the last, once the checksum has vouched for them.
  std::vector<Record> records() {
    if (!skip(kMagic)) throw ArgumentError("the text is not a saved op");
    const std::size_t version = number();
    expect("\n", "the end of the line");
    if (version == 0) damaged("its version is 0");
    if (version > kVersion) {
      too_new(concat("its version is ", version, ", and this release reads up to ", kVersion));
    }
    std::vector<Record> records;
    while (true) {
      const std::string_view before = text_.substr(0, at_);
      Record next = record();
      if (next.word == "end") {
        if (next.fields != std::vector{checksum(before)}) damaged("its checksum does not match");
        if (at_ != text_.size()) damaged("there is more text after its end");
        return records;
      }
      records.push_back(std::move(next));
    }
  }

 private:
  Record record() {
    Record record{take(std::min(text_.find_first_of(" \n", at_), text_.size()) - at_), {}};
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
    if (length > text_.size() - at_) damaged("it is cut short");
    at_ += length;
    return text_.substr(at_ - length, length);
  }

  bool skip(std::string_view wanted) {
    if (!text_.substr(at_).starts_with(wanted)) return false;
    at_ += wanted.size();
    return true;
  }

  void expect(std::string_view wanted, std::string_view description) {
    if (at_ == text_.size()) damaged("it is cut short");
    if (!skip(wanted)) damaged(concat("expected ", description, " at byte ", at_));
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

std::string only_field(const std::vector<Record>& records, std::size_t at, std::string_view word) {
  if (at >= records.size() || records[at].word != word || records[at].fields.size() != 1) {
    damaged(concat("it has no ", word));
  }
  return records[at].fields.front();
}

Derivation step_of(const Record& record) {
  for (std::size_t kind = 0; kind < kStepKinds.size(); ++kind) {
    if (kStepKinds.at(kind).word == record.word) {
      return {static_cast<Derivation::Kind>(kind), record.fields};
    }
  }
  too_new(concat("this release has no step '", record.word, "'"));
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
  for (const Derivation& step : recipe.steps) op = derive(op, step);
  return op;
}

Digest digest_of(const Recipe& recipe) { return Digest().add(serialize(recipe)); }

std::string serialize(const Recipe& recipe) {
  std::string text = concat(kMagic, kVersion, '\n');
  add_record(text, "source", {recipe.source});
  add_record(text, "name", {recipe.name});
  for (const auto& [path, source] : recipe.imports) add_record(text, "import", {path, source});
  for (const Derivation& step : recipe.steps) add_record(text, kind_of(step).word, step.names);
  add_record(text, "end", {checksum(text)});
  return text;
}

Recipe parse_recipe(std::string_view text) {
  const std::vector<Record> records = Reader(text).records();
  Recipe recipe{migrated(only_field(records, 0, "source")), only_field(records, 1, "name"), {}};
  for (const Record& record : std::span(records).subspan(2)) {
    if (record.word != "import") {
      recipe.steps.push_back(step_of(record));
      continue;
    }
    if (record.fields.size() != 2) damaged("an import has a path and a text");
    recipe.imports.emplace(record.fields[0], record.fields[1]);
  }
  return recipe;
}

}  // namespace og
