"""The ops in plain PyTorch, with our signatures: the benchmark's peers and the tests' oracles."""

from functools import partial

import torch
from torch.nn import functional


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


def grid_sample_2d(x, grid, mode="bilinear", padding="zeros", align_corners=False):
    return functional.grid_sample(x, grid, mode, padding, align_corners)


grid_sample_3d = grid_sample_2d


def _ends(position, side):
    """The lower (0) or upper (1) end of the cell around each position, and its weight."""
    lower = position.floor()
    return lower.long() + side, torch.where(side == 1, position - lower, 1 - (position - lower))


def deform_attention(value, shapes, start, where, weight):
    """By one gather from all levels, which a compiler can fuse with the sum."""
    batch, pixels, heads, channels = value.shape
    corner = torch.arange(4, device=value.device)
    height, width = shapes[:, 0, None, None], shapes[:, 1, None, None]
    col, across = _ends(where[..., 0, None] * width - 0.5, corner % 2)
    row, down = _ends(where[..., 1, None] * height - 0.5, corner // 2)
    inside = (row >= 0) & (row < height) & (col >= 0) & (col < width)
    pixel = torch.where(inside, start[:, None, None] + row * width + col, 0).flatten(3)
    share = torch.where(inside, weight[..., None] * down * across, 0).flatten(3)

    image = torch.arange(batch, device=value.device)[:, None, None, None]
    head = torch.arange(heads, device=value.device)[:, None]
    index = (image * pixels + pixel) * heads + head
    taps = value.flatten(0, 2).index_select(0, index.flatten()).view(*index.shape, channels)
    return (share[..., None] * taps).sum(3).flatten(2)


def deform_attention_by_level(shapes, start):
    """By `grid_sample`, as models do that lack the extension. The host must know the levels."""
    levels = list(zip(start.tolist(), shapes.tolist(), strict=True))

    def attend(value, where, weight):
        images = value.permute(0, 2, 3, 1).flatten(0, 1)
        grids = (2 * where - 1).transpose(1, 2).flatten(0, 1).unbind(2)
        weights = weight.transpose(1, 2).flatten(0, 1)[:, None].unbind(3)
        y = 0
        for (first, shape), grid, share in zip(levels, grids, weights, strict=True):
            image = images.narrow(2, first, shape[0] * shape[1]).unflatten(2, shape)
            y = y + (grid_sample_2d(image, grid) * share).sum(-1)
        return y.view(len(value), -1, y.shape[-1]).mT.contiguous()

    return attend


def hash_grid(x, table, scale, resolution, start):
    dimensions = x.shape[1]
    corner = torch.arange(2**dimensions, device=x.device)
    side, size = resolution[:, None].long(), (start[1:] - start[:-1])[:, None]
    dense, hashed, stride, share = 0, 0, 1, 1
    for axis, prime in enumerate([1, 2654435761, 805459861, 3674653429][:dimensions]):
        position = scale[:, None] * x[:, axis, None, None] + 0.5
        vertex, weight = _ends(position, corner // 2**axis % 2)
        dense, hashed = dense + vertex * stride, vertex * prime ^ hashed
        stride, share = stride * side, share * weight
    fits = side.double() ** dimensions <= size
    row = start[:-1, None] + (torch.where(fits, dense, hashed) & 0xFFFFFFFF) % size
    taps = table.index_select(0, row.flatten()).view(*row.shape, table.shape[1])
    return (share[..., None] * taps).sum(2).flatten(1)


def _chamfer_at(a, b, index_a, index_b):
    def squared(points, others, index):
        return (points - others.gather(1, index[..., None].expand_as(points))).square().sum(-1)

    return squared(a, b, index_a), squared(b, a, index_b), index_a, index_b


def _nearest(points, others):
    axes = zip(points.detach().unbind(2), others.detach().unbind(2), strict=True)
    return sum((u[:, :, None] - v[:, None, :]) ** 2 for u, v in axes).argmin(2)


def chamfer(a, b):
    # With one table of distances for both searches, a compiler would store it.
    return _chamfer_at(a, b, _nearest(a, b), _nearest(b, a))


def chamfer_by_cdist(a, b):
    """The search as a matrix product, which is faster in eager mode and may miss a near tie."""
    distances = torch.cdist(a.detach(), b.detach())
    return _chamfer_at(a, b, distances.argmin(2), distances.argmin(1))


def correlation(a, b, radius=4, step=1):
    # A loop over both shifts would take minutes to compile.
    height, width = a.shape[2:]
    windows = functional.pad(b, [radius * step] * 4).unfold(3, width, step).transpose(2, 3)
    rows = [windows.narrow(3, i * step, height) for i in range(2 * radius + 1)]
    return torch.stack([(a[:, :, None] * row).sum(1) for row in rows], 1)


def _pad(x, amounts):
    return functional.pad(x, amounts) if any(amounts) else x


def upfirdn2d(x, kernel, up=1, down=1, pad0=0, pad1=0):
    """Multiplies none of the zeros, and leaves as much padding as it can to the convolution."""
    channels, (rows, columns) = x.shape[1], kernel.shape
    kernels = kernel.expand(channels, 1, rows, columns)
    if up == 1:
        both = max(min(pad0, pad1), 0)
        padded = _pad(x, [pad0 - both, pad1 - both] * 2)
        return functional.conv2d(padded, kernels.flip(2, 3), None, down, both, groups=channels)
    # What to cut from the full convolution on the left, right, top and bottom.
    cuts = [columns - 1 - pad0, columns - up - pad1, rows - 1 - pad0, rows - up - pad1]
    every = max(min(cuts), 0)
    full = functional.conv_transpose2d(x, kernels, None, up, every, groups=channels)
    return _pad(full, [every - cut for cut in cuts])[..., ::down, ::down]


def rmsnorm(x, w, eps=1e-6):
    return functional.rms_norm(x, w.shape, w, eps)


def softmax(x):
    return torch.softmax(x, -1)


def rotary(x, cos, sin):
    first, second = x.chunk(2, -1)
    cos, sin = cos[:, None], sin[:, None]
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def stencil(x):
    padded = functional.pad(x, (1, 1, 1, 1))
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    return around.sub(x, alpha=4)


def gaussian_sum(x, y, weight, sigma=0.25):
    squared = sum((a[:, None] - b) ** 2 for a, b in zip(x.unbind(1), y.unbind(1), strict=True))
    return (torch.exp(squared * (-0.5 / sigma**2)) * weight).sum(1)


def gather_rows(table, index):
    return table.index_select(0, index)


def embedding(table, index):
    """As `gather_rows`, but its backward sorts the indices where that one's uses atomics."""
    return functional.embedding(index, table)


def selective_scan(u, delta, decay, into, out_of, skip, z, bias, delta_softplus=False):
    """A step at a time, as models do that lack the extension. All channels make one group."""
    step = delta + bias[:, None]
    step = functional.softplus(step) if delta_softplus else step
    state, read = 0, []
    for dt, x, b, c in zip(*(each.unbind(-1) for each in (step, u, into, out_of)), strict=True):
        state = torch.exp(dt[..., None] * decay) * state + (dt * x)[..., None] * b
        read.append((state * c).sum(-1))
    return ((torch.stack(read, -1) + skip[:, None] * u) * functional.silu(z)).to(u.dtype)


def cumsum(x):
    return x.cumsum(-1)


def lfilter(x, a, b):
    """By the transfer function. The impulse response must die away within 1024 samples."""
    length = x.shape[-1]
    spectrum = partial(torch.fft.rfft, n=length + 1024)
    return torch.fft.irfft(spectrum(x) * spectrum(b) / spectrum(a), length + 1024)[..., :length]


def ctc_surplus(log_probs, input_lengths):
    """What PyTorch adds to the gradient of each CTC loss, and a `log_softmax` before it cancels."""
    frames = torch.arange(len(log_probs), device=log_probs.device)[:, None] < input_lengths
    return torch.where(frames[..., None], log_probs.detach().exp(), 0)


def ctc_loss(log_probs, targets, input_lengths, target_lengths, blank=0):
    """PyTorch's in f64, with the true gradient."""
    wide = log_probs.double()
    losses = functional.ctc_loss(wide, targets, input_lengths, target_lengths, blank, "none")
    surplus = (ctc_surplus(wide, input_lengths) * wide).sum((0, 2))
    return (losses - (surplus - surplus.detach())).to(log_probs.dtype)


def composite(density, step, colour):
    """For rays of which none stops early."""
    depth = density * step
    weight = torch.exp(depth - depth.cumsum(1)) * (1 - torch.exp(-depth))
    return (weight[..., None] * colour).sum(1), weight.sum(1)


def composite_rays(density, step, colour, start):
    """For rays that have equally many samples."""
    rays = len(start) - 1
    return composite(density.view(rays, -1), step.view(rays, -1), colour.unflatten(0, (rays, -1)))


def scatter_sum(x, index, size):
    return x.new_zeros(size, x.shape[1]).index_add(0, index, x)


def scatter_max(x, index, size):
    # From 0, PyTorch would count the start as a tie with a maximum of 0.
    lowest = x.new_full((size, x.shape[1]), -torch.inf)
    top = lowest.scatter_reduce(0, index[:, None].expand_as(x), x, "amax")
    return top.masked_fill(top.isneginf(), 0)


def aggregate(x, w, start, source, target):
    """This and the segments' formulas also take the segment of each edge, as `target`."""
    return scatter_sum(w[:, None] * x.index_select(0, source), target, len(start) - 1)


def segment_sum(x, start, target):
    return scatter_sum(x, target, len(start) - 1)


def segment_max(x, start, target):
    return scatter_max(x, target, len(start) - 1)


def segment_softmax(x, start, target):
    weight = (x - segment_max(x.detach(), start, target).index_select(0, target)).exp()
    return weight / segment_sum(weight, start, target).index_select(0, target)


def histogram(x, bins=256):
    position = x.clamp(0, 1) * (bins - 1)
    left = position.long().clamp(0, bins - 2)
    share = position - left
    return x.new_zeros(bins).index_add(0, left, 1 - share).index_add(0, left + 1, share)


def cross_entropy(x, target):
    return functional.cross_entropy(x.float(), target)


def periodic_laplacian(u):
    return u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1) - 4 * u


def mirrored_blur(x, w):
    padded = functional.pad(x[:, None], [len(w) // 2] * 4, "reflect")
    return functional.conv2d(padded, w[None, None])[:, 0]


def causal_conv(x, w, bias):
    padded = functional.pad(x, (w.shape[1] - 1, 0))
    return functional.silu(functional.conv1d(padded, w[:, None], bias, groups=len(w)))


def ssim(a, b, g, c1=1e-4, c2=9e-4):
    def local_mean(images):
        flat = images.reshape(1, -1, *images.shape[-2:])
        for taps, padding in (g[None], (0, len(g) // 2)), (g[:, None], (len(g) // 2, 0)):
            weight = taps.expand(flat.shape[1], 1, -1, -1)
            flat = functional.conv2d(flat, weight, padding=padding, groups=flat.shape[1])
        return flat.reshape(images.shape)

    mean_a, mean_b = local_mean(a), local_mean(b)
    variance_a, variance_b = local_mean(a * a) - mean_a**2, local_mean(b * b) - mean_b**2
    covariance = local_mean(a * b) - mean_a * mean_b
    luminance = (2 * mean_a * mean_b + c1) / (mean_a**2 + mean_b**2 + c1)
    return luminance * (2 * covariance + c2) / (variance_a + variance_b + c2)


def kernel_sum(a, b, v):
    squared = a.square().sum(1)[:, None] + b.square().sum(1) - 2 * a @ b.T
    return torch.exp(-squared / a.shape[1]) @ v


def deform_conv2d(x, offset, weight, bias=None, mask=None, **settings):
    from torchvision import ops  # Few rows need it, and it is slow to import.

    return ops.deform_conv2d(x, offset, weight, bias, mask=mask, **settings)


def _neighbours(size, window, dilation, device):
    """[pixel, tap] on one axis. A pixel sees only those a multiple of `dilation` away."""
    i = torch.arange(size, device=device)
    phase = i % dilation
    count = (size - phase + dilation - 1) // dilation
    first = torch.minimum((i // dilation - window // 2).clamp(min=0), count - window)
    return (first[:, None] + torch.arange(window, device=device)) * dilation + phase[:, None]


def neighbourhood_attention(q, k, v, bias=None, window=7, dilation=1):
    rows, columns = (_neighbours(size, window, dilation, q.device) for size in q.shape[1:3])
    i, j = rows[:, None, :, None], columns[None, :, None, :]
    scores = (q[:, :, :, None, None] * k[:, i, j]).sum(-1) * q.shape[-1] ** -0.5
    if bias is not None:
        own_i = torch.arange(len(rows), device=q.device)[:, None, None, None]
        own_j = torch.arange(len(columns), device=q.device)[:, None, None]
        places = (i - own_i) // dilation + window - 1, (j - own_j) // dilation + window - 1
        scores = scores + bias.permute(1, 2, 0)[places]
    weights = scores.flatten(3, 4).softmax(3).view_as(scores)
    return (weights[..., None] * v[:, i, j]).sum((3, 4))
