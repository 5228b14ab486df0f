// Spreads tiles over OpenMP threads.
#pragma once

#include <atomic>
#include <cstdint>

namespace hpk::core {

/// `wanted` cut down to what can be of use here; 0 gives the default for this process.
int threadCountFor(int wanted);

/// As many of `threads` as the system lets the calling thread have.
int startableThreads(int threads);

/// On x86, stores that bypass the caches are ordered by nothing else.
inline void finishStreamingStores() {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

/// Calls `body(tile)` for each tile in 0..tiles, handing them out in rising order, and waits.
/// A thread stops taking tiles when `body`, which must not throw, returns false.
template <typename Body>
void forEachTile(int threads, int64_t tiles, const Body &body) {
  if (tiles <= 1 || threads == 1) {
    for (int64_t tile = 0; tile < tiles; ++tile)
      if (!body(tile))
        break;
    return finishStreamingStores();
  }
  // The team keeps its size even for few tiles: resizing it costs more than an idle thread.
  alignas(64) std::atomic<int64_t> next = 0;
#pragma omp parallel num_threads(startableThreads(threads))
  {
    while (true) {
      int64_t tile = next.fetch_add(1, std::memory_order_relaxed);
      if (tile >= tiles || !body(tile))
        break;
    }
    finishStreamingStores();
  }
}

} // namespace hpk::core
