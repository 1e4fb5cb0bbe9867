// The 16-bit reals on the CPU.

// These use only arithmetic and selects, so that they vectorise. A half is held in 32 bits.

OG_INLINE og_u32 og_f32_to_bf16(float value) {
  const og_u32 bits = og_f32_to_bits(value);
  return value != value ? 0x7fff : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

OG_INLINE float og_f16_to_f32(og_u32 half) {
  const int magnitude = half & 0x7fff;
  const og_u32 normal = ((og_u32)magnitude << 13) + (magnitude >= 0x7c00 ? 224u << 23 : 112u << 23);
  const og_u32 subnormal = og_f32_to_bits((float)magnitude * 0x1p-24f);
  return og_bits_to_f32((magnitude < 0x400 ? subnormal : normal) | (half & 0x8000) << 16);
}

OG_INLINE og_u32 og_f32_to_f16(float value) {
  const og_u32 bits = og_f32_to_bits(value);
  const int magnitude = bits & 0x7fffffff;
  const int normal =
      (int)((og_u32)magnitude - (112u << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  // Adding a half leaves the value in the last bits, rounded to the f16 subnormals' spacing.
  const int subnormal = og_f32_to_bits(og_bits_to_f32(magnitude) + 0.5f) - og_f32_to_bits(0.5f);
  const int finite = magnitude < 113 << 23 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
  return (magnitude > 0x7f800000 ? 0x7e00 : finite) | (bits >> 16 & 0x8000);
}

// A host compiler sizes a loop's registers by its narrowest type. With halves in it, each vector of
// floats would be cut in two, and pass through memory. So halves change their width outside the
// loop.

#define OG_VECTOR(Element, count) \
  Element __attribute__((vector_size(count * sizeof(Element)), aligned(2)))

#if __GNUC__ >= 9 || defined(__clang__)
#define OG_CONVERT(count, To, to, From, from)                                 \
  do {                                                                        \
    typedef OG_VECTOR(To, count) Result;                                      \
    typedef OG_VECTOR(From, count) Source;                                    \
    *(Result*)(to) = __builtin_convertvector(*(const Source*)(from), Result); \
  } while (0)
#else
#define OG_CONVERT(count, To, to, From, from) OG_LANES(count)(to)[lane] = (To)(from)[lane]
#endif

// Each converts a whole vector with the processor's own instruction, or returns 0 if there is none.
#define og_bf16_to_floats(count, floats, halves) 0
#define og_floats_to_bf16(count, halves, floats) 0
#ifdef __F16C__
// Compilers differ in their built-in functions for these.
typedef OG_VECTOR(short, 8) og_8_halves;
typedef OG_VECTOR(float, 8) og_8_floats;
OG_INLINE int og_f16_to_floats(int count, float* floats, const og_u16* halves) {
  for (int i = 0; i < count / 8; ++i)
    __asm__("vcvtph2ps %1, %0"
            : "=x"(((og_8_floats*)floats)[i])
            : "x"(((const og_8_halves*)halves)[i]));
  return count >= 8;
}
OG_INLINE int og_floats_to_f16(int count, og_u16* halves, const float* floats) {
  for (int i = 0; i < count / 8; ++i)
    __asm__("vcvtps2ph $0, %1, %0"
            : "=x"(((og_8_halves*)halves)[i])
            : "x"(((const og_8_floats*)floats)[i]));
  return count >= 8;
}
#else
#define og_f16_to_floats(count, floats, halves) 0
#define og_floats_to_f16(count, halves, floats) 0
#endif

#define OG_LOAD_HALVES(format, count, reals, address)                   \
  do {                                                                  \
    float floats[count];                                                \
    if (!og_##format##_to_floats(count, floats, address)) {             \
      og_u32 words[count];                                              \
      OG_CONVERT(count, og_u32, words, og_u16, address);                \
      OG_LANES(count) floats[lane] = og_##format##_to_f32(words[lane]); \
    }                                                                   \
    OG_LANES(count) reals[lane] = floats[lane];                         \
  } while (0)

// `exists` is an expression of the lane. No instruction loads some halves of a vector and not the
// others, but most vectors are whole.
#define OG_LOAD_SOME_HALVES(format, count, reals, address, exists)         \
  do {                                                                     \
    int whole = 1;                                                         \
    OG_LANES_IN_TURN(count) whole &= exists;                               \
    if (whole) {                                                           \
      OG_LOAD_HALVES(format, count, reals, address);                       \
    } else {                                                               \
      og_u16 some[count];                                                  \
      OG_LANES_IN_TURN(count) some[lane] = (exists) ? (address)[lane] : 0; \
      OG_LOAD_HALVES(format, count, reals, some);                          \
    }                                                                      \
  } while (0)

// `real` is an expression of the lane.
#define OG_STORE_HALVES(format, count, address, real)                 \
  do {                                                                \
    float floats[count];                                              \
    OG_LANES(count) floats[lane] = og_narrow(real);                   \
    if (!og_floats_to_##format(count, address, floats)) {             \
      og_u32 words[count];                                            \
      OG_LANES(count) words[lane] = og_f32_to_##format(floats[lane]); \
      OG_CONVERT(count, og_u16, address, og_u32, words);              \
    }                                                                 \
  } while (0)
