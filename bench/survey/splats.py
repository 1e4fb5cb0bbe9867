"""Scatters of pixels and particles onto grids."""

import itertools
import math

import torch
from torch.nn import functional

from bench.survey.rows import images, peer_of
from bench.workloads import shrunk, uniform


def _features_and_flow(shrink):
    """The flow is smooth, with a little noise."""
    batch, channels, *extents = images(shrink, 2, 32, 436, 1024)
    coarse = extents[0] / 40 * torch.randn(batch, 2, 8, 16)
    flow = functional.interpolate(coarse, extents, mode="bilinear")
    return torch.randn(batch, channels, *extents), flow + 0.3 * torch.randn_like(flow)


@peer_of(
    """
    op forward_warp(x[N, C, H, W], flow[N, 2, H, W]) -> y like x {
      for n < N, c < C, i < H, j < W {
        let col = j + flow[n, 0, i, j]
        let row = i + flow[n, 1, i, j]
        let left = int(floor(col))
        let top = int(floor(row))
        for p < 2, q < 2 {
          let down = row - top if p == 1 else 1 - (row - top)
          let across = col - left if q == 1 else 1 - (col - left)
          if 0 <= top + p < H and 0 <= left + q < W {
            y[n, c, top + p, left + q] += x[n, c, i, j] * down * across
          }
        }
      }
    }""",
    _features_and_flow,
)
def forward_warp(x, flow):
    """Each pixel is added where its optical flow points, as in softsplat."""
    height, width = x.shape[2:]
    col = torch.arange(width, device=x.device) + flow[:, :1]
    row = torch.arange(height, device=x.device)[:, None] + flow[:, 1:]
    left, top = col.detach().floor(), row.detach().floor()
    y = torch.zeros_like(x).flatten(2)
    for p, q in itertools.product((0, 1), (0, 1)):
        share = (row - top if p else 1 - (row - top)) * (col - left if q else 1 - (col - left))
        i, j = top.long() + p, left.long() + q
        share = torch.where((i >= 0) & (i < height) & (j >= 0) & (j < width), share, 0)
        pixel = i.clamp(0, height - 1) * width + j.clamp(0, width - 1)
        y.scatter_add_(2, pixel.expand_as(x).flatten(2), (x * share).flatten(2))
    return y.view_as(x)


def _coloured_points(shrink):
    """They are in units of voxels, and all their corners lie in the volume."""
    batch, count = shrunk(shrink, 8, 200_000)
    return uniform(0, 62.99, batch, count, 3), torch.randn(batch, count, 8)


@peer_of(
    """
    op points_to_volume(points[B, P, 3], features[B, P, C]; side = 64)
      -> volume[B, C, side, side, side] {
      for b < B, n < P {
        let low[d < 3] = int(floor(points[b, n, d]))
        let far[d < 3] = points[b, n, d] - low[d]
        let share[s < 2, d < 3] = far[d] if s == 1 else 1 - far[d]
        for i < 2, j < 2, k < 2, c < C {
          volume[b, c, low[0] + i, low[1] + j, low[2] + k] +=
            share[i, 0] * share[j, 1] * share[k, 2] * features[b, n, c]
        }
      }
    }""",
    _coloured_points,
)
def points_to_volume(points, features, side=64):
    """Trilinear splatting of a point cloud, as in PyTorch3D."""
    low = points.detach().floor()
    shares = (1 - (points - low)).unbind(2), (points - low).unbind(2)
    a, b, c = low.long().unbind(2)
    volume = features.new_zeros(len(points), features.shape[2], side**3)
    for i, j, k in itertools.product((0, 1), (0, 1), (0, 1)):
        terms = (shares[i][0] * shares[j][1] * shares[k][2])[:, None] * features.mT
        voxel = ((a + i) * side + b + j) * side + c + k
        volume.scatter_add_(2, voxel[:, None].expand_as(terms), terms)
    return volume.unflatten(2, (side, side, side))


