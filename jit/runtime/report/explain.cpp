#include "jit/runtime/report/explain.h"

#include <string_view>

#include "jit/inspect/print_stage.h"
#include "jit/ir/print/print.h"
#include "jit/pipeline.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/variants/size_cover.h"
#include "jit/runtime/variants/size_policy.h"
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

/// What the assembler's verbose log says of one kernel, or nothing.
std::string resources_in(std::string_view log, const std::string& kernel) {
  constexpr std::string_view kHeading = "Compiling entry function '";
  const std::size_t begin = log.find(concat(kHeading, kernel, '\''));
  if (begin == std::string_view::npos) return "";
  const std::string_view entry = log.substr(begin, log.find(kHeading, begin + 1) - begin);
  const std::string spills = number_before(entry, " bytes spill stores");
  return concat(kernel, ": ", number_before(entry, " registers"), " registers, ", spills,
                " bytes of spills, ", number_before(entry, " bytes stack frame"),
                " bytes of stack, ", number_before(entry, " bytes smem"),
                " bytes of shared memory\n",
                spills == "0" ? "" : "  slow: its values do not fit in registers\n");
}

std::string resources_of(const Variant& variant, const Target& target) {
  constexpr std::string_view kUnknown = "registers and spills are unknown: ";
  if (const auto reason = missing_nvrtc(target.architecture))
    return concat(kUnknown, *reason, '\n');
  const std::string log = compile_cuda(variant.source, target.architecture).log;
  std::string lines;
  for (const Variant::Launch& launch : variant.launches) lines += resources_in(log, launch.kernel);
  if (!lines.empty()) return lines;
  return concat(kUnknown, "this NVRTC does not report them for ", name_of(target), '\n');
}

}  // namespace

Variant first_variant(const Definition& definition, const OpenCall& calls, const Target& target,
                      Mode mode, const PassObserver& observe) {
  const Call& call = calls.call;
  if (!calls.ranges.empty()) {
    const Covering first = cover(definition, calls, target, mode).front();
    return compile(definition.recipe, definition.op, first.call, target, first.options, observe);
  }
  const auto with_open = [&](std::vector<OpenSize> sizes) {
    return compile(definition.recipe, definition.op, call, target,
                   {.mode = mode, .open_sizes = std::move(sizes)}, observe);
  };
  if (mode.deterministic) {
    Variant ranged = with_open(sizes_to_open_regardless_of_history(definition, call, target));
    if (serves(ranged, call)) return ranged;
  }
  return with_open(mode.deterministic ? std::vector<OpenSize>{}
                                      : sizes_to_open(definition, call, target, {}));
}

std::string explain(const Variant& variant, const Target& target) {
  if (!target.is_cuda() || variant.source.empty()) return variant.explanation;
  return concat(variant.explanation, '\n', resources_of(variant, target));
}

std::string explain_passes(const Definition& definition, const OpenCall& calls,
                           const Target& target, Mode mode) {
  std::string stages;
  first_variant(definition, calls, target, mode, printing_to(stages, calls.call.arithmetic));
  return concat("== core form\n", print(definition.op), stages);
}

}  // namespace og
