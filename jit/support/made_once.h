// A constant that is made when it is first wanted.
#pragma once

#include <atomic>
#include <memory>

namespace og {

/// What the lambda `make` returns. A static variable would do worse in two ways: a fork while
/// another thread makes it leaves the child waiting for ever, and `exit` destroys it under threads
/// that are still running. Threads that race may each call `make`, but all get one result.
template <class Make>
const auto& made_once(const Make& make) {
  using Made = const decltype(make());
  static constinit std::atomic<Made*> kept = nullptr;
  Made* first = kept.load();
  if (first != nullptr) return *first;
  std::unique_ptr<Made> made(new Made(make()));
  return kept.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
}

}  // namespace og
