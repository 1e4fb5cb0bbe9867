// What a seed asks of a compiled back end: some ops, how each is compiled, and several calls of
// each. A compile costs far more than a call, so one variant meets all the calls that it serves.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/cpp/random/derivations.h"
#include "tests/cpp/random/program.h"
#include "tests/cpp/support/compiling.h"

namespace og::test {

/// What a few elements of a call's inputs were replaced with.
enum class Hazard : std::uint8_t { kNone, kNan, kInfinity, kExtremeInts, kBadIndex };

std::string_view name_of(Hazard hazard);

struct Arguments {
  Tensors inputs;
  RunOptions options;  // The attributes and the outputs.
  Hazard hazard = Hazard::kNone;
  /// For kBadIndex: the inputs with that index made good, in two ways.
  std::vector<Tensors> mended;
};

struct Trial {
  /// Which sizes are arguments of the kernels.
  enum class Opening : std::uint8_t { kNone, kAtRandom, kByPolicy };

  Op op;
  std::vector<Derivation> steps;  // From the program to `op`.
  /// It is compiled for the first. Those at other sizes come last.
  std::vector<Arguments> calls;
  Opening opening = Opening::kNone;
  bool deterministic = false;
  bool starved = false;  // It is given no workspace that it can do without.
  std::uint64_t seed = 0;
};

std::vector<Trial> random_trials(const Program& program, const Op& op, Dice& dice);

/// The arguments of `compile`.
struct Compilation {
  Call call;
  Target target;
  CompileOptions options;
};

/// For a machine that runs code for `host`. Of every two attempts, one has the cheapest placement.
Compilation compilation_of(const Trial& trial, const Target& host, int attempt);

std::string describe(const Trial& trial, const Compilation& compilation);

}  // namespace og::test
