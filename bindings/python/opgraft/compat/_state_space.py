"""From the arguments of mamba_ssm's scan to the inputs of ours, and back for the gradients."""

from torch import Tensor

from .._errors import ArgumentError


def scan_inputs(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None,
    z: Tensor | None,
    delta_bias: Tensor | None,
) -> dict[str, Tensor | None]:
    if A.is_complex() or B.is_complex() or C.is_complex():
        raise ArgumentError(
            "selective_scan: A, B and C must be real, since complex states are not supported"
        )
    if u.ndim != 3:
        raise ArgumentError(
            f"selective_scan: u must be [batch, channels, time], but got shape {list(u.shape)}"
        )
    B, C = _in_groups(B, u), _in_groups(C, u)
    return {
        "u": u,
        "delta": delta,
        "A": A,
        "B": B,
        "C": C,
        "D": D,
        "z": z,
        "delta_bias": delta_bias,
    }


def _in_groups(matrix: Tensor, u: Tensor) -> Tensor:
    """A view as [batch, groups, states, time]. A constant one has a group for each channel."""
    if matrix.ndim == 2:
        return matrix[None, :, :, None].expand(u.shape[0], -1, -1, u.shape[2])
    return matrix.unsqueeze(1) if matrix.ndim == 3 else matrix


def gradient_of_matrix(matrix: Tensor, in_groups: Tensor) -> Tensor:
    """That of B or C, from that of its view."""
    return in_groups.sum((0, 3)) if matrix.ndim == 2 else in_groups.reshape(matrix.shape)
