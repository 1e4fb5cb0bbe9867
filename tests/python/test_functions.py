"""The special functions against SciPy, and the statistics of the random numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import opgraft as og

EITHER_SIGN = np.array([-30, -4.2, -1, -0.3, -1e-4, 1e-5, 0.5, 1.7, 5, 9, 1e3])
POSITIVE = np.array([1e-6, 0.01, 0.5, 0.99, 1.5, 2.5, 7, 19.5, 300, 1e6])
BETWEEN_POLES = np.array([-100.25, -20.7, -3.5, -2.3, -1.01, -0.6, -0.001])
GAMMAS = np.concatenate([POSITIVE, BETWEEN_POLES])

# For each, its arguments, its value and its slope.
FUNCTIONS = {
    "erfc": (EITHER_SIGN, special.erfc, lambda x: -2 * stats.norm.pdf(x, scale=0.5**0.5)),
    "lgamma": (GAMMAS, special.gammaln, special.digamma),
    "log10": (POSITIVE, np.log10, lambda x: 1 / (x * np.log(10))),
    "cbrt": (EITHER_SIGN, special.cbrt, lambda x: np.abs(x) ** (-2 / 3) / 3),
    "asinh": (EITHER_SIGN, np.arcsinh, lambda x: (x * x + 1) ** -0.5),
    "acosh": (1.001 + POSITIVE, np.arccosh, lambda x: (x * x - 1) ** -0.5),
    "atanh": (np.array([-0.999, -0.4, 0, 1e-6, 0.7]), np.arctanh, lambda x: 1 / (1 - x * x)),
}
TOLERANCES = {np.float32: {"rtol": 2e-5, "atol": 1e-30}, np.float64: {"rtol": 1e-11}}

# One op for all, since a compile costs far more than a run.
ALL = og.op(
    "op all({}) -> {} {{\n{}\n}}".format(
        ", ".join(f"{name}[N_{name}]" for name in FUNCTIONS),
        ", ".join(f"of_{name} like {name}" for name in FUNCTIONS),
        "\n".join(f"of_{name}[i] = {name}({name}[i])" for name in FUNCTIONS),
    )
)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_values_and_slopes(backend, dtype):
    given = {name: x.astype(dtype) for name, (x, *_) in FUNCTIONS.items()}
    values, slopes = ALL.value_and_grad(**given)
    for found, (name, (_, value, slope)) in zip(values, FUNCTIONS.items(), strict=True):
        x = given[name].astype(float)
        assert_allclose(found, value(x), **TOLERANCES[dtype], err_msg=name)
        assert_allclose(slopes[name], slope(x), **TOLERANCES[dtype], err_msg=f"slope of {name}")


def polygamma(order, x):
    """SciPy's, by the recurrence from the right of the poles, where it is at its best."""
    steps = np.arange(128)
    poles = np.sum((x[:, None] + steps) ** -(order + 1.0), 1)
    return (
        special.polygamma(order, x + len(steps)) - (-1) ** order * special.factorial(order) * poles
    )


