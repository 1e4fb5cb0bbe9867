"""Whether a call that is recorded for a gradient keeps values for it."""

from .definition import Definition
from .options import Options


def forward_for(op: Definition, wrt: tuple[str, ...], options: Options) -> Definition:
    """The op to run for a call whose gradient in `wrt` will be taken.

    In deterministic mode, the outputs must have the same bits whether or not it is. And an op that
    was prepared must compile nothing more.
    """
    has_gradient = wrt and True in op.output_is_real
    return op if not has_gradient or options.deterministic or op.is_prepared else op.keeping(wrt)
