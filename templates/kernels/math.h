// The primitives that C has no operator for, with the meanings of jit/ir/primitives.cpp.

#define og_abs OG_INSTRUCTION(fabs)
#define og_copysign(size, sign) OG_INSTRUCTION(copysign)((og_real)(size), sign)
#define og_floor OG_INSTRUCTION(floor)
#define og_ceil OG_INSTRUCTION(ceil)
#define og_round OG_INSTRUCTION(nearbyint)
#define og_trunc OG_INSTRUCTION(trunc)
#define og_sqrt OG_INSTRUCTION(sqrt)
#define og_pow OG_LIBM(pow)
#define og_expm1 OG_LIBM(expm1)
#define og_log OG_LIBM(log)
#define og_log2 OG_LIBM(log2)
#define og_log1p OG_LIBM(log1p)
#define og_sin OG_LIBM(sin)
#define og_cos OG_LIBM(cos)
#define og_tan OG_LIBM(tan)
#define og_asin OG_LIBM(asin)
#define og_acos OG_LIBM(acos)
#define og_atan OG_LIBM(atan)
#define og_atan2 OG_LIBM(atan2)
#define og_sinh OG_LIBM(sinh)
#define og_cosh OG_LIBM(cosh)
#define og_erf OG_LIBM(erf)
#define og_erfc OG_LIBM(erfc)
#define og_log10 OG_LIBM(log10)
#define og_cbrt OG_LIBM(cbrt)
#define og_hypot OG_LIBM(hypot)
#define og_asinh OG_LIBM(asinh)
#define og_acosh OG_LIBM(acosh)
#define og_atanh OG_LIBM(atanh)
#define og_polygamma (og_real) og_polygamma_f64

// A back end may have its own of these.
#ifndef og_exp
#define og_exp OG_LIBM(exp)
#endif
#ifndef og_exp2
#define og_exp2 OG_LIBM(exp2)
#endif
#ifndef og_lgamma
#define og_lgamma OG_LIBM(lgamma)
#endif
#ifndef og_tanh
#define og_tanh OG_LIBM(tanh)
#endif
#ifndef OG_HAS_MIN_AND_MAX
OG_INLINE og_real og_min(og_real a, og_real b) { return og_select((b < a) | (b != b), b, a); }
OG_INLINE og_real og_max(og_real a, og_real b) { return og_select((a < b) | (b != b), b, a); }
#endif

OG_INLINE og_real og_sign(og_real x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
OG_INLINE og_real og_mod(og_real a, og_real b) {
  const og_real rest = OG_LIBM(fmod)(a, b);
  return rest == 0 ? og_copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}
OG_INLINE og_real og_floor_div(og_real a, og_real b) {
  if (b == 0) return a / b;
  const og_real rest = OG_LIBM(fmod)(a, b);
  const og_real quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
  if (quotient == 0) return og_copysign(0, a / b);
  return og_floor(quotient) + (quotient - og_floor(quotient) > (og_real)0.5);
}
OG_INLINE og_real og_sigmoid(og_real x) { return 1 / (1 + og_exp(-x)); }
OG_INLINE og_real og_softplus(og_real x) { return (x > 0 ? x : 0) + og_log1p(og_exp(-og_abs(x))); }

OG_INLINE og_real og_pow_int(og_real base, og_i64 exponent) {
  og_real result = 1;
  for (og_u64 rest = exponent < 0 ? -(og_u64)exponent : (og_u64)exponent; rest != 0; rest >>= 1) {
    if (rest & 1) result *= base;
    base *= base;
  }
  return exponent < 0 ? 1 / result : result;
}

OG_INLINE float og_bf16_to_f32(og_u32 half) { return og_bits_to_f32(half << 16); }

// On the way to a half. Rounding to an odd last bit keeps the second rounding from seeing a tie
// that the first one made.
OG_INLINE float og_narrow(og_real x) {
  const float nearest = (float)x;
  if (OG_REAL_BITS == 32 || nearest == x) return nearest;
  return og_bits_to_f32((og_f32_to_bits(nearest) - (og_abs(nearest) > og_abs(x))) | 1);
}

OG_INLINE og_i64 og_to_int(og_real x) {
  const og_real limit = 1LL << 62;
  const og_real above = x > -limit ? x : -limit;
  return x != x ? -(1 << 30) : (og_i64)(above < limit ? above : limit);
}

// NaN fails the first comparison.
OG_INLINE int og_to_narrow_int(og_real x) {
  const og_real limit = 1 << 30;
  const og_real above = x > -limit ? x : -limit;
  return (int)(above < limit ? above : limit);
}

// The most negative int has no negative, so a divisor of -1 never reaches the hardware.
#define OG_INT_FUNCTIONS(Int, Unsigned, suffix)                                   \
  OG_INLINE Int og_min##suffix(Int a, Int b) { return b < a ? b : a; }            \
  OG_INLINE Int og_max##suffix(Int a, Int b) { return a < b ? b : a; }            \
  OG_INLINE Int og_abs##suffix(Int a) { return a < 0 ? (Int)(-(Unsigned)a) : a; } \
  OG_INLINE Int og_sign##suffix(Int a) { return (a > 0) - (a < 0); }              \
  OG_INLINE Int og_floor_div##suffix(Int a, Int b) {                              \
    if (b == 0 || b == -1) return (Int)((Unsigned)a * (Unsigned)b);               \
    return a / b - (a % b != 0 && (a < 0) != (b < 0));                            \
  }                                                                               \
  OG_INLINE Int og_mod##suffix(Int a, Int b) {                                    \
    if (b == 0 || b == -1) return 0;                                              \
    return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;                  \
  }
OG_INT_FUNCTIONS(int, og_u32, _i32)
OG_INT_FUNCTIONS(og_i64, og_u64, _i64)

OG_INLINE og_i64 og_shift_left_i64(og_i64 a, og_u64 count) {
  return count > 63 ? 0 : (og_i64)((og_u64)a << count);
}
OG_INLINE og_i64 og_shift_right_i64(og_i64 a, og_u64 count) {
  return a >> (count > 63 ? 63 : count);
}

#ifdef OG_WIDE_EXTREMES
#define og_min_i32 og_wide_min
#define og_max_i32 og_wide_max
#endif
