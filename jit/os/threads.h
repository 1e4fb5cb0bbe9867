// What `std::thread` cannot do: choose a stack, a name or a signal mask, and sleep on a word.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <thread>

namespace og {

/// Runs `work` on a new thread with a stack of this size, waits for it, and throws what it threw.
/// False if the system cannot start such a thread.
[[nodiscard]] bool run_on_stack_of(std::size_t bytes, const std::function<void()>& work);

/// Starts a thread that leaves the application's signals to the application's own threads: it takes
/// only those of a crash. `name`, of up to 15 bytes, is what a debugger or `top` shows. Throws as
/// `std::thread` does.
std::thread start_background_thread(const char* name, std::function<void()> work);

/// Sleeps until `wake` is called on `word`, unless that no longer holds `expected`. It may return
/// early. Unlike `std::atomic::wait` it never spins, and shares no state with other words.
void sleep_while(const std::atomic<std::uint32_t>& word, std::uint32_t expected);

/// Wakes up to `threads` of those that sleep on `word`.
void wake(const std::atomic<std::uint32_t>& word, int threads);

}  // namespace og
