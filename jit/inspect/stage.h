// The forms that an op takes inside the compiler, each with a type of its own.
#pragma once

#include <functional>
#include <string_view>
#include <variant>

#include "jit/emit/variant.h"
#include "jit/program/formulas.h"
#include "jit/schedule/schedule.h"

namespace og {

/// The result of a pass. Those from PlacedKernel to KernelCode are of one kernel.
using Stage =
    std::variant<const Formulas*, const Program*, const PlacedKernel*, const ThreadProgram*,
                 const KernelCode*, const Schedule*, const Variant*>;

/// Is shown the result of each pass, which lives only for the call.
using PassObserver = std::function<void(std::string_view pass, const Stage& stage)>;

}  // namespace og
