#include "jit/lang/parse.h"

#include "jit/lang/parse_block.h"
#include "jit/lang/parse_term.h"

namespace og::lang {
namespace {

using Form = Output::Form;

constexpr std::array kFixedFormats{DType::kI8,  DType::kU8,   DType::kI16, DType::kI32,
                                   DType::kF16, DType::kBF16, DType::kF32, DType::kF64};

syntax::Shape parse_shape(Cursor& in, std::string_view hint) {
  const Span opening = in.expect("[", hint);
  syntax::Shape shape;
  in.list([&] {
    if (in.at("...") && !shape.leading && shape.sizes.empty()) {
      shape.leading = in.take();
    } else {
      shape.sizes.push_back(parse_term(in));
    }
  });
  in.close(opening, "put a ',' between sizes");
  if (in.at("["))
    fail(in.peek().span, "all the sizes go in one pair of brackets", "write 'x[N, M]'");
  return shape;
}

void parse_input_type(Cursor& in, syntax::Input& input) {
  constexpr const char* kHint = "write 'start[S + 1]: offsets of E'";
  if (in.accept("offsets")) {
    if (input.shape.sizes.empty()) fail(input.name, "offsets need an axis", kHint);
    in.expect("of", kHint);
    input.offsets_of = parse_term(in);
  }
  input.is_index = input.offsets_of || in.accept("index");
  input.type = input.is_index
                   ? Type::kInt
                   : parse_type(in, "an input is real, int, bool, index or 'offsets of E'");
}

syntax::Input parse_input(Cursor& in) {
  syntax::Input input{.name = in.expect_name("an input is 'x[N, M]', or 'x[]' for a scalar")};
  input.shape = parse_shape(
      in, concat("an input has a shape, as in ", quoted(concat(input.name.text, "[N]")), " or ",
                 quoted(concat(input.name.text, "[]")), "; attributes come after a ';'"));
  input.optional = in.accept("?");
  if (in.accept(":")) parse_input_type(in, input);
  if (in.at("?")) fail(in.peek().span, "the '?' goes right after the shape", "write 'k[N]?: int'");
  return input;
}

syntax::Attribute parse_attribute(Cursor& in) {
  constexpr std::string_view kHint =
      R"(an attribute is 'eps = 1e-3', 'size: int' or 'mode: "avg" | "max" = "avg"')";
  syntax::Attribute attribute{.name = in.expect_name(kHint)};
  if (in.at("[")) {
    if (in.peek(1).kind != Token::Kind::kNumber) {
      in.unexpected(
          "':' or '='",
          "inputs come before the ';', and a tuple's length is a number: 'stride[2] = 1'");
    }
    const Span opening = in.take();
    attribute.length = parse_term(in);
    in.close(opening, "a tuple has one axis: 'stride[2] = 1'");
  }
  if (!in.at(":") && !in.at("=")) in.unexpected("':' or '='", kHint);
  if (in.accept(":")) {
    if (in.at(Token::Kind::kString)) {
      do {
        if (!in.at(Token::Kind::kString)) in.unexpected("an option in quotes", kHint);
        in.make_room(attribute.options.size());
        attribute.options.push_back(in.take());
      } while (in.accept("|"));
    } else {
      attribute.type = parse_type(in, kHint);
    }
  }
  if (in.accept("=")) attribute.fallback = parse_term(in);
  return attribute;
}

bool accept_format(Cursor& in, syntax::Output& output) {
  for (const DType format : kFixedFormats) {
    if (!in.accept(name_of(format))) continue;
    output.format = format;
    output.type = type_of(format);
    return true;
  }
  return false;
}

syntax::Output parse_output(Cursor& in) {
  constexpr std::string_view kHint =
      "an output is 'y[N]', 'y[]' or 'y like x', with no brackets around several";
  syntax::Output output{.name = in.expect_name(kHint)};
  if (in.accept("updates")) {
    output.form = Form::kLike;
    output.updates = true;
    output.like = in.expect_name("write 'y updates x'");
    return output;
  }
  if (in.at("sum") || in.at("like")) {
    output.form = in.accept("sum") ? Form::kSumLike : Form::kLike;
    in.expect("like", "write 'y sum like x'");
    output.like = in.expect_name(kHint);
    output.wide = in.accept(":") && !accept_format(in, output);
    if (output.wide) {
      in.expect(
          "wide",
          "it has the type of its input; for another, give it a shape, or a format such as i32");
    }
    return output;
  }
  output.shape = parse_shape(in, kHint);
  output.form = output.shape.leading ? Form::kMapped : Form::kOwn;
  if (!in.accept(":")) return output;
  if (in.accept("like")) {
    output.like = in.expect_name("write 'y[N]: like x'");
  } else if (in.accept("wide")) {
    output.wide = true;
  } else if (in.accept("index")) {
    output.type = Type::kInt;
    output.is_index = true;
  } else if (!accept_format(in, output)) {
    output.type = parse_type(
        in, concat("an output is real, int, bool, index, wide, 'like x' or one of ",
                   join(kFixedFormats, ", ", [](DType format) { return name_of(format); })));
  }
  return output;
}

syntax::Op parse_op(Cursor& in) {
  constexpr std::string_view kHint = "write 'op name(inputs; attributes) -> outputs { ... }'";
  syntax::Op op{.name = in.expect_name(kHint)};
  const Span opening = in.expect("(", kHint);
  in.list([&] { op.inputs.push_back(parse_input(in)); });
  if (in.accept(";")) in.list([&] { op.attributes.push_back(parse_attribute(in)); });
  in.close(opening, kHint);
  in.expect("->", kHint);
  do {
    in.make_room(op.outputs.size());
    op.outputs.push_back(parse_output(in));
  } while (in.accept(","));
  op.body = parse_op_body(in);
  return op;
}

syntax::Parameter parse_parameter(Cursor& in) {
  constexpr std::string_view kHint = "a parameter is 'a', or 'v[N]' for an array";
  syntax::Parameter parameter{.name = in.expect_name(kHint)};
  if (in.at("[")) {
    syntax::Shape shape = parse_shape(in, kHint);
    if (shape.leading) {
      fail(*shape.leading, "a fn cannot map over '...'",
           "leave it out: the op maps its whole body");
    }
    parameter.shape = std::move(shape.sizes);
  }
  if (in.at(":") || in.at("=")) {
    in.unexpected("',' or ')'", "a parameter has the type of its argument, and no default");
  }
  return parameter;
}

syntax::Function parse_function(Cursor& in) {
  constexpr std::string_view kHint =
      "write 'fn name(a) = value' or 'fn name(a) { ...; return value }'";
  in.take_calls();
  syntax::Function function{.name = in.expect_name(kHint)};
  const Span opening = in.expect("(", kHint);
  in.list([&] { function.parameters.push_back(parse_parameter(in)); });
  in.close(opening, kHint);
  if (in.accept("=")) {
    function.results = parse_terms(in);
  } else if (in.at("{")) {
    parse_function_body(in, function);
  } else {
    in.unexpected("'=' or '{'", kHint);
  }
  function.calls = in.take_calls();
  return function;
}

}  // namespace

syntax::File parse(std::string_view source) {
  Cursor in(source);
  syntax::File file;
  std::map<std::pair<std::string_view, std::string_view>, int> defined_on;
  for (skip_separators(in); !in.at(Token::Kind::kEnd); skip_separators(in)) {
    if (in.at("let")) {
      file.constants.push_back(parse_declaration(in));
      continue;
    }
    if (in.accept("import")) {
      if (!in.at(Token::Kind::kString))
        in.unexpected("a path in quotes",
                      R"(write 'import "shapes.og"'; what is built in needs none)");
      file.imports.push_back(in.take());
      continue;
    }
    if (!in.at("op") && !in.at("fn")) {
      in.unexpected(
          "'op' or 'fn'",
          "source holds only ops, fns, constants and imports: 'op name(x[N]) -> y[N] { ... }'");
    }
    const std::string_view keyword = in.take().text;
    const Span name = in.peek().span;
    const auto [first, is_new] = defined_on.try_emplace({keyword, name.text}, name.line);
    if (!is_new) {
      fail(name,
           concat(keyword, ' ', quoted(name.text), " is already defined on line ", first->second),
           "choose another name");
    }
    if (keyword == "op") {
      file.ops.push_back(parse_op(in));
    } else {
      file.functions.emplace(name.text, parse_function(in));
    }
  }
  file.has_state = in.has_state();
  return file;
}

}  // namespace og::lang
