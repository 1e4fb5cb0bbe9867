// What lets generated C stand alone, and be compiled with the user's own options.

#include <stdlib.h>
#include <string.h>

#ifdef __FAST_MATH__
#error "Compile this file without -ffast-math and -Ofast, which change its results."
#endif

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off", "no-strict-aliasing", "wrapv")
#endif

// The support code has more than any one op needs, and `omp simd` is only a hint.
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wparentheses"
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

// Not every C library has vector functions.
#define OG_SCALAR_LIBM

// Tensors of different types take turns in the workspace, so nothing may move between two kernels.
#define OG_LAUNCH(kernel, tasks, ...)                   \
  do {                                                  \
    const og_u64 arguments[] = {__VA_ARGS__};           \
    kernel(arguments, 0, tasks);                        \
    __asm__ volatile("" : : "r"(workspace) : "memory"); \
  } while (0)

#define OG_ADDRESS(pointer) ((og_u64)(size_t)(pointer))
