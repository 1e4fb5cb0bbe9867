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

#if __CUDA_ARCH__ >= 800
// An array in the shared memory that the launch has asked for.
extern __shared__ __align__(128) og_u8 og_dynamic_shared[];
#define OG_DYNAMIC_SHARED(type, name, count, offset) \
  type* const name = (type*)(og_dynamic_shared + (offset))

// Of 16 bytes, to shared memory. It writes zeros, and reads nothing, unless the source `exists`.
__device__ __forceinline__ void og_copy_async(void* to, const void* from, bool exists) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"((og_u32)__cvta_generic_to_shared(to)), "l"(__cvta_generic_to_global(from)),
                 "r"(exists ? 16 : 0)
               : "memory");
}

__device__ __forceinline__ void og_await_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
}

// A warp reads four matrices of 8 x 8 halves. Thread 8 * m + i points to line i of matrix m. Of
// each, thread 4 * i + k gets elements 2 * k and 2 * k + 1 of line i, or of the transpose's.
__device__ __forceinline__ void og_load_matrices(og_u32* words, const og_u16* line,
                                                 bool transposed) {
  const og_u32 address = (og_u32)__cvta_generic_to_shared(line);
  if (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
  }
}

__device__ __forceinline__ og_u32 og_pack_bf16(float low, float high) {
  og_u32 word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

__device__ __forceinline__ og_u32 og_pack_f16(float low, float high) {
  og_u32 word;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

// A warp adds a product to 16 x 8 sums. A thread has two sums in the upper half and two in the
// lower.
#define OG_MMA(name, shape, type)                                                     \
  __device__ __forceinline__ void name(float* upper, float* lower, const og_u32* a,   \
                                       const og_u32* b) {                             \
    asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type              \
                 ".f32 "                                                              \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"    \
                 : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])     \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1])); \
  }
OG_MMA(og_mma_f16, "m16n8k16", "f16")
OG_MMA(og_mma_bf16, "m16n8k16", "bf16")
OG_MMA(og_mma_tf32, "m16n8k8", "tf32")
#endif

#endif
