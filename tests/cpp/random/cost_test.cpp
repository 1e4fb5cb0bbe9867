// A gradient may take several times the work of its op, but not ever more as the sizes grow.
#include <algorithm>
#include <array>

#include "jit/call/layout.h"
#include "jit/derive/dependence.h"
#include "jit/ir/statements.h"
#include "jit/lang/read.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/work.h"

namespace og::test {
namespace {

using Int = std::int64_t;

/// The gradient of a product takes the square of its length.
bool has_a_long_product(const Op& op) {
  bool found = false;
  visit_statements(op.body, [&](const Stmt& stmt) {
    const auto* reduce = std::get_if<Reduce>(&stmt.node);
    found |= reduce != nullptr && reduce->reduction == Reduction::kProd &&
             reduce->term.result.type() == Type::kReal && !is_short(reduce->range);
  });
  return found;
}

/// With every size, every leading dimension and every loop that data bounds at `size`.
Work work_at(const Program& program, const Op& op, Int size) {
  Sizes sizes = program.sizes;
  for (auto& [name, value] : sizes) {
    if (std::ranges::count(op.attributes, name, &Attribute::name) == 0) value = size;
  }
  std::vector<Layout> inputs;
  for (const Array& input : program.inputs) {
    Shape shape(input.mapped ? std::min<std::size_t>(program.leading.size(), 1) : 0, size);
    for (const Extent& extent : input.shape) shape.push_back(extent.value(sizes));
    constexpr std::array kFormats{DType::kBool, DType::kI32, DType::kF32};
    inputs.push_back(row_major(kFormats.at(static_cast<std::size_t>(input.type)), shape));
  }
  return work_of(op, inputs, program.attributes(), static_cast<double>(size));
}

/// Each of these declares an array deep inside its loops and reads few of its elements. The op
/// computes only those, but the gradient goes through them all, as the source does.
constexpr std::array<std::uint64_t, 2> kKnownToGrow{10, 152};

TEST_SUITE("coverage") {
  TEST_CASE("a gradient's work stays within a constant of its op's") {
    for_chosen_seeds(kInterpretedSeeds, [](std::uint64_t seed) {
      const Program program = random_program(seed);
      const Op op = read_op(program.source);
      if (real_input_names(op).empty() || has_a_long_product(op)) return;
      const Work small = work_at(program, op, 40);
      const Work large = work_at(program, op, 400);
      INFO(program.source, "\n  forward ", small.forward, " and ", large.forward, "; ratios ",
           small.ratio(), " and ", large.ratio());
      // One more loop would multiply the ratio by 10. Placements and tables move it by less.
      const bool grows = large.ratio() > std::max(5 * small.ratio(), 30.0);
      CHECK(grows == (std::ranges::count(kKnownToGrow, seed) > 0));
    });
  }
}

}  // namespace
}  // namespace og::test
