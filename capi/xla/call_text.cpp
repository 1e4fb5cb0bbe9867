// The first line is a tag and then numbers: the options; each input's format, rank and shape; each
// output's format; and each attribute's value, with a real as its bits, or as "?" if it is left to
// each run. Then comes "=", an output and an input for each overwrite. The op's recipe follows.
#include "capi/xla/call_text.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "jit/call/bind.h"
#include "jit/call/layout.h"
#include "jit/support/text.h"

namespace og::xla {
namespace {

constexpr std::string_view kOnCpu = "opgraft-1-cpu";
constexpr std::string_view kOnGpu = "opgraft-1-gpu";
constexpr std::string_view kLeftOut = " ?";
constexpr std::string_view kOverwrites = " =";
constexpr std::string_view kFast = " fast";

[[noreturn]] void unreadable() {
  throw ArgumentError("this XLA program is damaged, or was made with another version of opgraft");
}

class NumberReader {
 public:
  explicit NumberReader(std::string_view line) : rest_(line) {}

  std::int64_t next() {
    if (!rest_.starts_with(' ')) unreadable();
    std::int64_t number = 0;
    const auto [end, error] =
        std::from_chars(rest_.data() + 1, rest_.data() + rest_.size(), number);
    if (error != std::errc{}) unreadable();
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

  bool skip(std::string_view mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  template <class Small>
  Small next_up_to(Small largest) {
    const std::int64_t number = next();
    if (number < 0 || number > static_cast<std::int64_t>(largest)) unreadable();
    return static_cast<Small>(number);
  }

 private:
  std::string_view rest_;
};

bool is_row_major(const Layout& layout) {
  const Layout dense = row_major(layout.dtype, layout.shape);
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] != dense.strides[axis]) {
      return element_count(layout.shape) == 0;
    }
  }
  return true;
}

AttributeValue read_value(const Attribute& attribute, NumberReader& numbers) {
  if (!attribute.options.empty()) {
    return attribute.options[numbers.next_up_to(attribute.options.size() - 1)];
  }
  if (attribute.type == Type::kReal) return std::bit_cast<double>(numbers.next());
  if (attribute.type == Type::kBool) return numbers.next_up_to(true);
  return numbers.next();
}

/// Empty if the call gives none.
std::vector<double> checked_reals(const Op& op, const capi::BoundCall& bound) {
  const auto is_given_real = [&](const Attribute& attribute) {
    return attribute.type == Type::kReal &&
           find_attribute(bound.attributes, attribute.name) != bound.attributes.end();
  };
  if (std::ranges::none_of(op.attributes, is_given_real)) return {};
  std::vector<double> reals = real_attributes(op, bound.attributes);
  check_real_requirements(op, bound.call, reals);
  return reals;
}

}  // namespace

std::string text_of(const StoredCall& stored, bool on_gpu) {
  const Op& op = stored.definition->op;
  const auto& [call, attributes, options] = stored.bound;
  std::string text(on_gpu ? kOnGpu : kOnCpu);
  const auto write = [&](auto number) { text += concat(' ', static_cast<std::int64_t>(number)); };
  const auto write_format = [&](const Layout& layout) {
    if (!is_row_major(layout)) {
      throw ArgumentError(concat(op.name, ": XLA's tensors must be dense and row-major"));
    }
    write(layout.dtype);
  };

  write(options.backend);
  write(options.mode.deterministic);
  if (options.mode.precision == Precision::kFast) text += kFast;
  for (const Layout& input : call.inputs) {
    write_format(input);
    write(input.shape.size());
    for (const std::int64_t extent : input.shape) write(extent);
  }
  for (const Layout& output : call.outputs) write_format(output);
  const std::vector<double> reals = checked_reals(op, stored.bound);
  auto real = reals.begin();
  for (const Attribute& attribute : op.attributes) {
    if (attribute.type != Type::kReal) {
      write(call.integers.at(attribute.name));
    } else if (reals.empty()) {
      text += kLeftOut;
    } else {
      write(std::bit_cast<std::int64_t>(*real++));
    }
  }
  for (const auto& [output, input] : call.overwrites)
    text += concat(kOverwrites, ' ', output, ' ', input);
  return concat(text, '\n', serialize(stored.definition->recipe));
}

bool is_on_gpu(std::string_view text) { return text.starts_with(kOnGpu); }

StoredCall parse_call(std::string_view text) {
  const std::string_view tag = is_on_gpu(text) ? kOnGpu : kOnCpu;
  const std::size_t line_end = text.find('\n');
  if (!text.starts_with(tag) || line_end == std::string_view::npos) unreadable();
  NumberReader numbers(text.substr(tag.size(), line_end - tag.size()));
  const Recipe recipe = parse_recipe(text.substr(line_end + 1));
  StoredCall stored{std::make_shared<const Definition>(recipe, build(recipe))};
  const Op& op = stored.definition->op;
  auto& [call, attributes, options] = stored.bound;

  options.backend = numbers.next_up_to(Backend::kCheckingNan);
  options.mode.deterministic = numbers.next_up_to(true);
  if (numbers.skip(kFast)) options.mode.precision = Precision::kFast;
  std::vector<Layout> inputs;
  while (inputs.size() < op.inputs.size()) {
    const DType dtype = numbers.next_up_to(DType::kF64);
    std::vector<std::int64_t> shape(numbers.next_up_to(line_end));
    for (std::int64_t& extent : shape) extent = numbers.next();
    inputs.push_back(row_major(dtype, std::move(shape)));
  }
  std::vector<OutputChoice> outputs(op.outputs.size());
  for (OutputChoice& output : outputs) output.dtype = numbers.next_up_to(DType::kF64);
  for (const Attribute& attribute : op.attributes) {
    if (attribute.type == Type::kReal && numbers.skip(kLeftOut)) continue;
    attributes.emplace(attribute.name, read_value(attribute, numbers));
  }
  while (numbers.skip(kOverwrites)) {
    OutputChoice& output = outputs[numbers.next_up_to(outputs.size() - 1)];
    output.overwrites = numbers.next_up_to(inputs.size());
  }
  call = bind_call(op, std::move(inputs), attributes, outputs);
  return stored;
}

}  // namespace og::xla
