"""Vectors for numba: of floats, which keep sums in registers, and of words, which stay 32 bits."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from leeway.compute.kernels.arithmetic import tanh_up_to_nine
from leeway.compute.kernels.cpu import CPU_FEATURES, INLINE, inline

REGISTER = 16 if "+avx512f" in CPU_FEATURES else 8  # the floats that one holds
LANES = 64 if REGISTER == 16 else 16  # four sums of this width fill half the registers
FULL_WIDTH = (0,) * (LANES // REGISTER)  # for `zeros`
FUSE = ("contract",)
TypeAndCode = tuple[Any, Callable[..., Any]]


class Vector(types.Type):
    def __init__(self, lanes: int, element: Any = types.float32) -> None:
        super().__init__(f"LeewayVector{lanes}x{element}")
        self.lanes, self.element = lanes, element
        self.machine_type = ir.VectorType(
            ir.FloatType() if element == types.float32 else ir.IntType(32), lanes
        )


register_model(Vector)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, kind.machine_type)
)


def shuffle(builder: Any, a: Any, b: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(
        ir.VectorType(value.type, lanes)(ir.Undefined), value, ir.IntType(32)(0)
    )
    return shuffle(builder, first, first, [0] * lanes)


def item_at(context: Any, builder: Any, kind: Any, array: Any, *index: Any) -> Any:
    """A pointer to array[index], which is not checked."""
    values = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, values, index)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    """A pointer to array[index], which are the first two arguments."""
    kind, index_kind = signature.args[:2]
    array, index = arguments[:2]
    if kind.ndim == 1:
        parts = [(index, index_kind)]
    else:
        parts = list(zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True))
    indices = [context.cast(builder, value, its_kind, types.intp) for value, its_kind in parts]
    return builder.bitcast(item_at(context, builder, kind, array, *indices), of.as_pointer())


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    at = _address(context, builder, signature, arguments, signature.return_type.machine_type)
    return builder.load(at, align=4)


def loader(lanes: int) -> Any:
    """A function load(array, index), which gives that many floats from the index onwards."""
    return intrinsic(lambda _, array, index: (Vector(lanes)(array, index), _load))


@intrinsic
def load_like(_: Any, array: Any, index: Any, vector: Any) -> TypeAndCode:
    return vector(array, index, vector), _load


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> TypeAndCode:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        at = _address(context, builder, signature, arguments, vector.machine_type)
        builder.store(arguments[2], at, align=4)

    return types.void(array, index, vector), code


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> TypeAndCode:
    """Start to bring array[index] into the cache. The index may lie past the end."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        at = _address(context, builder, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [at.type, *3 * [cgutils.int32_t]])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, nearest_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [at, to_read, nearest_cache, as_data])

    return types.void(array, index), code


@intrinsic
def zeros(_: Any, registers: Any) -> TypeAndCode:
    """A vector that fills one register for each item of a tuple, whose length is in its type."""
    vector = Vector(REGISTER * len(registers))
    return vector(registers), lambda *_: vector.machine_type(None)


@intrinsic
def zeros_like(_: Any, vector: Any) -> TypeAndCode:
    return vector(vector), lambda *_: vector.machine_type(None)


@intrinsic
def eight_of_each(_: Any, first: Any, second: Any) -> TypeAndCode:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (repeated(builder, value, 16) for value in arguments)
        return shuffle(builder, a, b, [*range(8), *range(24, 32)])

    return Vector(16)(types.float32, types.float32), code


@intrinsic
def counting(_: Any, like: Any) -> TypeAndCode:
    """The words 0, 1, 2 and so on, one for each lane of another vector."""
    words = Vector(like.lanes, types.uint32)
    return words(like), lambda *_: words.machine_type(list(range(like.lanes)))


@intrinsic
def as_floats(_: Any, words: Any) -> TypeAndCode:
    """For words below 2**31."""
    floats = Vector(words.lanes)

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], floats.machine_type)

    return floats(words), code


@intrinsic
def clip(_: Any, vector: Any, bound: Any) -> TypeAndCode:
    """Each lane held between -bound and bound. NaN stays NaN."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, high = arguments[0], repeated(builder, arguments[1], vector.lanes)
        low = builder.fneg(high)
        value = builder.select(builder.fcmp_ordered(">", value, high), high, value)
        return builder.select(builder.fcmp_ordered("<", value, low), low, value)

    return vector(vector, types.float32), code


@inline
def tanh(vector: Any) -> Any:
    return tanh_up_to_nine(clip(vector, 9))


@intrinsic
def gated(_: Any, vector: Any, gate: Any) -> TypeAndCode:
    """The vector, with 0 in the lanes where the gate is 0 or less."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = vector.machine_type(None)
        return builder.select(builder.fcmp_ordered("<=", arguments[1], zeros), zeros, arguments[0])

    return vector(vector, gate), code


@intrinsic
def larger(_: Any, a: Any, b: Any) -> TypeAndCode:
    """Lane by lane. Where either is NaN, it is b."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return a(a, b), code


@intrinsic
def sqrt(_: Any, vector: Any) -> TypeAndCode:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(vector.machine_type, [vector.machine_type])
        name = f"llvm.sqrt.v{vector.lanes}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return vector(vector), code


@intrinsic
def same_bits(_: Any, vector: Any) -> TypeAndCode:
    """Floats read as words, or words as floats."""
    other = Vector(vector.lanes, types.uint32 if vector.element == types.float32 else types.float32)
    return other(vector), lambda _, builder, __, given: builder.bitcast(*given, other.machine_type)


@inline
def only_first(count: int, vector: Any) -> Any:
    """The vector, with 0 in its other lanes."""
    return gated(vector, count - as_floats(counting(vector)))


@overload(len, jit_options=INLINE, strict=False)
def _lanes(vector: Any) -> Callable[..., int] | None:
    lanes = vector.lanes if isinstance(vector, Vector) else None
    return (lambda vector: lanes) if lanes else None


def _define(symbol: Callable[..., Any], on_floats: str | None, on_words: str | None) -> None:
    """Give vectors an operator. A number on either side stands for itself in every lane."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> TypeAndCode:
        vector = a if isinstance(a, Vector) else b

        def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def in_lanes(value: Any, kind: Any) -> Any:
                if kind == vector:
                    return value
                number = context.cast(builder, value, kind, vector.element)
                return repeated(builder, number, vector.lanes)

            values = map(in_lanes, arguments, signature.args)
            if vector.element == types.float32:
                return getattr(builder, str(on_floats))(*values, flags=FUSE)
            return getattr(builder, str(on_words))(*values)

        return vector(a, b), code

    def choose(a: Any, b: Any) -> Callable[..., Any] | None:
        return (lambda a, b: apply(a, b)) if Vector in (type(a), type(b)) else None

    overload(symbol, jit_options=INLINE, strict=False)(choose)


for _operator in [
    (operator.add, "fadd", "add"),
    (operator.iadd, "fadd", "add"),
    (operator.sub, "fsub", "sub"),
    (operator.mul, "fmul", "mul"),
    (operator.truediv, "fdiv", None),
    (operator.and_, None, "and_"),
    (operator.or_, None, "or_"),
    (operator.xor, None, "xor"),
    (operator.lshift, None, "shl"),
    (operator.rshift, None, "lshr"),
]:
    _define(*_operator)
