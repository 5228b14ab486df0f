// Measures what bounds a stencil on this machine: memory bandwidth and peak arithmetic.
// Takes the bytes to stream over, and prints the best of several rounds as JSON.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__AVX512F__)
enum { VectorBytes = 64 };
#elif defined(__AVX__)
enum { VectorBytes = 32 };
#else
enum { VectorBytes = 16 };
#endif
typedef float Vector __attribute__((vector_size(VectorBytes)));

// Enough independent chains to hide the latency of two FMA units, within 16 registers.
enum { Rounds = 7, Chains = 12, Links = 10 * 1000 * 1000 };

static Vector *a, *b;
static long length;
static volatile float one = 1, sink;

// Each test returns the bytes that it asked to be read or written, or its operations.

static double copy(void) {
  float scale = one;
#pragma omp parallel for schedule(static)
  for (long i = 0; i < length; ++i)
    b[i] = scale * a[i];
  return 2.0 * VectorBytes * (double)length;
}

// Unlike a copy, this writes only lines that it has read, so none is fetched in vain.
static double update(void) {
  float step = one;
#pragma omp parallel for schedule(static)
  for (long i = 0; i < length; ++i) {
    a[i] += step;
    b[i] += step;
  }
  return 4.0 * VectorBytes * (double)length;
}

static double multiplyAndAdd(void) {
  float total = 0;
#pragma omp parallel reduction(+ : total)
  {
    float half = one / 2;
    Vector chains[Chains];
    for (int chain = 0; chain < Chains; ++chain)
      chains[chain] = a[chain] + (float)chain;
    for (int link = 0; link < Links; ++link)
#pragma GCC unroll 12
      for (int chain = 0; chain < Chains; ++chain)
        chains[chain] = chains[chain] * half + half;
    for (int chain = 0; chain < Chains; ++chain)
      for (size_t lane = 0; lane < VectorBytes / sizeof(float); ++lane)
        total += chains[chain][lane];
  }
  sink = total;
  return 2.0 * Chains * Links * omp_get_max_threads() * VectorBytes / sizeof(float);
}

static double bestRate(double (*test)(void)) {
  double best = 0;
  for (int round = 0; round < Rounds; ++round) {
    double start = omp_get_wtime(), work = test(), rate = work / (omp_get_wtime() - start);
    best = rate > best ? rate : best;
  }
  return best;
}

int main(int argc, char **argv) {
  length = argc == 2 ? strtol(argv[1], NULL, 10) / 2 / VectorBytes : 0;
  if (length < Chains) {
    fputs("usage: limits BYTES\n", stderr);
    return 1;
  }
  // The gap keeps a[i] and b[i] out of one cache set.
  long gap = 1024 / VectorBytes;
  size_t bytes = (size_t)(2 * length + gap) * VectorBytes;
  a = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (a == MAP_FAILED) {
    perror("limits");
    return 1;
  }
  madvise(a, bytes, MADV_HUGEPAGE);
  b = a + length + gap;
  double updated = bestRate(update), copied = bestRate(copy), flops = bestRate(multiplyAndAdd);
  printf("{\"update\": %g, \"copy\": %g, \"flops\": %g}\n", updated, copied, flops);
  return 0;
}
