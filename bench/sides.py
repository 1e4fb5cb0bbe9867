"""The contestants. Each is one op on one set of inputs, with a `forward` and a `backward`."""

from functools import partial

import torch

from bench import clocks, torch_formulas


def differentiated(workload, inputs):
    """The positions of the inputs that get a gradient."""
    named = enumerate(zip(workload.op.inputs, inputs, strict=True))
    reals = [i for i, (name, x) in named if x.is_floating_point() and name not in workload.constant]
    return reals[:1] if workload.linear else reals


class TorchSide:
    """A function under PyTorch's autograd, whose forward records as it does in training."""

    def __init__(self, function, inputs, wrt):
        self._clock = clocks.clock_for(inputs[0].device.type)
        self._function = function
        self._inputs = [x.detach().requires_grad_(i in wrt) for i, x in enumerate(inputs)]
        self._wrt = [self._inputs[i] for i in wrt]

    def forward(self):
        """The real outputs."""
        outputs = self._function(*self._inputs)
        return [y for y in outputs if y.requires_grad] if isinstance(outputs, tuple) else [outputs]

    def backward(self, outputs, cotangents):
        return torch.autograd.grad(outputs, self._wrt, cotangents)

    def results(self, cotangents):
        outputs = self.forward()
        return [*(y.detach() for y in outputs), *self.backward(outputs, cotangents)]

    def time_once(self, cotangents):
        forward, outputs = self._clock(self.forward)
        backward, _ = self._clock(partial(self.backward, outputs, cotangents))
        return forward, backward


def ours(workload, inputs):
    function = partial(workload.op, **workload.attributes)
    return TorchSide(function, inputs, differentiated(workload, inputs))


def _formula(workload):
    return partial(getattr(torch_formulas, workload.op.name), **workload.attributes)


def _eager(workload, inputs):
    return _eager_as(_formula(workload), workload, inputs)


def _compile(workload, inputs):
    # Or the rows that share a formula would count as its recompilations.
    torch.compiler.reset()
    formula = torch.compile(_formula(workload), fullgraph=True, dynamic=False)
    return TorchSide(formula, inputs, differentiated(workload, inputs))


def _torchvision(workload, inputs):
    x, boxes, batch = inputs
    function = torch_formulas.torchvision_roi_align(boxes, batch, **workload.attributes)
    return TorchSide(function, [x], wrt=[0])


def _by_level(_, inputs):
    value, shapes, start, where, weight = inputs
    function = torch_formulas.deform_attention_by_level(shapes, start)
    return TorchSide(function, [value, where, weight], wrt=[0, 1, 2])


def _eager_as(formula, workload, inputs):
    return TorchSide(formula, inputs, differentiated(workload, inputs))


def _jax(workload, inputs):
    from bench.jax_side import JaxSide  # JAX is optional, and slow to import.

    return JaxSide(workload, inputs, differentiated(workload, inputs))


PEERS = {
    "eager": _eager,
    "compile": _compile,
    "jax": _jax,
    "torchvision": _torchvision,
    "embedding": partial(_eager_as, torch_formulas.embedding),
    "cdist": partial(_eager_as, torch_formulas.chamfer_by_cdist),
    "grid_sample": _by_level,
}
