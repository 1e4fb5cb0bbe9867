#include "capi/barrier.h"
#include "capi/handles.h"
#include "jit/runtime/tuning/session.h"
#include "jit/support/error.h"

using namespace og;
using namespace og::capi;

struct og_tuning {
  TuningSession session;
};

og_status og_tuning_start(const og_op* op, og_progress progress, void* user, og_tuning** tuning) {
  return give(tuning, "tuning", [&] {
    const auto report = [=](const std::string& line) {
      if (progress != nullptr && progress(user, line.c_str()) != 0)
        throw CancelledError("tuning was cancelled");
    };
    return new og_tuning{{required(op, "op")->definition->recipe, {report}}};
  });
}

void og_tuning_release(og_tuning* tuning) { delete tuning; }
