// What generated code needs on the CPU. cuda.cuh is its twin.

// As wide as a float, so that a vector of conditions fills the same registers.
typedef int og_bool;

#define OG_INLINE static inline __attribute__((always_inline))
#define OG_SPECIAL OG_INLINE
#define OG_F64(name) __builtin_##name
#define OG_INSTRUCTION(name) OG_LIBM(__builtin_##name)
#define OG_LANES(count) _Pragma("omp simd") for (int lane = 0; lane < count; ++lane)
#define OG_LANES_IN_TURN(count) for (int lane = 0; lane < count; ++lane)
#define OG_UNROLL(count)
#define OG_HIDE(variable) __asm__("" : "+r"(variable))
#define OG_ALIGNED __attribute__((aligned(64)))
#define og_any_thread(condition) (condition)
#define OG_INF ((og_real)__builtin_inff())
#define OG_NAN ((og_real)__builtin_nanf(""))

// Every glibc since 2.22 has vector versions of the functions marked so. They may round
// otherwise than the scalar ones.
#if defined(__x86_64__) && defined(__gnu_linux__) && !defined(__clang__) && !defined(OG_SCALAR_LIBM)
#define OG_VECTORISED __attribute__((const, simd("notinbranch")))
#else
#define OG_VECTORISED __attribute__((const))
#endif
#define OG_UNARY(name) OG_LIBM(name)(og_real)
OG_VECTORISED og_real OG_UNARY(exp), OG_UNARY(log), OG_UNARY(sin), OG_UNARY(cos),
    OG_LIBM(pow)(og_real, og_real);
__attribute__((const)) og_real OG_UNARY(exp2), OG_UNARY(expm1), OG_UNARY(log2), OG_UNARY(log1p),
    OG_UNARY(tan), OG_UNARY(asin), OG_UNARY(acos), OG_UNARY(atan), OG_UNARY(sinh), OG_UNARY(cosh),
    OG_UNARY(tanh), OG_UNARY(erf), OG_UNARY(erfc), OG_UNARY(log10), OG_UNARY(cbrt), OG_UNARY(asinh),
    OG_UNARY(acosh), OG_UNARY(atanh), OG_LIBM(atan2)(og_real, og_real),
    OG_LIBM(hypot)(og_real, og_real), OG_LIBM(fmod)(og_real, og_real);

// Plain `lgamma` writes its sign to a global, which the threads would fight over.
double lgamma_r(double, int*);
#define og_lgamma(x) ((og_real)lgamma_r(x, &(int){0}))

#if defined(__FMA__) || defined(__aarch64__)
#define og_fma OG_INSTRUCTION(fma)
#else
#define og_fma(a, b, c) ((a) * (b) + (c))
#endif

OG_INLINE og_real og_rsqrt(og_real x) { return 1 / OG_INSTRUCTION(sqrt)(x); }

#define OG_REINTERPRET(name, From, To) \
  OG_INLINE To name(From from) {       \
    const union {                      \
      From from;                       \
      To to;                           \
    } both = {from};                   \
    return both.to;                    \
  }
OG_REINTERPRET(og_bits_to_f32, og_u32, float)
OG_REINTERPRET(og_f32_to_bits, float, og_u32)
OG_REINTERPRET(og_bits_to_f64, og_u64, double)
OG_REINTERPRET(og_f64_to_bits, double, og_u64)

// With `?:` the compiler makes branches first, and then often cannot vectorise them.
OG_INLINE og_real og_select(og_bool condition, og_real a, og_real b) {
#if OG_REAL_BITS == 64
  const og_u64 mask = -(og_u64)condition;
  return og_bits_to_f64((og_f64_to_bits(a) & mask) | (og_f64_to_bits(b) & ~mask));
#else
  const og_u32 mask = -(og_u32)condition;
  return og_bits_to_f32((og_f32_to_bits(a) & mask) | (og_f32_to_bits(b) & ~mask));
#endif
}

OG_INLINE int og_claim(og_u32* flag) { return __atomic_exchange_n(flag, 1, __ATOMIC_RELAXED) == 0; }
OG_INLINE void og_publish(og_u32* flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }
