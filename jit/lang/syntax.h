// The syntax tree: what the user wrote, before names and types mean anything. It points into the
// source text, which must outlive it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "jit/ir/op.h"
#include "jit/lang/mistake.h"

namespace og::lang::syntax {

struct Range;

struct Term {
  enum class Kind : std::uint8_t {
    kLiteral,      // value
    kString,       // The span is the token.
    kName,         // head
    kElement,      // head[operands], or array[0][operands]
    kArray,        // [operands]
    kWholeAxis,    // `:` as an index
    kCall,         // head(operands)
    kReduction,    // head(operands[0] for ranges if operands[1]); the filter is optional
    kOperator,     // head, with one or two operands
    kComparison,   // operands[0] comparators[0] operands[1] ...
    kConditional,  // operands[0] if operands[1] else operands[2]
  };

  Kind kind = Kind::kLiteral;
  Span span;  // All of it.
  Span head;
  Scalar value;
  std::vector<Term> operands;
  std::vector<Term> array;  // What is indexed, unless that is a name.
  std::vector<Span> comparators;
  std::vector<Range> ranges;
  int height = 1;
};

struct Range {
  Span variable;
  std::optional<Term> low;
  bool includes_low = true;
  Term high;
  bool includes_high = false;
};

struct Statement;
using Block = std::vector<Statement>;

struct Let {
  Span name;
  std::vector<Range> ranges;  // Empty unless it names an array.
  Term value;
  bool is_var = false;
  bool is_kept = false;
};

/// `let a, b = f(x)`.
struct Unpack {
  std::vector<Span> names;
  std::vector<Term> values;
  bool is_var = false;
};

struct Acc {
  Span name;
  std::vector<Term> shape;
  Type type = Type::kReal;
};

struct Write {
  Term target;  // A kName or a kElement.
  Span sign;    // `=`, `+=`, `-=`, `max=` or `min=`.
  Term value;
  Update update = Update::kAdd;
};

struct For {
  std::vector<Range> ranges;
  Block body;
};

struct OrderedRange {
  Range range;
  bool reversed = false;
};

struct Scan {
  std::vector<OrderedRange> ranges;
  Block body;
};

struct Break {
  Span word;
};

struct If {
  Term condition;
  Block then_body;
  Block else_body;
};

struct Require {
  Term condition;
  std::string message;
};

struct Statement {
  std::variant<Let, Unpack, Acc, Write, For, Scan, Break, If, Require> node;
  Span start;
};

struct Shape {
  std::optional<Span> leading;  // The `...`.
  std::vector<Term> sizes;
};

struct Input {
  Span name;
  Shape shape;
  Type type = Type::kReal;
  bool optional = false;
  bool is_index = false;
  std::optional<Term> offsets_of;
};

struct Attribute {
  Span name;
  std::optional<Term> length;  // Of a tuple.
  std::optional<Type> type;
  std::vector<Span> options;
  std::optional<Term> fallback;
};

struct Output {
  Span name;
  og::Output::Form form = og::Output::Form::kOwn;
  Shape shape;
  Type type = Type::kReal;
  std::optional<Span> like;
  bool wide = false;
  bool is_index = false;
  std::optional<DType> format;
  bool updates = false;
};

struct Op {
  Span name;
  std::vector<Input> inputs;
  std::vector<Attribute> attributes;
  std::vector<Output> outputs;
  Block body;
};

struct Parameter {
  Span name;
  std::optional<std::vector<Term>> shape;  // Set for an array.
};

struct Function {
  Span name;
  std::vector<Parameter> parameters;
  std::optional<Block> body;  // Unset for `fn f(x) = result`.
  std::vector<Term> results;
  std::vector<Span> calls;  // The name of each function that it calls.
};

struct File {
  std::vector<Op> ops;
  std::map<std::string_view, Function> functions;
  Block constants;
  std::vector<Span> imports;  // String tokens.
  bool has_state = false;     // It holds a `scan` or a `var`.
};

}  // namespace og::lang::syntax
