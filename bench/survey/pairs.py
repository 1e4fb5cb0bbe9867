"""Functions of pairs of atoms, over lists of neighbours."""

import math

import torch

from bench.survey.rows import evenly, peer_of
from bench.workloads import uniform


def _crystal(shrink, side):
    """Atoms near the points of a periodic unit lattice, each one's 56 nearest, and the period."""
    side, *_ = evenly(shrink, side, side, side)
    points = torch.cartesian_prod(*[torch.arange(side)] * 3)
    steps = torch.cartesian_prod(*[torch.arange(-2, 3)] * 3)
    steps = steps[steps.square().sum(1).argsort(stable=True)[1:57]]
    i, j, k = ((points[:, None, axis] + steps[:, axis]) % side for axis in range(3))
    return points + uniform(-0.1, 0.1, len(points), 3), (i * side + j) * side + k, side


def _padded_lists(shrink):
    x, neighbours, side = _crystal(shrink, 80)
    absent = torch.arange(56) >= torch.randint(44, 57, (len(x), 1))
    return x, neighbours.masked_fill(absent, -1).int(), torch.full((3,), float(side))


def _edges(shrink, side):
    """Positions, and the two ends of each pair within 2.3, in the order of the first end."""
    x, neighbours, _ = _crystal(shrink, side)
    centre, slot = ((x[neighbours] - x[:, None]).norm(dim=2) < 2.3).nonzero().unbind(1)
    return x, centre.contiguous(), neighbours[centre, slot]


def _gaps(x, centre, other):
    return x.index_select(0, other) - x.index_select(0, centre)


def _envelope(r, cutoff):
    return torch.where(r < cutoff, 0.5 * torch.cos(math.pi / cutoff * r) + 0.5, 0)


@peer_of(
    """
    op lennard_jones(x[N, 3], neighbours[N, K]: int, box[3]; sigma = 0.9, cutoff = 2.25)
      -> energy[N] {
      for i < N, k < K {
        let j = neighbours[i, k]
        if j >= 0 {
          let gap[d < 3] = x[j, d] - x[i, d]
          let squared = sum((gap[d] - box[d] * round(gap[d] / box[d])) ** 2 for d < 3)
          if squared < cutoff ** 2 {
            let sixth = (sigma ** 2 / squared) ** 3
            energy[i] += 2 * (sixth ** 2 - sixth)
          }
        }
      }
    }""",
    _padded_lists,
    constant=("box",),
)
def lennard_jones(x, neighbours, box, sigma=0.9, cutoff=2.25):
    """Over padded lists in a periodic box, as in JAX MD and HOOMD-blue."""
    # If all the padding named one atom, its gradient's atomic adds would queue up there.
    own = torch.arange(len(x), device=x.device, dtype=neighbours.dtype)[:, None]
    listed = neighbours >= 0
    others = x.index_select(0, torch.where(listed, neighbours, own).flatten())
    gap = others.view(len(x), -1, 3) - x[:, None]
    squared = (gap - box * (gap.detach() / box).round()).square().sum(2)
    sixth = (sigma**2 / torch.where(listed & (squared < cutoff**2), squared, math.inf)) ** 3
    return 2 * (sixth**2 - sixth).sum(1)


def _atoms_with_species(shrink):
    x, centre, other = _edges(shrink, 48)
    return x, centre, other, torch.randint(7, (len(x),)), torch.linspace(0.8, 2.2, 16)


