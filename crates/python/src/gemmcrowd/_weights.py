"""The types of weights that `linear` multiplies by float32, and finding their rows in an array of bytes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

from ._view import Axis, Template, View

WeightType = Literal["f16", "bf16", "q8_0", "q4_0"]


class Format(NamedTuple):
    precision: int
    block_elements: int
    block_bytes: int
    # The dtypes of arrays that may hold it.
    dtypes: tuple[str, ...]

    @property
    def unit_bytes(self) -> int:
        """What the library's distances count."""
        return self.block_bytes if self.block_elements == 1 else 1


FORMATS = {
    "f16": Format(7, 1, 2, ("uint8", "uint16", "float16")),
    "bf16": Format(8, 1, 2, ("uint8", "uint16", "bfloat16")),
    "q8_0": Format(9, 32, 34, ("uint8",)),
    "q4_0": Format(10, 32, 18, ("uint8",)),
}


def type_of(weight: Template, x: Template, weight_type: str | None) -> str | None:
    """None if the weights are to have the dtype of x."""
    if weight_type is None:
        if weight.dtype.kind in "ui":
            raise TypeError(f"weight is {weight.dtype}, so it needs a weight_type: one of {', '.join(FORMATS)}")
        return {"float16": "f16", "bfloat16": "bf16"}.get(weight.dtype.name) if x.dtype.name == "float32" else None
    name = str(weight_type).lower()
    if name not in FORMATS:
        raise ValueError(f"the weight_type {weight_type!r} is none of {', '.join(FORMATS)}")
    if x.dtype.name != "float32":
        raise TypeError(f"{name} weights multiply float32, and x is {x.dtype}")
    return name


def check_rows(weight: Template, row_length: int, name: str, inputs: int) -> None:
    """That `row_length` elements of the array hold a weight for each input."""
    _, block_elements, block_bytes, dtypes = FORMATS[name]
    if weight.dtype.name not in dtypes or not weight.dtype.isnative:
        raise TypeError(f"{name} weights must be {' or '.join(dtypes)}, not {weight.dtype}")
    if inputs % block_elements:
        raise ValueError(f"{name} has blocks of {block_elements} weights, and x has {inputs} inputs")
    needed, given = inputs // block_elements * block_bytes, row_length * weight.dtype.itemsize
    if given != needed:
        raise ValueError(f"{inputs} inputs need {needed} bytes of {name} in each row of weight, which has {given}")


def in_units(rows: View, name: str, packed: Callable[[View], View]) -> View:
    """In the units that the library counts. Bytes that it cannot read in place go through `packed`."""
    if rows.element_bytes > 1:
        return rows
    rows = rows if _can_be_read_in_place(rows) else packed(rows)
    (outputs, along_row), width = rows.axes, FORMATS[name].unit_bytes
    axes = Axis(outputs.size, outputs.stride // width), Axis(along_row.size // width, 1)
    return replace(rows, element_bytes=width, offset=rows.offset // width, axes=axes)


def _can_be_read_in_place(rows: View) -> bool:
    """For a view of bytes. Each block must begin on an even address."""
    outputs, along_row = rows.axes
    is_spaced = outputs.size == 1 or (outputs.stride % 2 == 0 and outputs.stride >= along_row.size)
    return along_row.stride == 1 and rows.offset % 2 == 0 and is_spaced
