// A stack of its own, on which a lane can wait for others.
#pragma once

#include <hpk/sim/abi.h>

#include <boost/context/stack_context.hpp>

#include <functional>

namespace hpk::sim {

class Fiber {
public:
  /// Stands for the stack of the thread itself.
  Fiber() = default;
  /// `body` starts at the first switch here, and must neither return nor throw. Fibers with
  /// different `number`s start in different cache sets.
  Fiber(std::function<void()> body, size_t number);
  /// Drops the stack without unwinding it, so nothing there may need a destructor.
  ~Fiber();
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;

  /// From this fiber, which is running. Returns when another switches back.
  void switchTo(Fiber &next);

  bool stackHolds(Address address, Size bytes) const {
    Address end = Address(stack.sp);
    return end - address <= stackBytes && bytes <= end - address;
  }

private:
  /// Twice the largest frame that a kernel is compiled with.
  static constexpr size_t stackBytes = 256 << 10;

  /// Sets `resumePoint` so that the first switch runs `body`.
  void prepare(char *top);

  boost::context::stack_context stack;
  void *resumePoint = nullptr;
  std::function<void()> body;
};

} // namespace hpk::sim
