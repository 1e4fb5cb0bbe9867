"""The contestants. Each is one op on one set of inputs, with a `forward` and a `backward`."""

from functools import partial

import torch

from bench import clocks, torch_formulas


def differentiated(workload, inputs):
    """The positions of the inputs that get a gradient."""
    reals = [i for i, x in enumerate(inputs) if x.is_floating_point()]
    return reals[:1] if workload.linear else reals


class TorchSide:
    """A function under PyTorch's autograd, whose forward records as it does in training."""

    def __init__(self, function, inputs, wrt):
        self._clock = clocks.clock_for(inputs[0].device.type)
        self._function = function
        self._inputs = [x.detach().requires_grad_(i in wrt) for i, x in enumerate(inputs)]
        self._wrt = [self._inputs[i] for i in wrt]

    def forward(self):
        return self._function(*self._inputs)

    def backward(self, y, cotangent):
        return torch.autograd.grad(y, self._wrt, cotangent)

    def results(self, cotangent):
        y = self.forward()
        return [y.detach(), *self.backward(y, cotangent)]

    def time_once(self, cotangent):
        forward, y = self._clock(self.forward)
        backward, _ = self._clock(partial(self.backward, y, cotangent))
        return forward, backward


def ours(workload, inputs):
    function = partial(workload.op, **workload.attributes)
    return TorchSide(function, inputs, differentiated(workload, inputs))


def _eager(workload, inputs):
    formula = getattr(torch_formulas, workload.op.name)
    return TorchSide(formula, inputs, differentiated(workload, inputs))


def _compile(workload, inputs):
    # Or the rows that share a formula would count as its recompilations.
    torch.compiler.reset()
    formula = torch.compile(
        getattr(torch_formulas, workload.op.name), fullgraph=True, dynamic=False
    )
    return TorchSide(formula, inputs, differentiated(workload, inputs))


def _torchvision(workload, inputs):
    x, boxes, batch = inputs
    function = torch_formulas.torchvision_roi_align(boxes, batch, **workload.attributes)
    return TorchSide(function, [x], wrt=[0])


def _embedding(workload, inputs):
    return TorchSide(torch_formulas.embedding, inputs, differentiated(workload, inputs))


def _jax(workload, inputs):
    from bench.jax_side import JaxSide  # JAX is optional, and slow to import.

    return JaxSide(workload.op.name, inputs, differentiated(workload, inputs))


PEERS = {
    "eager": _eager,
    "compile": _compile,
    "jax": _jax,
    "torchvision": _torchvision,
    "embedding": _embedding,
}
