// A stack of its own, on which a lane can wait for others.
#pragma once

#include <hpk/sim/abi.h>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <exception>
#include <functional>

namespace hpk::sim {

class Fiber {
public:
  /// `body` starts at the first resume, and ends only by throwing. Fibers with different `number`s
  /// start in different cache sets. Destroying a fiber unwinds its stack.
  Fiber(std::function<void(Fiber &)> body, size_t number) {
    namespace context = boost::context;
    context::protected_fixedsize_stack allocator(stackBytes);
    context::stack_context stack = allocator.allocate();
    stackEnd = Address(stack.sp);
    size_t skew = number % 61 * 512;
    context::preallocated place(static_cast<char *>(stack.sp) - skew, stack.size - skew, stack);
    self = context::fiber(std::allocator_arg, place, allocator,
                          [this, body = std::move(body)](context::fiber &&from) {
                            resumer = std::move(from);
                            try {
                              body(*this);
                            } catch (const std::exception &) {
                              failure = std::current_exception();
                            }
                            return std::move(resumer);
                          });
  }
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;

  /// Runs the fiber until it suspends, and passes on what it throws.
  void resume() {
    self = std::move(self).resume();
    if (failure)
      std::rethrow_exception(failure);
  }
  void suspend() { resumer = std::move(resumer).resume(); }

  bool stackHolds(Address address, Size bytes) const {
    return stackEnd - address <= stackBytes && bytes <= stackEnd - address;
  }

private:
  /// Twice the largest frame that a kernel is compiled with.
  static constexpr size_t stackBytes = 256 << 10;

  Address stackEnd;
  std::exception_ptr failure;
  boost::context::fiber resumer, self;
};

} // namespace hpk::sim
