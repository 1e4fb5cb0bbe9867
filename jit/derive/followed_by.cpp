#include "jit/derive/followed_by.h"

#include "jit/derive/rename.h"
#include "jit/derive/signature.h"
#include "jit/derive/walk.h"

namespace og {

Op followed_by(Op op, const std::vector<Output>& outputs, Block body) {
  op.outputs.insert(op.outputs.end(), outputs.begin(), outputs.end());
  NameSupply names = supply_avoiding(signature_names(op));
  op.body = rename_locals(std::move(op.body), names);
  extend(op.body, rename_locals(std::move(body), names));
  return op;
}

}  // namespace og
