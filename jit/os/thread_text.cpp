#include "jit/os/thread_text.h"

#include <cstdlib>
#include <cstring>

namespace og {
namespace {

void release(void* text) {
  if (text != kOutOfMemory) std::free(text);
}

}  // namespace

ThreadText::ThreadText() { pthread_key_create(&key_, release); }

void ThreadText::set(const char* text) const noexcept {
  char* copy = strdup(text);
  void* before = pthread_getspecific(key_);
  const bool kept = pthread_setspecific(key_, copy != nullptr ? copy : kOutOfMemory) == 0;
  release(kept ? before : copy);
}

const char* ThreadText::get() const noexcept {
  const void* text = pthread_getspecific(key_);
  return text != nullptr ? static_cast<const char*>(text) : "";
}

}  // namespace og
