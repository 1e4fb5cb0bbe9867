"""The extension of mamba_ssm, which `patch` offers as `selective_scan_cuda`.

Its forward pass gives two tensors for its backward pass to start from. Ours needs neither, so they
hold only what mamba_ssm itself reads.
"""

import functools

import torch
from torch import Tensor

from .._catalogue import ops
from .._op import Op
from ._state_space import gradient_of_matrix, scan_inputs


def fwd(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None,
    z: Tensor | None,
    delta_bias: Tensor | None,
    delta_softplus: bool,
) -> list[Tensor]:
    """The result and the states; or with `z`, an empty tensor, the states and the result."""
    with torch.no_grad():
        inputs = scan_inputs(u, delta, A, B, C, D, z, delta_bias)
        y, last = ops.selective_scan(**inputs, delta_softplus=bool(delta_softplus))
    # The last state is read as `states[:, :, -1, 1::2]`.
    states = last[:, :, None, :, None].expand(-1, -1, -1, -1, 2).flatten(3)
    return [y, states] if z is None else [y.new_empty(0), states, y]


def bwd(
    u: Tensor,
    delta: Tensor,
    A: Tensor,
    B: Tensor,
    C: Tensor,
    D: Tensor | None,
    z: Tensor | None,
    delta_bias: Tensor | None,
    cotangent: Tensor,
    states: Tensor | None,
    ungated: Tensor | None,
    d_z: Tensor | None,
    delta_softplus: bool,
    recompute: bool,
) -> list[Tensor | None]:
    """The gradients of u, delta, A, B, C, D and delta_bias.

    If there is a `z`, its gradient follows, in `d_z` if that is given. With `recompute`, the result
    of the forward pass comes last.
    """
    with torch.no_grad():
        inputs = scan_inputs(u, delta, A, B, C, D, z, delta_bias)
        wrt = tuple(name for name, value in inputs.items() if value is not None)
        given = _vjp(wrt)(**inputs, d_y=cotangent, delta_softplus=bool(delta_softplus))
        gradients = dict(zip(wrt, given, strict=True))
        for name, matrix in ("B", B), ("C", C):
            gradients[name] = gradient_of_matrix(matrix, gradients[name])
        results = [gradients.get(name) for name in inputs if name != "z"]
        if z is not None:
            results.append(gradients["z"] if d_z is None else d_z.copy_(gradients["z"]))
        if recompute:
            results.append(ops.selective_scan(**inputs, delta_softplus=bool(delta_softplus))[0])
    return results


@functools.cache
def _vjp(wrt: tuple[str, ...]) -> Op:
    """Of the result alone, since mamba_ssm passes no cotangent for the last state."""
    return Op(ops.selective_scan._definition.select(("y",))).vjp(wrt)
