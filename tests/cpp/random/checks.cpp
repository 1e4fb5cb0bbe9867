#include "tests/cpp/random/checks.h"

#include <algorithm>

#include "jit/call/layout.h"
#include "jit/lang/read.h"
#include "jit/os/environment.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og::test {

namespace {

void check_program(std::uint64_t seed, const ProgramCheck& check) {
  const Program program = random_program(seed);
  INFO(program.source);
  Dice dice(~seed);
  CHECK_NOTHROW(check(program, read_op(program.source), dice));
}

void for_each_seed(std::uint64_t first, std::uint64_t end, const SeedCheck& check) {
  const std::uint64_t step = std::stoull(environment("OPGRAFT_TEST_SEED_STEP").value_or("1"));
  for (std::uint64_t seed = first; seed < end; seed += step) {
    INFO("OPGRAFT_TEST_SEEDS=", seed);
    check(seed);
  }
}

void for_usual_seeds(std::uint64_t count, const SeedCheck& check) {
  for_each_seed(0, count, check);
  for_each_seed(kFirstSeedWithScans,
                kFirstSeedWithScans + (count > kCompiledSeeds ? count / 2 : count / 4), check);
  for (const std::uint64_t first : {kFirstRaggedSeed, kFirstSeedInPlace})
    for_each_seed(first, first + count / 4, check);
}

}  // namespace

void for_chosen_seeds(std::uint64_t usual_count, const SeedCheck& check) {
  const std::string seeds = environment("OPGRAFT_TEST_SEEDS").value_or("");
  if (seeds.empty()) return for_usual_seeds(usual_count, check);
  const std::size_t colon = seeds.find(':');
  const std::uint64_t first = std::stoull(seeds);
  for_each_seed(
      first, colon == std::string::npos ? first + 1 : std::stoull(seeds.substr(colon + 1)), check);
}

void for_usual_programs(std::uint64_t usual_count, const ProgramCheck& check) {
  for_usual_seeds(usual_count, [&](std::uint64_t seed) { check_program(seed, check); });
}

void for_chosen_programs(std::uint64_t usual_count, const ProgramCheck& check) {
  for_chosen_seeds(usual_count, [&](std::uint64_t seed) { check_program(seed, check); });
}

std::string show_layouts(const Tensors& tensors) {
  return join(tensors, "; ", [](const Tensor& tensor) {
    return concat(name_of(tensor.dtype()), show_shape(tensor.shape()), " by ",
                  show_shape(tensor.layout().strides), " at +", tensor.misalignment());
  });
}

std::string show_attributes(const Attributes& attributes) {
  return join(attributes, ", ", [](const auto& attribute) {
    return concat(attribute.first, " = ",
                  match(
                      attribute.second, [](const std::string& text) { return text; },
                      [](auto number) { return show(number); }));
  });
}

std::string disagreement(const Tensors& actual, const Tensors& expected, const Tensors& inputs) {
  const double of_arithmetic =
      std::ranges::count(inputs, DType::kF64, &Tensor::dtype) > 0 ? 1e-10 : 5e-4;
  for (std::size_t which = 0; which < expected.size(); ++which) {
    const double tolerance = of_arithmetic + tolerance_of(expected[which].dtype());
    const std::string wrong = difference(actual.at(which), expected[which], tolerance);
    if (!wrong.empty()) return concat("output ", which, ": ", wrong);
  }
  return "";
}

}  // namespace og::test
