#include "jit/runtime/variants/variant_cache.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>

#include "jit/os/process.h"
#include "jit/os/process_wide.h"
#include "jit/pipeline.h"
#include "jit/program/guards.h"
#include "jit/runtime/bundle/loaded.h"
#include "jit/runtime/device/targets.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/runtime/variants/compile_log.h"
#include "jit/runtime/variants/size_cover.h"
#include "jit/runtime/variants/size_policy.h"
#include "jit/runtime/variants/tuning_record.h"
#include "jit/support/error.h"
#include "jit/support/growing_list.h"
#include "jit/support/text.h"

namespace og {
namespace {

struct Entry {
  LoadedVariant loaded;
  /// It was made ahead of its calls, so that they meet no compile. It takes all that it can run.
  bool is_provided;
  /// For misaligned buffers. The first is scheduled for those. At sizes where it would take more
  /// workspace than the entry does, there is a second with the entry's own placements.
  mutable GrowingList<LoadedVariant> twins;
};

/// The variants of one op, for one device and one mode.
struct Family {
  const Context* context;
  Mode mode;
  GrowingList<Entry> entries;
  std::atomic<std::size_t> bundles_searched = 0;

  std::shared_ptr<std::mutex> compiling;
  std::int64_t compiling_process = 0;
};

struct Families {
  std::unordered_map<Digest, std::list<Family>> by_op;
};

Family& family_of(const Context& context, const Digest& op, Mode mode) {
  const ProcessWide<Families> families;
  std::list<Family>& candidates = families->by_op[op];
  for (Family& family : candidates) {
    if (family.context == &context && family.mode == mode) return family;
  }
  Family& family = candidates.emplace_back();
  family.context = &context;
  family.mode = mode;
  return family;
}

/// A forked child gets its own, as the parent's may be held by a thread that the child lacks.
std::shared_ptr<std::mutex> compile_lock_of(Family& family) {
  const ProcessWide<Families> families;
  if (family.compiling_process != process_id()) {
    family.compiling = std::make_shared<std::mutex>();
    family.compiling_process = process_id();
  }
  return family.compiling;
}

/// One call's search of its family.
class Request {
 public:
  Request(const Context& context, const Definition& definition, const Call& call, Mode mode)
      : context_(context),
        definition_(definition),
        call_(call),
        family_(family_of(context, definition.digest, as_it_matters(mode, context.target()))) {}

  const Entry& entry() {
    search_new_bundles();
    return family_.mode.deterministic ? entry_of_the_call() : first_that_serves();
  }

  bool is_provided_for() {
    search_new_bundles();
    return last_resort() != nullptr;
  }

  const Entry& provide(Covering covering) {
    search_new_bundles();
    const auto is_wanted = [&](const Entry& entry) {
      return entry.is_provided && entry.loaded.variant.guards == covering.variant.guards;
    };
    return find_or_add(family_.entries, is_wanted, [&]() -> const Entry& {
      try {
        return add(std::move(covering.variant), covering.options, true);
      } catch (const BackendError&) {
        // A bundle for another level of processor cuts the same ranges elsewhere.
        if (const Entry* bundled = has_loaded_a_bundle() ? last_resort() : nullptr) return *bundled;
        throw;
      }
    });
  }

  const LoadedVariant& twin() {
    const Entry& aligned = entry();
    const Variant& model = aligned.loaded.variant;
    const std::int64_t reserved = steps_for(model, call_).workspace_bytes;
    const auto fits = [&](const LoadedVariant& twin) {
      return steps_for(twin.variant, call_).workspace_bytes <= reserved;
    };
    const auto add = [&](const CompileOptions& options) -> const LoadedVariant& {
      log("a buffer is misaligned");
      return aligned.twins.add(
          load(generate(aligned.loaded.call, options), aligned.loaded.call, options));
    };
    return find_or_add(aligned.twins, fits, [&]() -> const LoadedVariant& {
      const auto [quick, sure] = options_for_misaligned(model, aligned.loaded.options);
      const bool is_first = aligned.twins.find([](const auto& /*any*/) { return true; }) == nullptr;
      const LoadedVariant& twin = add(is_first ? quick : sure);
      return is_first && !fits(twin) ? add(sure) : twin;
    });
  }

