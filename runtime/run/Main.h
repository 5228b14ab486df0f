// What hpkc and hpk-run do around their work, so that both always end with status 0, 1 or 2.
#pragma once

#include <functional>

namespace hpk::run {

/// Runs `work` on a large stack, prints what it throws, and returns the exit status.
int guardedMain(const std::function<void()> &work);

} // namespace hpk::run
