#include "jit/runtime/variant_cache.h"

#include <unistd.h>

#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>

#include "jit/ir/layout.h"
#include "jit/runtime/diagnostics.h"
#include "jit/runtime/process_wide.h"
#include "jit/runtime/targets.h"
#include "jit/support/text.h"

namespace og {
namespace {

struct Entry {
  LoadedVariant loaded;
  const Entry* older;
};

/// The variants of one op, for one device and one set of options. Reading it takes no lock.
struct Family {
  const Context* context;
  CompileOptions options;
  std::atomic<const Entry*> newest = nullptr;

  std::shared_ptr<std::mutex> compiling;
  pid_t compiling_process = 0;

  [[nodiscard]] const LoadedVariant* find(const Call& call) const {
    for (const Entry* entry = newest.load(); entry != nullptr; entry = entry->older) {
      if (serves(entry->loaded.variant, call)) return &entry->loaded;
    }
    return nullptr;
  }
};

struct Families {
  std::unordered_map<Digest, std::list<Family>> by_op;
};

Family& family_of(const Context& context, const Digest& op, const CompileOptions& options) {
  const ProcessWide<Families> families;
  std::list<Family>& candidates = families->by_op[op];
  for (Family& family : candidates) {
    if (family.context == &context && family.options == options) return family;
  }
  Family& family = candidates.emplace_back();
  family.context = &context;
  family.options = options;
  return family;
}

/// A forked child gets its own, as the parent's may be held by a thread that the child lacks.
std::shared_ptr<std::mutex> compile_lock_of(Family& family) {
  const ProcessWide<Families> families;
  if (family.compiling_process != getpid()) {
    family.compiling = std::make_shared<std::mutex>();
    family.compiling_process = getpid();
  }
  return family.compiling;
}

void log_compile(const Family& family, const Op& op, const Call& call) {
  const auto show = [](const Layout& layout) {
    return concat(name_of(layout.dtype), show_shape(layout.shape));
  };
  const char* reason = "its first call";
  if (!family.options.aligned) reason = "a buffer is misaligned";
  if (family.newest.load() != nullptr) reason = "no earlier kernel fits this call";
  log_line(concat("generating ", op.name, '(', join(call.inputs, ", ", show), ") for ",
                  name_of(family.context->target()), ": ", reason));
}

}  // namespace

const LoadedVariant& variant_for(const Context& context, const Definition& definition,
                                 const Call& call, const CompileOptions& options) {
  Family& family = family_of(context, definition.digest, options);
  if (const LoadedVariant* found = family.find(call)) return *found;

  const std::shared_ptr<std::mutex> compiling = compile_lock_of(family);
  const std::scoped_lock lock(*compiling);
  if (const LoadedVariant* found = family.find(call)) return *found;

  log_compile(family, definition.op, call);
  Variant variant = compile(definition.recipe, definition.op, call, context.target(), options);
  std::shared_ptr<const Module> module = context.load(variant);
  const auto* entry = new Entry{{std::move(variant), std::move(module)}, family.newest.load()};
  family.newest = entry;
  return entry->loaded;
}

}  // namespace og
