// The steps that `run` takes on a compiled back end, for tests that give one variant several calls.
#pragma once

#include <optional>
#include <vector>

#include "jit/pipeline.h"
#include "jit/runtime/device/context.h"
#include "tests/cpp/support/run.h"

namespace og::test {

const Context& context_of(Backend backend);

bool all_aligned(const Tensors& tensors);

/// Most of the sizes, leading dimensions and loose strides of the first call, each scheduled for
/// some other value in its range. The ranges reach down to the other calls.
std::vector<OpenSize> ranges_around(const Op& op, const std::vector<Call>& calls,
                                    std::uint64_t seed, bool opens_attributes = true);

/// Compiles, and throws InternalError unless each stage passes the verifier, and the variant keeps
/// the promises that a plan relies on.
Variant checked_variant(const Op& op, const Call& call, const Target& target, CompileOptions how,
                        const std::optional<Recipe>& recipe = {});

}  // namespace og::test
