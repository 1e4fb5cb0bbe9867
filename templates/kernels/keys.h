// The keys of `max=` and `min=`, with the meanings of jit/value/key.h.

#define OG_SIGN(bits) ((og_key##bits)1 << (bits - 1))

#define OG_KEYS(bits, Int)                                                                \
  OG_INLINE og_key##bits og_max_key##bits(og_key##bits a, og_key##bits b) {               \
    return a < b ? b : a;                                                                 \
  }                                                                                       \
  OG_INLINE og_key##bits og_key##bits##_of_int(Int term) { return term ^ OG_SIGN(bits); } \
  OG_INLINE Int og_int_of_key##bits(og_key##bits key) { return (Int)(key ^ OG_SIGN(bits)); }
OG_KEYS(32, int)
OG_KEYS(64, og_i64)

// A negative real has its bits inverted, and any other has its sign set.
#define OG_REAL_KEYS(bits)                                                                   \
  OG_INLINE og_key##bits og_key##bits##_of_real(og_real term) {                              \
    const og_key##bits word = og_f##bits##_to_bits(term);                                    \
    return (word ^ (-(word >> (bits - 1)) | OG_SIGN(bits))) | -(og_key##bits)(term != term); \
  }                                                                                          \
  OG_INLINE og_real og_real_of_key##bits(og_key##bits key) {                                 \
    const og_key##bits word = key ^ (((key >> (bits - 1)) - 1) | OG_SIGN(bits));             \
    return og_bits_to_f##bits(word & -(og_key##bits)(key != 0));                             \
  }
#if OG_REAL_BITS == 64
OG_REAL_KEYS(64)
#else
OG_REAL_KEYS(32)
#endif
