#include "bench/fit/capture.h"

namespace og::fit {

CapturedRun::CapturedRun(const Context& context, const Definition& definition, const Call& call,
                         const Buffers& buffers, void* stream)
    : context_(context),
      recipe_(definition.recipe),
      call_(call),
      tensors_(context, context, call, definition.reads, buffers, stream),
      reals_(buffers.reals.begin(), buffers.reals.end()),
      threads_(buffers.threads) {}

void CapturedRun::make_room_for(const Executable& executable) {
  if (executable.workspace_bytes() <= workspace_bytes_) return;
  context_.synchronize();
  workspace_ = allocate_owned(context_, executable.workspace_bytes());
  workspace_bytes_ = executable.workspace_bytes();
}

void CapturedRun::replay(const Executable& executable) const {
  context_.run(executable,
               {tensors_.inputs(), tensors_.outputs(), reals_, workspace_.get(), threads_},
               nullptr);
}

Capture::Capture(const Recipe& op)
    : session_(op, {.watch = [this](const Context& context, const Definition& definition,
                                    const Call& call, const Buffers& buffers, void* stream) {
                 if (!call.overwrites.empty()) return;
                 runs_.push_back(
                     std::make_unique<CapturedRun>(context, definition, call, buffers, stream));
               }}) {}

std::unique_ptr<CapturedRun> Capture::take() {
  if (runs_.empty()) return nullptr;
  std::unique_ptr<CapturedRun> oldest = std::move(runs_.front());
  runs_.pop_front();
  return oldest;
}

}  // namespace og::fit
