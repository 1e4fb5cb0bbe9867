// Types for generated code, which may include no header.

typedef signed char og_i8;
typedef unsigned char og_u8;
typedef short og_i16;
typedef unsigned short og_u16;
typedef unsigned og_u32;
typedef long long og_i64;
typedef unsigned long long og_u64;
typedef og_u32 og_key32;
typedef og_u64 og_key64;

#if OG_REAL_BITS == 64
typedef double og_real;
#define OG_LIBM(name) name
#else
typedef float og_real;
#define OG_LIBM(name) name##f
#endif
