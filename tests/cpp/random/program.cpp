#include "tests/cpp/random/program.h"

#include <algorithm>
#include <deque>

#include "jit/call/layout.h"
#include "jit/support/text.h"
#include "tests/cpp/random/functions.h"
#include "tests/cpp/random/motifs.h"
#include "tests/cpp/random/statements.h"

namespace og::test {
namespace {

using Int = std::int64_t;

/// One seed in this many starts with a motif. They take turns, so that a short run has them all.
constexpr std::uint64_t kSeedsPerMotif = 3;

constexpr std::string_view kAttributes = R"(gain: real = 1, radius = 1, step: int, up = 1,
    flip = false, mode: "first" | "second" = "first")";
constexpr std::string_view kTuples = ", seed = 7, taps[2] = [1, 2], weights[3] = 0.25";
constexpr std::string_view kConstants = "let HALF = 0.5\nlet TABLE = [[HALF, -1], [0.25, 2]]\n";
constexpr std::string_view kRequirements = R"(  require radius >= 0 and gain > 0, "out of range"
  require N >= 0 and step > 0 and up > 0, "too small"
)";

Int value_of(const std::string& part, const Sizes& sizes) {
  if (part.empty()) return 1;
  return sizes.contains(part) ? sizes.at(part) : std::stoll(part);
}

/// Chooses the signature, and has the body written.
class Author {
 public:
  explicit Author(std::uint64_t seed) : dice_(seed) {
    const std::uint64_t place = seed % kSeedsPerRound;
    program_.works_in_place = place >= kFirstSeedInPlace;
    program_.is_ragged = place >= kFirstRaggedSeed;
    program_.has_scans = program_.is_ragged ? seed % 5 == 4 : place >= kFirstSeedWithScans;
    program_.reads_sign_of_zero = !program_.is_ragged && place >= kFirstSeedWithSignedZeros;
    if (place < kFirstSeedWithScans && seed % kSeedsPerMotif == 0)
      motif_ = &motifs()[seed / kSeedsPerMotif % motifs().size()];
  }

  Program write() && {
    choose_attributes();
    choose_leading();
    motif_ != nullptr ? write_motif() : write_freely();
    const std::string op =
        concat("op drawn(", join(program_.inputs, ", ", &Array::declaration), ";\n    ",
               kAttributes, program_.works_in_place ? kTuples : "", ")\n    -> ",
               join(outputs_, ", "), " {\n", kRequirements, statements_.text(), "}\n");
    const std::string functions =
        concat(functions_called_in(op, dice_), program_.works_in_place ? kConstants : "");
    program_.source = dice_.chance(0.8) ? op + functions : functions + op;
    return std::move(program_);
  }

 private:
  void choose_attributes() {
    program_.coarse = dice_.chance(0.35);
    program_.sizes = {{"radius", dice_.between(0, 2)},
                      {"step", dice_.between(1, 3)},
                      {"up", dice_.between(1, 3)}};
    program_.other_attributes = {
        {"gain", program_.coarse ? dice_.pick({0.25, 0.75, 1.0}) : 0.25 + dice_.fraction()},
        {"flip", dice_.chance(0.5)},
        {"mode", std::string(dice_.pick({"first", "second"}))}};
  }

  void choose_leading() {
    mapped_ = dice_.chance(0.3);
    // A motif's own sizes leave room for little more.
    const int rank = mapped_ ? dice_.between(0, motif_ != nullptr ? 1 : 2) : 0;
    for (int axis = 0; axis < rank; ++axis) {
      const Int extent =
          motif_ != nullptr ? dice_.between(1, 3) : dice_.pick({1, 2, 3, 4, 5, 8, 33});
      program_.leading.push_back(dice_.chance(0.04) ? 0 : extent);
    }
    scope_.trips = std::max<Int>(element_count(program_.leading), 1);
  }

  void write_motif() {
    program_.motif = motif_->name;
    for (const auto& [name, choices] : motif_->sizes) {
      program_.sizes[name] = dice_.pick(choices);
      scope_.size_names.push_back(name);
    }
    set_inputs(inputs_of(*motif_));
    for (std::string output : motif_->outputs) {
      const std::size_t shape = output.find('[');
      if (mapped_ && shape != std::string::npos && dice_.chance(0.7)) {
        output.insert(shape + 1, output[shape + 1] == ']' ? "..." : "..., ");
      }
      outputs_.push_back(std::move(output));
    }
    statements_.fill_in(motif_->body, scope_);
    if (program_.inputs[0].type == Type::kReal && dice_.chance(0.2)) write_stage();
  }

  void write_freely() {
    choose_sizes();
    set_inputs(choose_inputs());
    for (int stage = dice_.pick({1, 1, 1, 2}); stage > 0; --stage) {
      if (program_.has_scans) {
        statements_.write_with_scans(declare_output(), scope_);
      } else if (scope_.cuts != nullptr && dice_.chance(0.7)) {
        statements_.write_by_segments(declare_output(), scope_);
      } else {
        write_stage();
      }
    }
  }

  void choose_sizes() {
    scope_.size_names = {"N", "M", "C", "D"};
    scope_.size_names.resize(dice_.between(1, 4));
    dice_.shuffle(scope_.size_names);
    // Some trips are left for inner loops.
    Int room = kMostTrips / 5 / scope_.trips;
    for (const std::string& name : scope_.size_names) {
      Int size = dice_.pick(
          {1, 2, 3, 3, 4, 4, 5, 7, 8, 12, 13, 16, 31, 32, 33, 64, 96, 131, 256, 300, 1028, 2053});
      while (size > room) size = dice_.between(1, static_cast<int>(std::min<Int>(room, 8)));
      room /= size;
      program_.sizes[name] = dice_.chance(0.03) ? 0 : size;
    }
  }

