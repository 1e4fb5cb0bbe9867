// Names that mean something in C, in CUDA or in the kernels' support code.
#include "jit/derive/vjp.h"
#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "jit/pipeline.h"
#include "jit/runtime/cuda/nvrtc.h"
#include "jit/runtime/device/targets.h"
#include "tests/cpp/support/checks.h"

namespace og::test {
namespace {

/// Each `$` and a digit is a name: of the op, a size, a tensor, an attribute, a loop or a `let`.
Op named(const std::vector<std::string>& names) {
  constexpr std::string_view kTemplate = R"(
    op $0($1[$2, 8], $3[$2]: int; $4 = 2.0) -> $5[$2, 8], z[24] {
      acc $6[24]
      for $7 < $2 {
        let $8 = max($1[$7, $9] for $9 < 8)
        $5[$7, $9] = exp($1[$7, $9] - $8) * $4
        $6[$3[$7]] += $8
      }
      z[$9] = $6[$9] ** 2
    })";
  std::string source;
  for (std::size_t at = 0; at < kTemplate.size(); ++at) {
    source +=
        kTemplate[at] == '$' ? names.at(kTemplate[++at] - '0') : std::string(1, kTemplate[at]);
  }
  return read_op(source);
}

TEST_CASE("any name works, in the op and in its printed gradient") {
  const Op plain = named({"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"});
  const Tensors inputs = {random_tensor({3, 8}, 1, DType::kF32),
                          tensor({3}, {2, 0, 2}, DType::kI32)};
  const Tensors outputs = run(plain, inputs);
  const Tensors seeded = {inputs[0], inputs[1], outputs[0], outputs[1]};
  const Tensors gradient = run(vjp(plain, {"b"}), seeded);

  const std::vector<std::string> lists[] = {
      {"main", "float", "int", "threadIdx", "double", "d_float", "__shared__", "lane", "OG_INF",
       "blockIdx"},
      {"expf", "og_real", "block", "fault", "token", "noted", "数据", "α", "β", "_"},
  };
  for (const std::vector<std::string>& names : lists) {
    INFO(names[0]);
    const Op op = named(names);
    const Op backward = read_op(print(vjp(op, {names[1]})));
    for (const auto& [each, arguments] : {std::pair(&op, &inputs), std::pair(&backward, &seeded)}) {
      const Target gpu = named_target("sm_90");
      const Variant variant = compile(*each, bind_tensors(*each, *arguments), gpu, {});
      CHECK_NOTHROW(compile_cuda(variant.source, gpu.architecture));
    }
    on_every_backend([&](RunOptions options) {
      options.open_sizes = 1;  // So that sizes are parameters too.
      CHECK(differences(run(op, inputs, options), outputs) == "");
      CHECK(differences(run(backward, seeded, options), gradient) == "");
    });
  }
}

}  // namespace
}  // namespace og::test
