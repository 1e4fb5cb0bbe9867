#include "tests/cpp/random/program.h"

#include <algorithm>
#include <deque>

#include "jit/ir/layout.h"
#include "jit/support/text.h"
#include "tests/cpp/random/expressions.h"

namespace og::test {
namespace {

using Int = std::int64_t;

Int value_of(const std::string& part, const Sizes& sizes) {
  if (part.empty()) return 1;
  return sizes.contains(part) ? sizes.at(part) : std::stoll(part);
}

std::string declaration(const Array& array) {
  std::vector<std::string> axes(array.mapped ? 1 : 0, "...");
  for (const Extent& extent : array.shape) axes.push_back(extent.text());
  return concat(array.name, '[', join(axes, ", "), ']',
                array.type == Type::kReal ? "" : concat(": ", name_of(array.type)));
}

/// What a block may add to, and how often the block that declares it runs.
struct Target {
  Array* array;
  Int declared_trips;
};
using Targets = std::vector<Target>;

class Writer {
 public:
  explicit Writer(std::uint64_t seed) : dice_(seed), expressions_(dice_, program_.sizes) {}

  Program write() && {
    Scope scope;
    choose_sizes(scope);
    choose_inputs(scope);
    program_.attributes = {{"gain", 0.25 + dice_.fraction()},
                           {"radius", Int{dice_.between(0, 2)}},
                           {"flip", dice_.chance(0.5)},
                           {"mode", std::string(dice_.pick({"first", "second"}))}};
    for (int stage = dice_.pick({1, 1, 1, 2}); stage > 0; --stage) write_stage(scope);
    program_.source = concat(
        "op drawn(", join(program_.inputs, ", ", declaration),
        ";\n    gain = 1.0, radius = 1, flip = false, mode: \"first\" | \"second\" = \"first\")\n"
        "    -> ",
        join(outputs_, ", "), " {\n  require radius >= 0 and gain > 0, \"out of range\"\n", body_,
        "}\n", kHelperFunctions);
    return std::move(program_);
  }

 private:
  void choose_sizes(Scope& scope) {
    if (dice_.chance(0.3)) {
      mapped_ = true;
      for (int axis = dice_.between(0, 2); axis > 0; --axis) {
        program_.leading.push_back(dice_.chance(0.04) ? 0 : dice_.pick({1, 2, 3, 4, 5, 8, 33}));
      }
    }
    scope.trips = std::max<Int>(element_count(program_.leading), 1);
    size_names_ = {"N", "M", "C", "D"};
    size_names_.resize(dice_.between(1, 4));
    dice_.shuffle(size_names_);
    // Some trips are left for inner loops.
    Int room = kMostTrips / 5 / scope.trips;
    for (const std::string& name : size_names_) {
      Int size = dice_.pick(
          {1, 2, 3, 3, 4, 4, 5, 7, 8, 12, 13, 16, 31, 32, 33, 64, 96, 131, 256, 300, 1028});
      while (size > room) size = dice_.between(1, static_cast<int>(std::min<Int>(room, 8)));
      room /= size;
      program_.sizes[name] = dice_.chance(0.03) ? 0 : size;
    }
  }

  /// As large as the loops in scope can afford to sweep.
  std::vector<Extent> choose_shape(int rank, Scope scope) {
    std::vector<Extent> shape;
    std::vector<std::string> names = size_names_;
    dice_.shuffle(names);
    for (int axis = 0; axis < rank; ++axis) {
      Extent extent{names[axis % names.size()]};
      switch (dice_.between(0, 13)) {
        case 0: extent = {dice_.pick({"2", "3", "4", "8"})}; break;
        case 1: extent.minor = dice_.pick(size_names_); break;
        case 2: extent.minor = "2"; break;
        case 3: extent.plus_one = true; break;
        default: break;
      }
      if (!expressions_.affords(extent, scope)) continue;
      scope.trips *= std::max<Int>(extent.value(program_.sizes), 1);
      shape.push_back(extent);
    }
    return shape;
  }

  Type choose_type() {
    return dice_.chance(0.75) ? Type::kReal : dice_.pick({Type::kInt, Type::kInt, Type::kBool});
  }

