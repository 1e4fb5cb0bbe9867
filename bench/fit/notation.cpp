#include "bench/fit/notation.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "jit/call/bind.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og::fit {
namespace {

struct TargetField {
  std::string_view name;
  int Target::*member;
};
constexpr std::array<TargetField, 8> kTargetFields{{
    {"architecture", &Target::architecture},
    {"processors", &Target::processors},
    {"threads_per_processor", &Target::threads_per_processor},
    {"blocks_per_processor", &Target::blocks_per_processor},
    {"registers_per_processor", &Target::registers_per_processor},
    {"shared_bytes_per_processor", &Target::shared_bytes_per_processor},
    {"l2_bytes", &Target::l2_bytes},
    {"vector_bytes", &Target::vector_bytes},
}};

struct Digit {
  char letter;
  int Split::*member;
};
constexpr char kSpread = 'p';
constexpr std::array<Digit, 4> kDigits{
    {{'s', &Split::serial}, {'u', &Split::unroll}, {'t', &Split::threads}, {'v', &Split::vector}}};

void expect(bool is_readable, std::string_view what, const std::string& text) {
  if (!is_readable) throw ArgumentError(concat("cannot read the ", what, " '", text, "'"));
}

std::string write_layout(const Layout& layout) {
  std::string text(name_of(layout.dtype));
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis)
    text += concat(' ', layout.shape[axis], ' ', layout.strides[axis]);
  return text;
}

DType read_dtype(const std::string& name) {
  for (int number = 0; number <= static_cast<int>(DType::kF64); ++number) {
    if (const auto dtype = static_cast<DType>(number); name_of(dtype) == name) return dtype;
  }
  throw ArgumentError(concat("cannot read the type '", name, "'"));
}

Layout read_layout(std::istream& words) {
  std::string name;
  words >> name;
  Layout layout{read_dtype(name)};
  for (std::int64_t length = 0, stride = 0; words >> length >> stride;) {
    layout.shape.push_back(length);
    layout.strides.push_back(stride);
  }
  return layout;
}

Split read_split(std::istream& letters, const std::string& text) {
  Split split;
  for (char letter = 0; letters >> letter;) {
    if (letter == kSpread) {
      split.spread = true;
      continue;
    }
    const auto* digit = std::ranges::find(kDigits, letter, &Digit::letter);
    expect(digit != kDigits.end() && letters >> split.*digit->member && split.*digit->member > 0,
           "placement", text);
  }
  return split;
}

}  // namespace

std::string write_target(const Target& target) {
  std::string text = target.is_cuda() ? "cuda" : "cpu";
  for (const auto& [name, member] : kTargetFields) {
    if (target.*member != 0) text += concat(' ', name, ' ', target.*member);
  }
  return text;
}

Target read_target(const std::string& text) {
  std::istringstream words(text);
  std::string word;
  expect(words >> word && (word == "cuda" || word == "cpu"), "target", text);
  Target target{.kind = word == "cuda" ? Target::Kind::kCuda : Target::Kind::kCpu};
  while (words >> word) {
    const auto* field = std::ranges::find(kTargetFields, word, &TargetField::name);
    expect(field != kTargetFields.end() && words >> target.*field->member, "target", text);
  }
  return target;
}

std::string write_call(const Call& call) {
  std::vector<std::string> parts;
  for (const Layout& layout : call.inputs) parts.push_back("input " + write_layout(layout));
  for (const Layout& layout : call.outputs) parts.push_back("output " + write_layout(layout));
  for (const auto& [name, value] : call.integers)
    parts.push_back(concat("integer ", name, ' ', value));
  return join(parts, "; ");
}

Call read_call(const Op& op, const std::string& text) {
  Call call;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ';');) {
    std::istringstream words(part);
    std::string word;
    words >> word;
    if (word == "input" || word == "output") {
      (word == "input" ? call.inputs : call.outputs).push_back(read_layout(words));
    } else {
      expect(word == "integer" && words >> word && words >> call.integers[word], "call", text);
    }
  }
  if (call.outputs.size() != op.outputs.size())
    throw ArgumentError(concat(op.name, " no longer has ", call.outputs.size(), " outputs"));
  return bind_call(op, call.inputs, attributes_of(op, call), choices_of(call));
}

std::string write_placement(const Placement& placement) {
  std::string text = concat(placement.smallest_block);
  for (const std::size_t axis : placement.order) {
    const Split& split = placement.splits[axis];
    text += concat(' ', axis);
    if (split.spread) text += kSpread;
    for (const auto& [letter, member] : kDigits) {
      if (split.*member != 1) text += concat(letter, split.*member);
    }
  }
  ensure(read_placement(text) == placement, "the notation has every field of a placement");
  return text;
}

Placement read_placement(const std::string& text) {
  std::istringstream words(text);
  Placement placement;
  expect(words >> placement.smallest_block && placement.smallest_block > 0, "placement", text);
  std::map<std::size_t, Split> splits;
  for (std::string word; words >> word;) {
    std::istringstream letters(word);
    std::size_t axis = 0;
    expect(letters >> axis && !splits.contains(axis), "placement", text);
    placement.order.push_back(axis);
    splits[axis] = read_split(letters, text);
  }
  for (const auto& [axis, split] : splits) {
    expect(axis == placement.splits.size(), "placement", text);
    placement.splits.push_back(split);
  }
  return placement;
}

}  // namespace og::fit
