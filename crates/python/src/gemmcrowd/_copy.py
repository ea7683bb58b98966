"""Copying between views with any strides, which PyOpenCL's arrays cannot do."""

import functools
import math
from collections.abc import Sequence
from importlib.resources import files

import numpy as np
import pyopencl as cl

from ._view import View

_TYPE_BY_BYTES = {1: "uchar", 2: "ushort", 4: "uint", 8: "uint2", 16: "uint4"}
# The number of work-items is rounded up to this, so that the driver can form groups of a good size.
_ITEMS = 256


@functools.lru_cache(maxsize=16)
def _program(context: cl.Context, element_bytes: int) -> cl.Program:
    source = files("gemmcrowd").joinpath("copy.cl").read_text()
    program = cl.Program(context, source)
    program.build([f"-DELEMENT={_TYPE_BY_BYTES[element_bytes]}"])
    return program


def forget_programs() -> None:
    _program.cache_clear()


def enqueue_copy(queue: cl.CommandQueue, source: View, target: View, after: Sequence[cl.Event]) -> cl.Event:
    axes = [(ours.size, ours.stride, theirs.stride) for ours, theirs in zip(source.axes, target.axes, strict=True)]
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    axes_buffer = cl.Buffer(queue.context, flags, hostbuf=np.array(axes, np.int64))
    count = math.prod(source.shape)

    # A kernel holds its arguments, so threads cannot share one.
    kernel = cl.Kernel(_program(queue.context, source.element_bytes), "copy")
    kernel.set_args(
        np.int64(count),
        np.int32(len(axes)),
        axes_buffer,
        source.buffer,
        np.int64(source.offset),
        target.buffer,
        np.int64(target.offset),
    )
    items = math.ceil(count / _ITEMS) * _ITEMS
    return cl.enqueue_nd_range_kernel(queue, kernel, (items,), None, wait_for=after)