def test_the_higher_derivatives_of_lgamma(backend):
    derived = og.op("op f(x[N]) -> y like x { y[i] = lgamma(x[i]) }").vjp(["x"])
    for order in 1, 2, 3:
        derived = derived.vjp(["x"])
        ones = [np.ones_like(GAMMAS)] * (order + 1)
        assert_allclose(derived(GAMMAS, *ones), polygamma(order, GAMMAS), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_polygamma(backend, dtype):
    op = og.op("op f(x[N]) -> y[5, N] { y[n, i] = polygamma(n, x[i]) }")
    x = GAMMAS.astype(dtype)
    expected = [polygamma(order, x.astype(float)) for order in range(5)]
    assert_allclose(op(x), expected, rtol=100 * TOLERANCES[dtype]["rtol"])


def test_the_edges_of_the_domains(backend):
    edges = {
        "erfc": [-np.inf, np.inf, np.nan],
        "lgamma": [0, -1, -7, 1, 2, np.inf, np.nan],
        "log10": [0, -1, 1, np.inf],
        "cbrt": [0, -8, -np.inf],
        "asinh": [0, -np.inf, 1e300],
        "acosh": [1, 0.5, np.inf, 1e300],
        "atanh": [1, -1, 2],
    }
    with np.errstate(all="ignore"):
        for found, (name, x) in zip(ALL(**edges), edges.items(), strict=True):
            assert_allclose(found, FUNCTIONS[name][1](x), rtol=1e-14, err_msg=name)


def test_hypot_neither_overflows_nor_has_a_nan_slope_at_the_origin(backend):
    op = og.op("op f(a[N], b[N]) -> y like a { y[i] = hypot(a[i], b[i]) }")
    a, b = np.float32([3, -3e30, 3e-30, 0]), np.float32([-4, 4e30, 4e-30, 0])
    value, slopes = op.value_and_grad(a, b)
    assert_allclose(value, np.hypot(a, b), rtol=1e-6)
    assert_allclose([slopes["a"], slopes["b"]], [[0.6, -0.6, 0.6, 0], [-0.8, 0.8, 0.8, 0]], 1e-6)


def test_dot_and_cross(backend):
    op = og.op("""
    op triple(a[N, 3], b[N, 3], c[N, 3]) -> volume[N] {
      volume[i] = dot(a[i, :], cross(b[i, :], c[i, :]))
    }""")
    a, b, c = vectors = np.random.default_rng(0).normal(size=(3, 5, 3))
    volume, slopes = op.value_and_grad(a, b, c)
    assert_allclose(volume, np.linalg.det(vectors.swapaxes(0, 1)))
    assert_allclose(list(slopes.values()), [np.cross(b, c), np.cross(c, a), np.cross(a, b)])


DRAW = og.op("""
op draw(x[R, C]; seed: int) -> flat like x, bell like x {
  flat[r, c] = x[r, c] * uniform(seed, r, c)
  bell[r, c] = x[r, c] * normal(seed, r, c)
}""")
ONES = np.ones((500, 400), np.float32)


@pytest.mark.parametrize("seed", [0, 1, -(2**63)])
def test_the_random_numbers_have_their_distributions(seed):
    flat, bell = (y.ravel() for y in DRAW(ONES, seed=seed))
    assert 0 <= flat.min() < flat.max() < 1
    assert stats.kstest(flat, "uniform").pvalue > 1e-3
    assert stats.kstest(bell, "norm").pvalue > 1e-3
    # That test hardly sees the tails.
    beyond = int(np.sum(np.abs(bell) > 3))
    assert stats.binomtest(beyond, bell.size, 2 * stats.norm.sf(3)).pvalue > 1e-3


def test_neighbouring_arguments_give_independent_numbers():
    flat, bell = DRAW(ONES, seed=7)
    others = {
        "row": np.roll(flat, 1, 0),
        "column": np.roll(flat, 1, 1),
        "seed": DRAW(ONES, seed=8)[0],
        "high bits of the seed": DRAW(ONES, seed=7 + 2**40)[0],
        "function": stats.norm.cdf(bell),
    }
    for changed, other in others.items():
        pairs = np.histogram2d(flat.ravel(), other.ravel(), 16, [(0, 1), (0, 1)])[0]
        assert stats.chisquare(pairs.ravel()).pvalue > 1e-3, changed
    assert not np.array_equal(flat[:400], flat[:400].T)


def test_every_back_end_type_and_gradient_draws_the_same_numbers(backend):
    ones = ONES[:9, :7]
    with og.options(backend="reference", device="cpu"):
        flat, bell = DRAW(ones.astype(float), seed=3)
    drawn, slopes = DRAW.value_and_grad(ones, seed=3)
    assert_array_equal(drawn[0], flat)
    assert_allclose(drawn[1], bell, atol=1e-5)
    assert_allclose(slopes["x"], flat + bell, atol=1e-5)
