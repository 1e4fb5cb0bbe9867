#include "jit/scatter/lower_scatters.h"

#include <algorithm>

#include "jit/scatter/fixed_point.h"
#include "jit/scatter/groups.h"
#include "jit/scatter/padded_channels.h"
#include "jit/scatter/private_copies.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"
#include "jit/value/algebra.h"
#include "jit/value/estimate.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// A scatter adds its terms one by one, so the error of an f32 sum grows with their number.
constexpr double kLongScatteredSum = 4096;
/// The data may send most terms to one bin. Up to this many bins stay in a cache, where f64 is
/// cheap.
constexpr double kFewBins = 1 << 16;
/// With fewer terms for each bin, converting the sums would take a good part of the time.
constexpr double kTermsPerBin = 8;

/// With channels, neighbouring points add to neighbouring elements, and f64 would halve the
/// vectors.
bool is_histogram(const Contribution& contribution) {
  return std::ranges::any_of(contribution.indices, &Value::depends_on_data) &&
         std::ranges::none_of(contribution.indices, [](const Value& index) {
           return index.is(Kind::kIndex) && typical(extent_of(index)) >= kManyChannels;
         });
}

/// Whether each block of a GPU should add to a copy of its own in shared memory.
bool suits_blocks(const Buffer& buffer, const Group& group, bool is_forced) {
  // A block has room for these in any format, and needs enough terms to pay for emptying them.
  constexpr std::int64_t kMostElements = 2048;
  constexpr double kTermsPerElement = 1024;
  constexpr double kFewestTerms = 1 << 18;
  const std::int64_t elements = product_of(buffer.shape)->bounds.high;
  const Values placing = placing_loops(group);
  if (elements > kMostElements || buffer.dtype == DType::kBool || group[0].is_sole ||
      std::ranges::any_of(group[0].loops, is_dynamic) || placing.size() <= owned_axes(group).size())
    return false;
  const double wanted = std::max(kFewestTerms, kTermsPerElement * static_cast<double>(elements));
  return is_forced ||
         (std::ranges::all_of(group, is_histogram) && typical_count(placing) >= wanted);
}

DType format_of_sums(const Program& program, const Buffer& buffer, const Formula& formula) {
  if (std::ranges::all_of(formula.scattered, &Contribution::is_sole)) return buffer.dtype;
  double additions = 0;
  for (const Contribution& contribution : formula.scattered) {
    additions += typical_count(placing_loops({contribution}));
  }
  const Type type = type_of(buffer.dtype);
  const double elements = typical(product_of(buffer.shape));
  const bool are_long = additions >= kLongScatteredSum * elements;
  const bool may_be_long = elements <= kFewBins &&
                           additions >= std::max(kLongScatteredSum, kTermsPerBin * elements) &&
                           std::ranges::all_of(formula.scattered, is_histogram);
  return type == Type::kReal && (are_long || may_be_long) &&
                 program.scratch.has_room(type, 2 * elements)
             ? DType::kF64
             : program.scratch.format_of(type);
}

/// What an i32 output is given for `value`, which the store then wraps.
Value keeping_infinities(const Value& value) {
  Value kept = value;
  for (const std::int64_t infinite : kInfiniteInts) {
    if (infinite < value->bounds.low || infinite > value->bounds.high) continue;
    kept = select(equal(value, int_value(infinite)), int_value(clamped_to_i32(infinite)), kept);
  }
  return kept;
}

std::optional<std::size_t> contiguous_axis(const Buffer& buffer) {
  for (std::size_t axis = buffer.shape.size(); axis-- > 0;) {
    if (int_constant(buffer.strides[axis]) == 1 && int_constant(buffer.shape[axis]) != 1)
      return axis;
  }
  return std::nullopt;
}

/// Why the scattered sums cannot be made in `buffer` itself, if they cannot.
std::optional<std::string> why_apart(const Buffer& buffer, DType format, bool widens) {
  if (buffer.dtype != format) {
    return concat("sums in ", name_of(format), ", since ", buffer.name, " holds ",
                  name_of(buffer.dtype));
  }
  if (widens) return "sums in a layout where neighbouring threads add to neighbouring elements";
  if (!is_dense(buffer))
    return concat("sums without the gaps that keep ", buffer.name, " from being cleared");
  return std::nullopt;
}