  void choose_inputs(Scope& scope) {
    // The first two name every size between them.
    Array first{.name = "x", .mapped = mapped_, .is_input = true};
    Array second{.name = "w", .mapped = mapped_ && dice_.chance(0.5), .is_input = true};
    for (const std::string& name : size_names_) {
      const bool in_first = first.shape.empty() || dice_.chance(0.7);
      if (in_first) first.shape.push_back({name});
      if (!in_first || dice_.chance(0.5)) second.shape.push_back({name});
    }
    if (dice_.chance(0.3)) dice_.shuffle(second.shape);
    program_.inputs = {first, second};
    for (int more = dice_.between(0, 2); more > 0; --more) {
      program_.inputs.push_back(
          {expressions_.fresh('u'), dice_.chance(0.4) ? Type::kInt : choose_type(),
           choose_shape(dice_.between(0, 3), scope), mapped_ && dice_.chance(0.5), true});
    }
    for (Array& input : program_.inputs) scope.readable.push_back(&input);
  }

  Target declare_output(const Scope& scope) {
    Array& output = arrays_.emplace_back(Array{.name = expressions_.fresh('y')});
    if (dice_.chance(0.3)) {
      const std::size_t model = dice_.pick({0, 0, 1});
      output.shape = program_.inputs[model].shape;
      outputs_.push_back(concat(output.name, model == 0 ? " like x" : " sum like w"));
    } else {
      if (!outputs_.empty()) output.type = choose_type();
      output.shape = choose_shape(dice_.between(0, 3), scope);
      output.mapped = mapped_ && dice_.chance(0.7);
      const bool wide = output.type == Type::kReal && dice_.chance(0.1);
      outputs_.push_back(declaration(output) + (wide ? ": wide" : ""));
    }
    return {&output, scope.trips};
  }

  /// Writes one or two outputs, which later stages may read.
  void write_stage(Scope& scope) {
    Targets targets{declare_output(scope)};
    if (dice_.chance(0.35)) targets.push_back(declare_output(scope));
    if (dice_.chance(0.25)) definition(scope, {}, 2);
    if (dice_.chance(0.45)) {
      assign(*targets[0].array, {}, scope, {targets.begin() + 1, targets.end()});
    } else {
      for (int nests = dice_.pick({1, 1, 2}); nests > 0; --nests)
        nest(targets[0], scope, targets, 2);
    }
    if (targets.size() > 1 && targets[1].array->terms == 0)
      nest(targets[1], scope, {targets[1]}, 1);
    for (const Target& target : targets) scope.readable.push_back(target.array);
  }

  /// Writes each element with `=`, one loop at a time.
  void assign(Array& output, std::vector<std::string> indices, Scope scope, const Targets& others) {
    if (dice_.chance(0.4)) definition(scope, others, 1);
    if (!others.empty() && dice_.chance(0.4)) add(others[0], scope);
    if (indices.size() < output.shape.size()) {
      const Extent& extent = output.shape[indices.size()];
      const bool mixed_radix = !extent.minor.empty() && dice_.chance(0.6);
      std::string ranges =
          expressions_.range_over(mixed_radix ? Extent{extent.major} : extent, scope);
      indices.push_back(scope.counters.back().name);
      if (mixed_radix) {
        ranges += ", " + expressions_.range_over({extent.minor}, scope);
        indices.back() += concat(" * ", extent.minor, " + ", scope.counters.back().name);
      }
      block("for " + ranges, [&] { assign(output, indices, scope, others); });
      return;
    }
    const auto store = [&] {
      line(output.name, indices.empty() ? "" : concat('[', join(indices, ", "), ']'), " = ",
           expressions_.value_to_write(output.type, scope, dice_.between(1, 3)));
    };
    dice_.chance(0.2) ? branch(scope, store) : store();
  }

  /// Loops over most axes of `target`, and perhaps more, around writes to it.
  void nest(const Target& target, Scope scope, const Targets& targets, int depth) {
    std::vector<Extent> axes = target.array->shape;
    if (dice_.chance(0.3)) dice_.shuffle(axes);
    std::vector<std::string> ranges;
    if (dice_.chance(0.3)) ranges.push_back(expressions_.range(scope));
    for (const Extent& extent : axes) {
      if (!expressions_.affords(extent, scope) || dice_.chance(0.15)) continue;
      ranges.push_back(expressions_.range_over(extent, scope));
    }
    if (ranges.empty() || dice_.chance(0.3)) ranges.push_back(expressions_.range(scope));
    block("for " + join(ranges, ", "), [&] { fill(target, scope, targets, depth); });
  }

