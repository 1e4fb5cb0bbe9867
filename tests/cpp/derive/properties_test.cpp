// What must hold of the derivatives and the batch of any op, on one op for each way to go wrong.
#include <doctest/doctest.h>

#include "jit/derive/batch.h"
#include "jit/derive/jvp.h"
#include "jit/derive/vjp.h"
#include "jit/ir/print/print.h"
#include "jit/lang/read.h"
#include "tests/cpp/support/compare.h"
#include "tests/cpp/support/gradient.h"
#include "tests/cpp/support/scans.h"

namespace og::test {
namespace {

struct Example {
  const char* source;
  std::vector<Shape> shapes;
};

const std::vector<Example>& examples() {
  static const std::vector<Example> all{
      {"op broadcast(x[...], a[...]) -> y[...] { y = a * x * x }", {{2, 3}, {2, 1}}},
      {R"(op forms(x[..., N], a[...], w[N]) -> u[], m[..., 2], l like x, s sum like a, v like w {
            for i < N { u += sin(x[i] * a); l[i] = x[i] * w[i]; s += x[i] ** 2; v[i] = a * x[i] }
            m[0] = u * s
            m[1] = sum(l[i] * v[i] for i < N)
          })",
       {{2, 2, 3}, {2}, {3}}},
      {R"(op pairs(x[N, D]; eps = 0.1) -> u[] {
            for i < N, j < N { u += -rsqrt(sum((x[i, d] - x[j, d]) ** 2 for d < D) + eps) }
          })",
       {{3, 2}}},
      {R"(op guards(x[N]) -> y like x {
            for i < N {
              if x[i] > 0.3 { y[i] = sqrt(x[i]) } else if x[i] < -0.3 { y[i] = log(-x[i]) }
              else { y[i] = (x[i - 1] ?? 2) * (sqrt(-x[i]) if x[i] < 0 else x[i] ** 1.5) }
            }
          })",
       {{7}}},
      {R"(op ragged(x[N], n[R]: int) -> y[R] {
            for r < R { y[r] = sum(x[k] * x[r] for 0 <= k < n[r] + 1) ** 2 }
          })",
       {{4}, {3}}},
      {R"(op arrays(x[N], bin[N]: int) -> y[3] {
            let v[i < N] = exp(x[i])
            acc h[3]
            for i < N { h[bin[i]] += v[i] * v[N - 1 - i] }
            y[k] = h[k] * sin(h[2 - k])
          })",
       {{5}, {5}}},
      {R"(op rereads(x[N]) -> y[N], total[], count[]: int, z[N] {
            y[i] = x[i] * x[i]
            for i < N { total += y[i]; count += x[i] > 0 }
            z[i] = y[i] / total * count
          })",
       {{4}}},
      {R"(op counts(x[..., N]) -> n[]: int, seen[]: bool, y[...] {
            for i < N { n += x[i] > 0; seen += x[i] > 0.5 }
            y = x[0] ** 2 * (n + seen)
          })",
       {{3, 4}}},
      {R"(op extrema(x[N, K], w[K]) -> y[N], u[] {
            y[i] = max(sin(x[i, k] * w[k]) for k < K if x[i, k] > -0.5 or k == 0) ** 2
            u = exp(min(sum(x[i, k] * x[j, k] for k < K) for i < N, j < i))
          })",
       {{3, 4}, {4}}},
      {R"(op products(x[N, K]) -> u[] {
            u = prod(1 + prod(sin(x[i, k]) for k < K if k != i) for i < N)
          })",
       {{3, 3}}},
      {R"(op softmax(x[..., N]) -> y like x {
            let total = logsumexp(x[i] for i < N)
            y[i] = exp(x[i] - total)
          })",
       {{2, 4}}},
      {R"(op nearest(a[N], b[M]) -> gap[N], index[N]: int {
            for i < N {
              gap[i] = sqrt(min((a[i] - b[j]) ** 2 + 1 for j < M))
              index[i] = argmin((a[i] - b[k]) ** 2 + 1 for k < M)
            }
          })",
       {{3}, {4}}},
      {R"(op resample(x[N], at[P]) -> y[P] {
            for p < P {
              let position = (at[p] + 1) * N / 2 - 0.5
              let k = int(floor(position))
              y[p] = lerp(x[k] ?? 0, x[k + 1] ?? 0, position - k) ** 2
            }
          })",
       {{4}, {6}}},
      {R"(op clashes(x[B], d_x[B]) -> y[B], d_y[] {
            for b < B { let d_x_ = x[b] * d_x[b]; let t = d_x_ * d_x_; y[b] = t * t; d_y += t }
          })",
       {{2}, {2}}},
      {R"(op choices(x[N]; mode: "a" | "b" = "b", gain = 1.5, twice = true) -> y[2 * N] {
            require N > 0, "x is empty"
            for i < N {
              y[2 * i] = gain * x[i] if mode == "a" else x[i] ** 3
              y[2 * i + 1] = (2 if twice else 1) * cos(x[i])
            }
          })",
       {{3}}},
      {kRunningTotal, {{4}}},
      {kRecursiveFilter, {{2, 5}, {3}}},
      {kWarpCost, {{2, 3, 4}}},
      {kBlend, {{3, 4}, {3, 4, 3}}},
      {kStateSpace, {{4}, {2}, {4, 2}, {4, 2}}},
      {kNewtonRoot, {{3}}},
      {R"(op two_states(x[T]) -> y[T] {
            var g = 1.0
            var h = 0.0
            scan t < T reversed { y[t] = h; h = sin(h) + g; g = g * x[t] }
          })",
       {{5}}},
      {R"(op ragged_steps(x[R, 3], n[R]: int) -> y[R], z[R, 3] {
            for r < R {
              var h[k < 3] = x[r, k]
              scan n[r] - 2 <= t <= n[r] reversed {
                if h[0] > 0.2 { h[k] = cos(h[(k + 1) % 3]) * t } else if h[1] < -0.6 { break }
                var s = 0.0
                scan j < n[r] { s = tanh(s + h[j]); if s > 0.5 { break } }
                h[k] += s / (2 + h[2] ** 2)
              }
              scan k < 3 { z[r, k] = h[k] * (z[r, k - 1] ?? 1) }
              y[r] = z[r, 2] * h[1]
            }
          })",
       {{4, 3}, {4}}},
      {R"(op best_hop(x[T], w[K]) -> y[T] {
            scan t < T {
              y[t] = x[t] + max(sin(w[k] * (y[t - k] ?? 1)) for 1 <= k < K) / sum(w[k] ** 2 for k < K)
            }
          })",
       {{5}, {4}}},
      {R"(op substitute(m[N, N], b[N]) -> x[N] {
            scan i < N { x[i] = (b[i] - sum(m[i, j] * x[j] for j < i)) / (2 + m[i, i]) }
          })",
       {{4, 4}, {4}}},
      {R"(fn settle(a) { var v = a; scan k < 3 { v = cos(v * a) }; return v }
          op scans_in_terms(x[N]) -> y[N], u[] {
            y[i] = x[i] * sum(settle(x[j]) for j < N)
            u = max(settle(x[j]) for j < N) + (settle(x[0]) if x[1] > 0 else 1)
          })",
       {{3}}},
  };
  return all;
}

