// Queued work, which is put off until somebody needs it done.
#include "runtime/sim/Stream.h"

#include <utility>

namespace hpk::sim {

void Stream::enqueue(std::function<void()> work) {
  // A real queue fills up too, and a long time loop would otherwise fill the host's memory.
  constexpr size_t capacity = 4096;
  if (pending.size() == capacity)
    runUntil(finished + 1);
  pending.push_back(std::move(work));
}

void Stream::runUntil(uint64_t mark) {
  // Work can only wait for what was queued before it, so a nested call finds nothing to do here.
  for (; finished < mark; ++finished, pending.pop_front()) {
    if (failure)
      continue;
    try {
      pending.front()();
    } catch (...) {
      failure = std::current_exception();
      failedAt = finished;
    }
  }
}

void Stream::throwFailureBefore(uint64_t mark) const {
  if (failure && failedAt < mark)
    std::rethrow_exception(failure);
}

void Stream::synchronize() {
  runUntil(end());
  if (failure)
    std::rethrow_exception(std::exchange(failure, nullptr));
}

void Event::synchronize() const {
  if (!stream)
    return;
  stream->runUntil(mark);
  stream->throwFailureBefore(mark);
}

} // namespace hpk::sim