@peer_of(
    """
    op radial_environment(x[N, 3], centre[E]: index, other[E]: index, species[N]: index, shell[R];
                          kinds = 7, eta = 19.7, cutoff = 2.3) -> y[N, kinds, R] {
      for e < E {
        let gap[d < 3] = x[other[e], d] - x[centre[e], d]
        let r = norm(gap)
        let envelope = 0.5 * cos(pi * r / cutoff) + 0.5 if r < cutoff else 0
        for s < R {
          y[centre[e], species[other[e]], s] += 0.25 * exp(-eta * (r - shell[s]) ** 2) * envelope
        }
      }
    }""",
    _atoms_with_species,
    constant=("shell",),
)
def radial_environment(x, centre, other, species, shell, kinds=7, eta=19.7, cutoff=2.3):
    """The radial half of an atomic environment vector, as in TorchANI's cuAEV."""
    r = _gaps(x, centre, other).norm(dim=1, keepdim=True)
    terms = 0.25 * _envelope(r, cutoff) * torch.exp(-eta * (r - shell) ** 2)
    y = x.new_zeros(len(x) * kinds, len(shell)).index_add(0, centre * kinds + species[other], terms)
    return y.view(len(x), kinds, -1)


@peer_of(
    """
    op edge_embedding(x[N, 3], centre[E]: index, other[E]: index; count = 8, cutoff = 2.3)
      -> harmonics[E, 9], radial[E, count] {
      for e < E {
        let gap[d < 3] = x[other[e], d] - x[centre[e], d]
        let r = norm(gap)
        let u = gap[0] / r
        let v = gap[1] / r
        let w = gap[2] / r
        harmonics[e, :] = [1, sqrt(3) * u, sqrt(3) * v, sqrt(3) * w,
                           sqrt(15) * u * v, sqrt(15) * v * w, sqrt(5) / 2 * (3 * w * w - 1),
                           sqrt(15) * u * w, sqrt(15) / 2 * (u * u - v * v)]
        let t = r / cutoff
        let envelope = 1 - 28 * t ** 6 + 48 * t ** 7 - 21 * t ** 8 if t < 1 else 0
        for k < count { radial[e, k] = sin((k + 1) * pi * t) / r * envelope }
      }
    }""",
    lambda shrink: _edges(shrink, 36),
)
def edge_embedding(x, centre, other, count=8, cutoff=2.3):
    """Spherical harmonics and a Bessel basis for each edge, as in NequIP and MACE."""
    gap = _gaps(x, centre, other)
    r = gap.norm(dim=1, keepdim=True)
    u, v, w = (gap / r).unbind(1)
    first = [3**0.5 * u, 3**0.5 * v, 3**0.5 * w]
    second = [15**0.5 * u * v, 15**0.5 * v * w, 5**0.5 / 2 * (3 * w * w - 1)]
    second += [15**0.5 * u * w, 15**0.5 / 2 * (u * u - v * v)]
    t = r / cutoff
    envelope = torch.where(t < 1, 1 - 28 * t**6 + 48 * t**7 - 21 * t**8, 0)
    waves = torch.sin(torch.arange(1, count + 1, device=x.device) * math.pi * t)
    return torch.stack([torch.ones_like(u), *first, *second], 1), waves * (envelope / r)


def _atoms_with_filters(shrink):
    x, centre, other = _edges(shrink, 20)
    return x, centre, other, torch.randn(len(x), 128), torch.randn(len(centre), 128)


@peer_of(
    """
    op continuous_filter(x[N, 3], centre[E]: index, other[E]: index, h[N, F], filters[E, F];
                         cutoff = 2.3) -> y like h {
      for e < E {
        let gap[d < 3] = x[other[e], d] - x[centre[e], d]
        let r = norm(gap)
        let envelope = 0.5 * cos(pi * r / cutoff) + 0.5 if r < cutoff else 0
        for f < F { y[centre[e], f] += h[other[e], f] * filters[e, f] * envelope }
      }
    }""",
    _atoms_with_filters,
)
def continuous_filter(x, centre, other, h, filters, cutoff=2.3):
    """The messages of SchNet, as in TorchMD-Net and NNPOps."""
    envelope = _envelope(_gaps(x, centre, other).norm(dim=1, keepdim=True), cutoff)
    return torch.zeros_like(h).index_add(0, centre, h.index_select(0, other) * filters * envelope)


ROWS = lennard_jones, radial_environment, edge_embedding, continuous_filter
