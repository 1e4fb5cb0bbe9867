#include "jit/passes/repack.h"

#include <algorithm>

#include "jit/program/bytes.h"
#include "jit/program/table_list.h"
#include "jit/support/text.h"
#include "jit/value/estimate.h"
#include "jit/value/fold.h"
#include "jit/value/linear.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

/// The copy is likely to pay if the samples are this many times the elements that their nest moves,
/// and cannot with so few.
constexpr double kManySamples = 3;
constexpr double kFewSamples = 0.5;

/// Among fewer, the threads of a warp mostly meet in the same lines as it is.
constexpr double kManyPlaces = 32;

/// From these on, a transposed copy is a small part of a fold over pairs of vectors.
constexpr double kMuchReuse = 64;
constexpr double kShortestVector = 8;

/// A GPU fetches this many floats for each sample, whether they are its channels or not.
constexpr std::int64_t kChannelsInSector = 8;

/// The indices of each of a nest's accesses to one tensor.
using Accesses = std::vector<Values>;

Accesses accesses_to(const BufferRef& buffer, const Nest& nest) {
  Accesses accesses;
  visit(nest.roots(), [&](const Value& node) {
    if (node->buffer == buffer) accesses.push_back(node->operands);
  });
  for (const Store& store : nest.stores) {
    if (store.buffer == buffer) accesses.push_back(store.indices);
  }
  return accesses;
}

/// Whether a loop runs over the whole of `axis`, and moves no other index.
bool is_channel(const Values& indices, std::size_t axis, const Buffer& buffer) {
  const Value& loop = indices[axis];
  const auto moves = [&](const Value& index) { return index.depends_on(loop); };
  return loop.is(Kind::kIndex) && extent_of(loop) == buffer.shape[axis] &&
         std::ranges::count_if(indices, moves) == 1;
}

/// How many places data can choose among.
double places_of(const Values& indices, const Buffer& buffer) {
  double places = 1;
  for (std::size_t axis = 0; axis < indices.size(); ++axis)
    places *= indices[axis].depends_on_data() ? typical(buffer.shape[axis]) : 1;
  return places;
}

std::optional<std::size_t> sampled_channels(const BufferRef& buffer, const Nest& nest,
                                            std::optional<std::int64_t> lanes,
                                            Alternatives& alternatives) {
  Accesses samples = accesses_to(buffer, nest);
  std::erase_if(samples, [](const Values& indices) {
    return std::ranges::none_of(indices, &Value::depends_on_data);
  });
  double count = 0;
  for (const Values& indices : samples) {
    count += typical_count(address_of(*buffer, indices).variables());
  }
  const double samples_per_element = count / nest.elements_moved();
  if (samples_per_element < kFewSamples) return {};

  for (std::size_t axis = buffer->shape.size(); axis-- > 0;) {
    const bool contiguous = int_constant(buffer->strides[axis]) == 1;
    const auto is_its_channel = [&](const Values& indices) {
      return is_channel(indices, axis, *buffer);
    };
    if (!is_multiple_of(buffer->shape[axis], lanes.value_or(kChannelsInSector)) ||
        !std::ranges::all_of(samples, is_its_channel)) {
      continue;
    }
    if (contiguous && buffer->role == Buffer::Role::kInput) break;
    const bool is_likely = samples_per_element >= kManySamples;
    if (!is_likely && places_of(samples[0], *buffer) < kManyPlaces) break;
    // The model of a CPU is too hopeful about the copy's transposing to be asked.
    if (is_likely == (!lanes && alternatives.takes(Alternative::kOtherPacking))) break;
    return axis;
  }
  return {};
}

struct Packing {
  BufferRef buffer;
  std::size_t axis;  // That becomes the innermost.
};

/// The axis over which `read` lists the vectors that `folded` goes along, if each serves many
/// others.
std::optional<std::size_t> axis_of_reused_vectors(const Value& read, const Value& folded) {
  const Buffer& buffer = *read->buffer;
  if (buffer.role != Buffer::Role::kInput || read->type != Type::kReal ||
      Linear(address_of(buffer, read->operands)).coefficient_of(folded[0]) != 1) {
    return {};
  }
  Values others = folded.variables();
  std::erase_if(others, [&](const Value& loop) { return read.depends_on(loop); });
  for (std::size_t axis = buffer.shape.size(); axis-- > 0 && typical_count(others) >= kMuchReuse;) {
    if (read[axis] != folded[0] && is_channel(read->operands, axis, buffer) &&
        typical(buffer.shape[axis]) >= kMuchReuse)
      return axis;
  }
  return {};
}

/// In a dot product or a distance for each pair of vectors, lanes along the vectors have to be
/// added up for each pair, and what follows is scalar. With one side transposed, each lane has a
/// pair.
std::optional<Packing> operand_to_transpose(const Nest& nest) {
  const Store& store = nest.stores[0];
  std::optional<Packing> best;
  std::ptrdiff_t fastest = -1;
  visit({store.total()}, [&](const Value& folded) {
    if (!folded.is(Kind::kFold) || typical(extent_of(folded[0])) < kShortestVector) return;
    for (const auto& [buffer, indices] : reads_in({folded[1]})) {
      const auto axis = axis_of_reused_vectors(element(buffer, indices), folded);
      if (!axis) continue;
      // Best if the lanes are neighbours in the result too.
      const auto place = std::ranges::find(store.owned, indices[*axis]);
      const std::ptrdiff_t rank = place == store.owned.end() ? 0 : place - store.owned.begin() + 1;
      if (std::exchange(fastest, std::max(fastest, rank)) < rank) best = {buffer, *axis};
    }
  });
  return best;
}