 private:
  void search_new_bundles() {
    if (family_.bundles_searched == count_loaded_bundles()) return;
    const std::shared_ptr<std::mutex> compiling = compile_lock_of(family_);
    const std::scoped_lock lock(*compiling);
    for (; family_.bundles_searched < count_loaded_bundles(); ++family_.bundles_searched) {
      try {
        for (const BundledVariant* bundled : bundled_variants(
                 family_.bundles_searched, definition_.digest, context_.target(), family_.mode))
          adopt(*bundled);
      } catch (const BackendError& error) {
        warn_once(concat("a bundle's kernels for ", definition_.op.name,
                         " are of no use here: ", error.what()));
      }
    }
  }

  void adopt(const BundledVariant& bundled) {
    const auto loaded = [&](const CompiledVariant& compiled) {
      const auto& [variant, code] = compiled;
      return LoadedVariant{variant,
                           code.empty() ? nullptr : context_.load_code(variant, code),
                           bundled.call,
                           {.mode = bundled.mode, .open_sizes = variant.guards.open}};
    };
    std::optional<LoadedVariant> twin;
    if (bundled.twin) twin.emplace(loaded(*bundled.twin));
    const Entry& entry = family_.entries.add(loaded(bundled.aligned), true);
    if (twin) entry.twins.add(std::move(*twin));
  }

  /// Whatever scratch it takes.
  [[nodiscard]] bool is_provided_for_the_call(const Entry& entry) const {
    if (!entry.is_provided) return false;
    const std::optional<Parameters> parameters = admit(entry.loaded.variant.guards, call_);
    return parameters && grids_fit(entry.loaded.variant, *parameters);
  }

  /// A provided one that takes too much scratch, if no other will do.
  [[nodiscard]] const Entry* last_resort() const {
    const Entry* last = nullptr;
    family_.entries.for_each([&](const Entry& entry) {
      if (is_provided_for_the_call(entry)) last = &entry;
    });
    return last;
  }

  const Entry& first_that_serves() {
    const auto is_wanted = [&](const Entry& entry) { return serves(entry.loaded.variant, call_); };
    return find_or_add(family_.entries, is_wanted, [&]() -> const Entry& {
      if (const Entry* provided = last_resort()) return *provided;
      CompileOptions options{
          .open_sizes = sizes_to_open(definition_, call_, context_.target(), earlier_calls())};
      if (has_outgrown_an_entry()) {
        // This one leaves its scratch room to grow.
        const Sizes exact = assume_sizes(definition_.op, call_, {});
        options.workspace_limit = static_cast<std::int64_t>(scratch_budget(exact, {}) / 2);
      }
      Variant variant = generate(call_, options);
      // Scheduled for a larger size, it may take more scratch than this one allows.
      if (serves(variant, call_)) return add(std::move(variant), options);
      return add(generate(call_, {}), {});
    });
  }

  [[nodiscard]] bool has_outgrown_an_entry() const {
    const auto admits = [&](const Entry& entry) {
      return admit(entry.loaded.variant.guards, call_).has_value();
    };
    return family_.entries.find(admits) != nullptr;
  }

  const Entry& entry_of_the_call() {
    const Entry& ranged =
        entry_with(sizes_to_open_regardless_of_history(definition_, call_, context_.target()));
    return ranged.is_provided || serves(ranged.loaded.variant, call_) ? ranged : entry_with({});
  }

  const Entry& entry_with(const std::vector<OpenSize>& open) {
    const Sizes sizes = assume_sizes(definition_.op, call_, open);
    const auto is_wanted = [&](const Entry& entry) {
      return entry.is_provided ? serves(entry.loaded.variant, call_)
                               : entry.loaded.variant.guards == sizes;
    };
    return find_or_add(family_.entries, is_wanted, [&]() -> const Entry& {
      if (const Entry* provided = last_resort()) return *provided;
      const CompileOptions options{.open_sizes = open};
      return add(generate(call_, options), options);
    });
  }

  template <class Item, class Test, class Add>
  const Item& find_or_add(const GrowingList<Item>& items, const Test& is_wanted, const Add& add) {
    if (const Item* found = items.find(is_wanted)) return *found;
    const std::shared_ptr<std::mutex> compiling = compile_lock_of(family_);
    const std::scoped_lock lock(*compiling);
    const Item* found = items.find(is_wanted);
    return found != nullptr ? *found : add();
  }

