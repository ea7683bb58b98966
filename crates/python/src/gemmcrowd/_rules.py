"""numpy's rules for the shapes and dtypes of `matmul`."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from . import _native
from ._view import Template, View


class Shapes(NamedTuple):
    batch: tuple[int, ...]
    result: tuple[int, ...]


def precision_of(arrays: Mapping[str, Template]) -> int:
    """All must have the dtype of the first."""
    first, dtype = next((name, array.dtype) for name, array in arrays.items())
    for name, array in arrays.items():
        if array.dtype.name not in _native.PRECISIONS or not array.dtype.isnative:
            raise TypeError(f"{name} has the dtype {array.dtype}, which is none of {', '.join(_native.PRECISIONS)}")
        if array.dtype != dtype:
            # PyOpenCL's astype cannot convert to or from 16 bits.
            on_the_host = "on the host, as in to_device(queue, x.get().astype(dtype))"
            advice = on_the_host if 2 in (dtype.itemsize, array.dtype.itemsize) else "with astype"
            raise TypeError(f"{first} is {dtype} and {name} is {array.dtype}; convert one {advice}")
    return _native.PRECISIONS[dtype.name]


def shapes_of(a: tuple[int, ...], b: tuple[int, ...]) -> Shapes:
    if not a or not b:
        raise ValueError("a and b must have at least one axis; to scale an array, use *")
    depth_of_b = b[0] if len(b) == 1 else b[-2]
    if a[-1] != depth_of_b:
        raise ValueError(f"the shapes {a} and {b} do not fit, as {a[-1]} is not {depth_of_b}")
    try:
        batch = np.broadcast_shapes(a[:-2], b[:-2])
    except ValueError:
        raise ValueError(f"the batches of the shapes {a} and {b} cannot be broadcast together") from None
    rows = a[-2:-1]
    columns = b[-1:] if len(b) > 1 else ()
    if math.prod(batch) > _native.LARGEST_BATCH:
        raise ValueError(f"the batch of {math.prod(batch)} is above {_native.LARGEST_BATCH}")
    if max((a[-1], *rows, *columns)) > _native.LARGEST_DIMENSION:
        raise ValueError(f"the shapes {a} and {b} have a size above {_native.LARGEST_DIMENSION}")
    return Shapes(batch, (*batch, *rows, *columns))


def factors_as_matrices(a: View, b: View) -> tuple[View, View]:
    """A vector is a row on the left, and a column on the right."""
    return a.with_new_axis(0) if len(a.axes) == 1 else a, b.with_new_axis(1) if len(b.axes) == 1 else b


def result_as_matrices(result: View, a: Template, b: Template) -> View:
    """With the axes that a product with a vector lacks."""
    if len(b.shape) == 1:
        result = result.with_new_axis(len(result.axes))
    return result.with_new_axis(len(result.axes) - 1) if len(a.shape) == 1 else result
