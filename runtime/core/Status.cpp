// Keeps each thread's last error.
#include "runtime/core/Status.h"

#include <new>

namespace {

// Holding on to the exception keeps its message alive, with no allocation that could fail.
thread_local std::exception_ptr lastFailure;
thread_local const char *lastMessage = "";

} // namespace

hpk_status hpk::core::publish(const std::exception_ptr &failure) noexcept {
  lastFailure = failure;
  try {
    std::rethrow_exception(failure);
  } catch (const Error &error) {
    lastMessage = error.what();
    return error.status;
  } catch (const std::bad_alloc &) {
    lastMessage = "the host is out of memory";
    return HPK_OUT_OF_MEMORY;
  } catch (const std::exception &error) {
    lastMessage = error.what();
  } catch (...) {
    lastMessage = "an unknown exception reached the runtime";
  }
  return HPK_INTERNAL_ERROR;
}

const char *hpk_last_error(void) { return lastMessage; }
