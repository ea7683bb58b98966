"""Where an array's elements lie in its buffer."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

import numpy as np
import pyopencl as cl
from pyopencl.array import Array


@runtime_checkable
class Template(Protocol):
    """What is needed of an array to know its kernel. NumPy's arrays have it too."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...


class Axis(NamedTuple):
    size: int
    stride: int


@dataclass(frozen=True)
class View:
    """Like an array, but the offset and the strides count elements. The last two axes are a matrix."""

    # None where only the placement matters.
    buffer: cl.Buffer | None
    element_bytes: int
    offset: int
    axes: tuple[Axis, ...]

    @staticmethod
    def like(array: Template, name: str) -> View:
        """Without a buffer. Its lowest element is at offset 0."""
        width = array.dtype.itemsize
        if any(stride % width for stride in array.strides):
            raise ValueError(f"the strides of {name} must be whole elements")
        axes = tuple(
            Axis(int(size), int(stride) // width) for size, stride in zip(array.shape, array.strides, strict=True)
        )
        return View(None, width, sum((1 - size) * stride for size, stride in axes if stride < 0), axes)

    @staticmethod
    def of(array: Array, name: str, *, is_written: bool = False) -> View:
        """The array must not be empty."""
        width, buffer = array.dtype.itemsize, _buffer_of(array, name)
        if array.offset % width:
            raise ValueError(f"the offset of {name} must be whole elements")
        view = replace(View.like(array, name), buffer=buffer, offset=int(array.offset) // width)
        if view.span.start < 0 or view.span.stop * width > buffer.size:
            raise ValueError(f"{name} reaches outside its buffer")
        # The library checks this too, but a view may go through a copy of ours.
        if buffer.flags & cl.mem_flags.WRITE_ONLY:
            raise ValueError(f"the buffer of {name} is write-only, and kernels must be able to read it")
        if is_written and buffer.flags & cl.mem_flags.READ_ONLY:
            raise ValueError(f"the buffer of {name} is read-only")
        return view

    @staticmethod
    def packed(shape: tuple[int, ...], element_bytes: int, context: cl.Context | None) -> View:
        """In C's order. With a context, it has a new buffer."""
        axes = tuple(Axis(size, math.prod(shape[position + 1 :])) for position, size in enumerate(shape))
        size = math.prod(shape) * element_bytes
        return View(
            None if context is None else cl.Buffer(context, cl.mem_flags.READ_WRITE, size), element_bytes, 0, axes
        )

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

    def transposed(self) -> View:
        return replace(self, axes=(*self.axes[:-2], self.axes[-1], self.axes[-2]))

    def packed_like(self, context: cl.Context | None) -> View:
        return View.packed(self.shape, self.element_bytes, context)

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

    def _bytes(self) -> tuple[int | None, range]:
        """The buffer that owns its memory, or None for the host's address space, and its span there."""
        assert self.buffer is not None
        parent = cast("cl.Buffer | None", self.buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT))
        whole = self.buffer if parent is None else parent
        origin = 0 if parent is None else cast(int, self.buffer.get_info(cl.mem_info.OFFSET))
        owner: int | None = whole.int_ptr
        if whole.flags & cl.mem_flags.USE_HOST_PTR:
            owner, origin = None, origin + whole.get_host_array((1,), np.dtype(np.uint8)).ctypes.data
        span, width = self.span, self.element_bytes
        return owner, range(origin + span.start * width, origin + span.stop * width)


def _buffer_of(array: Array, name: str) -> cl.Buffer:
    # Shared virtual memory. A buffer over it is the same memory, and the driver keeps the buffer while kernels use it.
    if isinstance(array.base_data, cl.SVMPointer) and array.context is not None:
        return array.base_data.as_buffer(array.context)
    if not isinstance(array.base_data, cl.MemoryObjectHolder):
        raise TypeError(f"{name} lies in {type(array.base_data).__name__}, which is no OpenCL memory")
    # A buffer from a memory pool has a class of its own, and serves wherever a Buffer does.
    return cast(cl.Buffer, array.base_data)
