// Queued work, which is put off until somebody needs it done.
#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>

namespace hpk::sim {

/// Host code that forgets to wait therefore sees poison or stale data, every time.
class Stream {
public:
  void enqueue(std::function<void()> work);
  /// How much work was ever queued, which marks the present end of the stream.
  uint64_t end() const { return finished + pending.size(); }

  /// Runs the work before `mark`. Once some has failed, the rest is dropped.
  void runUntil(uint64_t mark);
  /// Throws if work before `mark` has failed.
  void throwFailureBefore(uint64_t mark) const;
  /// Runs everything and throws the first failure, after which the stream works again.
  void synchronize();

private:
  std::deque<std::function<void()>> pending;
  uint64_t finished = 0, failedAt = 0;
  std::exception_ptr failure;
};

/// The work that was on a stream at some time; none if the event was never recorded.
struct Event {
  std::shared_ptr<Stream> stream;
  uint64_t mark = 0;

  void synchronize() const;
};

} // namespace hpk::sim
