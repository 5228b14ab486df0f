// What the JIT library asks of the runtime library about teams.
#include "runtime/core/Embedding.h"

#include "runtime/core/Status.h"
#include "runtime/ranks/Collectives.h"

#include <algorithm>

using namespace hpk;

int hpk_tool_count_ranks(const hpk_queue *queue) { return queue->team ? queue->team->size : 1; }

/// The bits that have changed are joined, a chunk at a time.
static void merge(ranks::Communicator &team, std::span<char> bytes, const char *before) {
  auto flip = [&] {
    if (before)
      std::transform(bytes.begin(), bytes.end(), before, bytes.begin(), std::bit_xor());
  };
  flip();
  constexpr size_t chunkBytes = 4 << 20;
  for (size_t offset = 0; offset < bytes.size(); offset += chunkBytes) {
    size_t length = std::min(chunkBytes, bytes.size() - offset);
    reduce(team, bytes.subspan(offset, length), [&](char *lower, const char *higher) {
      std::transform(lower, lower + length, higher, lower, std::bit_or());
    });
  }
  flip();
}

hpk_status hpk_tool_merge(hpk_queue *queue, void *data, const void *before, size_t bytes) {
  return core::guarded([&] {
    ranks::Communicator &team = ranks::communicatorOf(*queue);
    conclude(team, core::failureOf([&] {
               merge(team, {static_cast<char *>(data), bytes}, static_cast<const char *>(before));
             }));
  });
}
