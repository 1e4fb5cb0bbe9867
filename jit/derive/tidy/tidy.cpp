#include "jit/derive/tidy/tidy.h"

#include "jit/derive/tidy/apply_identities.h"
#include "jit/derive/tidy/fold_accumulators.h"
#include "jit/derive/tidy/inline_lets.h"
#include "jit/derive/tidy/remove_dead_code.h"
#include "jit/derive/walk.h"

namespace og {

Op tidy(Op op) {
  // Each pass uncovers work for the others. Few ops need half as many rounds; the limit keeps the
  // time linear for the rest.
  constexpr int kMostRounds = 10;
  op.body = remove_dead_code(std::move(op.body), op.outputs);
  for (int round = 0; round < kMostRounds; ++round) {
    const Digest before = digest_of(op.body);
    op.body = fold_accumulators(std::move(op.body));
    op.body = inline_lets(std::move(op.body));
    op.body = apply_identities(std::move(op.body));
    op.body = remove_dead_code(std::move(op.body), op.outputs);
    if (digest_of(op.body) == before) break;
  }
  return op;
}

}  // namespace og