  std::vector<Array> choose_inputs() {
    // The first two name every size between them.
    std::vector<Array> inputs{{.name = "x"}, {.name = dice_.chance(0.9) ? "w" : "cos"}};
    for (const std::string& name : scope_.size_names) {
      const bool in_first = inputs[0].shape.empty() || dice_.chance(0.7);
      if (in_first) inputs[0].shape.push_back({name});
      if (!in_first || dice_.chance(0.5)) inputs[1].shape.push_back({name});
    }
    if (dice_.chance(0.3)) dice_.shuffle(inputs[1].shape);
    for (int more = dice_.between(0, 2); more > 0; --more) {
      inputs.push_back({expressions_.fresh("u"),
                        dice_.chance(0.4) ? Type::kInt : expressions_.any_type(),
                        expressions_.shape(dice_.between(0, 3), scope_)});
    }
    const Extent indexed{dice_.pick(scope_.size_names)};
    if (indexed.value(program_.sizes) > 0 && dice_.chance(0.3)) {
      inputs.push_back({.name = "rows",
                        .type = Type::kInt,
                        .shape = expressions_.shape(dice_.pick({0, 1, 1, 1}), scope_),
                        .indexes = indexed,
                        .is_declared = program_.is_ragged});
    }
    if (program_.is_ragged && dice_.chance(program_.works_in_place ? 0.2 : 0.8)) {
      program_.sizes["S"] = dice_.pick({0, 1, 2, 5, 9, 9, 20, 20});
      scope_.size_names.emplace_back("S");
      const auto length = [&](const Extent& axis) { return axis.value(program_.sizes); };
      inputs.push_back({.name = "cuts",
                        .type = Type::kInt,
                        .shape = {{"S", "", true}},
                        .cuts = std::ranges::max(inputs[0].shape, {}, length),
                        .is_declared = dice_.chance(0.6)});
    }
    return inputs;
  }

  void set_inputs(std::vector<Array> inputs) {
    program_.inputs = std::move(inputs);
    for (Array& input : program_.inputs) {
      input.is_input = true;
      input.mapped = mapped_ && (&input == program_.inputs.data() || dice_.chance(0.5));
      if (input.cuts) {
        scope_.cuts = &input;
      } else {
        (input.indexes ? scope_.trusted : scope_.readable).push_back(&input);
      }
    }
  }

  Array& declare_output() {
    Array& output = arrays_.emplace_back(Array{.name = expressions_.fresh("y")});
    const bool must_be_real = outputs_.empty();
    const Array& model =
        program_.inputs[dice_.chance(0.5) ? 0 : dice_.below(program_.inputs.size())];
    const bool may_update = program_.works_in_place && model.type != Type::kInt &&
                            (model.type == Type::kReal || !must_be_real) &&
                            (!mapped_ || &model == program_.inputs.data());
    if (may_update && dice_.chance(0.7)) {
      output = {.name = output.name,
                .type = model.type,
                .shape = model.shape,
                .updates = true,
                .replacing = dice_.pick({0.0, 0.5, 1.0, 1.0})};
      outputs_.push_back(concat(output.name, " updates ", model.name));
      return output;
    }
    std::string declared;
    if (dice_.chance(0.3) && (model.type == Type::kReal || !must_be_real)) {
      output.type = model.type;
      output.shape = model.shape;
      const bool may_be_broadcast = mapped_ && &model != program_.inputs.data();
      declared = concat(output.name, may_be_broadcast || dice_.chance(0.2) ? " sum" : "", " like ",
                        model.name);
    } else {
      if (!must_be_real) output.type = expressions_.any_type();
      output.shape = expressions_.shape(dice_.between(0, 3), scope_);
      output.mapped = mapped_ && dice_.chance(0.7);
      declared = output.declaration();
      if (output.type == Type::kReal && model.type == Type::kReal && dice_.chance(0.1)) {
        outputs_.push_back(concat(declared, ": like ", model.name));
        return output;
      }
    }
    if (output.type == Type::kReal && dice_.chance(0.1)) {
      declared += program_.works_in_place && dice_.chance(0.7) ? ": f64" : ": wide";
    }
    outputs_.push_back(declared);
    return output;
  }

  /// Writes one or two outputs, which later stages may read.
  void write_stage() {
    std::vector<Array*> outputs{&declare_output()};
    if (dice_.chance(0.35)) outputs.push_back(&declare_output());
    statements_.write(outputs, scope_);
  }

  Dice dice_;
  Program program_;
  Expressions expressions_{dice_, program_};
  Statements statements_{dice_, expressions_};
  const Motif* motif_ = nullptr;
  bool mapped_ = false;
  Scope scope_;
  std::deque<Array> arrays_;
  std::vector<std::string> outputs_;
};

}  // namespace

std::string Extent::text() const {
  return concat(major, minor.empty() ? "" : " * " + minor, plus_one ? " + 1" : "");
}

Int Extent::value(const Sizes& sizes) const {
  return value_of(major, sizes) * value_of(minor, sizes) + (plus_one ? 1 : 0);
}

std::string Array::declaration() const {
  std::vector<std::string> axes(mapped ? 1 : 0, "...");
  for (const Extent& extent : shape) axes.push_back(extent.text());
  const std::string kind = !is_declared ? std::string(name_of(type))
                           : cuts       ? "offsets of " + cuts->text()
                                        : "index";
  return concat(name, '[', join(axes, ", "), ']', type == Type::kReal ? "" : ": " + kind);
}

Attributes Program::attributes() const {
  Attributes all = other_attributes;
  for (const char* name : {"radius", "step", "up"}) all[name] = sizes.at(name);
  return all;
}

Program random_program(std::uint64_t seed) { return Author(seed).write(); }

}  // namespace og::test
