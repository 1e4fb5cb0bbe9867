// The entry points that compile ahead of the calls: for ranges of sizes, to bundles, and to C.
#include <memory>
#include <string>
#include <vector>

#include "capi/barrier.h"
#include "capi/call.h"
#include "capi/handles.h"
#include "jit/os/files.h"
#include "jit/runtime/bundle/loaded.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/recording.h"
#include "jit/runtime/variants/size_cover.h"
#include "jit/standalone/standalone.h"
#include "jit/support/text.h"

using namespace og;
using namespace og::capi;

struct og_recording {
  Recording recording;
};

namespace {

StandaloneFunction function_of(const og_function& given, const Target& target) {
  const auto [calls, options] = read_open_call(given.op, given.call);
  const Definition& definition = *given.op->definition;
  StandaloneFunction function{required(given.name, "functions[i].name"), definition.op, calls.call};
  for (Covering& covering : cover(definition, calls, target, options.mode))
    function.cases.push_back({std::move(covering.box), std::move(covering.variant)});
  return function;
}

}  // namespace

og_status og_op_prepare(const og_context* context, const og_op* op, const og_call* call,
                        const og_range* ranges, size_t count) {
  return guarded([&] {
    const Context& device = required(context, "context")->context;
    auto [calls, options] = read_open_call(op, call);
    for (const og_range& range : required(ranges, count, "ranges"))
      calls.ranges.push_back(
          {required(range.name, "ranges[i].name"), range.smallest, range.largest});
    if (interprets(device, options.backend)) return;
    for (const LoadedVariant* variant :
         prepare_variants(device, *op->definition, calls, options.mode))
      Recording::note(device, *op->definition, *variant);
  });
}

og_status og_recording_start(og_recording** recording) {
  return give(recording, "recording", [] { return new og_recording; });
}

void og_recording_stop(og_recording* recording) {
  if (recording != nullptr) recording->recording.stop();
}

void og_recording_release(og_recording* recording) { delete recording; }

og_status og_recording_save(const og_recording* recording, const char* path,
                            const char* const* targets, size_t count) {
  return guarded([&] {
    const Recording& recorded = required(recording, "recording")->recording;
    const std::string file = required(path, "path");
    std::vector<std::string> names;
    for (const char* name : required(targets, count, "targets"))
      names.emplace_back(required(name, "targets[i]"));
    const std::string bytes = serialize(recorded.bundle_for(names));
    // Better here than on the machine that it goes to.
    parse_bundle(bytes);
    replace_file(file, bytes);
  });
}

og_status og_bundle_load(const char* path) {
  return guarded([&] {
    const std::string file = required(path, "path");
    if (!is_readable(file)) throw_system_error("read " + file);
    const std::optional<std::string> bytes = is_regular_file(file) ? read_file(file) : std::nullopt;
    if (!bytes) throw BackendError(concat("cannot read ", file, " as a file"));
    try {
      load_bundle(*bytes);
    } catch (const ArgumentError& error) {
      throw ArgumentError(concat(file, ": ", error.what()));
    }
  });
}

og_status og_bundle_load_bytes(const void* bytes, size_t size) {
  return guarded([&] {
    load_bundle({required(static_cast<const char*>(bytes), size, "bytes").data(), size});
  });
}

og_status og_op_write_c(const char* name, const og_function* functions, size_t count,
                        const char* target, char** header, char** source) {
  return guarded([&] {
    for (char** text : {header, source}) {
      if (text != nullptr) *text = nullptr;
    }
    required(header, "header");
    required(source, "source");
    const Target processor = named_target(required(target, "target"));
    if (processor.is_cuda())
      throw ArgumentError(concat("standalone C is for a processor, but the target is ", target,
                                 "; a bundle serves a GPU"));
    std::vector<StandaloneFunction> all;
    for (const og_function& function : required(functions, count, "functions"))
      all.push_back(function_of(function, processor));
    const StandaloneFiles files = write_standalone(required(name, "name"), all);
    std::unique_ptr<char[]> first(new_text(files.header));
    *source = new_text(files.source);
    *header = first.release();
  });
}
