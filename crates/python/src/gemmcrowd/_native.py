"""The C library, as `gemmcrowd.h` declares it."""

import ctypes
import importlib.util
import operator
import os
import sys
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint32, c_void_p
from typing import Literal, NamedTuple

import pyopencl as cl

# By the name of a dtype. NumPy has no bfloat16 of its own; the package ml_dtypes has.
PRECISIONS = {"float16": 1, "float32": 2, "float64": 3, "complex64": 4, "complex128": 5, "bfloat16": 6}
BIAS_FOR_EACH_COLUMN = 2
ACTIVATIONS = {None: 0, "relu": 1, "gelu": 2, "silu": 3}
COLUMN_MAJOR, ROW_MAJOR = 1, 2
AS_STORED, TRANSPOSED = 0, 1
LARGEST_DIMENSION = 1 << 24
LARGEST_BATCH = 1 << 20

# By status. Any other is a RuntimeError.
_EXCEPTIONS: dict[int, type[Exception]] = {
    1: ValueError,  # GEMMCROWD_INVALID_ARGUMENT
    2: ValueError,  # GEMMCROWD_BUFFER_TOO_SHORT
    4: ValueError,  # GEMMCROWD_UNREADABLE_TABLE
    -4: MemoryError,  # CL_MEM_OBJECT_ALLOCATION_FAILURE
    -6: MemoryError,  # CL_OUT_OF_HOST_MEMORY
}

Source = Literal["tuned", "table", "default"]
_SOURCES: dict[int, Source] = {1: "tuned", 2: "table", 3: "default"}


class Description(NamedTuple):
    """Which kernel a product gets: its family and parameters, and where it comes from."""

    kernel: str
    source: Source


class Scalar(ctypes.Structure):
    _fields_ = (("real", c_double), ("imaginary", c_double))


class Matrix(ctypes.Structure):
    _fields_ = (
        ("buffer", c_void_p),
        ("leading_dimension", c_size_t),
        ("offset", c_size_t),
        ("transpose", c_int),
        ("stride", c_size_t),
        ("offsets", POINTER(c_size_t)),
    )


class Product(ctypes.Structure):
    _fields_ = (
        ("precision", c_int),
        ("layout", c_int),
        ("m", c_size_t),
        ("n", c_size_t),
        ("k", c_size_t),
        ("alpha", Scalar),
        ("a", Matrix),
        ("b", Matrix),
        ("beta", Scalar),
        ("c", Matrix),
        ("bias", c_void_p),
        ("bias_offset", c_size_t),
        ("bias_axis", c_int),
        ("activation", c_int),
    )


def _open_library() -> ctypes.CDLL:
    # It is installed under the name of an extension module, but is never imported.
    found = importlib.util.find_spec("gemmcrowd._library")
    if found is None or found.origin is None:
        raise ImportError("gemmcrowd's native library is missing: install the package with pip")
    try:
        library = ctypes.CDLL(found.origin)
    except OSError as error:
        advice = "It needs the system's OpenCL loader (on Debian and Ubuntu: ocl-icd-libopencl1)."
        raise ImportError(f"gemmcrowd's native library does not load: {error}. {advice}") from error

    events, product = POINTER(c_void_p), (c_void_p, POINTER(Product), c_size_t)
    library.gemmcrowd_enqueue_timed.argtypes = (*product, c_size_t, c_uint32, events, events, events)
    library.gemmcrowd_describe.argtypes = (*product, c_size_t, POINTER(c_int), POINTER(c_char_p))
    library.gemmcrowd_set_cache_folder.argtypes = (c_char_p,)
    library.gemmcrowd_set_scratch_limit.argtypes = (c_size_t,)
    library.gemmcrowd_use_crowd_table.argtypes = (c_char_p,)
    library.gemmcrowd_release.argtypes = (c_void_p,)
    library.gemmcrowd_release.restype = None
    library.gemmcrowd_error_message.restype = c_char_p
    library.gemmcrowd_version.restype = c_char_p
    return library


_LIBRARY = _open_library()


def _check(status: int) -> None:
    if status != 0:
        message = _LIBRARY.gemmcrowd_error_message().decode()
        raise _EXCEPTIONS.get(status, RuntimeError)(message)


def enqueue(
    queue: cl.CommandQueue, product: Product, batch: int, after: Sequence[cl.Event]
) -> tuple[cl.Event, cl.Event]:
    """Returns the events of the first and of the last launch."""
    wait_list = (c_void_p * len(after))(*(event.int_ptr for event in after))
    first, last = c_void_p(), c_void_p()
    _check(
        _LIBRARY.gemmcrowd_enqueue_timed(
            queue.int_ptr, product, ctypes.sizeof(product), batch, len(after), wait_list, first, last
        )
    )
    assert first.value is not None and last.value is not None
    return cl.Event.from_int_ptr(first.value, retain=False), cl.Event.from_int_ptr(last.value, retain=False)


def describe(queue: cl.CommandQueue, product: Product, batch: int) -> Description:
    source, kernel = c_int(), c_char_p()
    _check(_LIBRARY.gemmcrowd_describe(queue.int_ptr, product, ctypes.sizeof(product), batch, source, kernel))
    assert kernel.value is not None
    return Description(kernel.value.decode(), _SOURCES[source.value])


def set_cache_folder(path: str | os.PathLike[str] | None) -> None:
    """Keeps built kernels in this folder. With None, nothing is written to disk. Call it before the first product."""
    if path is not None and b"\0" in os.fsencode(path):
        raise ValueError("the cache folder's name holds a NUL character")
    _check(_LIBRARY.gemmcrowd_set_cache_folder(None if path is None else os.fsencode(path)))


def set_scratch_limit(nbytes: int) -> None:
    """Sets the most device memory that each queue keeps for copies and partial sums. Larger products run in blocks."""
    nbytes = operator.index(nbytes)
    if not 0 <= nbytes <= sys.maxsize:
        raise ValueError(f"the scratch limit is {nbytes}, outside 0 to {sys.maxsize}")
    _check(_LIBRARY.gemmcrowd_set_scratch_limit(nbytes))


def use_crowd_table(path: str | os.PathLike[str]) -> None:
    """Chooses kernels from this crowd table, in place of the one that GEMMCROWD_TABLE names.

    Raises OSError if the file cannot be opened, and ValueError if it is damaged or of a newer format.
    """
    # Python's own exception says best why a file cannot be opened.
    with open(path, "rb"):
        _check(_LIBRARY.gemmcrowd_use_crowd_table(os.fsencode(path)))


def release(context: cl.Context | None) -> None:
    _LIBRARY.gemmcrowd_release(None if context is None else context.int_ptr)


def version() -> str:
    return str(_LIBRARY.gemmcrowd_version().decode())
