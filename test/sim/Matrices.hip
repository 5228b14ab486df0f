// Follows Sample.hip. It uses all of the vectors, and each matrix instruction that the chip has.

template <class T>
HPK_DEVICE void vectors(T *cells, T *tile, int at) {
  const hpk::vec<T, 8> wide = hpk::load<8>(&cells[8 * at]);
  const hpk::vec<T, 4> loose = hpk::load<4, sizeof(T)>(&cells[at]);
  hpk::schedule_fence();
  hpk::vec<T, 4> sum = hpk::pick<0, 2, 9, 11>(wide, loose) + hpk::splat<4>(wide[1]);
  sum -= hpk::fma(sum, -loose, hpk::pick<4, 5, 6, 7>(wide)) * hpk::with(sum, 2, loose[0]);
  hpk::store(&tile[4 * at], hpk::select(at > 2, sum, hpk::vec<T, 4>{}));
  hpk::lds_barrier();
  const hpk::vec<float, 2> pair = hpk::convert<float>(hpk::pack(tile[hpk::uniform(at)], tile[1]));
  hpk::store<sizeof(T)>(&cells[at], hpk::convert<T>(pair));
}

extern "C" __global__ void __launch_bounds__(64) HPK_WAVES_PER_SIMD(2)
    matrices(hpk::f16 *h, hpk::bf16 *b, float *f, double *d) {
  alignas(16) __shared__ uint8_t tile[2048];
  vectors(h, (hpk::f16 *)tile, threadIdx.x);
  vectors(b, (hpk::bf16 *)tile, threadIdx.x);
  vectors(f, (float *)tile, threadIdx.x);
  vectors(d, (double *)tile, threadIdx.x);

// The test defines INSTRUCTIONS from the target table.
#define MULTIPLY(name, factors, of_a, of_b, sums, of_c)                                            \
  hpk::store(sums, hpk::name(hpk::load<of_a>(factors), hpk::load<of_b>(factors + 16),              \
                             hpk::load<of_c>(sums)));
  INSTRUCTIONS
}
