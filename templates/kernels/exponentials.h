// The CPU's f32 exponentials, as plain arithmetic that vectorises in place. A call to the C
// library's would spill every register, and takes one lane at a time where a result underflows.

#if OG_REAL_BITS == 32

// Added to a number, this rounds it to a whole n, and leaves n + 254 in the last bits.
#define OG_ROUNDER (0x1.8p23f + 254)

// NaN passes.
OG_INLINE float og_between(float low, float x, float high) {
  return og_select(x < low, low, og_select(high < x, high, x));
}

// By 2^n in two halves, so that the result may be subnormal or infinite.
OG_INLINE float og_scale(float x, float rounded) {
  const og_u32 both = og_f32_to_bits(rounded);
  const og_u32 half = both >> 1 << 23;
  return x * og_bits_to_f32(half) * og_bits_to_f32((both << 23) - half);
}

// The polynomials are minimax fits of the relative error, good to 2^-25.

OG_INLINE float og_simd_exp2(float x) {
  x = og_between(-254, x, 129);
  const float rounded = x + OG_ROUNDER;
  const float r = x - (rounded - OG_ROUNDER);
  float sum = og_fma(1.5353362e-4f, r, 1.3398875e-3f);
  sum = og_fma(sum, r, 9.618437e-3f);
  sum = og_fma(sum, r, 0.055503324f);
  sum = og_fma(sum, r, 0.24022648f);
  sum = og_fma(sum, r, 0.6931472f);
  return og_scale(og_fma(sum, r, 1), rounded);
}

// exp(x) = 2^n * (1 + r * slope).
typedef struct {
  float rounded, r, slope;
} og_exponential;

OG_INLINE og_exponential og_exponential_of(float x) {
  const float rounded = og_fma(x, 1.442695f, OG_ROUNDER);
  const float n = rounded - OG_ROUNDER;
  // The first part of ln 2 has so few bits that its product is exact.
  const float r = og_fma(n, 2.1219444e-4f, og_fma(n, -0.693359375f, x));
  float sum = og_fma(1.3843619e-3f, r, 8.374184e-3f);
  sum = og_fma(sum, r, 0.041668005f);
  sum = og_fma(sum, r, 0.1666643f);
  sum = og_fma(sum, r, 0.49999994f);
  return (og_exponential){rounded, r, og_fma(sum, r, 1)};
}

OG_INLINE float og_simd_exp(float x) {
  const og_exponential e = og_exponential_of(og_between(-176, x, 89));
  return og_scale(og_fma(e.slope, e.r, 1), e.rounded);
}

OG_INLINE float og_simd_tanh(float x) {
  const og_exponential e = og_exponential_of(og_between(0, 2 * __builtin_fabsf(x), 20));
  const float power = og_scale(1, e.rounded);
  const float less_one = og_fma(power, e.slope * e.r, power - 1);
  return __builtin_copysignf(less_one / (less_one + 2), x);
}

#define og_exp og_simd_exp
#define og_exp2 og_simd_exp2
#define og_tanh og_simd_tanh

#endif
