// The files under templates/, embedded at build time.
#pragma once

#include <span>
#include <string_view>

namespace og {

struct Template {
  std::string_view path;  // Relative to templates/.
  std::string_view text;
};

/// Every embedded file, sorted by path.
std::span<const Template> templates();

/// The text of a file that must exist.
std::string_view template_text(std::string_view path);

}  // namespace og
