"""Building and describing the kernels of products before they are made."""

import math
from collections.abc import Iterable

import pyopencl as cl

from . import _native
from ._placement import layout_of, product_of
from ._rules import Shapes, factors_as_matrices, precision_of, result_as_matrices, shapes_of
from ._view import Template, View


def prepare(queue: cl.CommandQueue, products: Iterable[tuple[Template, Template]]) -> None:
    """Builds and checks the kernels of `matmul(a, b)` for each pair `(a, b)`, so that no later call has to.

    Only shapes, strides and dtypes are looked at, so `numpy.empty((64, 384), "float32")` or its `.T` will do.
    """
    for a, b in products:
        if math.prod(_checked_shapes(queue, a, b).result) > 0:
            describe(queue, a, b)


def describe(queue: cl.CommandQueue, a: Template, b: Template) -> _native.Description:
    """Which kernel `matmul(a, b)` gets, and its source: "tuned", "table" or "default". It prepares the product."""
    shapes, precision = _checked_shapes(queue, a, b), precision_of({"a": a, "b": b})
    if math.prod(shapes.result) == 0:
        raise ValueError("an empty product has no kernel")
    views = factors_as_matrices(View.like(a, "a"), View.like(b, "b")) if a.shape[-1] > 0 else ()
    factors = [view if layout_of(view) is not None else view.packed_like(None) for view in views]
    result = result_as_matrices(View.packed(shapes.result, a.dtype.itemsize, None), a, b)
    return _native.describe(queue, product_of(precision, factors, result, shapes.batch), math.prod(shapes.batch))


def _checked_shapes(queue: cl.CommandQueue, a: Template, b: Template) -> Shapes:
    if not isinstance(queue, cl.CommandQueue):
        raise TypeError(f"the queue must be a pyopencl.CommandQueue, not {type(queue).__name__}")
    for name, array in (("a", a), ("b", b)):
        if not isinstance(array, Template):
            raise TypeError(f"{name} must be an array of numpy or PyOpenCL, not {type(array).__name__}")
    return shapes_of(a.shape, b.shape)
