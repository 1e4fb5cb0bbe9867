"""Sends the calls that a drop-in serves to it, and all others to the original.

A Python function keeps its identity, and only its code changes. PyTorch knows functions by
identity: in tables of `__torch_function__` handlers, in `torch.fx`'s leaves and in Dynamo's rules.
All of those go on working, as does each reference to the function, wherever it is kept.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias

from .._errors import BackendError, warn

_Function: TypeAlias = Callable[..., Any]


class DropIn(NamedTuple):
    """Both take the original's arguments."""

    serves: Callable[..., bool]
    function: _Function


# What each redirected function calls, by its id. A row outlasts its redirection, since another
# thread may be about to read it.
TARGETS: dict[int, _Function] = {}


def redirect(undo: ExitStack, owner: Any, name: str, drop_in: DropIn) -> None:
    """Redirects a function or an `autograd.Function`, of a module or a class, if it has one."""
    theirs = getattr(owner, name, None)
    if theirs is None or theirs is drop_in.function:
        return
    if isinstance(theirs, type):
        _redirect_apply(undo, theirs, drop_in)
    elif isinstance(theirs, FunctionType):
        _redirect_code(undo, theirs, drop_in)
    else:
        _redirect_code(undo, _replace_with_function(undo, owner, name), drop_in)


def _chooser(drop_in: DropIn, original: _Function) -> _Function:
    serves, ours = drop_in

    def choose(*args: Any, **kwargs: Any) -> Any:
        try:
            is_served = serves(*args, **kwargs)
        except (TypeError, ValueError, RuntimeError):
            # What cannot even be examined is for the original to accept, or refuse in its own way.
            is_served = False
        if is_served:
            try:
                return ours(*args, **kwargs)
            except BackendError as error:
                warn(f"patch() leaves this call to the original: {error}")
        return original(*args, **kwargs)

    return choose


def _redirect_code(undo: ExitStack, function: FunctionType, drop_in: DropIn) -> None:
    code, key = function.__code__, id(function)
    if "TARGETS" in code.co_varnames and __name__ in code.co_names:
        return  # It has two names, and was redirected by the other.
    original = _copy_of(function)
    TARGETS[key] = _chooser(drop_in, original)
    undo.callback(TARGETS.__setitem__, key, original)
    # `inspect` follows this, so TorchScript reads and compiles the original's source.
    _set(undo, function, "__wrapped__", original)
    function.__code__ = _calling_target(code, key)
    undo.callback(setattr, function, "__code__", code)


def _copy_of(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in (*functools.WRAPPER_ASSIGNMENTS, "__defaults__", "__kwdefaults__"):
        setattr(copy, name, getattr(function, name))
    vars(copy).update(vars(function))
    return copy


def _calling_target(code: CodeType, key: int) -> CodeType:
    """Code that can take the place of `code`, and passes its arguments to `TARGETS[key]`.

    It has the same parameters, since the function's defaults belong to them, and mmcv looks for
    `aligned` among those of torchvision's `roi_align`. It names the same free variables, since
    Python checks their number against the function's closure.
    """
    positional, rest, keywords, other_keywords = _parameters(code)
    parameters = [*positional, *(rest or ["*"] if keywords else rest), *keywords, *other_keywords]
    arguments = [*positional, *rest, *(f"{name}={name}" for name in keywords), *other_keywords]
    free = ", ".join(code.co_freevars)
    source = (
        f"def outer({free}):\n"
        f"  def inner({', '.join(parameters)}): from {__name__} import TARGETS; "
        f"return TARGETS[{key}]({', '.join(arguments)}); [{free}]"
    )
    inner = _nested_code(_nested_code(compile(source, code.co_filename, "exec")))
    return inner.replace(co_name=code.co_name, co_firstlineno=code.co_firstlineno)


def _parameters(code: CodeType) -> tuple[list[str], list[str], list[str], list[str]]:
    """The positional ones, `*args` if it is there, the keyword-only ones, and `**kwargs`."""
    named, rest, other_keywords = inspect.getargs(code)
    return (
        named[: code.co_argcount],
        [f"*{rest}"] if rest else [],
        named[code.co_argcount :],
        [f"**{other_keywords}"] if other_keywords else [],
    )


def _nested_code(code: CodeType) -> CodeType:
    return next(each for each in code.co_consts if isinstance(each, CodeType))


def _redirect_apply(undo: ExitStack, theirs: Any, drop_in: DropIn) -> None:
    inherited: Any = inspect.getattr_static(theirs, "apply", None)

    def original(cls: type, *args: Any, **kwargs: Any) -> Any:
        return inherited.__get__(None, cls)(*args, **kwargs)

    choose = _chooser(drop_in, functools.partial(original, theirs))

    def apply(cls: type, *args: Any, **kwargs: Any) -> Any:
        # A subclass may compute something else.
        return choose(*args, **kwargs) if cls is theirs else original(cls, *args, **kwargs)

    _set(undo, theirs, "apply", classmethod(apply))
    # The Temporal Interlacing Network calls an instance, as one did before PyTorch 1.5.
    _set(undo, theirs, "__call__", lambda self, *args: type(self).apply(*args))


def _set(undo: ExitStack, owner: object, name: str, value: object) -> None:
    if name in vars(owner):
        undo.callback(setattr, owner, name, vars(owner)[name])
    else:
        undo.callback(delattr, owner, name)
    setattr(owner, name, value)


def _replace_with_function(undo: ExitStack, module: Any, name: str) -> Any:
    """An extension's function, or the `apply` of a Function, has no code of its own to change."""
    theirs = getattr(module, name)

    @functools.wraps(theirs)
    def function(*args: Any, **kwargs: Any) -> Any:
        return theirs(*args, **kwargs)

    function.__module__, function.__qualname__ = module.__name__, name  # For pickles.
    _rebind(theirs, function)
    undo.callback(_rebind, function, theirs)
    return function


def _rebind(old: object, new: object) -> None:
    for namespace in _namespaces():
        for name, value in list(namespace.items()):
            if value is old:
                namespace[name] = new


def _namespaces() -> Iterator[dict[str, object]]:
    # Asking a lazy module for anything, even for its class, would load it.
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            yield ModuleType.__getattribute__(module, "__dict__")
