"""`matmul`, from PyOpenCL's arrays to the library's call."""

import numbers

from pyopencl.array import Array

from . import _native
from ._call import Call, given_arrays, python_errors
from ._placement import layout_of, product_of
from ._rules import factors_as_matrices, precision_of, result_as_matrices, shapes_of
from ._view import View


def matmul(a: Array, b: Array, out: Array | None = None, *, alpha: complex = 1, beta: complex = 0) -> Array:
    """`alpha * (a @ b) + beta * out` for PyOpenCL arrays, by the rules of `numpy.matmul`.

    Axes before the last two are a batch, and are broadcast. An array with one axis is a vector. Transposed views and
    most slices are read in place; one with gaps along both axes, or a reversed one, is first copied on the device.

    All arrays must have one dtype: float16, float32, float64, complex64, complex128, or ml_dtypes' bfloat16. `out` may
    be any view of the result's shape, and may overlap `a` or `b`. With beta 0 it may hold anything, and any other beta
    needs it.

    It runs on the queue of `a`, or else of `b` or `out`, after the arrays' pending events, and returns without waiting.

    Raises TypeError for a wrong type or dtype, ValueError for a wrong shape or context, MemoryError if the device's
    memory is full, and RuntimeError if the device or its driver cannot do it.
    """
    arrays = given_arrays(a=a, b=b, out=out)
    precision = precision_of(arrays)
    scalars = _scalar("alpha", alpha, a), _scalar("beta", beta, a)
    call, shapes = Call(arrays), shapes_of(a.shape, b.shape)
    if out is None and beta != 0:
        raise ValueError("a beta other than 0 needs out")
    with python_errors():
        out = call.output(out, shapes.result, a)
        if out.size == 0:
            return out
        target = result_as_matrices(View.of(out, "out", is_written=True), a, b)
        # Where k is 0, a and b have no buffers.
        views = factors_as_matrices(View.of(a, "a"), View.of(b, "b")) if a.size > 0 else ()
        factors = [call.with_layout(view) for view in views]
        result = call.place_for(target, layout_of(target) is not None, factors)
        if result is not target and beta != 0:
            call.copy(target, result)
        product = product_of(precision, factors, result, shapes.batch)
        product.alpha, product.beta = scalars
        call.multiply(product, shapes.batch)
        call.finish(result, target, out)
    return out


def _scalar(name: str, value: complex, like: Array) -> _native.Scalar:
    if not isinstance(value, numbers.Complex):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    number = complex(value)
    if number.imag != 0 and like.dtype.kind != "c":
        raise TypeError(f"{name} is complex, and the arrays are {like.dtype}")
    return _native.Scalar(number.real, number.imag)
