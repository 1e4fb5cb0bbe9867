"""Stencils of simulations and of image processing."""

import itertools

import torch
from torch.nn import functional

from bench.survey.rows import evenly, images, peer_of
from bench.workloads import uniform


def _wavefields(shrink):
    shape = evenly(shrink, 201, 301, 301)
    return torch.randn(shape), torch.randn(shape), uniform(0.1, 0.4, *shape)


@peer_of(
    """
    let TAPS = [-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560]

    op wave_step(u[D, H, W], before[D, H, W], speed[D, H, W]) -> after like u {
      for i < D, j < H, k < W {
        let laplacian = 3 * TAPS[0] * u[i, j, k] + sum(TAPS[r] * (
          (u[i - r, j, k] ?? 0) + (u[i + r, j, k] ?? 0) +
          (u[i, j - r, k] ?? 0) + (u[i, j + r, k] ?? 0) +
          (u[i, j, k - r] ?? 0) + (u[i, j, k + r] ?? 0)) for 1 <= r < 5)
        after[i, j, k] = 2 * u[i, j, k] - before[i, j, k] + speed[i, j, k] ** 2 * laplacian
      }
    }""",
    _wavefields,
)
def wave_step(u, before, speed):
    """The acoustic wave equation to the eighth order in space, as in Deepwave and Devito."""
    laplacian = 3 * -205 / 72 * u
    for axis in range(3):
        padded = functional.pad(u, [0, 0] * (2 - axis) + [4, 4])
        for r, tap in enumerate([8 / 5, -1 / 5, 8 / 315, -1 / 560], 1):
            pair = padded.narrow(axis, 4 - r, u.shape[axis])
            pair = pair + padded.narrow(axis, 4 + r, u.shape[axis])
            laplacian = laplacian + tap * pair
    return 2 * u - before + speed**2 * laplacian


@peer_of(
    """
    op gray_scott(s[H, W, 2]; feed = 0.055, kill = 0.062) -> next like s {
      for i < H, j < W {
        let laplacian[c < 2] = s[max(i - 1, 0), j, c] + s[min(i + 1, H - 1), j, c] +
          s[i, max(j - 1, 0), c] + s[i, min(j + 1, W - 1), c] - 4 * s[i, j, c]
        let u = s[i, j, 0]
        let v = s[i, j, 1]
        next[i, j, 0] = u + 0.16 * laplacian[0] - u * v * v + feed * (1 - u)
        next[i, j, 1] = v + 0.08 * laplacian[1] + u * v * v - (feed + kill) * v
      }
    }""",
    lambda shrink: (torch.rand(*evenly(shrink, 4096, 4096), 2),),
)
def gray_scott(s, feed=0.055, kill=0.062):
    """Reaction and diffusion on a field of vectors, as in Taichi's examples."""

    def laplacian(x):
        wide = functional.pad(x[None], [1] * 4, "replicate")[0]
        return wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:] - 4 * x

    u, v = s.unbind(2)
    reaction = u * v * v
    next_u = u + 0.16 * laplacian(u) - reaction + feed * (1 - u)
    next_v = v + 0.08 * laplacian(v) + reaction - (feed + kill) * v
    return torch.stack([next_u, next_v], 2)


@peer_of(
    """
    let SOBEL = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]

    op sobel(x[..., H, W]; eps = 1e-6) -> y like x {
      for i < H, j < W {
        let patch[p < 3, q < 3] = x[clamp(i + p - 1, 0, H - 1), clamp(j + q - 1, 0, W - 1)]
        let across = sum(SOBEL[p, q] * patch[p, q] for p < 3, q < 3) / 8
        let down = sum(SOBEL[q, p] * patch[p, q] for p < 3, q < 3) / 8
        y[i, j] = sqrt(across ** 2 + down ** 2 + eps)
      }
    }""",
    lambda shrink: (torch.rand(images(shrink, 8, 3, 720, 1280)),),
)
def sobel(x, eps=1e-6):
    """The strength of edges, as in kornia. By slices, which a compiler can fuse."""
    wide = functional.pad(x, [1] * 4, "replicate")
    across, down = wide[..., 2:] - wide[..., :-2], wide[..., 2:, :] - wide[..., :-2, :]
    across = (across[..., :-2, :] + 2 * across[..., 1:-1, :] + across[..., 2:, :]) / 8
    down = (down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:]) / 8
    return torch.sqrt(across**2 + down**2 + eps)