/// One that the program has already keeps its name, since equal values come to share one.
Values named_variables_over(const Values& shape, const Program& program) {
  Values at = variables_over(shape);
  visit(program.roots(), [&](const Value& node) { std::ranges::replace(at, node, node); });
  return at;
}

/// Scratch tensors whose last use is behind, and whose place in the workspace a copy can take.
class Vacancies {
 public:
  explicit Vacancies(BufferSet excluded) : taken_(std::move(excluded)) {}

  /// The position of the first nest that reads the input, if there is a place by then.
  std::optional<std::ptrdiff_t> take(const Program& program, const BufferRef& input, double bytes) {
    const auto first = std::ranges::find_if(
        program.nests, [&](const Nest& nest) { return buffers_in(nest.roots()).contains(input); });
    BufferSet spent;
    for (auto nest = program.nests.begin(); nest != program.nests.end(); ++nest) {
      for (const BufferRef& read : nest->buffers_read()) {
        if (nest >= first) {
          spent.erase(read);
        } else if (read->role == Buffer::Role::kScratch && bytes_in(*read) >= bytes) {
          spent.insert(read);
        }
      }
    }
    for (const BufferRef& buffer : spent) {
      if (taken_.insert(buffer).second) return first - program.nests.begin();
    }
    return {};
  }

 private:
  BufferSet taken_;
};

/// An input is copied before all else, or before the nest at `vacancy`.
void repack(Program& program, const BufferRef& buffer, std::size_t axis,
            std::optional<std::int64_t> lanes, std::optional<std::ptrdiff_t> vacancy) {
  const auto grouped = [&](Values indices, const Value& within) {
    const Value channel = indices[axis];
    indices.erase(indices.begin() + static_cast<std::ptrdiff_t>(axis));
    if (lanes) indices.insert(indices.begin(), floor_divide(channel, int_value(*lanes)));
    indices.push_back(within);
    return indices;
  };
  const auto moved = [&](const Values& indices) {
    return grouped(indices, lanes ? modulo(indices[axis], int_value(*lanes)) : indices[axis]);
  };
  const auto use = Scratch::use_for(
      *buffer, "_packed", "a copy in which the elements that are read together are neighbours");
  const bool is_scratch = buffer->role == Buffer::Role::kScratch;
  const BufferRef packed = program.scratch.declare(
      use, is_scratch ? buffer->dtype : program.scratch.format_of(Type::kReal),
      grouped(buffer->shape, lanes ? int_value(*lanes) : buffer->shape[axis]));
  if (!vacancy) program.scratch.charge(*packed);
  const auto read_packed = rewriter([&](const Value& node) {
    return node->buffer == buffer ? element(packed, moved(node->operands)) : node;
  });
  const auto store_packed = [&](Store& store) {
    store.buffer = packed;
    store.indices = moved(store.indices);
  };

  for (Nest& nest : program.nests) {
    nest = map_values(std::move(nest), read_packed);
    for (Store& store : nest.stores) {
      if (store.buffer == buffer) store_packed(store);
    }
  }
  std::ranges::replace(program.cleared, buffer, packed);

  const Values at = named_variables_over(buffer->shape, program);
  if (buffer->role == Buffer::Role::kInput) {
    Store copy = covering_store(buffer, at, element(buffer, at));
    store_packed(copy);
    program.nests.insert(program.nests.begin() + vacancy.value_or(0),
                         {.stores = {std::move(copy)}, .stands_alone = vacancy.has_value()});
    std::ranges::replace(program.seeds, buffer, packed);
  } else if (buffer->role == Buffer::Role::kOutput) {
    program.nests.push_back({{covering_store(buffer, at, element(packed, moved(at)))}});
  }
}

}  // namespace

Program repack(Program program, std::optional<std::int64_t> lanes, Alternatives& alternatives) {
  BufferSet in_recurrences;
  for_each_recurrence(program, [&](const Recurrence& recurrence) {
    in_recurrences.merge(buffers_in(roots_of(recurrence.body)));
    in_recurrences.merge(buffers_written(recurrence.body));
  });
  std::vector<Packing> chosen;
  const auto is_free = [&](const BufferRef& buffer) {
    return std::ranges::count(chosen, buffer, &Packing::buffer) == 0 &&
           !in_recurrences.contains(buffer) && type_of(buffer->dtype) == Type::kReal;
  };
  for (const Nest& nest : program.nests) {
    if (nest.recurrence) continue;
    std::vector<BufferRef> buffers = nest.buffers_read();
    std::erase_if(buffers,
                  [](const BufferRef& read) { return read->role != Buffer::Role::kInput; });
    if (lanes) buffers.push_back(nest.stores[0].buffer);
    for (const BufferRef& buffer : buffers) {
      if (!is_free(buffer)) continue;
      if (const auto axis = sampled_channels(buffer, nest, lanes, alternatives))
        chosen.push_back({buffer, *axis});
    }
    const auto operand = lanes ? operand_to_transpose(nest) : std::nullopt;
    if (operand && is_free(operand->buffer) && alternatives.takes(Alternative::kOtherPacking))
      chosen.push_back(*operand);
  }
  Vacancies vacancies(in_recurrences);
  for (const auto& [buffer, axis] : chosen) {
    const double elements = typical(product_of(buffer->shape));
    std::optional<std::ptrdiff_t> vacancy;
    if (!program.scratch.has_room(Type::kReal, elements)) {
      const double bytes = elements * size_in_bytes(program.scratch.format_of(Type::kReal));
      if (buffer->role == Buffer::Role::kInput) vacancy = vacancies.take(program, buffer, bytes);
      if (!vacancy) continue;
    }
    repack(program, buffer, axis,
           lanes && is_multiple_of(buffer->shape[axis], *lanes) ? lanes : std::nullopt, vacancy);
  }
  return program;
}

}  // namespace og
