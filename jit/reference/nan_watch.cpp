#include "jit/reference/nan_watch.h"

#include <algorithm>
#include <cmath>

#include "jit/call/layout.h"
#include "jit/ir/names.h"
#include "jit/ir/primitives.h"
#include "jit/ir/print/phrase.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {

bool is_nan(const Scalar& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

void NanWatch::begin_let(const Scalar* variable) {
  held_back_.erase(variable);
  let_ = variable;
}

void NanWatch::note_operation(Prim prim, std::span<const Scalar> operands, const Scalar& result,
                              int line) {
  if (!is_nan(result) || std::ranges::any_of(operands, is_nan)) return;
  const Primitive& row = primitive(prim);
  const std::string operation =
      is_function(row) ? concat(row.name, '(', join(operands, ", ", spell_literal), ')')
                       : join(operands, concat(' ', row.name, ' '), spell_literal);
  const std::string variables = join(loops_, ", ", [](const auto& loop) {
    return concat(stem_of(loop.first), " = ", std::get<std::int64_t>(*loop.second));
  });
  report(concat(op_, ", line ", line, ": ", operation, " is NaN",
                variables.empty() ? "" : ", where " + variables,
                position.empty() ? "" : concat(", at ", show_shape(position), " of the batch")));
}

void NanWatch::note_use(const Scalar* variable) {
  if (const auto found = held_back_.find(variable); found != held_back_.end())
    report(std::string(found->second));
}

void NanWatch::report(const std::string& message) {
  if (let_ == nullptr) throw NanError(message);
  held_back_.try_emplace(let_, message);
}

}  // namespace og
