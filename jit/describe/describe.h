// The text of `explain`: a finished schedule in words, for a user who wants to know why an op is
// slow. docs/python.md has a sample. The other files of this folder each give one kind of line.
// They only report: no decision reads them.
#pragma once

#include <string>
#include <vector>

#include "jit/describe/operations.h"
#include "jit/describe/traffic.h"
#include "jit/ir/op.h"

namespace og {

/// `names` has one for each kernel.
std::string describe(const Op& op, const Schedule& schedule, const Operations& operations,
                     const std::vector<std::string>& names, const Target& target);

/// How a report opens: the bytes moved against the least possible, the operations unless there is
/// no count of them, and the scratch.
std::string summarise(std::string_view op_name, std::size_t kernels,
                      const std::vector<TensorUse>& uses, const Operations& operations = {});

}  // namespace og
