"""Reductions over groups of elements, one group at a time, as oracles for scatters and segments."""

import torch

REDUCTIONS = {
    "sum": lambda rows: rows.sum(0),
    "mean": lambda rows: rows.sum(0) / max(len(rows), 1),
    "mul": lambda rows: rows.prod(0),
    "max": lambda rows: rows.max(0).values if len(rows) else rows.sum(0),
    "min": lambda rows: rows.min(0).values if len(rows) else rows.sum(0),
}


def by_group(reduce, x, index, size):
    """Over the first axis. A row whose index is no group's is left out, or 0 in a softmax."""
    if reduce != "softmax":
        return torch.stack([REDUCTIONS[reduce](x[index == group]) for group in range(size)])
    y = torch.zeros_like(x)
    for group in range(size):
        y[index == group] = x[index == group].softmax(0)
    return y


def index_of(offsets, length):
    """The segment of each of `length` rows, or -1."""
    index = torch.full((length,), -1)
    for segment in range(len(offsets) - 1):
        index[offsets[segment] : offsets[segment + 1]] = segment
    return index


def along(dim, function, *tensors):
    """Applies a function of vectors to each line along `dim` of tensors that differ only there."""
    lines = [each.movedim(dim, -1).reshape(-1, each.shape[dim]) for each in tensors]
    results = torch.stack([function(*each) for each in zip(*lines, strict=True)])
    return results.view(*tensors[0].movedim(dim, -1).shape[:-1], -1).movedim(-1, dim)
