"""The magic `%%opgraft`, in a Jupyter kernel that this starts."""

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

TWO_OPS = """%%opgraft
# This op is not one: op ghost(x[])
fn twice(x) = 2 * x

op up(x[N]; by: "op one(" | "two" = "two") -> y[N] { y[i] = twice(x[i]) }
op down(x[N]) -> y[N] { y[i] = x[i] / twice(1) }
"""


@pytest.fixture(scope="module")
def run_cell(tmp_path_factory):
    """Gives what a cell shows: its printed text, or its error."""
    folder = tmp_path_factory.mktemp("notebook")
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("IPYTHONDIR", str(folder))
        # With no installed kernel to find, it takes this interpreter.
        manager = KernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(folder / "kernel.json"),
        )
        manager.start_kernel()
    client = manager.client()

    def run(cell):
        messages = []
        client.execute_interactive(cell, output_hook=messages.append, timeout=120)
        contents = [message["content"] for message in messages]
        return "".join(
            each.get("text") or "\n".join(each.get("traceback", ())) for each in contents
        )

    try:
        client.start_channels()
        client.wait_for_ready(120)
        assert run("%load_ext opgraft") == ""
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_each_op_of_a_cell_becomes_a_variable(run_cell):
    assert run_cell(TWO_OPS) == ""
    assert run_cell("print(up([3.0]), down([3.0]), 'ghost' in globals())") == "[6.] [1.5] False\n"


def test_a_cell_that_is_run_again_replaces_its_op_unless_it_is_wrong(run_cell):
    cell = "%%opgraft\nop lift(x[]) -> y[] {{\n  y = x + {}\n}}".format
    assert run_cell(cell(1)) == run_cell(cell(2)) == ""
    shown = run_cell(cell("height"))
    assert shown.startswith("SourceError: unknown name 'height'\n  3 |   y = x + height")
    assert run_cell("print(lift(1.0))") == "3.0\n"


def test_the_question_mark_shows_an_ops_comment(run_cell):
    run_cell("%%opgraft\n# Twice as much.\nop double(x[]; k = 2) -> y[] { y = k * x }")
    shown = run_cell("print(get_ipython().object_inspect_text('double'))")
    assert "double(x, *, k=2) -> y" in shown
    assert "Twice as much." in shown


def test_a_cell_needs_an_op_and_takes_no_arguments(run_cell):
    assert "no op" in run_cell("%%opgraft\nfn twice(x) = 2 * x")
    assert "takes no arguments, but got 'up'" in run_cell(TWO_OPS.replace("\n", " up\n", 1))
