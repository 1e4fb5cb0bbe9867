#include "jit/support/templates.h"

#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {

std::string_view template_text(std::string_view path) {
  for (const Template& file : templates()) {
    if (file.path == path) return file.text;
  }
  throw InternalError(concat("no template named ", path));
}

}  // namespace og
