#include "jit/runtime/explain.h"

#include <string_view>

#include "jit/runtime/nvrtc.h"
#include "jit/runtime/targets.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// The number that stands just before the first `label` in `text`, or 0.
std::string number_before(std::string_view text, std::string_view label) {
  const std::size_t end = text.find(label);
  if (end == std::string_view::npos) return "0";
  text = text.substr(0, end);
  return std::string(text.substr(text.find_last_not_of("0123456789") + 1));
}

/// A line for each kernel in the assembler's verbose log.
std::string resources_in(std::string_view log) {
  constexpr std::string_view kHeading = "Compiling entry function '";
  std::string lines;
  for (std::size_t at = log.find(kHeading); at != std::string_view::npos;) {
    const std::size_t begin = at + kHeading.size();
    at = log.find(kHeading, begin);
    const std::string_view entry = log.substr(begin, at - begin);
    lines +=
        concat(entry.substr(0, entry.find('\'')), ": ", number_before(entry, " registers"),
               " registers, ", number_before(entry, " bytes spill stores"), " bytes of spills, ",
               number_before(entry, " bytes stack frame"), " bytes of stack, ",
               number_before(entry, " bytes smem"), " bytes of shared memory\n");
  }
  return lines;
}

std::string resources_of(const Variant& variant, const Target& target) {
  constexpr std::string_view kUnknown = "registers and spills are unknown: ";
  if (const auto reason = missing_nvrtc(target.architecture))
    return concat(kUnknown, *reason, '\n');
  std::string lines = resources_in(compile_cuda(variant.source, target.architecture).log);
  if (!lines.empty()) return lines;
  return concat(kUnknown, "this NVRTC does not report them for ", name_of(target), '\n');
}

}  // namespace

std::string explain(const Variant& variant, const Target& target) {
  std::string text = variant.explanation;
  if (!target.is_cuda() || variant.source.empty()) return text;
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  return text + resources_of(variant, target);
}

}  // namespace og