@peer_of(
    """
    op total_variation(x[N, C, H, W]) -> loss[N] {
      for n < N {
        let down = sum(abs(x[n, c, i + 1, j] - x[n, c, i, j]) for c < C, i < H - 1, j < W)
        let across = sum(abs(x[n, c, i, j + 1] - x[n, c, i, j]) for c < C, i < H, j < W - 1)
        loss[n] = down + across
      }
    }""",
    lambda shrink: (torch.rand(images(shrink, 32, 3, 512, 512)),),
)
def total_variation(x):
    """The smoothness term of kornia and of Plenoxels."""
    return x.diff(dim=2).abs().sum((1, 2, 3)) + x.diff(dim=3).abs().sum((1, 2, 3))


_VELOCITIES = (0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)
_WEIGHTS = 4 / 9, *[1 / 9] * 4, *[1 / 36] * 4


def _populations(shrink):
    return (
        torch.tensor(_WEIGHTS)[:, None, None] * uniform(0.8, 1.2, 9, *evenly(shrink, 1024, 4096)),
    )


@peer_of(
    """
    let EX = [0, 1, 0, -1, 0, 1, -1, -1, 1]
    let EY = [0, 0, 1, 0, -1, 1, 1, -1, -1]
    let WEIGHT = [4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36]

    op lattice_boltzmann(f[9, H, W]; omega = 1.7) -> next like f {
      for i < H, j < W {
        let arrived[q < 9] = f[q, (i - EY[q]) % H, (j - EX[q]) % W]
        let density = sum(arrived[q] for q < 9)
        let ux = sum(EX[q] * arrived[q] for q < 9) / density
        let uy = sum(EY[q] * arrived[q] for q < 9) / density
        for q < 9 {
          let along = EX[q] * ux + EY[q] * uy
          let shape = 1 + 3 * along + 4.5 * along ** 2 - 1.5 * (ux ** 2 + uy ** 2)
          next[q, i, j] = lerp(arrived[q], WEIGHT[q] * density * shape, omega)
        }
      }
    }""",
    _populations,
)
def lattice_boltzmann(f, omega=1.7):
    """Streaming and collision on a periodic D2Q9 lattice, as in XLB and Lettuce."""
    arrived = [
        x.roll((ey, ex), (0, 1)) for x, (ex, ey) in zip(f.unbind(), _VELOCITIES, strict=True)
    ]
    density = sum(arrived)
    ux = (arrived[1] - arrived[3] + arrived[5] - arrived[6] - arrived[7] + arrived[8]) / density
    uy = (arrived[2] - arrived[4] + arrived[5] + arrived[6] - arrived[7] - arrived[8]) / density
    at_rest, relaxed = 1 - 1.5 * (ux**2 + uy**2), []
    for x, (ex, ey), weight in zip(arrived, _VELOCITIES, _WEIGHTS, strict=True):
        along = ex * ux + ey * uy
        relaxed.append(x.lerp(weight * density * (at_rest + 3 * along + 4.5 * along**2), omega))
    return torch.stack(relaxed)


@peer_of(
    """
    op bilateral_filter(x[N, C, H, W]; radius = 2, space = 1.5, colour = 0.3) -> y like x {
      for n < N, i < H, j < W {
        acc total[C]
        acc weights
        for -radius <= p <= radius, -radius <= q <= radius {
          let other[c < C] = x[n, c, clamp(i + p, 0, H - 1), clamp(j + q, 0, W - 1)]
          let gap = sum((other[c] - x[n, c, i, j]) ** 2 for c < C)
          let weight = exp(-(p * p + q * q) / (2 * space ** 2) - gap / (2 * colour ** 2))
          weights += weight
          for c < C { total[c] += weight * other[c] }
        }
        for c < C { y[n, c, i, j] = total[c] / weights }
      }
    }""",
    lambda shrink: (torch.rand(images(shrink, 4, 3, 720, 1280)),),
)
def bilateral_filter(x, radius=2, space=1.5, colour=0.3):
    """A blur that keeps edges, as in kornia and MONAI."""
    wide = functional.pad(x, [radius] * 4, "replicate")
    total, weights = 0, 0
    for p, q in itertools.product(range(-radius, radius + 1), range(-radius, radius + 1)):
        other = wide.narrow(2, radius + p, x.shape[2]).narrow(3, radius + q, x.shape[3])
        gap = (other - x).square().sum(1, keepdim=True)
        weight = torch.exp(-(p * p + q * q) / (2 * space**2) - gap / (2 * colour**2))
        total, weights = total + weight * other, weights + weight
    return total / weights


ROWS = wave_step, gray_scott, sobel, total_variation, lattice_boltzmann, bilateral_filter
