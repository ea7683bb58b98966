"""numpy's rules for `matmul`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from . import _native
from ._copy import enqueue_copy
from ._placement import layout_of, matrix_of
from ._view import View


class Shapes(NamedTuple):
    batch: tuple[int, ...]
    result: tuple[int, ...]


def matmul(a: Array, b: Array, out: Array | None = None) -> Array:
    """The matrix product of two PyOpenCL arrays, by the rules of `numpy.matmul`.

    Axes before the last two are a batch, and are broadcast. An array with one axis is a vector. Transposed views and
    most slices are read in place; one with gaps along both axes, or a reversed one, is first copied on the device.

    All arrays must have one dtype: float16, float32, float64, complex64 or complex128. `out` may be any view of the
    result's shape, and may overlap `a` or `b`.

    It runs on the queue of `a`, or else of `b` or `out`, after the arrays' pending events, and returns without waiting.

    Raises TypeError for a wrong type or dtype, ValueError for a wrong shape or context, MemoryError if the device's
    memory is full, and RuntimeError if the device or its driver cannot do it.
    """
    arrays = {"a": a, "b": b} if out is None else {"a": a, "b": b, "out": out}
    _check_types(arrays)
    queue = _queue_of(arrays)
    shapes = _shapes_of(a.shape, b.shape)
    if out is not None and out.shape != shapes.result:
        raise ValueError(f"matmul: out has the shape {out.shape}, and the product {shapes.result}")
    try:
        if out is None:
            out = Array(queue, shapes.result, a.dtype, allocator=a.allocator)
        if out.size > 0:
            done = _enqueue(queue, a, b, out, shapes.batch)
            out.add_event(done)
    except cl.MemoryError as error:
        raise MemoryError(str(error)) from error
    except cl.Error as error:
        raise RuntimeError(str(error)) from error
    return out


def _check_types(arrays: dict[str, Array]) -> None:
    for name, array in arrays.items():
        if not isinstance(array, Array):
            raise TypeError(f"matmul: {name} must be a pyopencl.array.Array, not {type(array).__name__}")
        if array.dtype not in _native.PRECISIONS:
            known = ", ".join(map(str, _native.PRECISIONS))
            raise TypeError(f"matmul: {name} has the dtype {array.dtype}, which is none of {known}")
        if array.dtype != arrays["a"].dtype:
            raise TypeError(f"matmul: a is {arrays['a'].dtype} and {name} is {array.dtype}; convert one with astype")


def _queue_of(arrays: dict[str, Array]) -> cl.CommandQueue:
    queue = next((array.queue for array in arrays.values() if array.queue is not None), None)
    if queue is None:
        raise ValueError("matmul: none of the arrays has a queue; give one a queue with with_queue")
    for name, array in arrays.items():
        if array.context != queue.context:
            raise ValueError(f"matmul: {name} belongs to another context than the queue")
    return queue


def _shapes_of(a: tuple[int, ...], b: tuple[int, ...]) -> Shapes:
    if not a or not b:
        raise ValueError("matmul: a and b must have at least one axis; to scale an array, use *")
    depth_of_b = b[0] if len(b) == 1 else b[-2]
    if a[-1] != depth_of_b:
        raise ValueError(f"matmul: the shapes {a} and {b} do not fit, as {a[-1]} is not {depth_of_b}")
    try:
        batch = np.broadcast_shapes(a[:-2], b[:-2])
    except ValueError:
        raise ValueError(f"matmul: the batches of the shapes {a} and {b} cannot be broadcast together") from None
    rows = a[-2:-1]
    columns = b[-1:] if len(b) > 1 else ()
    if math.prod(batch) > _native.LARGEST_BATCH:
        raise ValueError(f"matmul: the batch of {math.prod(batch)} is above {_native.LARGEST_BATCH}")
    if max((a[-1], *rows, *columns)) > _native.LARGEST_DIMENSION:
        raise ValueError(f"matmul: the shapes {a} and {b} have a size above {_native.LARGEST_DIMENSION}")
    return Shapes(batch, (*batch, *rows, *columns))


def _enqueue(queue: cl.CommandQueue, a: Array, b: Array, out: Array, batch: tuple[int, ...]) -> cl.Event:
    pending = [*a.events, *b.events, *out.events]

    # A vector is a row on the left, and a column on the right.
    target = View.of(out, "out")
    if b.ndim == 1:
        target = target.with_new_axis(len(target.axes))
    if a.ndim == 1:
        target = target.with_new_axis(len(target.axes) - 1)
    if target.may_repeat_elements():
        raise ValueError("matmul: the strides of out may put several of its elements in one place")

    # With empty sums the product is all zeros, and a and b have no buffers.
    factors = []
    if a.size > 0:
        left, right = View.of(a, "a"), View.of(b, "b")
        for view in (left.with_new_axis(0) if a.ndim == 1 else left, right.with_new_axis(1) if b.ndim == 1 else right):
            if layout_of(view) is None:
                factors.append(view.packed_like(queue.context))
                pending = [enqueue_copy(queue, view, factors[-1], pending)]
            else:
                factors.append(view)

    precision = _native.PRECISIONS[a.dtype]
    if layout_of(target) is not None and not any(target.may_overlap(factor) for factor in factors):
        return _multiply(queue, precision, factors, target, batch, pending)
    staged = target.packed_like(queue.context)
    return enqueue_copy(queue, staged, target, [_multiply(queue, precision, factors, staged, batch, pending)])


def _multiply(
    queue: cl.CommandQueue,
    precision: int,
    factors: Sequence[View],
    target: View,
    batch: tuple[int, ...],
    after: Sequence[cl.Event],
) -> cl.Event:
    """Each view has a layout. Without factors, k is 0."""
    layout = layout_of(target)
    assert layout is not None
    m, n = target.shape[-2:]
    product = _native.Product(precision=precision, layout=layout, m=m, n=n, alpha=_native.Scalar(real=1))
    product.c = matrix_of(target, layout, batch)
    if factors:
        product.k = factors[0].shape[-1]
        product.a, product.b = (matrix_of(factor, layout, batch) for factor in factors)
    return _native.enqueue(queue, product, math.prod(batch), after)
