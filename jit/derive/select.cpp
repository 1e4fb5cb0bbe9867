#include "jit/derive/select.h"

#include <algorithm>

#include "jit/derive/mirror_outputs.h"
#include "jit/derive/rename.h"
#include "jit/derive/signature.h"
#include "jit/derive/tidy/remove_dead_code.h"
#include "jit/derive/updates.h"
#include "jit/support/text.h"

namespace og {

Op select_outputs(const Op& op, const std::vector<std::string>& kept) {
  Op result = with_plain_updates(op);
  result.outputs = outputs_named(op, kept, concat("select of ", op.name, ": outputs"));
  std::vector<Output> dropped = op.outputs;
  std::erase_if(dropped,
                [&](const Output& output) { return std::ranges::count(kept, output.name) > 0; });
  NameSupply names = supply_avoiding(signature_names(op));
  result.body = remove_dead_code(mirror_outputs(rename_locals(result.body, names), dropped, names),
                                 result.outputs);
  return result;
}

}  // namespace og