def _particles(shrink):
    """A block of material, with eight particles to a cell at the full size."""
    count = 2**21 // shrink
    return uniform(0.25, 0.75, count, 3), torch.randn(count, 3), torch.randn(count, 3, 3)


@peer_of(
    """
    op particles_to_grid(x[P, 3], v[P, 3], affine[P, 3, 3]; side = 128)
      -> momentum[side, side, side, 3], mass[side, side, side] {
      for p < P {
        let base[d < 3] = int(x[p, d] * side - 0.5)
        let f[d < 3] = x[p, d] * side - base[d]
        let w[s < 3, d < 3] = [0.5 * (1.5 - f[d]) ** 2, 0.75 - (f[d] - 1) ** 2,
                               0.5 * (f[d] - 0.5) ** 2][s]
        for i < 3, j < 3, k < 3 {
          let weight = w[i, 0] * w[j, 1] * w[k, 2]
          let arm = [(i - f[0]) / side, (j - f[1]) / side, (k - f[2]) / side]
          mass[base[0] + i, base[1] + j, base[2] + k] += weight
          for d < 3 {
            momentum[base[0] + i, base[1] + j, base[2] + k, d] +=
              weight * (v[p, d] + dot(affine[p, d, :], arm))
          }
        }
      }
    }""",
    _particles,
)
def particles_to_grid(x, v, affine, side=128):
    """The transfer of the material point method, as in Taichi's and Warp's examples."""
    base = (x.detach() * side - 0.5).long()
    f = x * side - base
    w = torch.stack([0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2], 2)
    weight = (w[:, 0, :, None, None] * w[:, 1, None, :, None] * w[:, 2, None, None]).flatten(1)
    corner = torch.arange(27, device=x.device)
    node, velocity = 0, v[:, None]
    for axis in range(3):
        step = corner // 3 ** (2 - axis) % 3
        node = node * side + base[:, axis, None] + step
        arm = (step - f[:, axis, None]) / side
        velocity = velocity + affine[:, None, :, axis] * arm[..., None]
    terms = (weight[..., None] * velocity).flatten(0, 1)
    momentum = x.new_zeros(side**3, 3).index_add(0, node.flatten(), terms)
    mass = x.new_zeros(side**3).index_add(0, node.flatten(), weight.flatten())
    return momentum.view(side, side, side, 3), mass.view(side, side, side)


def _frustums(shrink):
    """Six cameras that look outwards from the middle of a map of 128 x 128 cells."""
    batch, depths = shrunk(shrink, 8, 118)
    depths = max(depths, 2)
    angle = torch.linspace(0, 2 * math.pi, 6 * 44).view(6, 1, 1, 44)
    angle = angle + 0.01 * torch.randn(batch, 6, 1, 16, 1)
    reach = torch.linspace(2, 63, depths)[:, None, None]
    cell = (64 + reach * angle.sin()).int() * 128 + (64 + reach * angle.cos()).int()
    return torch.randn(cell.shape).softmax(2), torch.randn(batch, 6, 16, 44, 80), cell


@peer_of(
    """
    op bev_pool(depth[B, N, D, H, W], features[B, N, H, W, C], cell[B, N, D, H, W]: index;
                cells = 16384) -> y[B, cells, C] {
      for b < B, n < N, d < D, i < H, j < W, c < C {
        y[b, cell[b, n, d, i, j], c] += depth[b, n, d, i, j] * features[b, n, i, j, c]
      }
    }""",
    _frustums,
)
def bev_pool(depth, features, cell, cells=16384):
    """Cameras' features, lifted by depth and summed on a map, as in BEVDet and BEVFusion."""
    batch, channels = len(depth), features.shape[-1]
    lifted = (depth[..., None] * features[:, :, None]).view(-1, channels)
    index = cell.flatten(1) + cells * torch.arange(batch, device=cell.device)[:, None]
    y = depth.new_zeros(batch * cells, channels).index_add(0, index.flatten(), lifted)
    return y.view(batch, cells, channels)


ROWS = forward_warp, points_to_volume, particles_to_grid, bev_pool
