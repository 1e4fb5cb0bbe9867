// The functions that no C library has. The interpreter includes this file too.

// The first two words of Philox4x32-10 (Salmon and others, 2011), with the upper half of the
// counter zero.
OG_SPECIAL long long og_philox_i64(long long key, long long counter) {
  unsigned key0 = (unsigned)key;
  unsigned key1 = (unsigned)(key >> 32);
  unsigned word0 = (unsigned)counter;
  unsigned word1 = (unsigned)(counter >> 32);
  unsigned word2 = 0;
  unsigned word3 = 0;
#define OG_PHILOX_ROUND                                        \
  {                                                            \
    const unsigned long long product0 = 0xD2511F53ULL * word0; \
    const unsigned long long product1 = 0xCD9E8D57ULL * word2; \
    word0 = (unsigned)(product1 >> 32) ^ word1 ^ key0;         \
    word1 = (unsigned)product1;                                \
    word2 = (unsigned)(product0 >> 32) ^ word3 ^ key1;         \
    word3 = (unsigned)product0;                                \
    key0 += 0x9E3779B9U;                                       \
    key1 += 0xBB67AE85U;                                       \
  }
  // Written out, since a loop here would keep the lanes around it from becoming vectors.
  // clang-format off
  OG_PHILOX_ROUND OG_PHILOX_ROUND OG_PHILOX_ROUND OG_PHILOX_ROUND OG_PHILOX_ROUND
  OG_PHILOX_ROUND OG_PHILOX_ROUND OG_PHILOX_ROUND OG_PHILOX_ROUND OG_PHILOX_ROUND
#undef OG_PHILOX_ROUND
  return (long long)((unsigned long long)word1 << 32 | word0);
  // clang-format on
}

// `order`! / x^(`order` + 1), without a factorial or a power that overflows by itself.
OG_SPECIAL double og_pole(int order, double x) {
  double term = 1 / x;
  for (int k = 1; k <= order; ++k) term *= k / x;
  return term;
}

// For x >= 0: the recurrence carries x up to where the asymptotic series is good to the last bit.
OG_SPECIAL double og_polygamma_above_zero(int order, double x) {
  // The Bernoulli numbers B2 to B14.
  const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                              5.0 / 66, -691.0 / 2730, 7.0 / 6};
  double total = 0;
  while (x < 12 + 2 * order) {
    total += og_pole(order, x);
    x += 1;
  }
  total += (order == 0 ? -OG_F64(log)(x) : og_pole(order - 1, x)) + og_pole(order, x) / 2;
  double term = og_pole(order + 1, x) / 2;
  for (int k = 1; k <= 7; ++k) {
    total += bernoulli[k - 1] * term;
    term *= (2.0 * k + order) * (2 * k + order + 1) / ((2 * k + 1) * (2 * k + 2)) / x / x;
  }
  return order % 2 == 0 ? -total : total;
}

OG_SPECIAL double og_polygamma_f64(double order, double x) {
  if (!(order >= 0 && order <= 100 && order == OG_F64(floor)(order))) return OG_F64(log)(-1.0);
  const int n = (int)order;
  if (!(x < 0)) return og_polygamma_above_zero(n, x);
  // The term by which the reflection formula differs has a period of 1.
  const double fraction = x - OG_F64(floor)(x);
  const double mirrored =
      og_polygamma_above_zero(n, 1 - x) - og_polygamma_above_zero(n, 1 - fraction);
  return (n % 2 == 0 ? mirrored : -mirrored) + og_polygamma_above_zero(n, fraction);
}
