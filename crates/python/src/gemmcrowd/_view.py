"""Where an array's elements lie in its buffer."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import pyopencl as cl
from pyopencl.array import Array


class Axis(NamedTuple):
    size: int
    stride: int


@dataclass(frozen=True)
class View:
    """Like an array, but the offset and the strides count elements. The last two axes are a matrix."""

    buffer: cl.Buffer
    element_bytes: int
    offset: int
    axes: tuple[Axis, ...]

    @staticmethod
    def of(array: Array, name: str) -> View:
        """The array must not be empty."""
        if not isinstance(array.base_data, cl.MemoryObjectHolder):
            raise TypeError(f"matmul: {name} must lie in an OpenCL buffer, not in {type(array.base_data).__name__}")
        width = array.dtype.itemsize
        if any(distance % width for distance in (array.offset, *array.strides)):
            raise ValueError(f"matmul: the offset and strides of {name} must be whole elements")
        axes = tuple(
            Axis(int(size), int(stride) // width) for size, stride in zip(array.shape, array.strides, strict=True)
        )
        # A buffer from a memory pool has a class of its own, and serves wherever a Buffer does.
        view = View(cast(cl.Buffer, array.base_data), width, int(array.offset) // width, axes)
        if view.span.start < 0 or view.span.stop * width > array.base_data.size:
            raise ValueError(f"matmul: {name} reaches outside its buffer")
        return view

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def span(self) -> range:
        """From its lowest element to its highest."""
        reaches = [(axis.size - 1) * axis.stride for axis in self.axes]
        lowest = self.offset + sum(reach for reach in reaches if reach < 0)
        highest = self.offset + sum(reach for reach in reaches if reach > 0)
        return range(lowest, highest + 1)

    def with_new_axis(self, position: int) -> View:
        return replace(self, axes=(*self.axes[:position], Axis(1, 0), *self.axes[position:]))

    def packed_like(self, context: cl.Context) -> View:
        """A new buffer for the same shape, in C's order."""
        shape = self.shape
        axes = tuple(Axis(size, math.prod(shape[position + 1 :])) for position, size in enumerate(shape))
        buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, math.prod(shape) * self.element_bytes)
        return View(buffer, self.element_bytes, 0, axes)

    def may_repeat_elements(self) -> bool:
        """It does not if each axis steps over all that the finer ones reach."""
        reach = 0
        for stride, size in sorted((abs(axis.stride), axis.size) for axis in self.axes if axis.size > 1):
            if stride <= reach:
                return True
            reach += (size - 1) * stride
        return False

    def may_overlap(self, other: View) -> bool:
        (our_buffer, ours), (their_buffer, theirs) = self._bytes(), other._bytes()
        return our_buffer == their_buffer and ours.start < theirs.stop and theirs.start < ours.stop

    def _bytes(self) -> tuple[int, range]:
        """The buffer that owns its memory, which for a sub-buffer is the parent, and its span there."""
        parent = cast("cl.Buffer | None", self.buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT))
        origin = cast(int, self.buffer.get_info(cl.mem_info.OFFSET))
        span, width = self.span, self.element_bytes
        owner = self.buffer if parent is None else parent
        return owner.int_ptr, range(origin + span.start * width, origin + span.stop * width)
