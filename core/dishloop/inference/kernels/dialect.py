"""What Numba is taught so that it can compile the kernels, and quickly.

In compiled code a `State` is one pointer and each array is a bare address, so a call unpacks
nothing and counts no references. `span`, `larger` and `smaller` stand in for `range`, `max` and
`min`, whose general forms take Numba much longer to compile. Each has a plain Python meaning too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import signature, templates
from numpy.typing import NDArray

from .state import SCALARS, Fields, Floats, Ints, State


class StateType(types.Type):  # type: ignore[misc]
    """Numba's type for a pointer to a `State`."""


class SpanType(types.SimpleIteratorType):  # type: ignore[misc]
    """Numba's type for a pointer to a loop's next index, which its end follows."""


WORD = ir.IntType(64)
FIELD_INDEX = {name: index for index, name in enumerate(Fields.__annotations__)}
SPAN = SpanType("dishloop.span", types.int64)
NUMBA_TYPES: dict[Any, Any] = {
    None: types.void,
    int: types.int64,
    float: types.float64,
    Ints: types.CPointer(types.int64),
    Floats: types.CPointer(types.float64),
    State: StateType("dishloop.State"),
    range: SPAN,
}
extending.register_model(StateType)(extending.models.OpaqueModel)
extending.register_model(SpanType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, WORD.as_pointer())
)


@templates.infer_getattr
class _FieldTypes(templates.AttributeTemplate):  # type: ignore[misc]
    key = StateType

    def generic_resolve(self, state: StateType, name: str) -> Any:
        return NUMBA_TYPES[Fields.__annotations__[name]]


def _field_address(context: Any, builder: Any, state: Any, name: str) -> Any:
    # Loops over the state are short: unrolling them only slows the compiler. The long loops are
    # in functions of arrays alone.
    builder.function.attributes.add("optsize")
    kind = context.get_value_type(NUMBA_TYPES[Fields.__annotations__[name]])
    # Every field is one 64-bit word.
    return builder.gep(builder.bitcast(state, kind.as_pointer()), [WORD(FIELD_INDEX[name])])


@extending.lower_getattr_generic(StateType)  # type: ignore[untyped-decorator]
def _get_field(context: Any, builder: Any, _: Any, state: Any, name: str) -> Any:
    value = builder.load(_field_address(context, builder, state, name))
    if Fields.__annotations__[name] not in SCALARS:
        # No kernel moves an array. Told so, LLVM lifts the load out of loops.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@extending.lower_setattr_generic(StateType)  # type: ignore[untyped-decorator]
def _set_field(context: Any, builder: Any, given: Any, args: Any, name: str) -> None:
    value = context.cast(builder, args[1], given.args[1], NUMBA_TYPES[Fields.__annotations__[name]])
    builder.store(value, _field_address(context, builder, args[0], name))


def signature_of(function: Callable[..., Any]) -> Any:
    """Return Numba's form of a function's annotations."""
    *arguments, result = (NUMBA_TYPES[kind] for kind in function.__annotations__.values())
    return signature(result, *arguments)


def primitive[Function: Callable[..., Any]](
    emit: Callable[..., Any], typer: Callable[..., Any] | None = None
) -> Callable[[Function], Function]:
    """Give a Python function a compiled twin, whose LLVM code `emit(builder, *arguments)` writes.

    Its types are its annotations, unless `typer` finds them from those of its arguments.
    """

    def register(function: Function) -> Function:
        class Typing(templates.AbstractTemplate):  # type: ignore[misc]
            key = function

            def generic(self, arguments: Any, _: Any) -> Any:
                return typer(*map(types.unliteral, arguments)) if typer else signature_of(function)

        def lower(context: Any, builder: Any, given: Any, arguments: Any) -> Any:
            value = emit(builder, *arguments)
            return context.get_dummy_value() if given.return_type == types.void else value

        templates.infer_global(function, types.Function(Typing))
        extending.lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _emit_span(builder: Any, start: Any, end: Any) -> Any:
    cursor = cgutils.alloca_once(builder, ir.ArrayType(WORD, 2))
    builder.store(cgutils.pack_array(builder, [start, end]), cursor)
    return builder.bitcast(cursor, WORD.as_pointer())


@primitive(_emit_span)
def span(start: int, end: int) -> range:
    return range(start, end)


@extending.lower_builtin("iternext", SpanType)  # type: ignore[untyped-decorator]
def _next_index(context: Any, builder: Any, given: Any, args: Any) -> Any:
    index, end = builder.load(args[0]), builder.load(builder.gep(args[0], [WORD(1)]))
    builder.store(builder.add(index, WORD(1), flags=["nsw"]), args[0])
    pair = context.get_value_type(given.return_type)(None)
    pair = builder.insert_value(pair, index, 0)
    return builder.insert_value(pair, builder.icmp_signed("<", index, end), 1)


def _choosing[Function: Callable[..., Any]](comparison: str) -> Callable[[Function], Function]:
    def emit(builder: Any, x: Any, y: Any) -> Any:
        compare = builder.icmp_signed if x.type == WORD else builder.fcmp_ordered
        return builder.select(compare(comparison, x, y), x, y)

    return primitive(emit, lambda x, y: signature(x, x, y) if x == y else None)


@_choosing(">")
def larger[Number: (int, float)](x: Number, y: Number) -> Number:
    return max(x, y)


@_choosing("<")
def smaller[Number: (int, float)](x: Number, y: Number) -> Number:
    return min(x, y)


@primitive(
    lambda builder, array, start: builder.gep(array, [start]),
    lambda array, start: signature(array, array, types.int64),
)
def tail[Scalar: np.generic](array: NDArray[Scalar], start: int) -> NDArray[Scalar]:
    """Return the array from `start` on, without a copy."""
    return array[start:]


@primitive(lambda builder, x: builder.bitcast(x, WORD))
def to_bits(x: float) -> int:
    """Return the integer that has this float's bits."""
    return int(np.float64(x).view(np.int64))


@primitive(lambda builder, x: builder.bitcast(x, ir.DoubleType()))
def from_bits(x: int) -> float:
    """Return the float that has this integer's bits."""
    return float(np.int64(x).view(np.float64))
