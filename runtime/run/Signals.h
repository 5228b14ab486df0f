// Turns signals into a message and exit status 1, with nothing left half-written.
//
// A handler may do next to nothing, and the run may be deep inside a kernel. So the handler wakes a
// thread that waits for just this, which tidies up and ends the process.
#pragma once

#include <functional>
#include <list>
#include <mutex>

namespace hpk::run {

/// Call once, before any other thread starts.
void catchSignals();

/// Lets the calling thread report an overflow of its own stack.
void catchStackOverflow();

/// While this lives, a signal waits.
class DeferSignals {
public:
  DeferSignals();

  /// For when the results are in place, so that it is too late to call the run interrupted.
  void forGood();

private:
  std::unique_lock<std::timed_mutex> lock;
};

/// While this lives, a signal calls `tidy`, on another thread. Guard what it touches with
/// DeferSignals.
class OnSignal {
public:
  explicit OnSignal(std::function<void()> tidy);
  ~OnSignal();
  OnSignal(const OnSignal &) = delete;
  OnSignal &operator=(const OnSignal &) = delete;

private:
  std::list<std::function<void()>>::iterator entry;
};

} // namespace hpk::run
