#include "jit/call/cuts.h"

#include "capi/barrier.h"
#include "capi/call.h"
#include "capi/handles.h"

using namespace og;
using namespace og::capi;

static_assert(Cut::kWhole == OG_CUT_WHOLE && Cut::kSum == OG_CUT_SUM);

struct og_cuts {
  explicit og_cuts(std::vector<Cut> found) : cuts(std::move(found)) {
    for (const Cut& cut : cuts)
      views.push_back({cut.size.c_str(), cut.inputs.data(), cut.outputs.data()});
  }

  std::vector<Cut> cuts;
  std::vector<og_cut_info> views;
};

og_status og_cuts_create(const og_op* op, const og_call* call, og_cuts** cuts) {
  return give(cuts, "cuts", [&] {
    const BoundCall bound = read_call(op, call);
    return new og_cuts(cuts_of(op->definition->op, bound.call));
  });
}

void og_cuts_release(og_cuts* cuts) { delete cuts; }

const og_cut_info* og_cuts_get(const og_cuts* cuts, size_t index) {
  return cuts != nullptr && index < cuts->views.size() ? &cuts->views[index] : nullptr;
}