  void fill(const Target& target, Scope scope, const Targets& targets, int depth) {
    while (dice_.chance(0.4)) definition(scope, targets, depth - 1);
    if (depth > 0 && dice_.chance(0.25)) {
      Scope inner = scope;
      const std::string range = expressions_.range(inner);
      block("for " + range, [&] { fill(target, inner, targets, depth - 1); });
    } else if (depth > 0 && dice_.chance(0.2)) {
      branch(scope, [&] { fill(target, scope, targets, depth - 1); });
    } else {
      add(target, scope);
    }
    if (dice_.chance(0.25)) add(dice_.pick(targets), scope);
  }

  void add(const Target& target, const Scope& scope) {
    Array& array = *target.array;
    const Element element = expressions_.element(array, scope, 2);
    array.terms += std::max<Int>(scope.trips / target.declared_trips / element.spread, 1);
    const char* sign = array.type != Type::kBool && dice_.chance(0.2) ? " -= " : " += ";
    const auto write = [&] {
      line(element.text, sign, expressions_.value_to_write(array.type, scope, dice_.between(1, 2)));
    };
    element.exists ? write() : block(concat("if inside(", element.text, ')'), write);
  }

  /// A `let`, an array, or an accumulator with all its writes.
  void definition(Scope& scope, Targets targets, int depth) {
    const std::string name = expressions_.fresh('v');
    const int kind = dice_.between(0, depth >= 0 ? 9 : 5);
    const auto let = [&](std::vector<std::string>& names, const std::string& value) {
      line("let ", name, " = ", value);
      names.push_back(name);
    };
    if (kind <= 1) return let(scope.reals, expressions_.value(Type::kReal, scope, 2));
    if (kind <= 3) return let(scope.ints, expressions_.value(Type::kInt, scope, 2));
    if (kind == 4) return let(scope.bools, expressions_.value(Type::kBool, scope, 1));
    if (kind == 5) {
      let(scope.exact_reals, expressions_.exact(scope, 2));
      return scope.reals.push_back(name);
    }
    Array& array = arrays_.emplace_back(
        Array{name, choose_type(), choose_shape(dice_.pick({0, 0, 1, 1, 2}), scope)});
    if (kind == 6 && !array.shape.empty()) {
      Scope inner = scope;
      const std::string ranges = join(array.shape, ", ", [&](const Extent& extent) {
        return expressions_.range_over(extent, inner);
      });
      line("let ", name, '[', ranges, "] = ", expressions_.value(array.type, inner, 2));
    } else {
      std::string declared = declaration(array);
      if (array.shape.empty()) declared.erase(name.size(), 2);
      line("acc ", declared);
      targets.push_back({&array, scope.trips});
      nest(targets.back(), scope, targets, depth);
    }
    scope.readable.push_back(&array);
  }

  template <class Body>
  void branch(const Scope& scope, const Body& body) {
    block("if " + expressions_.value(Type::kBool, scope, 1), body);
    if (dice_.chance(0.5)) block("else", body);
  }

  template <class Body>
  void block(const std::string& head, const Body& body) {
    line(head, " {");
    ++indentation_;
    body();
    --indentation_;
    line('}');
  }

  template <class... Pieces>
  void line(const Pieces&... pieces) {
    body_ += concat(std::string(2 * indentation_, ' '), pieces..., '\n');
  }

  Dice dice_;
  Program program_;
  Expressions expressions_;
  bool mapped_ = false;
  std::vector<std::string> size_names_;
  std::deque<Array> arrays_;
  std::vector<std::string> outputs_;
  std::string body_;
  std::size_t indentation_ = 1;
};

}  // namespace

std::string Extent::text() const {
  return concat(major, minor.empty() ? "" : " * " + minor, plus_one ? " + 1" : "");
}

Int Extent::value(const Sizes& sizes) const {
  return value_of(major, sizes) * value_of(minor, sizes) + (plus_one ? 1 : 0);
}

Program random_program(std::uint64_t seed) { return Writer(seed).write(); }

}  // namespace og::test
