#include "tests/cpp/backends/formulas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace og::test::formula {
namespace {

using Int = std::int64_t;
using Values = std::vector<double>;

template <class Formula>
Tensor tabulated(const Shape& shape, const Formula& formula) {
  Tensor y = filled(shape, 0);
  for (Int element = 0; element < y.size(); ++element) y.set(element, formula(element));
  return y;
}

/// The samples of one bin along one axis.
Values sample_positions(double low, double high, Int bins, Int bin, const Pooling& pooling) {
  const double half = pooling.aligned ? 0.5 : 0;
  const double start = low * pooling.spatial_scale - half;
  double length = high * pooling.spatial_scale - half - start;
  if (!pooling.aligned) length = std::max(length, 1.0);
  const double step = length / static_cast<double>(bins);
  const double count = pooling.sampling_ratio > 0 ? pooling.sampling_ratio : std::ceil(step);
  Values positions;
  for (int i = 0; i < count; ++i)
    positions.push_back(start + bin * step + (i + 0.5) * step / count);
  return positions;
}

struct Tap {
  Int pixel;
  double weight;
};

std::array<Tap, 2> taps_at(double position, Int size) {
  if (position < -1 || position > size) return {};
  const double inside = std::clamp(position, 0.0, size - 1.0);
  const auto below = static_cast<Int>(inside);
  return {{{below, 1 - (inside - below)}, {std::min(below + 1, size - 1), inside - below}}};
}

}  // namespace

Tensor scale_rows(const Tensor& x, const Tensor& a) {
  return tabulated(x.shape(), [&](Int at) { return a[at / x.shape().back()] * x[at]; });
}

Tensor interlace(const Tensor& x, const Tensor& offset) {
  const Int frames = x.shape()[1];
  const Int channels = x.shape()[2];
  const Int frame = channels * x.shape()[3];
  const Int groups = offset.shape()[1];
  return tabulated(x.shape(), [&](Int at) {
    const Int t = at / frame % frames;
    const double position = t - offset[at / frame / frames * groups + at % frame * groups / frame];
    double sum = 0;
    for (Int from = 0; from < frames; ++from) {
      sum += std::max(1 - std::abs(position - from), 0.0) * x[at + (from - t) * frame];
    }
    return sum;
  });
}

Tensor temporal_shift(const Tensor& x, const Tensor& shift) { return interlace(x, shift); }

Tensor trilinear(const Tensor& feats, const Tensor& points) {
  const Int features = feats.shape()[2];
  return tabulated({feats.shape()[0], features}, [&](Int at) {
    const Int point = at / features;
    double sum = 0;
    for (Int corner = 0; corner < 8; ++corner) {
      double weight = 1;
      for (Int axis = 0; axis < 3; ++axis) {
        const double t = (points[3 * point + axis] + 1) / 2;
        weight *= (corner >> (2 - axis)) % 2 == 1 ? t : 1 - t;
      }
      sum += weight * feats[(8 * point + corner) * features + at % features];
    }
    return sum;
  });
}

Tensor potential(const Tensor& x, double eps) {
  const Values values = x.values();
  const Int dimensions = x.shape()[1];
  double energy = 0;
  for (Int i = 0; i < x.size(); i += dimensions) {
    for (Int j = 0; j < x.size(); j += dimensions) {
      double squared = eps;
      for (Int d = 0; d < dimensions; ++d) squared += std::pow(values[i + d] - values[j + d], 2);
      energy -= 1 / std::sqrt(squared);
    }
  }
  return tensor({}, {energy});
}

Tensor rms_norm(const Tensor& x, const Tensor& weight, double eps) {
  const Int width = weight.size();
  Values squares(x.size() / width);
  for (Int at = 0; at < x.size(); ++at) squares[at / width] += x[at] * x[at];
  return tabulated(x.shape(), [&](Int at) {
    return x[at] * weight[at % width] / std::sqrt(squares[at / width] / width + eps);
  });
}

Tensor softmax(const Tensor& x) {
  const Int width = x.shape().back();
  Values totals(x.size() / width);
  for (Int at = 0; at < x.size(); ++at) totals[at / width] += std::exp(x[at]);
  return tabulated(x.shape(), [&](Int at) { return std::exp(x[at]) / totals[at / width]; });
}

Tensor roi_align(const Tensor& x, const Tensor& boxes, const Tensor& batch,
                 const Pooling& pooling) {
  const Int channels = x.shape()[1];
  const Int height = x.shape()[2];
  const Int width = x.shape()[3];
  const Int bins = pooling.out_h * pooling.out_w;
  return tabulated({batch.size(), channels, pooling.out_h, pooling.out_w}, [&](Int at) {
    const Int box = at / bins / channels;
    const Int plane = static_cast<Int>(batch[box]) * channels + at / bins % channels;
    const Values rows = sample_positions(boxes[4 * box + 1], boxes[4 * box + 3], pooling.out_h,
                                         at % bins / pooling.out_w, pooling);
    const Values columns = sample_positions(boxes[4 * box], boxes[4 * box + 2], pooling.out_w,
                                            at % pooling.out_w, pooling);
    Values samples;
    Values terms;
    for (const double row : rows) {
      for (const double column : columns) {
        samples.push_back(0);
        for (const Tap& v : taps_at(row, height)) {
          for (const Tap& h : taps_at(column, width)) {
            terms.push_back(v.weight * h.weight * x[(plane * height + v.pixel) * width + h.pixel]);
            samples.back() += terms.back();
          }
        }
      }
    }
    if (samples.empty()) return 0.0;
    if (pooling.mode == "avg") return std::reduce(samples.begin(), samples.end()) / samples.size();
    return std::ranges::max(pooling.mode == "max" ? samples : terms);
  });
}

}  // namespace og::test::formula
