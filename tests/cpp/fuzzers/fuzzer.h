// What libFuzzer calls, and how a fuzzer tells it of a finding.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace og::test {

/// Each fuzzer defines this. An exception that leaves it is a finding.
void try_input(std::string_view bytes);

inline void insist(bool holds, const std::string& complaint) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", complaint.c_str());
  std::abort();
}

}  // namespace og::test

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): once in a program.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  og::test::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
