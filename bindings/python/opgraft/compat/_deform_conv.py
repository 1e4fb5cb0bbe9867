"""Deformable convolution, with torchvision's signatures."""

import torch
from torch import Tensor, nn

from .._catalogue import ops
from .._errors import ArgumentError

Pair = int | tuple[int, int]


def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    mask: Tensor | None = None,
) -> Tensor:
    """The shapes of `weight` and `offset` say into how many groups the channels fall."""
    settings = {"stride": stride, "padding": padding, "dilation": dilation}
    y: Tensor = ops.deform_conv2d(input, offset, weight, bias, mask, **settings)
    return y


class DeformConv2d(nn.Module):
    """`deform_conv2d` as a layer. Its parameters are those of `nn.Conv2d`, and start as they do."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if in_channels % groups or out_channels % groups:
            raise ArgumentError(
                f"DeformConv2d: {groups} groups do not divide {in_channels} channels "
                f"and {out_channels} outputs"
            )
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride = _both(kernel_size), _both(stride)
        self.padding, self.dilation = _both(padding), _both(dilation)
        self.weight = nn.Parameter(
            torch.empty(out_channels, in_channels // groups, *self.kernel_size)
        )
        self.bias = nn.Parameter(torch.empty(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        limit = self.weight[0].numel() ** -0.5
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -limit, limit)

    def forward(self, input: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        settings = self.stride, self.padding, self.dilation
        return deform_conv2d(input, offset, self.weight, self.bias, *settings, mask)

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation", "groups"
        settings = (f"{name}={getattr(self, name)}" for name in names)
        return ", ".join([str(self.in_channels), str(self.out_channels), *settings])


def _both(setting: Pair) -> tuple[int, int]:
    return (setting, setting) if isinstance(setting, int) else (setting[0], setting[1])
