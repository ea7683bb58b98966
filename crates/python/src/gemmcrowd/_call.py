"""The commands of one call of `matmul` or `linear`: its copies and its product, in order after the arrays' events."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyopencl as cl
from pyopencl.array import Array

from . import _native, _timing
from ._copy import enqueue_copy
from ._placement import layout_of
from ._view import View


def given_arrays(**arrays: Array | None) -> dict[str, Array]:
    """Without `bias` and `out` if they are None."""
    for name, array in arrays.items():
        if not isinstance(array, Array) and (array is not None or name not in ("bias", "out")):
            raise TypeError(f"{name} must be a pyopencl.array.Array, not {type(array).__name__}")
    return {name: array for name, array in arrays.items() if array is not None}


@contextmanager
def python_errors() -> Iterator[None]:
    try:
        yield
    except cl.MemoryError as error:
        raise MemoryError(str(error)) from error
    except cl.Error as error:
        raise RuntimeError(str(error)) from error


class Call:
    def __init__(self, arrays: dict[str, Array]) -> None:
        queue = next((array.queue for array in arrays.values() if array.queue is not None), None)
        if queue is None:
            raise ValueError("none of the arrays has a queue; give one a queue with with_queue")
        for name, array in arrays.items():
            if array.context != queue.context:
                raise ValueError(f"{name} belongs to another context than the queue")
        self.queue: cl.CommandQueue = queue
        self._pending = [event for array in arrays.values() for event in array.events]
        self._events: list[cl.Event] = []

    def output(self, out: Array | None, shape: tuple[int, ...], like: Array) -> Array:
        if out is not None and out.shape != shape:
            raise ValueError(f"out has the shape {out.shape}, and the product {shape}")
        return Array(self.queue, shape, like.dtype, allocator=like.allocator) if out is None else out

    def copy(self, source: View, target: View) -> View:
        self._events.append(enqueue_copy(self.queue, source, target, self._events[-1:] or self._pending))
        return target

    def packed(self, view: View) -> View:
        return self.copy(view, view.packed_like(self.queue.context))

    def with_layout(self, view: View) -> View:
        return view if layout_of(view) is not None else self.packed(view)

    def place_for(self, target: View, is_usable: bool, inputs: Sequence[View]) -> View:
        """Where the product goes: to the target, or else to a buffer from which `finish` copies it."""
        if target.may_repeat_elements():
            raise ValueError("the strides of out may put several of its elements in one place")
        is_direct = is_usable and not any(target.may_overlap(view) for view in inputs)
        return target if is_direct else target.packed_like(self.queue.context)

    def multiply(self, product: _native.Product, batch: tuple[int, ...]) -> None:
        self._events.extend(_native.enqueue(self.queue, product, math.prod(batch), self._events[-1:] or self._pending))

    def finish(self, result: View, target: View, out: Array) -> None:
        """The last event follows the earlier ones, so it stands for them. `add_event` would block at 12 events."""
        if result is not target:
            self.copy(result, target)
        # Dropping the event of a transfer from host memory waits for the transfer.
        outdated = {
            id(event)
            for event in self._pending
            if not isinstance(event, cl.NannyEvent)
            or event.command_execution_status == cl.command_execution_status.COMPLETE
        }
        # All views of an array share this list.
        out.events[:] = [*(event for event in out.events if id(event) not in outdated), self._events[-1]]
        _timing.note(self._events[0], self._events[-1])
