/* RoiAlign on the CPU, in two phases: plan once, then run as often as you like. */
#include "roi_align_plan.h"

int main(void) {
  og_context* cpu = NULL;
  check(og_context_create(OG_DEVICE_CPU, 0, &cpu));
  og_plan* plan = plan_roi_align(cpu);

  tensors data = example_tensors();
  void* workspace = NULL;
  check(og_memory_allocate(cpu, og_plan_workspace_size(plan), &workspace));
  run_roi_align(plan, &data, workspace, NULL);
  print("y", data.y, sizeof data.y / sizeof *data.y);

  check(og_memory_release(cpu, workspace));
  og_plan_release(plan);
  og_context_release(cpu);
  return EXIT_SUCCESS;
}
