"""The contestants. Each is one op on one set of inputs, with a `forward` and a `backward`."""

import importlib.util
import warnings
from functools import partial

import torch
from torch.nn import functional

import opgraft as og
from bench import clocks, torch_formulas


def differentiated(workload, inputs):
    """The positions of the inputs that get a gradient."""
    named = enumerate(zip(workload.op.inputs, inputs, strict=False))  # The last may be optional.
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

    def first_outputs(*inputs):
        return function(*inputs)[: workload.outputs]

    used = first_outputs if workload.outputs else function
    if workload.precision:
        used = og.options(precision=workload.precision)(used)
    return TorchSide(used, inputs, differentiated(workload, inputs))


def _formula(workload):
    formula = workload.formula or getattr(torch_formulas, workload.op.name)
    return partial(formula, **workload.attributes)


def _eager(workload, inputs):
    return _eager_as(_formula(workload), workload, workload.peer_inputs(*inputs))


def _compile(workload, inputs):
    # Or the rows that share a formula would count as its recompilations.
    torch.compiler.reset()
    formula = torch.compile(_formula(workload), fullgraph=True, dynamic=False)
    return _eager_as(formula, workload, workload.peer_inputs(*inputs))


def _torchvision(workload, inputs):
    x, boxes, batch = inputs
    function = torch_formulas.torchvision_roi_align(boxes, batch, **workload.attributes)
    return TorchSide(function, [x], wrt=[0])


def _by_level(_, inputs):
    value, shapes, start, where, weight = inputs
    function = torch_formulas.deform_attention_by_level(shapes, start)
    return TorchSide(function, [value, where, weight], wrt=[0, 1, 2])


def _mamba_ssm(workload, inputs):
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    return _eager_as(partial(selective_scan_fn, **workload.attributes), workload, inputs)


def _torchaudio(workload, inputs):
    from torchaudio.functional import lfilter

    return _eager_as(partial(lfilter, clamp=False), workload, inputs)


def _torch_scatter(workload, inputs):
    import torch_scatter

    kind, _, reduce = workload.op.name.partition("_")
    if kind == "segment":
        return _eager_as(partial(torch_scatter.segment_csr, reduce=reduce), workload, inputs)
    settings = {"dim": 0, "dim_size": workload.attributes["size"], "reduce": reduce}
    return _eager_as(partial(torch_scatter.scatter, **settings), workload, inputs)


def _flex_attention(workload, inputs):
    torch.compiler.reset()
    return _eager_as(workload.flex(inputs), workload, inputs)


def _sparse(_, inputs):
    """The graph as a CSR matrix, whose product on a GPU is cuSPARSE's."""
    x, weight, start, source = inputs
    shape = len(start) - 1, len(x)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        matrix = torch.sparse_csr_tensor(start, source, weight, shape, check_invariants=False)
    return TorchSide(matrix.matmul, [x], wrt=[0])


class _PyTorchCtc(TorchSide):
    """PyTorch's own kernels. Their gradient is corrected for the check, but not while timed."""

    def __init__(self, _, inputs):
        log_probs, targets, self._frames, labels = inputs
        # Given lengths on the GPU, it would wait for their copy to the host.
        lengths = {"input_lengths": self._frames.tolist(), "target_lengths": labels.tolist()}
        function = partial(functional.ctc_loss, **lengths, reduction="none")
        super().__init__(function, [log_probs, targets], wrt=[0])

    def results(self, cotangents):
        losses, gradient = super().results(cotangents)
        surplus = torch_formulas.ctc_surplus(self._inputs[0], self._frames)
        return [losses, gradient - surplus * cotangents[0][:, None]]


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
    "ctc_loss": _PyTorchCtc,
    "torchaudio": _torchaudio,
    "mamba_ssm": _mamba_ssm,
    "flex_attention": _flex_attention,
    "sparse": _sparse,
    "torch_scatter": _torch_scatter,
}

GPU_ONLY = ("mamba_ssm", "flex_attention")

# The modules of the peers that the benchmark can do without.
_OPTIONAL = {
    "jax": ["jax"],
    "torchaudio": ["torchaudio"],
    "mamba_ssm": ["mamba_ssm", "selective_scan_cuda"],
    "torch_scatter": ["torch_scatter"],
}


def installed_peers():
    return [name for name in PEERS if all(map(importlib.util.find_spec, _OPTIONAL.get(name, [])))]
