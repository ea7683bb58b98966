"""Tuned matrix multiplication for PyOpenCL arrays.

    c = gemmcrowd.matmul(a, b.T)
    y = gemmcrowd.linear(x, weight, bias, "gelu", weight_type="q4_0")

The kernels come from what `gemmcrowd tune` found on this computer, then from a crowd table, and else from defaults.
"""

import pyopencl as cl

from . import _copy, _native
from ._linear import linear
from ._matmul import matmul
from ._native import Description, set_cache_folder, set_scratch_limit, use_crowd_table
from ._preparing import describe, prepare
from ._timing import Timer

__all__ = [
    "Description",
    "Timer",
    "describe",
    "linear",
    "matmul",
    "prepare",
    "release",
    "set_cache_folder",
    "set_scratch_limit",
    "use_crowd_table",
]
__version__: str = _native.version()


def release(context: cl.Context | None = None) -> None:
    """Lets go of the kernels and scratch memory that are kept for a context, or for all. Later calls still work."""
    _copy.forget_programs()
    _native.release(context)
