"""The ops in plain PyTorch, with our signatures: the benchmark's peers and the tests' oracles."""

import torch


def scale(x, a):
    return a * x


def _shifted(groups, shift):
    """Moves groups[N, T, G, M] along T by shift[N, G], with zeros coming in."""
    frames = groups.shape[1]
    source = torch.arange(frames, device=shift.device)[:, None, None] - shift[:, None, :, None]
    nearest = source.clamp(0, frames - 1)
    return torch.where(source == nearest, groups.gather(1, nearest.expand_as(groups)), 0)


def temporal_shift(x, shift):
    groups = x.reshape(*x.shape[:2], shift.shape[1], -1)
    return _shifted(groups, shift).reshape(x.shape)


def interlace(x, offset):
    groups = x.reshape(*x.shape[:2], offset.shape[1], -1)
    whole = offset.floor().long()
    fraction = (offset - whole).to(x.dtype)[:, None, :, None]
    y = torch.lerp(_shifted(groups, whole), _shifted(groups, whole + 1), fraction)
    return y.reshape(x.shape)


def trilinear(feats, points):
    far = (points + 1) / 2
    u, v, w = torch.stack([1 - far, far], -1).unbind(-2)
    weights = u[..., :, None, None] * v[..., None, :, None] * w[..., None, None, :]
    return (weights.flatten(-3)[..., None] * feats).sum(-2)


def potential(x, eps=1e-3):
    # An axis at a time, which spares compilers a reduction of length 2 or 3 inside the large one.
    squared = sum((axis[:, None] - axis[None, :]) ** 2 for axis in x.unbind(1))
    return -torch.rsqrt(squared + eps).sum()


def torchvision_roi_align(boxes, batch, out_h=1, out_w=1, **sampling):
    """The `avg` mode as a function of the image, so that joining the boxes is not timed."""
    import torchvision  # It imports torch.compile, which a timed first call must do for itself.

    rois = torch.cat([batch[:, None].to(boxes.dtype), boxes], 1)
    return lambda x: torchvision.ops.roi_align(x, rois, (out_h, out_w), **sampling)


def rmsnorm(x, w, eps=1e-6):
    return torch.nn.functional.rms_norm(x, w.shape, w, eps)


def softmax(x):
    return torch.softmax(x, -1)


def rotary(x, cos, sin):
    first, second = x.chunk(2, -1)
    cos, sin = cos[:, None], sin[:, None]
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def stencil(x):
    padded = torch.nn.functional.pad(x, (1, 1, 1, 1))
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    return around.sub(x, alpha=4)


def gaussian_sum(x, y, weight, sigma=0.25):
    squared = sum((a[:, None] - b) ** 2 for a, b in zip(x.unbind(1), y.unbind(1), strict=True))
    return (torch.exp(squared * (-0.5 / sigma**2)) * weight).sum(1)


def gather_rows(table, index):
    return table.index_select(0, index)


def embedding(table, index):
    """As `gather_rows`, but its backward sorts the indices where that one's uses atomics."""
    return torch.nn.functional.embedding(index, table)
