// The kinds of failure. Each has its own status in the C ABI and its own class in the bindings.
#pragma once

#include <stdexcept>
#include <string>

namespace og {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The text of an op is wrong. The message already shows the line, a caret and a hint.
struct SourceError : Error {
  SourceError(const std::string& message, int at_line, int at_column)
      : Error(message), line(at_line), column(at_column) {}
  int line;    // From 1.
  int column;  // From 1, in code points.
};

/// A call does not fit the op's signature.
struct ArgumentError : Error {
  using Error::Error;
};

/// An op touched an element that does not exist.
struct RangeError : Error {
  using Error::Error;
};

/// An op that was being watched for that made a NaN.
struct NanError : Error {
  using Error::Error;
};

/// A run was asked to stop, and did.
struct CancelledError : Error {
  using Error::Error;
};

/// A driver, a compiler or the operating system failed or is missing.
struct BackendError : Error {
  using Error::Error;
};

/// The host or a device has too little memory.
struct OutOfMemoryError : Error {
  using Error::Error;
};

/// A bug in opgraft, never the user's doing.
struct InternalError : Error {
  using Error::Error;
};

/// States an invariant of the compiler.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw InternalError(std::string("broken invariant: ") + invariant);
}

}  // namespace og