  [[nodiscard]] std::vector<EarlierCall> earlier_calls() const {
    std::vector<EarlierCall> calls;
    family_.entries.for_each([&](const Entry& entry) {
      calls.push_back({entry.loaded.call, entry.loaded.variant.guards.open});
    });
    return calls;
  }

  const Entry& add(Variant variant, CompileOptions options, bool is_provided = false) {
    options.mode = family_.mode;
    log(why_compiling(definition_.op, call_, variant.guards.open, earlier_calls()));
    const Entry& entry = family_.entries.add(load(std::move(variant), call_, options), is_provided);
    restore_tuning(context_, definition_, entry.loaded);
    return entry;
  }

  [[nodiscard]] Variant generate(const Call& call, CompileOptions options) const {
    options.mode = family_.mode;
    return compile(definition_.recipe, definition_.op, call, context_.target(), options);
  }

  [[nodiscard]] LoadedVariant load(Variant variant, const Call& call,
                                   const CompileOptions& options) const {
    try {
      std::shared_ptr<const Module> module = context_.load(variant);
      return {std::move(variant), std::move(module), call, options};
    } catch (const BackendError& error) {
      if (!has_loaded_a_bundle()) throw;
      throw BackendError(
          concat(what_bundles_lack(), ", and they cannot be compiled: ", error.what()));
    }
  }

  [[nodiscard]] std::string what_bundles_lack() const {
    const std::vector<EarlierCall> others = earlier_calls();
    return concat("no bundle has kernels for ", show_call(definition_.op, call_), " on ",
                  portable_name_of(context_.target()),
                  family_.mode.deterministic ? " in deterministic mode" : "", " (",
                  others.empty() ? "nor for any other call of this op"
                                 : why_compiling(definition_.op, call_, {}, others),
                  ')');
  }

  void log(const std::string& reason) const {
    log_line(concat("generating ", show_call(definition_.op, call_), " for ",
                    name_of(context_.target()), ": ", reason));
  }

  const Context& context_;
  const Definition& definition_;
  const Call& call_;
  Family& family_;
};

/// Fast precision only allows a rounding. Whoever has compiled ahead for full precision wants no
/// compile, and may have no compiler.
Request request_to_run(const Context& context, const Definition& definition, const Call& call,
                       Mode mode) {
  Request asked(context, definition, call, mode);
  if (mode.precision == Precision::kFull || asked.is_provided_for()) return asked;
  Request full(context, definition, call, {mode.deterministic});
  return full.is_provided_for() ? full : asked;
}

}  // namespace

Mode as_it_matters(Mode mode, const Target& target) {
  return target.has_tensor_cores() ? mode : Mode{mode.deterministic};
}

const LoadedVariant& variant_for(const Context& context, const Definition& definition,
                                 const Call& call, Mode mode) {
  return request_to_run(context, definition, call, mode).entry().loaded;
}

const LoadedVariant& misaligned_variant_for(const Context& context, const Definition& definition,
                                            const Call& call, Mode mode) {
  return request_to_run(context, definition, call, mode).twin();
}

std::vector<const LoadedVariant*> prepare_variants(const Context& context,
                                                   const Definition& definition,
                                                   const OpenCall& calls, Mode mode) {
  std::vector<const LoadedVariant*> variants;
  for (Covering& covering :
       cover(definition, calls, context.target(), as_it_matters(mode, context.target()))) {
    const Call call = covering.call;
    variants.push_back(
        &Request(context, definition, call, mode).provide(std::move(covering)).loaded);
  }
  return variants;
}

bool is_compiled_ahead(const Definition& definition) {
  if (is_bundled(definition.digest)) return true;
  const ProcessWide<Families> families;
  const auto found = families->by_op.find(definition.digest);
  const auto is_provided = [](const Entry& entry) { return entry.is_provided; };
  return found != families->by_op.end() &&
         std::ranges::any_of(found->second, [&](const Family& family) {
           return family.entries.find(is_provided) != nullptr;
         });
}

}  // namespace og
