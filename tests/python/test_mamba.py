"""Mamba's scan and convolution, and their drop-ins, against their formulas."""

import importlib
import importlib.util
import sys
import types

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import opgraft as og
from bench import mamba as model_of_bench
from compat_cases import launches_of, on_each_device
from opgraft.compat import mamba

BATCH, CHANNELS, STATES, TIME = 2, 6, 4, 37
SHAPES_OF_B = {
    "shared": (BATCH, STATES, TIME),
    "groups": (BATCH, 3, STATES, TIME),
    "constant": (CHANNELS, STATES),
}
TOLERANCES = {torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


@pytest.fixture
def interpreted():
    with og.options(backend="reference"):
        yield


def for_each_channel(matrix):
    """As [batch, channels, states, time]."""
    if matrix.ndim == 2:
        return matrix[None, :, :, None].expand(BATCH, -1, -1, TIME)
    grouped = matrix[:, None] if matrix.ndim == 3 else matrix
    return grouped.repeat_interleave(CHANNELS // grouped.shape[1], 1)


def scan(u, delta, A, B, C, D=None, z=None, delta_bias=None, first=None, delta_softplus=False):
    """In closed form: what enters at step s has decayed, by step t, over the time between them."""
    step = delta if delta_bias is None else delta + delta_bias[:, None]
    step = functional.softplus(step) if delta_softplus else step
    decay = A[:, :, None] * step.cumsum(2)[:, :, None]
    kept = (decay[..., :, None] - decay[..., None, :]).tril().exp().tril()
    h = torch.einsum("bknts,bkns,bks->bknt", kept, for_each_channel(B), step * u)
    h = h if first is None else h + first[..., None] * decay.exp()
    y = (for_each_channel(C) * h).sum(2) + (0 if D is None else D[:, None] * u)
    return y if z is None else y * functional.silu(z), h[..., -1]


def convolution(x, weight, bias=None, first=None, silu=False):
    before = x.new_zeros(*x.shape[:2], weight.shape[1] - 1) if first is None else first
    whole = torch.cat([before, x], 2)
    y = functional.conv1d(whole, weight[:, None], bias, groups=len(weight))
    return functional.silu(y) if silu else y, whole[:, :, x.shape[2] :]


def scan_inputs(b="shared", c="shared", dtype=torch.float32, device="cpu"):
    """As a model has them: the parameters in f32, whatever the type of the activations."""
    shape = BATCH, CHANNELS, TIME
    inputs = {
        "u": torch.randn(shape).to(dtype),
        "delta": torch.rand(shape).to(dtype) / 2,
        "A": -torch.rand(CHANNELS, STATES),
        "B": torch.randn(SHAPES_OF_B[b]).to(dtype),
        "C": torch.randn(SHAPES_OF_B[c]).to(dtype),
        "D": torch.randn(CHANNELS),
        "z": torch.randn(shape).to(dtype),
        "delta_bias": torch.rand(CHANNELS),
    }
    return {name: value.to(device) for name, value in inputs.items()}


def convolution_inputs(time=TIME, width=4, dtype=torch.float32, device="cpu"):
    inputs = {
        "x": torch.randn(BATCH, time, CHANNELS).to(dtype).transpose(1, 2),
        "weight": torch.randn(CHANNELS, width),
        "bias": torch.randn(CHANNELS),
        "first": torch.randn(BATCH, CHANNELS, width - 1).to(dtype),
    }
    return {name: value.to(device) for name, value in inputs.items()}


def assert_follows(function, formula, inputs):
    """In each result and gradient. The formula works in f64."""
    given = {name: x.detach().requires_grad_() for name, x in inputs.items()}
    exact = {name: x.detach().double().requires_grad_() for name, x in inputs.items()}
    ours, theirs = function(**given), formula(**exact)
    cotangents = [torch.randn_like(y) for y in ours]
    assert ours[0].dtype == next(iter(inputs.values())).dtype
    tolerance = TOLERANCES[ours[0].dtype]
    ours += torch.autograd.grad(ours, list(given.values()), cotangents)
    theirs += torch.autograd.grad(theirs, list(exact.values()), [w.double() for w in cotangents])
    for actual, expected in zip(ours, theirs, strict=True):
        largest = expected.abs().max().item() if expected.numel() else 0
        assert_close(actual.double(), expected, rtol=0, atol=tolerance * largest)


def our_scan(**inputs):
    return mamba.selective_scan_fn(**inputs, delta_softplus=True, return_last_state=True)


def their_scan(**inputs):
    return scan(**inputs, delta_softplus=True)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_the_scan_follows_its_formula(backend, dtype):
    assert_follows(our_scan, their_scan, scan_inputs(dtype=dtype, device=backend.device))


@pytest.mark.parametrize(("b", "c"), [("groups", "constant"), ("constant", "shared")])
def test_b_and_c_each_have_their_own_form(backend, b, c):
    assert_follows(our_scan, their_scan, scan_inputs(b, c, device=backend.device))


@pytest.mark.parametrize("given", [(), ("D",), ("z",), ("delta_bias",), ("first",)], ids=str)
def test_each_optional_input_of_the_scan(interpreted, given):
    inputs = scan_inputs("groups", "groups") | {"first": torch.randn(BATCH, CHANNELS, STATES)}
    needed = og.ops.selective_scan.inputs[:5]
    assert_follows(og.ops.selective_scan, scan, {name: inputs[name] for name in needed + given})


def test_the_scan_has_second_derivatives(interpreted):
    shapes = (
        [1, 2, 3],
        [1, 2, 3],
        [2, 2],
        [1, 1, 2, 3],
        [1, 2, 2, 3],
        [2],
        [1, 2, 3],
        [2],
        [1, 2, 2],
    )
    inputs = [torch.randn(shape) / 2 for shape in shapes]
    assert og.gradcheck(og.ops.selective_scan, inputs, {"delta_softplus": True}, order=2)


def our_convolution(x, weight, bias=None, first=None):
    return mamba.causal_conv1d_fn(x, weight, bias, None, first, True, activation="swish")


def their_convolution(**inputs):
    return convolution(**inputs, silu=True)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_the_convolution_follows_its_formula(backend, dtype):
    inputs = convolution_inputs(dtype=dtype, device=backend.device)
    assert_follows(our_convolution, their_convolution, inputs)


@pytest.mark.parametrize(("time", "width"), [(1, 4), (3, 4), (5, 1), (9, 7)])
@pytest.mark.parametrize("count", [2, 4])
def test_short_rows_and_other_widths(interpreted, time, width, count):
    inputs = dict(list(convolution_inputs(time, width).items())[:count])
    assert_follows(our_convolution, their_convolution, inputs)


def test_packed_sequences_do_not_see_each_other(backend):
    numbers = torch.tensor([0] * 2 + [1] * 30 + [-1] * 5, device=backend.device).expand(BATCH, -1)

    def ours(x, weight, bias, first):
        return (mamba.causal_conv1d_fn(x, weight, bias, numbers.int(), first),)

    def theirs(x, weight, bias, first):
        a, b, padding = x.split([2, 30, 5], 2)
        parts = convolution(a, weight, bias, first)[0], convolution(b, weight, bias)[0], 0 * padding
        return (torch.cat(parts, 2),)

    assert_follows(ours, theirs, convolution_inputs(device=backend.device))


@pytest.mark.parametrize("is_ring", [False, True])
def test_updates_give_what_one_call_gives(interpreted, is_ring):
    x, weight, bias, _ = convolution_inputs(time=12).values()
    x, rows = torch.cat([x[:1], x]), torch.tensor([-1, 2, 0])
    states, pieces = torch.zeros(3, CHANNELS, 5), []
    for start, end in (0, 2), (2, 9), (9, 10), (10, 12):
        taken = torch.full((3,), start) if is_ring else None
        steps = x[:, :, start:end].squeeze(2)
        y = mamba.causal_conv1d_update(steps, states, weight, bias, None, taken, rows)
        assert y.shape == steps.shape
        pieces.append(y.reshape(3, CHANNELS, -1))
    y = torch.cat(pieces, 2)
    assert_close(y[1:], convolution(x[1:], weight, bias)[0])
    assert_close(states[[2, 0]], x[1:, :, -5:].roll(12 if is_ring else 0, 2))
    assert not y[0].any()
    assert not states[1].any()


def test_what_is_not_supported_is_refused():
    inputs = scan_inputs()
    with pytest.raises(og.ArgumentError, match="complex states are not supported"):
        mamba.selective_scan_fn(**inputs | {"A": inputs["A"] * 1j})
    with pytest.raises(og.ArgumentError, match="groups of B must divide"):
        mamba.selective_scan_fn(**inputs | {"B": torch.zeros(BATCH, 4, STATES, TIME)})
    x, weight, *_ = convolution_inputs().values()
    with pytest.raises(og.ArgumentError, match="but got 'relu'"):
        mamba.causal_conv1d_fn(x, weight, activation="relu")
    with pytest.raises(og.ArgumentError, match=r"conv_state \[batch, channels, 3 or more\]"):
        mamba.causal_conv1d_update(x, x[:, :, :2], weight)


without_the_extensions = pytest.mark.skipif(
    any(map(importlib.util.find_spec, ("selective_scan_cuda", "causal_conv1d"))),
    reason="one of Mamba's extensions is installed, and patch() leaves it alone",
)


@without_the_extensions
@pytest.mark.parametrize("is_gated", [False, True])
def test_patch_offers_the_extension_of_the_scan(interpreted, is_gated):
    inputs = scan_inputs("groups", "constant") | ({} if is_gated else {"D": None, "z": None})
    leaves = {name: x.requires_grad_() for name, x in inputs.items() if x is not None}
    y, last = their_scan(**inputs)
    cotangent, d_z = torch.randn_like(y), torch.empty_like(y) if is_gated else None
    expected = dict(zip(leaves, torch.autograd.grad(y, [*leaves.values()], cotangent), strict=True))

    with og.compat.patch():
        import selective_scan_cuda
    assert "selective_scan_cuda" not in sys.modules
    out, states, *gated = selective_scan_cuda.fwd(*inputs.values(), True)
    results = selective_scan_cuda.bwd(*inputs.values(), cotangent, states, out, d_z, True, True)
    order = ["u", "delta", "A", "B", "C", "D", "delta_bias", *["z"] * is_gated]
    assert_close(
        [gated[0] if is_gated else out, states[:, :, -1, 1::2], *results],
        [y, last, *map(expected.get, order), y],
        rtol=1e-4,
        atol=1e-4,
    )
    assert not is_gated or results[-2] is d_z


@without_the_extensions
@pytest.mark.parametrize("time", [2, 5])
def test_patch_offers_the_extension_of_the_convolution(interpreted, time):
    with og.compat.patch():
        from causal_conv1d import causal_conv1d_fn
        from causal_conv1d import cpp_functions as functions
        from causal_conv1d.causal_conv1d_varlen import causal_conv1d_varlen_states
    assert causal_conv1d_fn is mamba.causal_conv1d_fn
    assert not [name for name in sys.modules if name.startswith("causal_conv1d")]

    x, weight, bias, first = inputs = [
        each.requires_grad_() for each in convolution_inputs(time).values()
    ]
    expected = convolution(*inputs, silu=True)
    d_y, d_last = map(torch.randn_like, expected)
    last, d_x = torch.empty_like(first), torch.empty_like(x)
    y = functions.causal_conv1d_fwd_function(x, weight, bias, None, first, last, True)
    _, *others = functions.causal_conv1d_bwd_function(
        x, weight, bias, d_y, None, first, d_last, d_x, True, True
    )
    gradients = torch.autograd.grad(expected, inputs, (d_y, d_last))
    assert_close((y, last, d_x, *others), (*expected, *gradients))
    states = causal_conv1d_varlen_states(torch.arange(1.0, 5)[:, None], torch.tensor([0, 1, 4]), 2)
    assert states.tolist() == [[[0, 1]], [[3, 4]]]


@without_the_extensions
def test_patch_reaches_a_mamba_ssm_that_was_imported_without_its_extensions(monkeypatch):
    early = types.ModuleType("mamba_ssm.ops.selective_scan_interface")
    early.selective_scan_cuda = early.causal_conv1d_fn = None
    monkeypatch.setitem(sys.modules, early.__name__, early)
    with og.compat.patch():
        assert early.selective_scan_cuda is sys.modules["selective_scan_cuda"]
        assert early.causal_conv1d_fn is mamba.causal_conv1d_fn
    assert early.selective_scan_cuda is early.causal_conv1d_fn is None


def small_model(device="cpu", **settings):
    sizes = {"vocab_size": 32, "hidden_size": 8, "state_size": 4, "num_hidden_layers": 2}
    model = model_of_bench.random_model(**sizes, **settings).to(device)
    return model, torch.randint(32, (2, 11), device=device)


@without_the_extensions
@on_each_device
@pytest.mark.parametrize("autocast", [False, True])
def test_transformers_mamba_has_the_same_loss_and_gradients(device, autocast):
    model, tokens = small_model(device, time_step_min=0.1, time_step_max=1.0)

    def step():
        model.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=autocast):
            launches, loss = launches_of(lambda: model(tokens, labels=tokens).loss)
        loss.backward()
        return launches, [loss, *(parameter.grad for parameter in model.parameters())]

    with og.compat.patch():
        launches, ours = step()
    assert launches >= 4  # Two ops in each layer.
    launches, theirs = step()
    assert launches == 0
    for actual, expected in zip(ours, theirs, strict=True):
        largest = expected.abs().max().item()
        assert_close(actual, expected, rtol=0, atol=(0.1 if autocast else 1e-4) * largest)


@without_the_extensions
def test_transformers_mamba_generates_from_our_last_state(interpreted):
    model, tokens = small_model(time_step_min=0.1, time_step_max=1.0)
    settings = {"max_new_tokens": 3, "output_logits": True, "return_dict_in_generate": True}
    theirs = model.eval().generate(tokens, use_cache=True, **settings).logits
    with og.compat.patch():
        launches, ours = launches_of(lambda: model.generate(tokens, use_cache=True, **settings))
    assert launches == 4
    assert_close(ours.logits, theirs)


@without_the_extensions
def test_a_model_imported_under_patch_keeps_its_own_convolution(interpreted):
    x, weight, bias, _ = convolution_inputs().values()
    with og.compat.patch():
        function = importlib.import_module(
            "transformers.models.lfm2.modeling_lfm2"
        ).causal_conv1d_fn
        assert launches_of(lambda: function(x, weight, bias, "silu"))[0] == 1
        launches, y = launches_of(lambda: function(x, weight, bias, "relu"))
    assert launches == 0
    assert_close(y, convolution(x, weight, bias)[0].relu())
    assert launches_of(lambda: function(x, weight, bias, "silu"))[0] == 0
