/* RoiAlign on a GPU, with the CUDA runtime's own memory and stream. It needs no nvcc. */
#include <cuda_runtime_api.h>

#include "roi_align_plan.h"

static void check_cuda(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(EXIT_FAILURE);
}

int main(void) {
  og_context* gpu = NULL;
  check(og_context_create(OG_DEVICE_CUDA, 0, &gpu));
  og_plan* plan = plan_roi_align(gpu);

  cudaStream_t stream = NULL;
  void* on_gpu = NULL;
  void* workspace = NULL;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check_cuda(cudaMalloc(&on_gpu, sizeof(tensors)));
  check_cuda(cudaMalloc(&workspace, og_plan_workspace_size(plan)));

  tensors data = example_tensors();
  check_cuda(cudaMemcpyAsync(on_gpu, &data, sizeof data, cudaMemcpyHostToDevice, stream));
  run_roi_align(plan, on_gpu, workspace, stream); /* It only queues the work. */
  check_cuda(cudaMemcpyAsync(&data, on_gpu, sizeof data, cudaMemcpyDeviceToHost, stream));
  check(og_context_synchronize(gpu)); /* Waits, and reports an index that was out of range. */
  print("y", data.y, sizeof data.y / sizeof *data.y);

  check_cuda(cudaFree(workspace));
  check_cuda(cudaFree(on_gpu));
  check_cuda(cudaStreamDestroy(stream));
  og_plan_release(plan);
  og_context_release(gpu);
  return EXIT_SUCCESS;
}
