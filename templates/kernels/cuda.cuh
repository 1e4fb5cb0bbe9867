// What generated code needs on a GPU. cpu.h is its twin.

typedef bool og_bool;

#define OG_INLINE __device__ __forceinline__
#define OG_SPECIAL OG_INLINE
#define OG_F64(name) name
#define OG_INSTRUCTION(name) OG_LIBM(name)
#define og_fma OG_LIBM(fma)
#define og_select(condition, a, b) ((condition) ? (a) : (b))
#define OG_LANES(count) _Pragma("unroll") for (int lane = 0; lane < count; ++lane)
#define OG_LANES_IN_TURN(count) OG_LANES(count)
#define OG_PRAGMA(text) _Pragma(#text)
#define OG_UNROLL(count) OG_PRAGMA(unroll count)
#define OG_ALIGNED __attribute__((aligned(16)))
#define OG_ALIGNED_TO_BANKS __attribute__((aligned(128)))
#define og_any_thread __syncthreads_or
#define OG_INF ((og_real)__uint_as_float(0x7f800000u))
#define OG_NAN ((og_real)__uint_as_float(0x7fc00000u))

OG_INLINE float og_bits_to_f32(og_u32 bits) { return __uint_as_float(bits); }
OG_INLINE og_u32 og_f32_to_bits(float value) { return __float_as_uint(value); }
OG_INLINE double og_bits_to_f64(og_u64 bits) { return __longlong_as_double((og_i64)bits); }
OG_INLINE og_u64 og_f64_to_bits(double value) { return (og_u64)__double_as_longlong(value); }
OG_INLINE og_real og_rsqrt(og_real x) { return OG_LIBM(rsqrt)(x); }

#if OG_REAL_BITS == 32
OG_INLINE float og_quick_rsqrt(bool normal, float x) {
  return normal ? og_flushing_rsqrt(x) : og_rsqrt(x);
}
#define og_exp2 og_flushing_exp2

// A rounded division branches to a slow path, and so keeps its neighbours from overlapping it. Here
// the scale keeps the divisor and its reciprocal normal. Divisions by one divisor share both.
OG_INLINE float og_quick_div(float a, float b) {
  const float scale = fabsf(b) < 0x1p-126f ? 0x1p24f : fabsf(b) > 0x1p126f ? 0.25f : 1;
  return a * scale * og_flushing_reciprocal(b * scale);
}
OG_INLINE float og_quick_sigmoid(float x) {
  return og_flushing_reciprocal(1 + og_flushing_exp2(x * -1.442695f));
}

// The polynomial is a minimax fit of log1p(e) / e on [0, 1], good to 2^-24.
OG_INLINE float og_quick_softplus(float x) {
  const float e = og_flushing_exp2(fabsf(x) * -1.442695f);
  float sum = og_fma(0.0053648106f, e, -0.03006574f);
  sum = og_fma(sum, e, 0.079204455f);
  sum = og_fma(sum, e, -0.13753796f);
  sum = og_fma(sum, e, 0.19153652f);
  sum = og_fma(sum, e, -0.24857163f);
  sum = og_fma(sum, e, 0.33321324f);
  sum = og_fma(sum, e, -0.49999648f);
  return og_fma(og_fma(sum, e, 1.0f), e, x > 0 ? x : 0);
}

static __device__ __noinline__ float og_rare_pow(float a, float b) { return powf(a, b); }

// The exponent is usually an attribute, so all threads branch alike. The error grows with it.
OG_INLINE float og_quick_pow(float a, float b) {
  if (b == 1) return a;
  if (b == 2) return a * a;
  if (b == 3) return a * a * a;
  const og_u32 bits = og_f32_to_bits(a);
  const bool is_positive_and_normal = bits - 0x00800000u < 0x7f000000u;
  if (!(fabsf(b) <= 4) || b == 0 || !(is_positive_and_normal || bits == 0))
    return og_rare_pow(a, b);
  // a is 2^whole times a number near 1. What the product with b loses to rounding is put back.
  const int whole = (int)(bits - 0x3f3504f3u) >> 23;
  const float part = og_rough_log2(og_bits_to_f32(bits - ((og_u32)whole << 23)));
  const float exponent = b * (whole + part);
  const float lost = og_fma(b, part, og_fma(b, (float)whole, -exponent));
  const float power = og_flushing_exp2(exponent) * og_fma(lost, 0.6931472f, 1.0f);
  return bits != 0 ? power : b > 0 ? 0 : OG_INF;
}