Tensors inputs_for(const Op& op, const std::vector<Shape>& shapes, std::uint64_t seed = 1) {
  Tensors inputs;
  for (std::size_t at = 0; at < shapes.size(); ++at) {
    inputs.push_back(op.inputs[at].type == Type::kReal
                         ? random_tensor(shapes[at], seed++)
                         : random_tensor(shapes[at], seed++, DType::kI32, 0, 3));
  }
  return inputs;
}

double inner_product(const Tensors& a, const Tensors& b) {
  double sum = 0;
  for (std::size_t at = 0; at < a.size(); ++at) {
    for (std::int64_t element = 0; element < a[at].size(); ++element) {
      sum += a[at][element] * b[at][element];
    }
  }
  return sum;
}

/// Also checks that the printed source compiles and gives the same values.
Tensors run_twice(const Op& op, const Tensors& inputs) {
  const std::string source = print(op);
  INFO(source);
  Tensors outputs = run(op, inputs);
  CHECK(differences(run(read_op(source), inputs), outputs) == "");
  return outputs;
}

void check_duality(const Op& op, const Tensors& inputs, int order) {
  INFO(op.name);
  const Tensors outputs = run(op, inputs);
  const Tensors v = random_seeds(inputs, 100 * order);
  const Tensors w = random_seeds(outputs, 1000 * order);
  const Op forward = jvp(op, real_input_names(op));
  const Op backward = vjp(op, real_input_names(op));
  const Tensors with_v = derivative_inputs(inputs, outputs, v);
  const Tensors with_w = derivative_inputs(inputs, outputs, w);
  CHECK(inner_product(run_twice(forward, with_v), w) ==
        doctest::Approx(inner_product(v, run_twice(backward, with_w))).epsilon(1e-11));
  if (order == 1) return;
  check_duality(forward, with_v, order - 1);
  check_duality(backward, with_w, order - 1);
}

