// A hand-written variant that takes every kind of argument: y[i] += gain * x[index[i]], by way of
// the workspace, for i < count.
#pragma once

#include <cstdint>

#include "jit/emit/variant.h"
#include "jit/runtime/device/context.h"

namespace og::test {

constexpr const char* kGatherCommon = R"(
  typedef long long i64;
  typedef struct { unsigned claimed, ready; i64 token, site, index, size; } Fault;
)";

constexpr const char* kGatherC = R"(
  void gather(const i64* a, i64 first, i64 end) {
    for (i64 i = first; i < end; ++i) {
      const i64 index = ((const i64*)a[1])[i], size = a[3];
      Fault* fault = (Fault*)a[4];
      if (0 <= index && index < size) {
        ((float*)a[2])[i] = ((const float*)a[0])[index];
      } else if (__sync_bool_compare_and_swap(&fault->claimed, 0, 1)) {
        *fault = (Fault){1, 1, a[5], 1, index, size};
      }
    }
  }
  void add(const i64* a, i64 first, i64 end) {
    for (i64 i = first; i < end; ++i) ((float*)a[2])[i] += *(const double*)&a[1] * ((float*)a[0])[i];
  }
)";

constexpr const char* kGatherCuda = R"(
  extern "C" __global__ void gather(const float* x, const i64* indices, float* picked, i64 size,
                                    Fault* fault, i64 token) {
    const i64 index = indices[blockIdx.x];
    if (0 <= index && index < size) {
      picked[blockIdx.x] = x[index];
    } else if (atomicCAS(&fault->claimed, 0, 1) == 0) {
      fault->token = token, fault->site = 1, fault->index = index, fault->size = size;
      __threadfence_system();
      *(volatile unsigned*)&fault->ready = 1;
    }
  }
  extern "C" __global__ void add(const float* picked, double gain, float* y) {
    y[blockIdx.x] += gain * picked[blockIdx.x];
  }
)";

constexpr std::int64_t kGatherScratchOffset = 32;

inline Executable gather(const Context& context, std::int64_t size, std::int64_t count) {
  Variant variant;
  variant.source = concat(kGatherCommon, context.target().is_cuda() ? kGatherCuda : kGatherC);
  variant.sites = {{"pick", "index", 2, 0}, {"pick", "x", 3, 0}};

  using enum Argument::Kind;
  const Argument scratch{kWorkspace, kGatherScratchOffset};
  const std::vector<Argument> first = {{kInput, 0},      {kInput, 1}, scratch,
                                       {kInteger, size}, {kFault},    {kFaultToken}};
  const std::vector<Argument> second = {scratch, {kRealAttribute, 1}, {kOutput, 0}};
  const std::int64_t work = count * 10;
  return {context.load(variant),
          {.list = {ClearStep{{kOutput, 0}, count * 4}, LaunchStep{"gather", count, 1, first, work},
                    LaunchStep{"add", count, 1, second, work}},
           .workspace_bytes = kGatherScratchOffset + count * 4}};
}

}  // namespace og::test
