"""Runs a test for many cases, each of which costs a compiled back end a few compiles."""

import pytest


def sweep(names, cases, quick):
    """Parametrizes by `names` and the back end.

    The interpreter runs every case. The others leave those that are not `quick` to the slow tests.
    """
    cases = list(cases)
    assert all(case in cases for case in quick)

    def run_of(backend, case):
        marks = [pytest.mark.gpu] if backend == "cuda" else []
        if backend != "reference" and case not in quick:
            marks.append(pytest.mark.slow)
        return pytest.param(backend, *case, marks=marks)

    runs = [run_of(backend, case) for backend in ("reference", "cpu", "cuda") for case in cases]
    return pytest.mark.parametrize(f"backend,{names}", runs, indirect=["backend"], ids=_name)


def _name(value):
    return getattr(value, "__name__", str(value)).replace(" ", "")
