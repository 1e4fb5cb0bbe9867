#include "jit/runtime/variants/tuning_record.h"

#include "jit/os/host.h"
#include "jit/runtime/cache/disk_cache.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/support/made_once.h"

namespace og {
namespace {

Digest key_of(const Target& device, const Variant& usual) {
  Digest key = Digest().add("tuning").add(usual.source);
  for (const std::int64_t size : usual.guards.typical) key.add(size);
  if (!device.is_cuda()) return key.add(made_once([] { return processor_features(); }));
  return key.add(device.architecture).add(device.processors).add(device.l2_bytes);
}

}  // namespace

std::vector<int> ranks_of(const LoadedVariant& loaded) {
  std::vector<int> ranks;
  for (const Pick& pick : loaded.options.picks) ranks.push_back(std::get<int>(pick));
  return ranks;
}

Variant with_ranks(const Context& context, const Definition& definition, const LoadedVariant& usual,
                   const std::vector<int>& ranks) {
  CompileOptions options = usual.options;
  options.picks.assign(ranks.begin(), ranks.end());
  return compile(definition.recipe, definition.op, usual.call, context.target(), options);
}

void keep_tuning(const Context& context, const LoadedVariant& usual,
                 std::unique_ptr<LoadedVariant> winner) {
  const LoadedVariant& best = winner != nullptr ? *winner.release() : usual;
  usual.tuned.set(best);
  const std::vector<int> ranks = ranks_of(best);
  user_cache().store(key_of(context.target(), usual.variant),
                     {{ranks.begin(), ranks.end()}, Digest().add(best.variant.source).hex()});
}

void restore_tuning(const Context& context, const Definition& definition,
                    const LoadedVariant& usual) {
  if (usual.options.mode.deterministic || usual.variant.source.empty()) return;
  const std::optional<Binary> record = user_cache().find(key_of(context.target(), usual.variant));
  if (!record) return;
  const std::vector<int> ranks(record->code.begin(), record->code.end());
  if (ranks.empty()) return usual.tuned.set(usual);
  Variant winner = with_ranks(context, definition, usual, ranks);
  if (Digest().add(winner.source).hex() != record->log) return;
  log_line("  it has been tuned");
  std::shared_ptr<const Module> module = context.load(winner);
  CompileOptions options = usual.options;
  options.picks.assign(ranks.begin(), ranks.end());
  usual.tuned.set(
      *new LoadedVariant{std::move(winner), std::move(module), usual.call, std::move(options)});
}

}  // namespace og
