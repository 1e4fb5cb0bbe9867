// A call as one string, which XLA stores in its program. It holds nothing of this process, since
// XLA may cache that program on disk and run it in another.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "capi/call.h"
#include "jit/runtime/variants/definition.h"

namespace og::xla {

struct StoredCall {
  std::shared_ptr<const Definition> definition;
  capi::BoundCall bound;
};

/// A call that gives no real attribute leaves them all to each run. Throws ArgumentError unless
/// every tensor is dense and row-major, as XLA's are, and the real attributes of any other call all
/// have values, which meet the op's requirements.
std::string text_of(const StoredCall& stored, bool on_gpu);

[[nodiscard]] bool is_on_gpu(std::string_view text);

/// Throws ArgumentError if the text is damaged, or another version of the library wrote it.
StoredCall parse_call(std::string_view text);

}  // namespace og::xla
