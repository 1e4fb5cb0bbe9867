// What the transformations need to know of a signature.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jit/derive/walk.h"
#include "jit/ir/names.h"
#include "jit/ir/op.h"

namespace og {

/// The inputs called `names`, in that order. Throws ArgumentError, which begins with `argument`,
/// unless there is at least one and each is a different input.
std::vector<Input> inputs_named(const Op& op, const std::vector<std::string>& names,
                                std::string_view argument);
/// The same for outputs.
std::vector<Output> outputs_named(const Op& op, const std::vector<std::string>& names,
                                  std::string_view argument);

Names size_names(const Op& op);

/// The inputs, outputs, attributes and sizes.
Names signature_names(const Op& op);

/// Takes `wanted`, with as many `_` after it as make it free. What the body declares plays no
/// part, so a derived signature depends only on the signature that it came from.
std::string claim_name(std::string wanted, Names& taken);

NameSupply supply_avoiding(const Names& taken);

/// Whether `output` has leading dimensions.
bool is_mapped(const Op& op, const Output& output);

}  // namespace og
