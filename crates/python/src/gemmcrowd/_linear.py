"""`linear`, a network's layer in one call."""

from typing import Literal

from pyopencl.array import Array

from . import _native, _weights
from ._call import Call, given_arrays, python_errors
from ._placement import is_row_major, product_of
from ._rules import precision_of, shapes_of
from ._view import View

Activation = Literal["relu", "gelu", "silu"]


def linear(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    activation: Activation | None = None,
    *,
    weight_type: _weights.WeightType | None = None,
    out: Array | None = None,
) -> Array:
    """`activation(x @ weight.T + bias)` for PyOpenCL arrays, in one kernel.

    The last axis of `x` is the inputs. `weight` has a row for each output, and `bias` an element. `activation` is
    "relu", "gelu" (by erf) or "silu". All arrays have one real dtype, except that with an `x` of float32 the weights
    may be float16 or bfloat16, or the uint8 bytes of a `weight_type`: "f16", "bf16", or GGUF's "q8_0" or "q4_0" as
    they lie in the file. Those two need a multiple of 32 inputs. `x` is never rounded or quantized.

    Views, `out`, the queue and the exceptions are as for `matmul`.
    """
    arrays = given_arrays(x=x, weight=weight, bias=bias, out=out)
    if activation not in _native.ACTIVATIONS:
        raise ValueError(f"the activation {activation!r} is none of 'relu', 'gelu', 'silu' and None")
    kind = _weights.type_of(weight, x, weight_type)
    precision = precision_of({name: array for name, array in arrays.items() if kind is None or name != "weight"})
    if x.dtype.kind == "c":
        raise TypeError(f"x must be real, not {x.dtype}")
    _check_shapes(x, weight, bias, kind)
    call, shapes = Call(arrays), shapes_of(x.shape, (x.shape[-1], weight.shape[0]))
    with python_errors():
        out = call.output(out, shapes.result, x)
        if out.size == 0:
            return out
        target = _as_rows(View.of(out, "out", is_written=True))
        # Without inputs, x and weight have no buffers.
        factors = [call.with_layout(_as_rows(View.of(x, "x"))), _transposed(call, weight, kind)] if x.size > 0 else []
        biases = [] if bias is None else [View.of(bias, "bias")]
        biases = [view if view.axes[0].stride == 1 else call.packed(view) for view in biases]

        # The library takes weights as B only in a row-major product.
        result = call.place_for(target, is_row_major(target), [*factors, *biases])
        precision = precision if kind is None else _weights.FORMATS[kind].precision
        product = product_of(precision, factors, result, shapes.batch, _native.ROW_MAJOR)
        product.alpha, product.activation = _native.Scalar(1, 0), _native.ACTIVATIONS[activation]
        for view in biases:
            assert view.buffer is not None
            product.bias, product.bias_offset = view.buffer.int_ptr, view.offset
            product.bias_axis = _native.BIAS_FOR_EACH_COLUMN
        call.multiply(product, shapes.batch)
        call.finish(result, target, out)
    return out


def _check_shapes(x: Array, weight: Array, bias: Array | None, kind: str | None) -> None:
    if x.ndim == 0 or weight.ndim != 2:
        raise ValueError(f"x needs an axis, and weight a row for each output; they have {x.shape} and {weight.shape}")
    if kind is not None:
        _weights.check_rows(weight, weight.shape[1], kind, x.shape[-1])
    elif weight.shape[1] != x.shape[-1]:
        raise ValueError(f"x has {x.shape[-1]} inputs, and the rows of weight have {weight.shape[1]}")
    if bias is not None and bias.shape != weight.shape[:1]:
        raise ValueError(f"bias has the shape {bias.shape}, and there are {weight.shape[0]} outputs")


def _as_rows(view: View) -> View:
    return view.with_new_axis(0) if len(view.axes) == 1 else view


def _transposed(call: Call, weight: Array, kind: str | None) -> View:
    rows = View.of(weight, "weight")
    return call.with_layout(rows if kind is None else _weights.in_units(rows, kind, call.packed)).transposed()
