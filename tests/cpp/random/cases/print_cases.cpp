// Usage: print_cases FIRST END
//
// Prints the random op of each seed from FIRST up to END, with the layouts and attributes of one
// call, as a line of JSON. tools/compare_code.py gives the same lines to two builds of the library.
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>

#include "jit/call/layout.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"
#include "tests/cpp/random/arguments.h"

namespace og::test {
namespace {

std::string json_string(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\n') {
      escaped += "\\n";
      continue;
    }
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return concat('"', escaped, '"');
}

std::string json_layout(const Tensor& tensor) {
  return concat(R"({"dtype": )", json_string(name_of(tensor.dtype())), R"(, "shape": )",
                show_shape(tensor.shape()), R"(, "strides": )", show_shape(tensor.layout().strides),
                '}');
}

std::string json_attribute(const Attributes::value_type& attribute) {
  const std::string value = match(
      attribute.second, [](const std::string& choice) { return json_string(choice); },
      [](bool flag) { return std::string(flag ? "true" : "false"); },
      [](auto number) { return std::to_string(number); });
  return concat(json_string(attribute.first), ": ", value);
}

std::string json_case(std::uint64_t seed) {
  const Program program = random_program(seed);
  Dice dice(~seed);
  Tensors inputs = random_inputs(program, dice);
  // Half of the calls stay contiguous, as the fastest code needs.
  if (dice.chance(0.5)) {
    for (Tensor& input : inputs) input = scattered(input, dice);
  }
  return concat(R"({"seed": )", seed, R"(, "source": )", json_string(program.source),
                R"(, "inputs": [)", join(inputs, ", ", json_layout), R"(], "attributes": {)",
                join(program.attributes(), ", ", json_attribute), "}}");
}

}  // namespace
}  // namespace og::test

int main(int count, char** arguments) try {
  if (count != 3) {
    std::cerr << "usage: print_cases FIRST END\n";
    return 2;
  }
  const std::uint64_t end = std::stoull(arguments[2]);
  for (std::uint64_t seed = std::stoull(arguments[1]); seed < end; ++seed) {
    std::cout << og::test::json_case(seed) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
