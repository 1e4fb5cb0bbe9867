// How a tuned kernel sees its tensors. The generated entry point fills in the sizes and strides,
// and once all is inlined those that it gives as constants cost nothing.

template <class T>
struct PlainFormat {
  typedef T Stored;
  static OG_INLINE T widen(T element) { return element; }
  static OG_INLINE T narrow(T value) { return value; }
};

struct F16Format {
  typedef og_u16 Stored;
  static OG_INLINE float widen(og_u16 element) { return og_f16_to_f32(element); }
  static OG_INLINE og_u16 narrow(float value) { return og_f32_to_f16(value); }
};

struct BF16Format {
  typedef og_u16 Stored;
  static OG_INLINE float widen(og_u16 element) { return og_bf16_to_f32(element); }
  static OG_INLINE og_u16 narrow(float value) { return og_f32_to_bf16(value); }
};

template <class Format, class Pointer, int kRank>
struct Tensor : Format {
  Pointer data;
  og_i64 size[kRank];
  og_i64 stride[kRank];  // In elements.
};

template <class Format, int kRank>
using Input = Tensor<Format, const typename Format::Stored*, kRank>;
template <class Format, int kRank>
using Output = Tensor<Format, typename Format::Stored*, kRank>;

constexpr int kWarp = 32;
constexpr og_u32 kAllLanes = 0xffffffffu;

#define OG_UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

OG_INLINE og_i64 ceil_divide(og_i64 a, int b) { return (a + b - 1) / b; }
OG_INLINE int lowest_bit(og_u32 bits) { return __ffs(bits) - 1; }
OG_INLINE int highest_bit(og_u32 bits) { return 31 - __clz(bits); }
