"""`matmul`, from PyOpenCL's arrays to the library's call."""

import math
import numbers
from collections.abc import Sequence

import pyopencl as cl
from pyopencl.array import Array

from . import _native, _timing
from ._copy import enqueue_copy
from ._placement import layout_of, product_of
from ._rules import factors_as_matrices, precision_of, result_as_matrices, shapes_of
from ._view import View


def matmul(a: Array, b: Array, out: Array | None = None, *, alpha: complex = 1, beta: complex = 0) -> Array:
    """`alpha * (a @ b) + beta * out` for PyOpenCL arrays, by the rules of `numpy.matmul`.

    Axes before the last two are a batch, and are broadcast. An array with one axis is a vector. Transposed views and
    most slices are read in place; one with gaps along both axes, or a reversed one, is first copied on the device.

    All arrays must have one dtype: float16, float32, float64, complex64 or complex128. `out` may be any view of the
    result's shape, and may overlap `a` or `b`. With beta 0 it may hold anything, and any other beta needs it.

    It runs on the queue of `a`, or else of `b` or `out`, after the arrays' pending events, and returns without waiting.

    Raises TypeError for a wrong type or dtype, ValueError for a wrong shape or context, MemoryError if the device's
    memory is full, and RuntimeError if the device or its driver cannot do it.
    """
    arrays = {"a": a, "b": b} if out is None else {"a": a, "b": b, "out": out}
    for name, array in arrays.items():
        if not isinstance(array, Array):
            raise TypeError(f"matmul: {name} must be a pyopencl.array.Array, not {type(array).__name__}")
    precision = precision_of(arrays)
    scalars = _scalar("alpha", alpha, a), _scalar("beta", beta, a)
    queue = _queue_of(arrays)
    shapes = shapes_of(a.shape, b.shape)
    if out is None and beta != 0:
        raise ValueError("matmul: a beta other than 0 needs out")
    if out is not None and out.shape != shapes.result:
        raise ValueError(f"matmul: out has the shape {out.shape}, and the product {shapes.result}")
    try:
        if out is None:
            out = Array(queue, shapes.result, a.dtype, allocator=a.allocator)
        if out.size > 0:
            earlier = list(out.events)
            events = _enqueue(queue, precision, a, b, out, scalars, shapes.batch)
            _replace_events(out, earlier, events[-1])
            _timing.note(events[0], events[-1])
    except cl.MemoryError as error:
        raise MemoryError(str(error)) from error
    except cl.Error as error:
        raise RuntimeError(str(error)) from error
    return out


def _scalar(name: str, value: complex, like: Array) -> _native.Scalar:
    if not isinstance(value, numbers.Complex):
        raise TypeError(f"matmul: {name} must be a number, not {type(value).__name__}")
    number = complex(value)
    if number.imag != 0 and like.dtype.kind != "c":
        raise TypeError(f"matmul: {name} is complex, and the arrays are {like.dtype}")
    return _native.Scalar(number.real, number.imag)


def _queue_of(arrays: dict[str, Array]) -> cl.CommandQueue:
    queue = next((array.queue for array in arrays.values() if array.queue is not None), None)
    if queue is None:
        raise ValueError("matmul: none of the arrays has a queue; give one a queue with with_queue")
    for name, array in arrays.items():
        if array.context != queue.context:
            raise ValueError(f"matmul: {name} belongs to another context than the queue")
    return queue


def _replace_events(out: Array, earlier: Sequence[cl.Event], done: cl.Event) -> None:
    """`done` follows the earlier events, so it stands for them. `add_event` would block once an array has 12."""
    # Dropping the event of a transfer from host memory waits for the transfer.
    outdated = {
        id(event)
        for event in earlier
        if not isinstance(event, cl.NannyEvent)
        or event.command_execution_status == cl.command_execution_status.COMPLETE
    }
    # All views of an array share this list.
    out.events[:] = [*(event for event in out.events if id(event) not in outdated), done]


def _enqueue(
    queue: cl.CommandQueue,
    precision: int,
    a: Array,
    b: Array,
    out: Array,
    scalars: tuple[_native.Scalar, _native.Scalar],
    batch: tuple[int, ...],
) -> list[cl.Event]:
    """Returns events of its commands in order, from the first to the last."""
    pending = [*a.events, *b.events, *out.events]
    events: list[cl.Event] = []

    def copy(source: View, target: View) -> View:
        events.append(enqueue_copy(queue, source, target, events[-1:] or pending))
        return target

    target = result_as_matrices(View.of(out, "out", is_written=True), a, b)
    if target.may_repeat_elements():
        raise ValueError("matmul: the strides of out may put several of its elements in one place")

    # Where k is 0, a and b have no buffers.
    views = factors_as_matrices(View.of(a, "a"), View.of(b, "b")) if a.size > 0 else ()
    factors = [view if layout_of(view) is not None else copy(view, view.packed_like(queue.context)) for view in views]

    alpha, beta = scalars
    result = target
    if layout_of(target) is None or any(target.may_overlap(factor) for factor in factors):
        result = target.packed_like(queue.context)
        if beta.real != 0 or beta.imaginary != 0:
            copy(target, result)
    product = product_of(precision, factors, result, batch)
    product.alpha, product.beta = alpha, beta
    events.extend(_native.enqueue(queue, product, math.prod(batch), events[-1:] or pending))
    if result is not target:
        copy(result, target)
    return events
