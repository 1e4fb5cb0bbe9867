#include "jit/runtime/tuning/tuner.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <set>

#include "jit/call/layout.h"
#include "jit/runtime/staging.h"
#include "jit/runtime/tuning/agreement.h"
#include "jit/runtime/variants/compile_log.h"
#include "jit/runtime/variants/tuning_record.h"
#include "jit/support/text.h"

namespace og {
namespace {

constexpr int kMostRanks = 12;
/// A batch of runs takes this long, so that waiting for the device is lost in it.
constexpr double kBatchSeconds = 2e-3;
constexpr int kRounds = 5;
/// A smaller gain may be noise.
constexpr double kWorthKeeping = 0.95;
/// One that is this much slower in a round gets no other.
constexpr double kHopeless = 1.25;

std::string microseconds(double seconds) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f us", seconds * 1e6);
  return text.data();
}

using Bytes = std::vector<std::byte>;

class Tuner {
 public:
  Tuner(const Context& context, const Definition& definition, const LoadedVariant& usual,
        const Call& call, const Buffers& buffers, void* stream, const TuningHooks& hooks)
      : context_(context),
        definition_(definition),
        usual_(usual),
        call_(call),
        buffers_(buffers),
        stream_(stream),
        hooks_(hooks),
        workspace_bytes_(steps_for(usual.variant, call).workspace_bytes),
        workspace_(allocate_owned(context, workspace_bytes_)) {
    for (const Layout& output : call.outputs) {
      outputs_.push_back(memory_.emplace_back(allocate_owned(context, bytes_of(output))).get());
    }
    buffers_.outputs = outputs_;
    buffers_.workspace = workspace_.get();
  }

  void run() && {
    expected_ = results_of(usual_);
    hooks_.report(concat(show_call(definition_.op, call_), ": ", microseconds(seconds_of(usual_))));
    tried_.insert(Digest().add(usual_.variant.source));
    // A placement decides whether more kernels follow, so the earlier ones are settled first.
    for (std::size_t kernel = 0; kernel < best().variant.launches.size(); ++kernel) {
      std::vector<int> ranks = ranks_of(best());
      ranks.resize(kernel + 1);
      for (int rank = 1; rank <= kMostRanks; ++rank) {
        ranks[kernel] = rank;
        try_ranks(ranks);
      }
    }
    if (winner_ != nullptr) {
      const auto [before, after] = race(usual_, *winner_);
      if (after > kWorthKeeping * before) winner_.reset();
      if (winner_ != nullptr)
        hooks_.report(concat("  kept: ", microseconds(after), ", where the default takes ",
                             microseconds(before)));
    }
    if (winner_ == nullptr) hooks_.report("  kept the default");
    keep_tuning(context_, usual_, std::move(winner_));
  }

 private:
  static std::size_t bytes_of(const Layout& layout) {
    return element_count(layout.shape) * size_in_bytes(layout.dtype);
  }

  [[nodiscard]] const LoadedVariant& best() const { return winner_ != nullptr ? *winner_ : usual_; }

  void try_ranks(const std::vector<int>& ranks) {
    Variant variant = with_ranks(context_, definition_, usual_, ranks);
    if (!tried_.insert(Digest().add(variant.source)).second || !serves(variant, call_) ||
        steps_for(variant, call_).workspace_bytes > workspace_bytes_) {
      return;
    }
    std::shared_ptr<const Module> module = context_.load(variant);
    auto candidate = std::make_unique<LoadedVariant>(
        LoadedVariant{std::move(variant), std::move(module), usual_.call, usual_.options});
    candidate->options.picks.assign(ranks.begin(), ranks.end());

    const std::string name =
        concat("  kernel ", ranks.size() - 1, ", candidate ", ranks.back(), ": ");
    const auto [held, challenged] = race(best(), *candidate);
    if (challenged > kWorthKeeping * held) return hooks_.report(name + microseconds(challenged));
    if (!gives_what_is_expected(*candidate))
      return hooks_.report(name + "its result differs, so it is not used");
    hooks_.report(concat(name, microseconds(challenged), ", the best so far"));
    winner_ = std::move(candidate);
  }

  /// The best time of each. They take turns, since a machine's speed drifts.
  [[nodiscard]] std::pair<double, double> race(const LoadedVariant& holder,
                                               const LoadedVariant& challenger) const {
    double first = seconds_of(holder);
    double second = seconds_of(challenger);
    for (int round = 1; round < kRounds && second < kHopeless * first; ++round) {
      first = std::min(first, seconds_of(holder));
      second = std::min(second, seconds_of(challenger));
    }
    return {first, second};
  }

  [[nodiscard]] double seconds_of(const LoadedVariant& loaded) const {
    if (hooks_.seconds_of) return hooks_.seconds_of(loaded);
    const Executable executable(loaded.module, steps_for(loaded.variant, call_));
    const auto time = [&](int runs) {
      context_.synchronize();
      const auto start = std::chrono::steady_clock::now();
      for (int run = 0; run < runs; ++run) context_.run(executable, buffers_, stream_);
      context_.synchronize();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
    };
    const double once = std::max(time(1), 1e-7);
    return once > kBatchSeconds ? once : time(static_cast<int>(std::ceil(kBatchSeconds / once)));
  }

  [[nodiscard]] std::vector<Bytes> results_of(const LoadedVariant& loaded) const {
    // Or an element that a candidate fails to write would hold the right value from before.
    std::vector<Bytes> results;
    for (const Layout& output : call_.outputs) {
      const Bytes& poison = results.emplace_back(bytes_of(output), std::byte{0x7f});
      if (!poison.empty())
        context_.copy(outputs_[results.size() - 1], poison.data(), poison.size(), stream_);
    }
    context_.run(Executable(loaded.module, steps_for(loaded.variant, call_)), buffers_, stream_);
    context_.synchronize();
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i].empty())
        context_.copy(results[i].data(), outputs_[i], results[i].size(), stream_);
    }
    return results;
  }

  [[nodiscard]] bool gives_what_is_expected(const LoadedVariant& candidate) const {
    const std::vector<Bytes> results = results_of(candidate);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!agree(call_.outputs[i].dtype, call_.arithmetic, expected_[i], results[i])) return false;
    }
    return true;
  }

  const Context& context_;
  const Definition& definition_;
  const LoadedVariant& usual_;
  const Call& call_;
  Buffers buffers_;
  void* stream_;
  const TuningHooks& hooks_;
  std::int64_t workspace_bytes_;
  OwnedMemory workspace_;
  std::vector<OwnedMemory> memory_;
  std::vector<void*> outputs_;
  std::vector<Bytes> expected_;
  std::set<Digest> tried_;
  std::unique_ptr<LoadedVariant> winner_;
};

}  // namespace

void tune(const Context& context, const Definition& definition, const LoadedVariant& usual,
          const Call& call, const Buffers& buffers, void* stream, const TuningHooks& hooks) {
  Tuner(context, definition, usual, call, buffers, stream, hooks).run();
}

}  // namespace og
