// What a test hands to the emulator's process in a file, and gets back in the same file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "jit/emit/steps.h"

namespace og::emulator {

/// An argument: a number, or an address that the process must find in its own memory.
struct Word {
  enum class Base : std::int64_t { kNone, kBuffer, kFault };

  Base base = Base::kNone;
  std::uint64_t buffer = 0;
  std::uint64_t value = 0;  // Added to the base.
};

/// A launch, or without a kernel a clear, whose arguments are the start and the bytes.
struct Command {
  std::string kernel;
  std::int64_t blocks = 0;
  int threads = 0;
  std::vector<Word> arguments;
};

struct Job {
  std::string library;
  std::vector<std::string> buffers;
  std::vector<Command> commands;
  FaultRecord fault = {};
};

/// Passes each run of bytes in `value` to `move`, which reads it or writes it.
template <class Value, class Move>
void transfer(Value& value, const Move& move) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    move(&value, sizeof value);
  } else if constexpr (std::is_same_v<Value, Job> || std::is_same_v<Value, Command>) {
    auto& [first, second, third, fourth] = value;
    transfer(first, move);
    transfer(second, move);
    transfer(third, move);
    transfer(fourth, move);
  } else {
    std::size_t size = value.size();
    transfer(size, move);
    value.resize(size);
    if constexpr (std::is_same_v<Value, std::string>) {
      move(value.data(), size);
    } else {
      for (auto& item : value) transfer(item, move);
    }
  }
}

inline std::string encode(Job job) {
  std::string bytes;
  transfer(job, [&](const void* from, std::size_t size) {
    bytes.append(static_cast<const char*>(from), size);
  });
  return bytes;
}

inline Job decode(std::string_view bytes) {
  Job job;
  transfer(job, [&](void* to, std::size_t size) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(to), size));
  });
  return job;
}

}  // namespace og::emulator
