// What CUDA gives a kernel, for the host compiler. It is put before every generated source, so it
// includes no standard header, and whatever takes work is only declared: builtins.cpp defines it.
#pragma once

// NOLINTBEGIN: the names are CUDA's.

struct og_dim3 {
  unsigned x;
};
extern og_dim3 threadIdx, blockIdx, blockDim, gridDim;

void og_barrier(int line);
unsigned long long og_shuffle(unsigned lanes, unsigned long long bits, int from_lane, int line);
unsigned og_ballot(int line, unsigned lanes, bool vote);

void* og_assume_aligned(const void* address, unsigned bytes);

float atomicAdd(float* address, float term);
double atomicAdd(double* address, double term);
unsigned long long atomicAdd(unsigned long long* address, unsigned long long term);
unsigned atomicMax(unsigned* address, unsigned term);
unsigned long long atomicMax(unsigned long long* address, unsigned long long term);
unsigned atomicOr(unsigned* address, unsigned bits);
unsigned atomicCAS(unsigned* address, unsigned expected, unsigned desired);

// In place of the inline PTX.
float og_f16_to_f32(unsigned short bits);
unsigned short og_f32_to_f16(float value);
unsigned short og_f32_to_bf16(float value);

float og_nan_min(float a, float b);
float og_nan_max(float a, float b);
float og_flushing_rsqrt(float x);
float og_flushing_reciprocal(float x);
float og_rough_log2(float x);
float og_quick_sqrt(float x);
float og_flushing_exp2(float x);
inline void og_publish(unsigned* flag) { *flag = 1; }
void og_atomic_add_x4(float* address, float a, float b, float c, float d);
void og_copy_async(void* to, const void* from, bool exists);
void og_await_copies();
void og_load_matrices(unsigned* words, const unsigned short* line, bool transposed);
unsigned og_pack_bf16(float low, float high);
unsigned og_pack_f16(float low, float high);
void og_mma_f16(float* upper, float* lower, const unsigned* a, const unsigned* b);
void og_mma_bf16(float* upper, float* lower, const unsigned* a, const unsigned* b);
void og_mma_tf32(float* upper, float* lower, const unsigned* a, const unsigned* b);

/// A kernel, as the emulator's process finds it in the compiled library.
struct og_entry {
  void (*call)(const unsigned long long* arguments);
  int arguments;
  int most_threads;
  char* shared_begin;
  char* shared_end;
};

#ifdef OG_EMULATED

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define OG_DYNAMIC_SHARED(type, name, count, offset) static type name[count] OG_ALIGNED
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume_aligned og_assume_aligned
#define __syncthreads() og_barrier(__LINE__)
#define __syncthreads_or(vote) og_barrier_or(__LINE__, vote)
#define __shfl_sync(...) og_shuffle_value(__LINE__, 0, __VA_ARGS__)
#define __shfl_xor_sync(...) og_shuffle_value(__LINE__, threadIdx.x % 32, __VA_ARGS__)
#define __ballot_sync(...) og_ballot(__LINE__, __VA_ARGS__)

#define OG_LIBM(name, ...)                      \
  extern "C" float name##f(__VA_ARGS__(float)); \
  extern "C" double name(__VA_ARGS__(double));
#define OG_ONE(T) T
#define OG_TWO(T) T, T
#define OG_THREE(T) T, T, T
// clang-format off
OG_LIBM(fabs, OG_ONE) OG_LIBM(floor, OG_ONE) OG_LIBM(ceil, OG_ONE) OG_LIBM(trunc, OG_ONE)
OG_LIBM(rint, OG_ONE) OG_LIBM(nearbyint, OG_ONE) OG_LIBM(sqrt, OG_ONE) OG_LIBM(erf, OG_ONE)
OG_LIBM(exp, OG_ONE) OG_LIBM(exp2, OG_ONE) OG_LIBM(expm1, OG_ONE)
OG_LIBM(log, OG_ONE) OG_LIBM(log2, OG_ONE) OG_LIBM(log1p, OG_ONE)
OG_LIBM(sin, OG_ONE) OG_LIBM(cos, OG_ONE) OG_LIBM(tan, OG_ONE)
OG_LIBM(asin, OG_ONE) OG_LIBM(acos, OG_ONE) OG_LIBM(atan, OG_ONE)
OG_LIBM(sinh, OG_ONE) OG_LIBM(cosh, OG_ONE) OG_LIBM(tanh, OG_ONE)
OG_LIBM(atan2, OG_TWO) OG_LIBM(pow, OG_TWO) OG_LIBM(copysign, OG_TWO) OG_LIBM(fmod, OG_TWO)
OG_LIBM(erfc, OG_ONE) OG_LIBM(lgamma, OG_ONE) OG_LIBM(log10, OG_ONE) OG_LIBM(cbrt, OG_ONE)
OG_LIBM(asinh, OG_ONE) OG_LIBM(acosh, OG_ONE) OG_LIBM(atanh, OG_ONE) OG_LIBM(hypot, OG_TWO)
OG_LIBM(fmin, OG_TWO) OG_LIBM(fmax, OG_TWO) OG_LIBM(fma, OG_THREE)
#undef OG_LIBM
#undef OG_ONE
#undef OG_TWO
#undef OG_THREE

inline double rsqrt(double x) { return 1 / sqrt(x); }
// clang-format on
inline float rsqrtf(float x) { return static_cast<float>(rsqrt(x)); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline void __threadfence_system() {}

template <class T>
__attribute__((no_sanitize("address"))) T og_shuffle_value(int line, int own_lane, unsigned lanes,
                                                           T value, int lane_mask) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "a shuffle moves one register or two");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  bits = og_shuffle(lanes, bits, own_lane ^ lane_mask, line);
  __builtin_memcpy(&value, &bits, sizeof(T));
  return value;
}

static inline int og_barrier_or(int line, bool vote) {
  __shared__ int any;
  og_barrier(line);
  any = 0;
  og_barrier(line);
  if (vote) any = 1;
  og_barrier(line);
  return any;
}

template <auto kernel>
struct og_caller;
template <class... Arguments, void (*kernel)(Arguments...)>
struct og_caller<kernel> {
  static constexpr int count = sizeof...(Arguments);
  __attribute__((no_sanitize("address", "alignment"))) og_caller(Arguments... arguments) {
    kernel(arguments...);
  }
  // Only braces evaluate from left to right.
  __attribute__((no_sanitize("address", "alignment"))) static void call(
      const unsigned long long* next) {
    og_caller{__builtin_bit_cast(Arguments, *next++)...};
  }
};

// Shared memory is all that the library has of zeroed statics, and the linker marks their ends.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

#define OG_EMULATOR_ENTRY(kernel, most_threads)                                                  \
  og_entry og_entry_##kernel = {og_caller<kernel>::call, og_caller<kernel>::count, most_threads, \
                                __bss_start, _end};

#endif

// NOLINTEND
