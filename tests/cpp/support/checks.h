// What a test file needs besides doctest:
//
//   CHECK(thrown<ArgumentError>([&] { run(op, {x}); }) == containing("must be real"));
#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>

#include "jit/support/error.h"
#include "tests/cpp/support/compare.h"
#include "tests/cpp/support/run.h"

namespace og::test {

/// Calls `test` with the options for each chosen back end, and on a compiled one again for each of
/// `placements` forced placements.
template <class Test>
void on_every_backend(const Test& test, std::uint64_t placements = 0) {
  for (const Backend backend : chosen_backends()) {
    const std::uint64_t forced = backend == Backend::kReference ? 0 : placements;
    for (std::uint64_t seed = 0; seed <= forced; ++seed) {
      RunOptions options{.backend = backend};
      if (seed > 0) options.placement_seed = seed;
      INFO("on ", describe(options));
      CHECK_NOTHROW(test(options));
    }
  }
}

inline void check_against_reference(const Op& op, const Tensors& inputs,
                                    std::uint64_t placements = 0) {
  const Tensors expected = run(op, inputs);
  on_every_backend(
      [&](const RunOptions& options) {
        CHECK(differences(run(op, inputs, options), expected) == "");
      },
      placements);
}

/// The message of the `Expected` that `action` throws. Any other exception passes through.
template <class Expected, class Action>
std::string thrown(const Action& action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// Equal to any text that has it as a part.
struct Fragment {
  std::string words;

  friend bool operator==(const std::string& text, const Fragment& fragment) {
    return text.find(fragment.words) != std::string::npos;
  }
  friend std::ostream& operator<<(std::ostream& stream, const Fragment& fragment) {
    return stream << "..." << fragment.words << "...";
  }
};

inline Fragment containing(std::string words) { return {std::move(words)}; }

}  // namespace og::test
