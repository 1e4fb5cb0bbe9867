// Times other placements of a variant's kernels on the caller's own data, one kernel after another,
// and keeps the fastest. The cost model cannot see the data, and was fitted to one card.
#pragma once

#include <functional>
#include <string>

#include "jit/runtime/device/context.h"
#include "jit/runtime/variants/definition.h"
#include "jit/runtime/variants/loaded_variant.h"

namespace og {

struct TuningHooks {
  /// Gets a line of progress. It may throw CancelledError.
  std::function<void(const std::string&)> report;
  /// Tests give the seconds that a variant takes, in place of a clock.
  std::function<double(const LoadedVariant&)> seconds_of;
  /// If set, a session shows it each run and tunes nothing. bench/fit gets real inputs this way.
  std::function<void(const Context&, const Definition&, const Call&, const Buffers&, void* stream)>
      watch;
};

/// `usual` serves `call`, whose outputs are dense and overwrite nothing. Of `buffers` it only reads
/// the inputs. A candidate counts only if it gives what `usual` does, in no more workspace, since
/// plans have already told their callers that.
void tune(const Context& context, const Definition& definition, const LoadedVariant& usual,
          const Call& call, const Buffers& buffers, void* stream, const TuningHooks& hooks);

}  // namespace og
