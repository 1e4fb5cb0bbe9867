"""torch.func, forward mode, tracers, modes and subclasses: all that goes through the dispatcher."""

import gc
import weakref

import pytest
import torch
from torch import func
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils import _pytree as pytree
from torch.utils import checkpoint
from torch.utils._python_dispatch import TorchDispatchMode

import opgraft as og
from binding_ops import ATTRIBUTES, COPY, GATHER, MULTIPLY, PEAK, TOTAL, run_python
from torch_cases import (
    arguments,
    bytes_saved_by,
    our_loss,
    ours,
    their_loss,
    theirs,
    with_gradients,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def _without_a_compiler():
    """Each nesting derives other ops, and none of this depends on the back end."""
    with og.options(backend="reference"):
        yield


class Recorder(TorchDispatchMode):
    """Keeps the arguments of each call of our operator."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "opgraft":
            self.calls.append(args)
        return operator(*args, **kwargs or {})

    @property
    def names(self):
        return [op.partition(":")[0] for _, op, *_ in self.calls]


def along(f):
    return lambda x, w: func.jvp(f, (x, w), (x.cos(), w.sin()))[1]


def stacked(x, axis=0):
    return torch.stack([x, x.cos()], axis)


def without_grad_mode(f):
    def frozen(x, w):
        with torch.no_grad():
            constant = f(x, w)
        return constant * w.sum()

    return frozen


BOTH = (0, 1)
TRANSFORMS = {
    "grad": lambda f: func.grad(f, BOTH),
    "grad of one": lambda f: func.grad(f, 1),
    "vjp": lambda f: lambda x, w: func.vjp(f, x, w)[1](w[0]),
    "jvp": along,
    "jvp of one": lambda f: lambda x, w: func.jvp(lambda w: f(x, w), (w,), (w.sin(),)),
    "vmap": lambda f: lambda x, w: func.vmap(f, (2, 0))(stacked(x, 2), stacked(w)),
    "vmap of the first": lambda f: lambda x, w: func.vmap(f, (1, None))(stacked(x, 1), w),
    "vmap of the second": lambda f: lambda x, w: func.vmap(f, (None, 1))(x, stacked(w, 1)),
    "vmap of vmap": lambda f: (
        lambda x, w: func.vmap(func.vmap(f, (None, 0)), (0, None))(stacked(x), stacked(w))
    ),
    "vmap of grad": lambda f: lambda x, w: func.vmap(func.grad(f, BOTH), (0, None))(stacked(x), w),
    "grad of vmap": lambda f: func.grad(
        lambda x, w: func.vmap(f, (0, None))(stacked(x), w).prod(), BOTH
    ),
    "hessian": lambda f: func.hessian(f, BOTH),
    "jacrev of jacrev": lambda f: func.jacrev(func.jacrev(f, BOTH), BOTH),
    "jacrev of jacfwd": lambda f: func.jacrev(func.jacfwd(f, BOTH), BOTH),
    "jacfwd of jacfwd": lambda f: func.jacfwd(func.jacfwd(f, BOTH), BOTH),
    "jvp three times": lambda f: along(along(along(f))),
    "grad of jvp of grad": lambda f: func.grad(lambda x, w: along(func.grad(f))(x, w).sum(), BOTH),
    "autograd over grad": lambda f: (
        lambda x, w: with_gradients(func.grad(f), x, w.clone().requires_grad_())
    ),
    "grad of jvp of no_grad": lambda f: func.grad(along(without_grad_mode(f)), 1),
    "functionalize": func.functionalize,
    "linearize": lambda f: lambda x, w: func.linearize(f, x, w)[1](x.cos(), w.sin()),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", TRANSFORMS)
def test_torch_func(name):
    inputs, transform = arguments(), TRANSFORMS[name]
    assert_close(transform(our_loss)(*inputs), transform(their_loss)(*inputs))


def test_vmap_is_one_call_and_batches_every_kind_of_output():
    x, w = arguments()
    with Recorder() as recorder:
        outputs = func.vmap(PEAK, (0, None))(stacked(x), w)
    assert recorder.names == ["peak_batch"]
    assert_close(outputs, tuple(map(torch.stack, zip(PEAK(x, w), PEAK(x.cos(), w), strict=True))))


def test_per_sample_gradients_without_autograd():
    x, w = arguments()
    assert_close(func.vmap(lambda row: MULTIPLY.grad(row, w)["a"])(x), x)


def test_pytorchs_own_checks_of_every_mode():
    inputs = arguments(2, 2, requires_grad=True)
    assert torch.autograd.gradcheck(
        ours,
        inputs,
        check_forward_ad=True,
        check_batched_grad=True,
        check_batched_forward_grad=True,
    )
    assert torch.autograd.gradgradcheck(
        ours, inputs, check_fwd_over_rev=True, check_batched_grad=True
    )


def test_a_dual_cotangent_of_a_plain_forward_pass():
    x, w = arguments(requires_grad=True)
    y = MULTIPLY(x, w.detach())
    with forward_ad.dual_level():
        (gradient,) = torch.autograd.grad(y, x, forward_ad.make_dual(x.detach(), x.cos()))
        assert_close(forward_ad.unpack_dual(gradient).tangent, x.cos() * w)


def test_vmap_over_the_backward_of_a_plain_forward_pass():
    x, w = arguments(requires_grad=True)
    y = ours(x, w)
    rows = func.vmap(lambda row: torch.autograd.grad(y, x, row)[0])(torch.eye(3, dtype=x.dtype))
    assert_close(rows, func.jacrev(theirs)(x, w))


def test_a_tensor_that_outlives_its_transform():
    kept = []
    x, w = arguments()
    func.grad(lambda x: kept.append(2 * x) or x.sum())(x)
    assert_close(MULTIPLY(kept[0], w), 2 * x * w)


def test_an_attribute_may_not_have_a_tangent():
    one = torch.ones(())
    with pytest.raises(og.ArgumentError, match="needs a gradient"):
        func.jvp(lambda gain: ATTRIBUTES(torch.ones(2), gain=gain), (one,), (one,))


def test_only_the_gradients_asked_for_are_computed():
    x, w = arguments(requires_grad=True)
    with Recorder() as recorder:
        torch.autograd.grad(MULTIPLY(x, w).sum(), w)
        func.grad(lambda x: MULTIPLY(x, w.detach()).sum())(x.detach())
    gradients = [torch.ops.opgraft.call(*call) for call in recorder.calls[1::2]]
    assert [[each.shape for each in call] for call in gradients] == [[w.shape], [x.shape]]


def test_what_the_gradient_does_not_read_is_freed():
    x, w = arguments(requires_grad=True)
    gc.collect()
    with Recorder() as recorder:
        assert bytes_saved_by(lambda: MULTIPLY(x, w.detach())) == w.nbytes
        between = 2 * x
        alive, y = weakref.ref(between), COPY(between)
    assert recorder.names == ["multiply", "copy"]
    del between, recorder
    assert alive() is None
    assert y.requires_grad


def test_memory_order_is_that_of_the_short_cut():
    x = torch.randn(2, 3, 4, 5, requires_grad=True)
    for view in x.permute(0, 2, 3, 1), x[:, ::2].transpose(0, 3), x[:1].expand(6, -1, -1, -1).mT:
        plain = with_gradients(COPY, view)
        with Recorder():
            assert_close(with_gradients(COPY, view), plain, check_stride=True)


def test_a_backward_pass_has_the_options_of_its_forward_pass():
    x, _ = arguments(requires_grad=True)
    with Recorder() as recorder:
        with og.options(deterministic=True):
            y = COPY(x)
        y.sum().backward()
    assert ['"deterministic": true' in call[2] for call in recorder.calls] == [True, True]


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("tracer", ["real", "fake", "symbolic", "pre_dispatch", "jit"])
def test_a_traced_function_runs_on_other_data(tracer):
    if tracer == "jit" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no torch.jit.trace")
    options = {"pre_dispatch": True} if tracer == "pre_dispatch" else {"tracing_mode": tracer}
    example = arguments()
    traced = (
        torch.jit.trace(ours, example) if tracer == "jit" else make_fx(ours, **options)(*example)
    )
    inputs = arguments(*(5, 6) if tracer == "symbolic" else (), requires_grad=True)
    assert_close(with_gradients(traced, *inputs), with_gradients(theirs, *inputs))


@pytest.mark.parametrize("kind", ["meta", "fake"])
def test_tensors_without_data_have_the_outputs_layout(kind):
    def layouts(device):
        x = torch.empty(5, 3, dtype=torch.float16, device=device).T
        outputs = *PEAK(x, torch.empty(5, device=device)), COPY(x), TOTAL(x[0]), MULTIPLY(x, 2)
        assert {y.device for y in outputs} == {x.device}
        return [(y.dtype, y.shape, y.stride()) for y in outputs]

    expected, before = layouts("cpu"), og.stats()
    with torch.no_grad() if kind == "meta" else FakeTensorMode():
        assert layouts("meta" if kind == "meta" else "cpu") == expected
    assert og.stats() == before


def test_meta_tensors_are_checked_and_have_gradients():
    x, w = arguments(device="meta", requires_grad=True)
    assert [each.shape for each in with_gradients(ours, x, w)[1]] == [x.shape, w.shape]
    with pytest.raises(og.ArgumentError, match=r"peak: .*K"):
        PEAK(x, w[1:])
    with pytest.raises(og.ArgumentError, match="input w is on cpu, but x is on meta"):
        PEAK(x, torch.ones(4))


class Tagged(torch.Tensor):
    pass


class Wrapper(torch.Tensor):
    """It has no memory of its own, and only the dispatcher knows what it holds."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        wrapper = cls._make_wrapper_subclass(cls, inner.shape, inner.stride(), dtype=inner.dtype)
        wrapper.inner = inner
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        args, kwargs = pytree.tree_map_only(cls, lambda x: x.inner, (args, kwargs or {}))
        return pytree.tree_map_only(torch.Tensor, cls, operator(*args, **kwargs))


def test_a_subclass_stays_one():
    x, w = arguments(requires_grad=True)
    y = ours(x.as_subclass(Tagged), w)
    assert type(y) is Tagged
    assert_close(torch.autograd.grad(y.sum(), w), torch.autograd.grad(theirs(x, w).sum(), w))


def test_a_wrapper_subclass_as_an_input_and_as_a_cotangent():
    x, w = arguments(requires_grad=True)
    y, (gradient,) = with_gradients(ours, Wrapper(x.detach()).requires_grad_(), w.detach())
    assert_close((y.inner, (gradient.inner,)), with_gradients(theirs, x, w.detach()))
    (gradient,) = torch.autograd.grad(MULTIPLY(x, w), x, Wrapper(x.detach()))
    assert_close(gradient.inner, x * w)


@pytest.mark.parametrize("keeps", [False, True])
def test_selective_checkpointing_decides_whether_an_op_runs_again(keeps):
    def policy(context, operator, *args, **kwargs):
        choices = checkpoint.CheckpointPolicy
        is_kept = keeps and operator.namespace == "opgraft"
        return choices.MUST_SAVE if is_kept else choices.PREFER_RECOMPUTE

    x, w = arguments(requires_grad=True)
    y = checkpoint.checkpoint(
        lambda x, w: MULTIPLY(x, w).sin(),
        *(x, w),
        use_reentrant=False,
        context_fn=lambda: checkpoint.create_selective_checkpoint_contexts(policy),
    )
    before = og.stats()["launches"]
    y.sum().backward()
    assert og.stats()["launches"] - before == (1 if keeps else 2)
    assert_close(x.grad, (x * w).cos() * w)


OPCHECKED = {
    "several outputs": lambda x, w: PEAK(x, w),
    "another memory order": lambda x, w: COPY(x.T.detach().requires_grad_()),
    "attributes": lambda x, w: ATTRIBUTES(w, gain=2, times=3, negate=True),
    "a gradient": lambda x, w: GATHER(w, [1, 1]).backward(w.detach()[:2].requires_grad_()),
}


@pytest.mark.parametrize("case", OPCHECKED)
def test_opcheck(case):
    with Recorder() as recorder:
        OPCHECKED[case](*arguments(requires_grad=True))
    inputs, *rest = recorder.calls[-1]
    # It can differentiate only real outputs, and only tensors that it can clone densely.
    inputs = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    report = torch.library.opcheck(torch.ops.opgraft.call.default, (inputs, *rest))
    assert set(report.values()) == {"SUCCESS"}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sparse_and_nested_tensors_are_refused():
    x = torch.ones(3)
    with pytest.raises(og.Error, match="input a must be a strided tensor"):
        MULTIPLY(x, x.to_sparse())
    with pytest.raises(og.Error, match="input x must be a strided tensor"):
        MULTIPLY(x[None].to_sparse_csr(), 2)
    with pytest.raises(og.Error, match="input x must be a strided tensor"):
        TOTAL(torch.nested.nested_tensor([x, x[1:]]))
    MULTIPLY(x, x.clone())  # The next calls are checked against this one.
    for odd in torch.nested.nested_tensor([x, x[1:]]), x[None].to_sparse_csr():
        with pytest.raises(og.Error, match="input a must be a strided tensor"):
            MULTIPLY(x, odd)


def test_without_pytorchs_private_names_reverse_mode_works_and_the_rest_is_refused():
    script = """
        import importlib, sys, types
        from unittest import mock

        import pytest
        import torch
        import opgraft as og

        def public_part(name):
            names = vars(sys.modules[name]) if "._" not in name else {}
            return types.SimpleNamespace(**{k: v for k, v in names.items() if k[0] != "_"})

        with mock.patch.object(importlib, "import_module", public_part):
            from opgraft._frameworks.torch import private
        assert private.single_level is private.vmap_level is None

        def loss(x, a):
            return og.ops.scale(og.ops.scale(x, a), x)

        x, a = (torch.tensor(value, requires_grad=True) for value in (2.0, 3.0))
        compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
        with og.options(backend="reference"):
            assert torch.autograd.grad(compiled(x, a), (x, a)) == (12, 4)
            (slope,) = torch.autograd.grad(loss(x, a), x, create_graph=True)
            assert torch.autograd.grad(slope, (x, a)) == (6, 4)
            assert torch.func.vmap(loss)(x[None], a[None]) == 12
            with pytest.raises(og.Error, match="scale: forward-mode AD needs a later opgraft"):
                torch.func.jvp(loss, (x.detach(), a.detach()), (x, a))
            with pytest.raises(RuntimeError, match="functorch"):
                torch.func.grad(loss)(x, a)
        print("done")
    """
    assert run_python(script) == "done\n"