/// Along a new axis, which has `rank` others after it.
Tensor stacked(const Tensors& members, std::size_t rank) {
  Shape shape = members.front().shape();
  const auto axis = shape.end() - static_cast<std::ptrdiff_t>(rank);
  std::int64_t inner = 1;
  for (auto extent = axis; extent != shape.end(); ++extent) inner *= *extent;
  shape.insert(axis, std::ssize(members));
  std::vector<double> values;
  for (std::int64_t start = 0; start < members.front().size(); start += inner) {
    for (const Tensor& member : members) {
      for (std::int64_t at = 0; at < inner; ++at) values.push_back(member[start + at]);
    }
  }
  return tensor(shape, values, members.front().dtype());
}

Tensors column(const std::vector<Tensors>& rows, std::size_t at) {
  Tensors tensors;
  for (const Tensors& row : rows) tensors.push_back(row[at]);
  return tensors;
}

bool lends_leading_dimensions(const Op& op, const Input& input) {
  for (const Output& output : op.outputs) {
    if (input.mapped && output.form == Output::Form::kSumLike && output.like == input.name) {
      return true;
    }
  }
  return false;
}

/// Batches the input numbered `chosen`, and any that must go with it.
void check_batch(const Op& op, const std::vector<Shape>& shapes, std::size_t chosen) {
  std::vector<Tensors> members{inputs_for(op, shapes, 10), inputs_for(op, shapes, 20)};
  Tensors inputs = members.front();
  std::vector<std::string> which;
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    if (at == chosen || lends_leading_dimensions(op, op.inputs[at])) {
      which.push_back(op.inputs[at].name);
      inputs[at] = stacked(column(members, at), op.inputs[at].shape.size());
    } else {
      members.back()[at] = inputs[at];
    }
  }
  const std::vector<Tensors> results{run(op, members.front()), run(op, members.back())};
  Tensors expected;
  for (std::size_t at = 0; at < op.outputs.size(); ++at) {
    expected.push_back(stacked(column(results, at), op.outputs[at].shape.size()));
  }
  const Op batched = batch(op, which);
  CHECK(differences(run_twice(batched, inputs), expected) == "");
  CHECK(gradient_error(batched, inputs, {}, 1) == "");
}

TEST_CASE("derivatives agree with finite differences to third order") {
  for (const auto& [source, shapes] : examples()) {
    const Op op = read_op(source);
    CHECK(gradient_error(op, inputs_for(op, shapes), {}, 3) == "");
  }
}

TEST_CASE("the vjp is the transpose of the jvp, and both compile again from their source") {
  for (const auto& [source, shapes] : examples()) {
    const Op op = read_op(source);
    check_duality(op, inputs_for(op, shapes), 2);
  }
}

TEST_CASE("a gradient does not depend on which others are asked for") {
  for (const auto& [source, shapes] : examples()) {
    const Op op = read_op(source);
    INFO(op.name);
    const Tensors inputs = inputs_for(op, shapes);
    const Tensors outputs = run(op, inputs);
    const Tensors arguments = derivative_inputs(inputs, outputs, random_seeds(outputs, 7));
    const std::vector<std::string> names = real_input_names(op);
    const Tensors together = run(vjp(op, names), arguments);
    for (std::size_t at = 0; at < names.size(); ++at) {
      CHECK(difference(run(vjp(op, {names[at]}), arguments)[0], together[at]) == "");
    }
  }
}

TEST_CASE("a batch gives what a loop gives") {
  for (const auto& [source, shapes] : examples()) {
    const Op op = read_op(source);
    for (std::size_t chosen = 0; chosen < shapes.size(); ++chosen) check_batch(op, shapes, chosen);
  }
}

}  // namespace
}  // namespace og::test
