#include "jit/runtime/tuning/session.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>

#include "jit/call/layout.h"
#include "jit/os/process.h"
#include "jit/os/process_wide.h"
#include "jit/runtime/variants/compile_log.h"

namespace og {

struct TuningSession::State {
  Recipe op;
  TuningHooks hooks;
  std::int64_t process = process_id();

  std::mutex timing;  // For the rest.
  bool has_ended = false;
  std::set<const LoadedVariant*> seen;
};

namespace {

struct Sessions {
  std::vector<std::shared_ptr<TuningSession::State>> open;
};

constinit std::atomic<bool> any_open = false;

std::shared_ptr<TuningSession::State> session_for(const Recipe& recipe) {
  const ProcessWide<Sessions> sessions;
  for (const auto& session : sessions->open) {
    // In a forked child its lock may be held by a thread that is not there.
    if (session->process == process_id() && session->op.name == recipe.name &&
        session->op.source == recipe.source)
      return session;
  }
  return nullptr;
}

bool has_no_gaps(const Layout& layout) {
  return footprint(layout).end == element_count(layout.shape);
}

}  // namespace

TuningSession::TuningSession(const Recipe& op, TuningHooks hooks)
    : state_(std::make_shared<State>()) {
  state_->op = op;
  state_->hooks = std::move(hooks);
  ProcessWide<Sessions>()->open.push_back(state_);
  any_open = true;
}

TuningSession::~TuningSession() {
  {
    const ProcessWide<Sessions> sessions;
    std::erase(sessions->open, state_);
    any_open = !sessions->open.empty();
  }
  if (state_->process != process_id()) return;
  const std::scoped_lock lock(state_->timing);
  state_->has_ended = true;
}

void TuningSession::offer(const Context& context, const Definition& definition,
                          const LoadedVariant& usual, const Call& call, const Buffers& buffers,
                          void* stream) {
  if (!any_open.load(std::memory_order_relaxed)) return;
  const std::shared_ptr<State> session = session_for(definition.recipe);
  if (session == nullptr) return;
  const std::scoped_lock lock(session->timing);
  if (session->has_ended) return;
  if (session->hooks.watch) return session->hooks.watch(context, definition, call, buffers, stream);
  if (!session->seen.insert(&usual).second) return;

  const auto pass_over = [&](const char* reason) {
    session->hooks.report(show_call(definition.op, call) + ": " + reason);
  };
  if (usual.tuned.get() != nullptr) return pass_over("it has been tuned already");
  if (usual.options.mode.deterministic)
    return pass_over("deterministic mode keeps its own schedule");
  if (usual.variant.source.empty()) return pass_over("it is from a bundle, or has no kernel");
  if (!call.overwrites.empty() || !std::ranges::all_of(call.outputs, has_no_gaps))
    return pass_over("only a call with dense outputs of its own can be tuned");
  tune(context, definition, usual, call, buffers, stream, session->hooks);
}

}  // namespace og
