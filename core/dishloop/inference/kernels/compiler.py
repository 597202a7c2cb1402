"""How kernels become machine code, and how Python calls them.

Each kernel is compiled once and by itself, on first use, and calls the others by name as C
functions do. A `program` runs a list of kernels in one call from Python.

Compiled code checks no bounds. With `NUMBA_DISABLE_JIT=1` the same functions run as plain Python
on NumPy arrays, which do.
"""

import ctypes
import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import binding
from numba import extending
from numba.core import cgutils, compiler, compiler_machinery, typed_passes, untyped_passes
from numba.core.registry import cpu_target

from .dialect import NUMBA_TYPES, primitive, signature_of
from .state import Ints, State

Stage = Callable[[State], int]
"""A kernel that a program can hold. A negative result stops the program."""


class _ShortPipeline(compiler.CompilerBase):  # type: ignore[misc]
    """Numba's passes, without those for closures, arrays and variables that change type."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler_machinery.PassManager("dishloop")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            typed_passes.NopythonTypeInference,
            typed_passes.IRLegalization,
            typed_passes.AnnotateTypes,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "pipeline_class": _ShortPipeline,
    "_nrt": False,
}
UNWRAPPED = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # Only kernels call kernels.
# Numba notices a change only in a cached function's own file, so this goes into the cache's names.
SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]
KERNELS: list[Callable[..., Any]] = []


def _named[Function: Callable[..., Any]](function: Function) -> Function:
    function.__qualname__ = f"dishloop_{function.__name__}_{SOURCE_DIGEST}"
    return function


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a function to be compiled, with the types that its annotations give."""
    KERNELS.append(_named(function))

    def emit_call(builder: Any, *arguments: Any) -> Any:
        declare = partial(
            cgutils.get_or_insert_function, builder.module, name=function.__qualname__
        )
        return _emit_call(builder, signature_of(function), declare, arguments)

    return primitive(emit_call)(function)


def _emit_call(builder: Any, signature: Any, callee_of: Callable[[Any], Any], values: Any) -> Any:
    """Call a kernel as Numba calls its own functions. No kernel raises, so the status is unread."""
    convention = cpu_target.target_context.call_conv
    callee = callee_of(convention.get_function_type(signature.return_type, signature.args))
    return convention.call_function(builder, callee, signature.return_type, signature.args, values)[
        1
    ]


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a small function to be compiled into the kernels that call it. It may call no kernel."""
    return cast(Function, extending.register_jitable(**UNWRAPPED, **OPTIONS)(function))


def _compile(function: Callable[..., Any], decorate: Any, **options: Any) -> Any:
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if any(callee is known for known in KERNELS):
            _address(callee)
    decorator = partial(decorate, signature_of(function), **OPTIONS, **options)
    try:
        return decorator(cache=True)(function)
    except RuntimeError, OSError:  # Neither the install nor the user's cache can be written.
        return decorator()(function)


@cache
def _compiled(function: Callable[..., Any]) -> Any:
    return _compile(function, numba.njit, **UNWRAPPED)


@cache
def _address(function: Callable[..., Any]) -> int:
    """Return where a kernel's machine code is, and let others find it there by name."""
    (compiled,) = _compiled(function).overloads.values()
    address: int = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    binding.add_symbol(function.__qualname__, address)
    return address


def addresses(kernels: Sequence[Callable[..., Any]]) -> Ints:
    """List kernels for `run`. This compiles them, or loads them from the cache."""
    if numba.config.DISABLE_JIT:
        return np.array([*(KERNELS.index(function) + 1 for function in kernels), 0])
    return np.array([*map(_address, kernels), 0])


def _emit_call_at(builder: Any, address: Any, state: Any) -> Any:
    def callee_of(kind: Any) -> Any:
        return builder.inttoptr(address, kind.as_pointer())

    return _emit_call(builder, NUMBA_TYPES[int](NUMBA_TYPES[State]), callee_of, [state])


@primitive(_emit_call_at)
def call_at(address: int, s: State) -> int:
    return int(KERNELS[address - 1](s))


@kernel
def run(s: State, stages: Ints) -> int:
    """Call the stages up to the closing 0, and return the last one's result."""
    status, position = 0, 0
    while status >= 0 and stages[position] != 0:
        status = call_at(stages[position], s)
        position += 1
    return status


@cache
def _run_as_c() -> Any:
    def run_as_c(s: State, stages: Ints) -> int:
        return run(s, stages)

    return _compile(_named(run_as_c), numba.cfunc)


def program(s: State, stages: Sequence[Stage], release_gil: bool) -> Callable[[], int]:
    """Return a function that runs the stages on `s` in one call.

    Releasing the GIL lets other threads run meanwhile, but taking it back from a busy thread takes
    milliseconds, so it suits only long programs.
    """
    listed = addresses(stages)
    if numba.config.DISABLE_JIT:
        return partial(run, s, listed)
    prototype = ctypes.CFUNCTYPE if release_gil else ctypes.PYFUNCTYPE
    function = prototype(ctypes.c_int64)(_run_as_c().address)
    return partial(function, ctypes.byref(s), ctypes.byref(ctypes.c_int64.from_buffer(listed.data)))
