"""`linear` against numpy in double precision, with the gguf package's quantizer as the reference for blocks."""

import math
import os
import tempfile
import unittest
from pathlib import Path

import gemmcrowd
import gguf
import ml_dtypes
import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose, assert_array_equal
from pyopencl.array import to_device

QUEUE = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
RANDOM = np.random.default_rng(1)
ACTIVATIONS = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "gelu": np.vectorize(lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2),
    "silu": lambda x: x / (1 + np.exp(-x)),
}


def random(*shape, dtype=np.float32):
    return RANDOM.uniform(-1, 1, shape).astype(dtype)


def device(array):
    return to_device(QUEUE, array)


def quantized(weight_type, outputs, inputs):
    """The bytes, and the values that they stand for."""
    encoding = gguf.GGMLQuantizationType[weight_type.upper()]
    rows = gguf.quants.quantize(random(outputs, inputs), encoding).view(np.uint8)
    return rows, gguf.quants.dequantize(rows, encoding).astype(np.float64)


def assert_close(result, expected, tolerance=2e-5):
    assert_allclose(result.get().astype(np.float64), expected, rtol=tolerance, atol=tolerance)


class Linear(unittest.TestCase):
    def test_each_type_of_weights_with_each_activation_and_any_leading_axes(self):
        for weight_type in ["f16", "bf16", "q8_0", "q4_0"]:
            (rows, values), bias = quantized(weight_type, 37, 288), random(37)
            for leading, activation in zip([(), (1,), (5,), (2, 3)], ACTIVATIONS, strict=True):
                with self.subTest(weight_type=weight_type, activation=activation):
                    x = random(*leading, 288)
                    result = gemmcrowd.linear(
                        device(x), device(rows), device(bias), activation, weight_type=weight_type
                    )
                    assert_close(result, ACTIVATIONS[activation](x @ values.T + bias))

    def test_weights_in_a_dtype_of_their_own_need_no_weight_type(self):
        half, bfloat16 = np.float16, ml_dtypes.bfloat16
        for dtype, of_weights, tolerance in [
            (np.float32, half, 2e-5),
            (np.float32, bfloat16, 2e-5),
            (np.float32, np.float32, 2e-5),
            (np.float64, np.float64, 1e-13),
            (half, half, 1e-3),
            (bfloat16, bfloat16, 8e-3),
        ]:
            with self.subTest(dtype=dtype, of_weights=of_weights):
                arrays = random(3, 288, dtype=dtype), random(37, 288, dtype=of_weights), random(37, dtype=dtype)
                x, weight, bias = (array.astype(np.float64) for array in arrays)
                result = gemmcrowd.linear(*map(device, arrays), "gelu")
                self.assertEqual(result.dtype, dtype)
                assert_close(result, ACTIVATIONS["gelu"](x @ weight.T + bias), tolerance)

    def test_a_prepared_layer_builds_nothing_more(self):
        for weight_type in ["bf16", "q4_0"]:
            with self.subTest(weight_type=weight_type), tempfile.TemporaryDirectory() as folder:
                (rows, values), x = quantized(weight_type, 37, 288), random(3, 288)
                queue = cl.CommandQueue(cl.Context(QUEUE.context.devices))
                gemmcrowd.set_cache_folder(folder)
                self.addCleanup(gemmcrowd.set_cache_folder, Path(os.environ["GEMMCROWD_HOME"], "cache"))
                gemmcrowd.prepare(queue, [(x, rows.T)], weight_type=weight_type)
                prepared = set(Path(folder).iterdir())
                arrays = (to_device(queue, array) for array in (x, rows))
                result = gemmcrowd.linear(*arrays, None, "relu", weight_type=weight_type)
                assert_close(result, np.maximum(x @ values.T, 0))
                self.assertTrue(prepared and set(Path(folder).iterdir()) == prepared)

    def test_blocks_are_read_wherever_they_lie_in_a_file(self):
        (rows, values), x = quantized("q4_0", 6, 288), random(2, 288)
        for start in [2, 32, 33]:
            file = device(np.concatenate([np.full(start, 255, np.uint8), rows.ravel()]))
            weight = file[start:].reshape(rows.shape)
            for outputs in [np.s_[:], np.s_[4:5], np.s_[::2], np.s_[::-1]]:
                assert_close(gemmcrowd.linear(device(x), weight[outputs], weight_type="q4_0"), x @ values[outputs].T)

    def test_out_and_bias_may_be_any_views_and_out_may_be_an_input(self):
        (rows, values), x, bias = quantized("q8_0", 288, 288), random(3, 288), random(576)
        weight, expected = device(rows), x @ values.T + bias[::2]
        transposed, same = device(np.zeros((288, 3), np.float32)).T, device(x)
        for given, out in [(device(x), transposed), (same, same)]:
            self.assertIs(gemmcrowd.linear(given, weight, device(bias)[::2], weight_type="q8_0", out=out), out)
            assert_close(out, expected)

    def test_without_inputs_the_result_is_the_activated_bias(self):
        bias = random(5)
        result = gemmcrowd.linear(device(random(2, 0)), device(random(5, 0)), device(bias), "relu")
        assert_array_equal(result.get(), [np.maximum(bias, 0)] * 2)

    def test_what_does_not_fit_is_refused_with_its_cause(self):
        x, rows, floats = device(random(2, 64)), device(quantized("q4_0", 3, 64)[0]), device(random(3, 64))
        for error, cause, arguments, weight_type in [
            (TypeError, "needs a weight_type", (x, rows), None),
            (ValueError, "none of f16", (x, rows), "q5_1"),
            (ValueError, "68 bytes", (x, rows), "q8_0"),
            (ValueError, "blocks of 32", (x[:, :40], rows), "q4_0"),
            (TypeError, "must be uint8", (x, floats), "q4_0"),
            (TypeError, "multiply float32", (device(random(2, 64, dtype=np.float16)), rows), "q4_0"),
            (ValueError, "3 outputs", (x, floats, device(random(4))), None),
            (ValueError, "63 inputs", (x[:, :63], floats), None),
            (ValueError, "activation", (x, floats, None, "tanh"), None),
            (TypeError, "must be a pyopencl", (x, rows.get().tobytes()), "q4_0"),
            (TypeError, "must be real", (x.astype(np.complex64), floats.astype(np.complex64)), None),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(error, cause):
                gemmcrowd.linear(*arguments, weight_type=weight_type)


if __name__ == "__main__":
    unittest.main()
