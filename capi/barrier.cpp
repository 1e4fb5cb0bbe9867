#include "capi/barrier.h"

#include <new>
#include <string>

#include "jit/os/thread_text.h"
#include "jit/runtime/plan.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og::capi {
namespace {

const ThreadText last_message;
thread_local int last_line = 0;
thread_local int last_column = 0;

og_status record(og_status status, const char* message, int line = 0, int column = 0) {
  last_message.set(message);
  last_line = line;
  last_column = column;
  return status;
}

og_status record_or_throw() {
  try {
    throw;
  } catch (const SourceError& error) {
    return record(OG_ERROR_SOURCE, error.what(), error.line, error.column);
  } catch (const NullPointerError& error) {
    return record(OG_ERROR_NULL_POINTER, error.what());
  } catch (const ArgumentError& error) {
    return record(OG_ERROR_INVALID_ARGUMENT, error.what());
  } catch (const RangeError& error) {
    return record(OG_ERROR_RANGE, error.what());
  } catch (const NanError& error) {
    return record(OG_ERROR_NAN, error.what());
  } catch (const CancelledError& error) {
    return record(OG_ERROR_CANCELLED, error.what());
  } catch (const BackendError& error) {
    return record(OG_ERROR_BACKEND, error.what());
  } catch (const OutOfMemoryError& error) {
    return record(OG_ERROR_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return record(OG_ERROR_OUT_OF_MEMORY, kOutOfMemory);
  } catch (const std::length_error&) {
    return record(OG_ERROR_OUT_OF_MEMORY, kOutOfMemory);
  } catch (const std::exception& error) {
    const std::string message = concat("a bug in opgraft; please report it: ", error.what());
    return record(OG_ERROR_INTERNAL, message.c_str());
  }
}

}  // namespace

og_status record_current_exception() noexcept {
  try {
    return record_or_throw();
  } catch (const std::bad_alloc&) {
    return record(OG_ERROR_OUT_OF_MEMORY, kOutOfMemory);
  } catch (...) {
    return record(OG_ERROR_INTERNAL, "unknown error");
  }
}

void throw_null(const char* name) { throw NullPointerError(concat('`', name, "` is null")); }

char* new_text(std::string_view text) {
  char* copy = new char[text.size() + 1]();
  text.copy(copy, text.size());
  return copy;
}

}  // namespace og::capi

const char* og_last_error() { return og::capi::last_message.get(); }
int32_t og_last_error_line() { return og::capi::last_line; }
int32_t og_last_error_column() { return og::capi::last_column; }

void og_text_release(char* text) { delete[] text; }