void write_out(Program& program, const BufferRef& buffer, const Formula& formula,
               const ScatterPolicy& policy, Alternatives& alternatives) {
  const Atomics atomics = policy.atomics;
  const ForcedCopies forced = policy.forced;
  if (int_constant(product_of(buffer->shape)) == 0) return;
  const auto cover = [&](const BufferRef& covered, const Value& value) {
    program.nests.push_back({{covering_store(
        covered, formula.at, covered->dtype == DType::kI32 ? keeping_infinities(value) : value)}});
  };
  if (formula.starts_in_place) program.filled.push_back(buffer);
  const auto start = [&](const BufferRef& covered) {
    if (covered != buffer || !formula.starts_in_place) cover(covered, formula.gathered);
  };
  if (formula.scattered.empty() && formula.replacing.empty() && is_zero(formula.gathered) &&
      is_dense(*buffer)) {
    return program.cleared.push_back(buffer);
  }
  if (formula.scattered.empty()) {
    start(buffer);
    for (Contribution write : formula.replacing) {
      write.is_sole = true;
      program.nests.push_back(scatter(buffer, {write}));
      program.nests.back().stores[0].accumulates = false;
    }
    return;
  }

  const Type type = type_of(buffer->dtype);
  std::vector<Group> groups = group_by_loops(formula.scattered);
  if (atomics == Atomics::kNone) {
    for (Group& group : groups) group = without_channel_masks(*buffer, std::move(group));
  }
  const bool may_widen = atomics != Atomics::kNone &&
                         program.scratch.has_room(type, typical(product_of(buffer->shape)));
  const auto innermost = may_widen ? axis_that_widens(*buffer, groups[0]) : std::nullopt;
  const auto in_blocks = [&](const Group& group) {
    return atomics != Atomics::kNone &&
           suits_blocks(*buffer, group, forced == ForcedCopies::kInBlocks);
  };
  if (atomics == Atomics::kFixedPoint && type == Type::kReal) {
    const Value sum =
        scatter_in_fixed_point(program, *buffer, groups, innermost, formula.at, in_blocks);
    return cover(buffer, formula.gathered + sum);
  }

  const DType format = format_of_sums(program, *buffer, formula);
  const Copying copying{atomics != Atomics::kNone, format, forced == ForcedCopies::kInScratch};
  // A layout for wide atomics is worth more than a few copies.
  constexpr std::int64_t kFewCopies = 8;
  if (const std::int64_t copies =
          in_blocks(groups[0]) ? 1 : count_copies(*buffer, groups[0], copying, program.scratch);
      copies > (innermost ? kFewCopies : 1)) {
    return cover(buffer,
                 add_terms(formula.gathered, scatter_into_copies(program, *buffer, groups, copies,
                                                                 copying, formula.at)));
  }
  if (policy.has_vector_atomics && format == DType::kF32 && !innermost && !in_blocks(groups[0]) &&
      can_pad_channels(*buffer, groups) &&
      program.scratch.has_room(type, 2 * typical(product_of(buffer->shape))) &&
      alternatives.takes(Alternative::kPadChannels)) {
    return cover(buffer, add_terms(formula.gathered,
                                   scatter_into_padded(program, *buffer, groups, formula.at)));
  }
  const auto apart = why_apart(*buffer, format, innermost.has_value());
  const BufferRef sums =
      apart ? program.scratch.allocate(Scratch::use_for(*buffer, "_sums", *apart), format,
                                       buffer->shape,
                                       innermost ? innermost : contiguous_axis(*buffer))
            : buffer;
  if (is_zero(formula.gathered)) {
    program.cleared.push_back(sums);
  } else {
    start(sums);
  }
  for (const Group& group : groups)
    program.nests.emplace_back(scatter(sums, group)).adds_in_blocks = in_blocks(group);
  if (apart) cover(buffer, element(sums, formula.at));
}

}  // namespace

ForcedCopies forced_copies(std::optional<std::uint64_t> seed) {
  return static_cast<ForcedCopies>(seed.value_or(0) % 3);
}

Program lower_scatters(Formulas formulas, const ScatterPolicy& policy, Alternatives& alternatives) {
  Program program{.sites = std::move(formulas.sites),
                  .scratch = formulas.scratch,
                  .seeds = std::move(formulas.seeds)};
  program.scratch.release_reserve();
  for (const auto& definition : formulas.tensors) {
    match(
        definition,
        [&](const Formulas::Tensor& each) {
          write_out(program, each.buffer, each.formula, policy, alternatives);
        },
        [&](const Recurrence& recurrence) { program.nests.push_back({.recurrence = recurrence}); });
  }
  return program;
}

double bytes_for_scattering(Atomics atomics, DType arithmetic) {
  return atomics == Atomics::kFixedPoint ? fixed_point_bytes(arithmetic) : 0;
}

}  // namespace og
