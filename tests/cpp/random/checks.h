// What the tests of random ops share.
//
// OPGRAFT_TEST_SEEDS is one seed or `first:end`, in place of each test's usual ones.
// OPGRAFT_TEST_SEED_STEP=n takes only every nth of them.

#pragma once

#include <functional>

#include "tests/cpp/random/program.h"
#include "tests/cpp/support/checks.h"
#include "tests/cpp/support/dice.h"

namespace og::test {

/// How many seeds the tests take by default: those that only interpret, and those that compile.
/// Ops with scans come on top: half as many for the first, and a quarter for the second.
/// So do ragged ones and those that work in place, a quarter as many of each.
constexpr std::uint64_t kInterpretedSeeds = 200;
constexpr std::uint64_t kCompiledSeeds = 69;

using SeedCheck = std::function<void(std::uint64_t)>;

/// For the seeds that the environment names, or else for the usual ones.
void for_chosen_seeds(std::uint64_t usual_count, const SeedCheck& check);

using ProgramCheck = std::function<void(const Program&, const Op&, Dice&)>;

/// Whatever `check` reports or throws is shown with the seed and the source.
void for_usual_programs(std::uint64_t usual_count, const ProgramCheck& check);
/// The same for the chosen seeds.
void for_chosen_programs(std::uint64_t usual_count, const ProgramCheck& check);

std::string show_layouts(const Tensors& tensors);
std::string show_attributes(const Attributes& attributes);

/// What differs by more than long sums in any order, rounded to their formats, account for.
std::string disagreement(const Tensors& actual, const Tensors& expected, const Tensors& inputs);

}  // namespace og::test
