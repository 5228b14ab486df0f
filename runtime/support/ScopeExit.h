// Runs an action however a scope is left.
#pragma once

#include <utility>

namespace hpk {

/// The action must not throw.
template <typename Action>
class ScopeExit {
public:
  explicit ScopeExit(Action action) : action(std::move(action)) {}
  ~ScopeExit() { action(); }
  ScopeExit(const ScopeExit &) = delete;
  ScopeExit &operator=(const ScopeExit &) = delete;

private:
  Action action;
};

} // namespace hpk
