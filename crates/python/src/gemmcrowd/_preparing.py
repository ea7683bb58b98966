"""Building and describing the kernels of products before they are made."""

import math
from collections.abc import Iterable

import pyopencl as cl

from . import _native, _weights
from ._placement import layout_of, product_of
from ._rules import Shapes, factors_as_matrices, precision_of, result_as_matrices, shapes_of
from ._view import Template, View


def prepare(
    queue: cl.CommandQueue,
    products: Iterable[tuple[Template, Template]],
    *,
    weight_type: _weights.WeightType | None = None,
) -> None:
    """Builds and checks the kernels of `matmul(a, b)` for each pair `(a, b)`, so that no later call has to.

    For `linear`, the pair is `(x, weight.T)`, with its `weight_type`. A bias or an activation needs no other kernel.
    Only shapes, strides and dtypes are looked at, so `numpy.empty((64, 384), "float32")` or its `.T` will do.
    """
    for a, b in products:
        shapes, _ = _checked(queue, a, b, weight_type)
        if math.prod(shapes.result) > 0:
            describe(queue, a, b, weight_type=weight_type)


def describe(
    queue: cl.CommandQueue, a: Template, b: Template, *, weight_type: _weights.WeightType | None = None
) -> _native.Description:
    """Which kernel a pair of `prepare` gets, and its source: "tuned", "table" or "default". It prepares the product."""
    shapes, kind = _checked(queue, a, b, weight_type)
    precision = precision_of({"a": a, "b": b}) if kind is None else _weights.FORMATS[kind].precision
    if math.prod(shapes.result) == 0:
        raise ValueError("an empty product has no kernel")
    left, right = factors_as_matrices(View.like(a, "a"), View.like(b, "b"))
    if kind is not None:
        right = _weights.in_units(right.transposed(), kind, _packed).transposed()
    factors = [view if layout_of(view) is not None else _packed(view) for view in (left, right) if a.shape[-1] > 0]
    result = result_as_matrices(View.packed(shapes.result, a.dtype.itemsize, None), a, b)
    # The library takes weights as B only in a row-major product.
    product = product_of(precision, factors, result, shapes.batch, None if kind is None else _native.ROW_MAJOR)
    return _native.describe(queue, product, math.prod(shapes.batch))


def _packed(view: View) -> View:
    return view.packed_like(None)


def _checked(queue: cl.CommandQueue, a: Template, b: Template, weight_type: str | None) -> tuple[Shapes, str | None]:
    """The product's shapes, and the type of b if it holds weights."""
    if not isinstance(queue, cl.CommandQueue):
        raise TypeError(f"the queue must be a pyopencl.CommandQueue, not {type(queue).__name__}")
    for name, array in (("a", a), ("b", b)):
        if not isinstance(array, Template):
            raise TypeError(f"{name} must be an array of numpy or PyOpenCL, not {type(array).__name__}")
    kind = _weights.type_of(b, a, weight_type)
    if kind is None:
        return shapes_of(a.shape, b.shape), None
    if not a.shape or len(b.shape) != 2:
        raise ValueError(f"a needs an axis, and b a column for each output; they have {a.shape} and {b.shape}")
    _weights.check_rows(b, b.shape[0], kind, a.shape[-1])
    return shapes_of(a.shape, (a.shape[-1], b.shape[1])), kind