#define OG_HAS_MIN_AND_MAX
OG_INLINE float og_min(float a, float b) { return og_nan_min(a, b); }
OG_INLINE float og_max(float a, float b) { return og_nan_max(a, b); }
#endif

template <class T>
OG_INLINE T og_shuffle(T value, int bits) {
  // The addition turns a bool into an int.
  return __shfl_xor_sync(0xffffffffu, +value, bits);
}

OG_INLINE void og_atomic_add(float* address, float value) { atomicAdd(address, value); }
OG_INLINE void og_atomic_add(double* address, double value) { atomicAdd(address, value); }
OG_INLINE void og_atomic_add(og_i64* address, og_i64 value) {
  atomicAdd((og_u64*)address, (og_u64)value);
}

// The whole warp calls this. Of each run of threads with one address, the first adds their sum.
template <class T, class Int>
OG_INLINE void og_add_runs(T* tensor, Int address, T value, bool adds) {
  const int lane = threadIdx.x % 32;
  const Int own = adds ? address : -1;
  const Int before = __shfl_sync(0xffffffffu, own, (lane + 31) % 32);
  const og_u32 starts = __ballot_sync(0xffffffffu, lane == 0 || !adds || own != before);
  if (starts != 0xffffffffu) {
    const og_u32 later = starts >> lane >> 1;
    const int left = later != 0 ? __ffs(later) : 32 - lane;
    OG_UNROLL(5)
    for (int step = 1; step < 32; step *= 2) {
      const T further = __shfl_sync(0xffffffffu, value, (lane + step) % 32);
      if (step < left) value += further;
    }
  }
  if (adds && (starts >> lane & 1) != 0) og_atomic_add(tensor + address, value);
}

OG_INLINE void og_atomic_max(og_key32* address, og_key32 key) { atomicMax(address, key); }
OG_INLINE void og_atomic_max(og_key64* address, og_key64 key) { atomicMax(address, key); }

OG_INLINE bool og_claim(og_u32* flag) {
  return *(volatile og_u32*)flag == 0 && atomicCAS(flag, 0u, 1u) == 0;
}

// The words that hold a pack. Narrow elements share one, or the compiler would move them singly.
template <class T, int kBytes, bool kNarrow = (sizeof(T) < 4)>
struct og_word {
  typedef T type;
  static OG_INLINE T get(const T* words, int i) { return words[i]; }
  static OG_INLINE void set(T* words, int i, T value) { words[i] = value; }
};
template <class T, int kBytes>
struct og_word<T, kBytes, true> {
  typedef og_u32 type;
  static OG_INLINE T get(const og_u32* words, int i) {
    return (T)(words[i * sizeof(T) / 4] >> (i * sizeof(T) % 4 * 8));
  }
  static OG_INLINE void set(og_u32* words, int i, T value) {
    words[i * sizeof(T) / 4] |= ((og_u32)value & ((1u << 8 * sizeof(T)) - 1))
                                << (i * sizeof(T) % 4 * 8);
  }
};
template <class T>
struct og_word<T, 2, true> : og_word<T, 2, false> {};

// Consecutive elements that move 16 bytes at a time.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) og_pack {
  typedef og_word<T, sizeof(T) * kCount> word;
  typename word::type words[sizeof(T) * kCount / sizeof(typename word::type)];

  OG_INLINE T get(int i) const { return word::get(words, i); }
  OG_INLINE void set(int i, T value) { word::set(words, i, value); }

  static OG_INLINE og_pack load(const T* address, bool exists) {
    og_pack pack = {};
    if (exists) pack = *(const og_pack*)address;
    return pack;
  }
  OG_INLINE void store(T* address) const { *(og_pack*)address = *this; }
  OG_INLINE void add_to(T* address) const {
    if constexpr (sizeof(T) == 4 && kCount % 4 == 0) {
      OG_LANES(kCount / 4) {
        const int i = 4 * lane;
        og_atomic_add_x4(address + i, get(i), get(i + 1), get(i + 2), get(i + 3));
      }
    } else {
      OG_LANES(kCount) og_atomic_add(address + lane, get(lane));
    }
  }
};
