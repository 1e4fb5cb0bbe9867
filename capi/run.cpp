// og_op_run. A call like an earlier one takes a digest of its arguments, and allocates nothing.
#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "capi/barrier.h"
#include "capi/call.h"
#include "capi/handles.h"
#include "capi/sized_struct.h"
#include "jit/ir/limits.h"
#include "jit/support/text.h"

namespace og::capi {

struct CachedPlan {
  CachedPlan(const Context& context, const og_op& op, BoundCall bound)
      : plan(context, op.definition, std::move(bound.call), std::move(bound.attributes),
             bound.options) {}

  Plan plan;
  /// The position of each real attribute that is not in the digest, and that of its argument.
  std::vector<std::pair<std::size_t, std::size_t>> given_reals;
};

namespace {

/// On the stack, unless there are more than nearly any op has.
template <class T>
class ShortArray {
 public:
  explicit ShortArray(std::size_t count) : many_(count > kFew ? count : 0) {}

  T* data() { return many_.empty() ? few_.data() : many_.data(); }
  T& operator[](std::size_t index) { return data()[index]; }

 private:
  static constexpr std::size_t kFew = 64;

  std::array<T, kFew> few_;
  std::vector<T> many_;
};

class Run {
 public:
  Run(const og_op& op, std::span<const og_array> inputs, std::span<const og_array> outputs,
      const og_run_options& options)
      : op_(op),
        inputs_(inputs),
        outputs_(outputs),
        options_(options),
        attributes_(required(options.attributes, options.attribute_count, "attributes")),
        context_(options.context != nullptr ? options.context->context : cpu_context()) {}

  void operator()() const {
    const Digest key = digest();
    std::shared_ptr<const CachedPlan> cached = op_.runs.find(key);
    if (cached == nullptr) op_.runs.keep(key, cached = make_plan());

    ShortArray<double> reals(cached->plan.reals().size());
    std::ranges::copy(cached->plan.reals(), reals.data());
    for (const auto& [real, given] : cached->given_reals)
      reals[real] = attributes_[given].value.real;
    ShortArray<void*> addresses(inputs_.size() + outputs_.size());
    void** outputs = std::ranges::transform(inputs_, addresses.data(), &og_array::data).out;
    std::ranges::transform(outputs_, outputs, &og_array::data);
    run(cached->plan, addresses.data(), outputs, reals.data());
  }

 private:
  void run(const Plan& plan, const void* const* inputs, void* const* outputs,
           const double* reals) const {
    const int threads = checked_threads(options_.threads);
    const auto run_in = [&](void* workspace) {
      plan.run(inputs, outputs, reals, workspace, options_.stream, threads, options_.cancel);
    };
    const bool on_gpu = context_.target().is_cuda();
    if (on_gpu && options_.on_host != 0) return plan.run_on_host(inputs, outputs, reals);
    if (plan.workspace_bytes() == 0) return run_in(nullptr);
    if (on_gpu) {
      const OwnedMemory workspace = allocate_owned(context_, plan.workspace_bytes());
      run_in(workspace.get());
      return context_.synchronize();
    }
    std::unique_ptr<RunCache::Workspace> workspace =
        op_.runs.take_workspace(plan.workspace_bytes());
    run_in(workspace->memory.get());
    op_.runs.give_back(std::move(workspace));
  }

  /// The input that the op reads at an output's address, or -1.
  [[nodiscard]] std::int32_t overwritten_by(const og_array& output) const {
    const std::vector<bool>& reads = op_.definition->reads;
    for (std::size_t input = 0; input < std::min(inputs_.size(), reads.size()); ++input) {
      if (inputs_[input].data != output.data || !reads[input]) continue;
      // Empty tensors may well have one address.
      const bool is_empty = std::count(output.shape, output.shape + output.rank, 0) > 0;
      return output.data == nullptr || is_empty ? -1 : static_cast<std::int32_t>(input);
    }
    return -1;
  }

