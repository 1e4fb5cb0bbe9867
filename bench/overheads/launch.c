/* Times og_plan_run, and cuLaunchKernel of the very kernel that it launches, with no interpreter
 * in either loop. The caller has loaded both libraries and made the GPU's context current. */
#include <cuda.h>
#include <time.h>

#include "opgraft.h"

/* Few enough that the GPU's queue never makes the host wait. */
enum { kCalls = 200 };

#define TRY(call) \
  if ((call) != 0) return #call

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Writes the seconds of one call of each kind. Returns NULL, or the call that failed. */
const char* time_launches(const og_plan* plan, const void* const* inputs, void* const* outputs,
                          double* ours, double* bare) {
  CUstream stream = NULL;
  TRY(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  CUgraph graph = NULL;
  TRY(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  TRY(og_plan_run(plan, inputs, outputs, NULL, NULL, stream));
  TRY(cuStreamEndCapture(stream, &graph));
  size_t count = 0;
  TRY(cuGraphGetNodes(graph, NULL, &count));
  if (count != 1) return "the plan is not one kernel";
  CUgraphNode node = NULL;
  CUDA_KERNEL_NODE_PARAMS k = {0};
  TRY(cuGraphGetNodes(graph, &node, &count));
  TRY(cuGraphKernelNodeGetParams(node, &k));

  double start = now();
  for (int i = 0; i < kCalls; ++i) TRY(og_plan_run(plan, inputs, outputs, NULL, NULL, stream));
  *ours = (now() - start) / kCalls;
  TRY(cuStreamSynchronize(stream));

  start = now();
  for (int i = 0; i < kCalls; ++i) {
    TRY(cuLaunchKernel(k.func, k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY,
                       k.blockDimZ, k.sharedMemBytes, stream, k.kernelParams, k.extra));
  }
  *bare = (now() - start) / kCalls;
  TRY(cuStreamSynchronize(stream));

  TRY(cuGraphDestroy(graph));
  TRY(cuStreamDestroy(stream));
  return NULL;
}
