// What the passes that run a sweep again need of it.
#pragma once

#include <vector>

#include "jit/ordered/window.h"

namespace og {

/// A sweep whose windows are in place, as the passes that run it again need it.
struct Producer {
  Value step;
  Value steps_run;
  Value length;
  std::vector<Window> windows;
  Body replay;   // The part of a step that the windows need.
  Body advance;  // And what then moves them on.
};

/// Copies all of a buffer to or from the entry `entry` of one with a further axis in front.
Store saving(const BufferRef& buffer, const BufferRef& saved, const Value& entry);
Store restoring(const BufferRef& buffer, const BufferRef& saved, const Value& entry);

}  // namespace og
