#include "jit/ordered/producer.h"

#include "jit/value/simplify.h"

namespace og {
namespace {

Store copy_between(const BufferRef& buffer, const BufferRef& saved, const Value& entry,
                   bool saves) {
  const Values at = variables_over({saved->shape.begin() + 1, saved->shape.end()});
  const Values there = joined({entry}, at);
  return saves ? setting(saved, there, element(buffer, at), at)
               : setting(buffer, at, element(saved, there), at);
}

}  // namespace

Store saving(const BufferRef& buffer, const BufferRef& saved, const Value& entry) {
  return copy_between(buffer, saved, entry, true);
}

Store restoring(const BufferRef& buffer, const BufferRef& saved, const Value& entry) {
  return copy_between(buffer, saved, entry, false);
}

}  // namespace og
