// A gradient may take several times the work of its op, but not ever more as the sizes grow.
#include <algorithm>
#include <array>

#include "jit/call/layout.h"
#include "jit/derive/vjp.h"
#include "jit/ir/statements.h"
#include "jit/lang/read.h"
#include "tests/cpp/random/checks.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/work.h"

namespace og::test {
namespace {

using Int = std::int64_t;

/// An array with an element for each of `1 << N` terms, as a long product's gradient has.
bool has_exponential_array(const Op& op) {
  bool found = false;
  visit_statements(op.body, [&](const Stmt& stmt) {
    const auto* acc = std::get_if<Acc>(&stmt.node);
    if (acc == nullptr || acc->shape.empty()) return;
    visit(acc->shape[0], [&](const Expr& node) { found |= node.is(Prim::kShiftLeft); });
  });
  return found;
}

/// With every size, every leading dimension and every loop that data bounds at `size`. Segments
/// share one axis, so they can be that long only if they stay few.
Work work_at(const Program& program, const Op& op, Int size) {
  Sizes sizes = program.sizes;
  for (auto& [name, value] : sizes) {
    if (std::ranges::count(op.attributes, name, &Attribute::name) == 0) value = size;
  }
  for (const Array& input : program.inputs) {
    if (input.cuts) sizes.at(input.shape.back().major) = 2;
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

/// 10 declares an array deep inside its loops and reads few of its elements. The op
/// computes only those, but the gradient goes through them all, as the source does. 16 is a product
/// of equal terms, which only the op turns into a power. In 212 and 261 the op shares a fold among
/// points that its gradient does not.
/// Of those from 301 on, most have loops over segments in which the gradient repeats a fold. That
/// of 400 is refused at the larger size, since its arrays do not fit the scratch budget.
constexpr std::array<std::uint64_t, 11> kKnownToGrow{10,  16,  212, 261, 301, 302,
                                                     331, 336, 346, 400, 418};

TEST_SUITE("coverage") {
  TEST_CASE("a gradient's work stays within a constant of its op's") {
    for_chosen_seeds(kInterpretedSeeds, [](std::uint64_t seed) {
      const Program program = random_program(seed);
      const Op op = read_op(program.source);
      if (real_input_names(op).empty() || has_exponential_array(vjp(op, real_input_names(op))))
        return;
      const Work small = work_at(program, op, 40);
      Work large;
      try {
        large = work_at(program, op, 400);
      } catch (const ArgumentError& error) {
        CHECK_MESSAGE(std::ranges::count(kKnownToGrow, seed) > 0, std::string(error.what()));
        return;
      }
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