  /// Of all that a plan depends on.
  [[nodiscard]] Digest digest() const {
    Digest key =
        Digest().add(address_of(&context_)).add(pair_of(options_.backend, options_.deterministic));
    key.add(options_.precision).add(inputs_.size()).add(outputs_.size());
    for (const std::span<const og_array> arrays : {inputs_, outputs_}) {
      for (const og_array& array : arrays) {
        if (array.rank > kMaxRank)
          throw ArgumentError(
              concat("an array may have at most ", kMaxRank, " dimensions, but has ", array.rank));
        key.add(pair_of(array.dtype, static_cast<std::int32_t>(2 * array.rank) +
                                         (array.strides != nullptr ? 1 : 0)));
        for (const int64_t length : required(array.shape, array.rank, "shape")) key.add(length);
        for (const int64_t stride :
             std::span(array.strides, array.strides != nullptr ? array.rank : 0))
          key.add(stride);
      }
    }
    for (const og_array& output : outputs_) key.add(overwritten_by(output));
    for (const auto& [name, value] : attributes_) {
      key.add(required(name, "attributes[i].name")).add(value.type);
      if (value.type == OG_TYPE_CHOICE)
        key.add(required(value.choice, "attributes[i].value.choice"));
      if (value.type == OG_TYPE_INT || value.type == OG_TYPE_BOOL) key.add(value.integer);
    }
    return key;
  }

  static std::uint64_t pair_of(std::int32_t high, std::int32_t low) {
    return static_cast<std::uint64_t>(high) << 32U | static_cast<std::uint32_t>(low);
  }

  [[nodiscard]] BoundCall bind() const {
    std::vector<og_tensor> tensors;
    for (const std::span<const og_array> arrays : {inputs_, outputs_}) {
      for (const og_array& array : arrays)
        tensors.push_back({layout_of(array.dtype, array.rank, array.shape, array.strides)});
    }
    std::vector<const og_tensor*> handles;
    for (const og_tensor& tensor : tensors) handles.push_back(&tensor);
    std::vector<std::int32_t> overwrites;
    for (const og_array& output : outputs_) overwrites.push_back(overwritten_by(output));
    const og_call call{.struct_size = sizeof call,
                       .input_count = inputs_.size(),
                       .inputs = handles.data(),
                       .output_count = outputs_.size(),
                       .outputs = handles.data() + inputs_.size(),
                       .attribute_count = attributes_.size(),
                       .attributes = attributes_.data(),
                       .backend = options_.backend,
                       .deterministic = options_.deterministic,
                       .overwrites = overwrites.data(),
                       .precision = options_.precision};
    return read_call(&op_, &call);
  }

  [[nodiscard]] std::shared_ptr<const CachedPlan> make_plan() const {
    const Op& op = op_.definition->op;
    check_output_count(op, outputs_.size());
    BoundCall bound = bind();
    // Refuses one that is missing, which a plan would leave to its runs.
    real_attributes(op, bound.attributes);

    std::vector<std::pair<std::size_t, std::size_t>> given_reals;
    std::size_t reals = 0;
    for (const Attribute& attribute : op.attributes) {
      if (attribute.type != Type::kReal) continue;
      const std::size_t real = reals++;
      const auto named = find_attribute(bound.attributes, attribute.name);
      if (named == bound.attributes.end() || !std::holds_alternative<double>(named->second))
        continue;
      given_reals.emplace_back(
          real,
          std::ranges::find(attributes_, named->first, &og_attribute::name) - attributes_.begin());
    }
    auto cached = std::make_shared<CachedPlan>(context_, op_, std::move(bound));
    cached->given_reals = std::move(given_reals);
    return cached;
  }

  const og_op& op_;
  std::span<const og_array> inputs_;
  std::span<const og_array> outputs_;
  const og_run_options& options_;
  std::span<const og_attribute> attributes_;
  const Context& context_;
};

}  // namespace
}  // namespace og::capi

using namespace og::capi;

og_status og_op_run(const og_op* op, const og_array* inputs, size_t input_count,
                    const og_array* outputs, size_t output_count, const og_run_options* options) {
  return guarded([&] {
    constexpr std::size_t kFirstSize = offsetof(og_run_options, cancel) + sizeof(void*);
    const og_run_options given =
        options == nullptr ? og_run_options{}
                           : at_our_size(*options, kFirstSize, "options", "og_run_options");
    Run(*required(op, "op"), required(inputs, input_count, "inputs"),
        required(outputs, output_count, "outputs"), given)();
  });
}
