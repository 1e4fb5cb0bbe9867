// All the inline PTX. The tests' emulator has its own versions of exactly these functions.
#ifndef OG_EMULATED

__device__ __forceinline__ float og_f16_to_f32(og_u16 half) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}

__device__ __forceinline__ og_u16 og_f32_to_f16(float value) {
  og_u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

__device__ __forceinline__ og_u16 og_f32_to_bf16(float value) {
#if __CUDA_ARCH__ >= 800
  og_u16 half;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
#else
  const og_u32 bits = __float_as_uint(value);
  return value != value ? 0x7fff : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
#endif
}

__device__ __forceinline__ float og_nan_min(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return b < a || b != b ? b : a;
#endif
}

__device__ __forceinline__ float og_nan_max(float a, float b) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return a < b || b != b ? b : a;
#endif
}

// For code whose 32-bit extremes the assembler could get wrong. In PTX, or the compiler would
// narrow them again. Unsigned ones would not do: the assembler widens their bias of 2^31 wrongly.
#ifdef OG_WIDE_EXTREMES
__device__ __forceinline__ int og_wide_min(og_i64 a, og_i64 b) {
  asm("min.s64 %0, %0, %1;" : "+l"(a) : "l"(b));
  return (int)a;
}

__device__ __forceinline__ int og_wide_max(og_i64 a, og_i64 b) {
  asm("max.s64 %0, %0, %1;" : "+l"(a) : "l"(b));
  return (int)a;
}
#endif

// These take a subnormal argument for zero, and give zero for a subnormal result.
__device__ __forceinline__ float og_flushing_rsqrt(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float og_flushing_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float og_flushing_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Near 1 its error is absolute, about 2^-22.
__device__ __forceinline__ float og_rough_log2(float x) {
  asm("lg2.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float og_quick_sqrt(float x) {
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

// With a fence anywhere in a kernel, each of its atomics would wait for a reply.
__device__ __forceinline__ void og_publish(og_u32* flag) {
#if __CUDA_ARCH__ >= 700
  asm volatile("st.release.sys.u32 [%0], 1;" : : "l"(flag) : "memory");
#else
  __threadfence_system();
  *(volatile og_u32*)flag = 1;
#endif
}

__device__ __forceinline__ void og_atomic_add_x4(float* address, float a, float b, float c,
                                                 float d) {
// The instruction came with CUDA 12.1.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(__cvta_generic_to_global(address)), "f"(a), "f"(b), "f"(c), "f"(d));
#else
  atomicAdd(address, a);
  atomicAdd(address + 1, b);
  atomicAdd(address + 2, c);
  atomicAdd(address + 3, d);
#endif
}

#endif
