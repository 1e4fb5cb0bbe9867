/* These examples stop at the first failure. */
#ifndef CHECK_H
#define CHECK_H

#include <opgraft.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(og_status status) {
  if (status == OG_OK) return;
  fprintf(stderr, "%s\n", og_last_error());
  exit(EXIT_FAILURE);
}

static inline void print(const char* name, const float* values, size_t count) {
  printf("%s =", name);
  for (size_t i = 0; i < count; ++i) printf(" %g", values[i]);
  printf("\n");
}

#endif
