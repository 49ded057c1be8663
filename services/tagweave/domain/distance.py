"""The distance between descriptors, for Numba kernels."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

_AXES = 128


def _vector_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    wide = ir.VectorType(ir.IntType(32), _AXES)

    def row(place: int) -> Any:
        array = context.make_array(signature.args[place])(context, builder, arguments[place])
        start = builder.gep(array.data, [builder.mul(arguments[place + 1], ir.IntType(64)(_AXES))])
        narrow = ir.VectorType(ir.IntType(8), _AXES)
        return builder.zext(builder.load(builder.bitcast(start, narrow.as_pointer()), align=1), wide)

    difference = builder.sub(row(0), row(2))
    name = f"llvm.vector.reduce.add.v{_AXES}i32"
    total = builder.module.globals.get(name) or ir.Function(builder.module, ir.FunctionType(wide.element, [wide]), name)
    return builder.zext(builder.call(total, [builder.mul(difference, difference)]), ir.IntType(64))


def _typing(context: Any, these: Any, i: Any, those: Any, j: Any) -> Any:
    if all(array.dtype == types.uint8 and array.layout == "C" for array in (these, those)):
        return types.int64(these, types.int64, those, types.int64), _vector_code
    return None


# squared_distance(these, i, those, j) compares row i of one (n, 128) array with row j of another.
# It is written as LLVM vector code, which suits any processor, because Numba's own loop is several times slower.
squared_distance = cast(Callable[[NDArray[np.uint8], Any, NDArray[np.uint8], Any], int], intrinsic(_typing))
