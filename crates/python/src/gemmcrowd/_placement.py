"""Describing a view as BLAS does, with a leading dimension, and its batch by a stride or a list of offsets."""

from collections.abc import Sequence
from ctypes import c_size_t
from itertools import pairwise

import numpy as np

from ._native import AS_STORED, COLUMN_MAJOR, LARGEST_DIMENSION, ROW_MAJOR, TRANSPOSED, Matrix, Product
from ._view import Axis, View


def _leading_dimension(view: View, layout: int) -> int | None:
    """None unless its matrices lie in that layout. The stride of an axis with one element means nothing."""
    rows, columns = view.axes[-2:]
    along, across = (rows, columns) if layout == COLUMN_MAJOR else (columns, rows)
    if along.size > 1 and along.stride != 1:
        return None
    if across.size == 1:
        return along.size
    return across.stride if along.size <= across.stride <= LARGEST_DIMENSION else None


def layout_of(view: View) -> int | None:
    """None if BLAS cannot describe it. A vector fits both, and kernels are fastest along a contiguous one."""
    is_a_column = view.axes[-1].size == 1
    preferred = (COLUMN_MAJOR, ROW_MAJOR) if is_a_column else (ROW_MAJOR, COLUMN_MAJOR)
    return next((layout for layout in preferred if _leading_dimension(view, layout) is not None), None)


def is_row_major(view: View) -> bool:
    return _leading_dimension(view, ROW_MAJOR) is not None


def product_of(
    precision: int, factors: Sequence[View], target: View, batch_shape: tuple[int, ...], layout: int | None = None
) -> Product:
    """With alpha and beta 0. Each view must have a layout, and the target that one. Without factors, k is 0."""
    layout = layout or layout_of(target)
    assert layout is not None
    m, n = target.shape[-2:]
    product = Product(precision=precision, layout=layout, m=m, n=n, c=_matrix_of(target, layout, layout, batch_shape))
    if factors:
        product.k = factors[0].shape[-1]
        product.a, product.b = (_matrix_of(factor, layout_of(factor), layout, batch_shape) for factor in factors)
    return product


def _matrix_of(view: View, stored_as: int | None, layout: int, batch_shape: tuple[int, ...]) -> Matrix:
    """The view as an operand of a product in that layout. Its own may be the other."""
    assert stored_as is not None
    matrix = Matrix(
        buffer=None if view.buffer is None else view.buffer.int_ptr,
        leading_dimension=_leading_dimension(view, stored_as),
        transpose=AS_STORED if stored_as == layout else TRANSPOSED,
    )
    axes = _batch_axes(view, batch_shape)
    stride = axes[-1].stride if axes else 0
    if stride >= 0 and all(outer.stride == inner.size * inner.stride for outer, inner in pairwise(axes)):
        matrix.offset, matrix.stride = view.offset, stride
    else:
        offsets = np.array(view.offset, np.intp)
        for axis in axes:
            offsets = np.add.outer(offsets, np.arange(axis.size, dtype=np.intp) * axis.stride)
        matrix.offsets = (c_size_t * offsets.size).from_buffer_copy(offsets.tobytes())
    return matrix


def _batch_axes(view: View, batch_shape: tuple[int, ...]) -> list[Axis]:
    """Those of the whole batch with several elements. Along one that the view is broadcast over, the stride is 0."""
    own = view.axes[:-2]
    padded = (Axis(1, 0),) * (len(batch_shape) - len(own)) + own
    return [
        Axis(size, axis.stride if axis.size > 1 else 0)
        for size, axis in zip(batch_shape, padded, strict=True)
        if size > 1
    ]
