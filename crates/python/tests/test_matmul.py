"""The installed package against numpy, on the first OpenCL device. Small whole numbers make every product exact."""

import json
import os
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gemmcrowd
import numpy as np
import pyopencl as cl
from numpy import s_
from numpy.testing import assert_array_equal
from pyopencl.array import Array, to_device
from pyopencl.tools import ImmediateAllocator, MemoryPool, SVMAllocator, SVMPool

CONTEXT = cl.Context(cl.get_platforms()[0].get_devices()[:1])
QUEUE = cl.CommandQueue(CONTEXT)
RANDOM = np.random.default_rng(1)


class Pair:
    """The same view of the same numbers, on the host and on the device."""

    def __init__(self, shape, view=lambda array: array, dtype=np.float32, queue=QUEUE):
        values = RANDOM.integers(-3, 4, shape)
        if np.issubdtype(dtype, np.complexfloating):
            values = values + 1j * RANDOM.integers(-3, 4, shape)
        self.whole_host = np.array(values, dtype)
        self.whole_device = to_device(queue, self.whole_host)
        self.host, self.device = view(self.whole_host), view(self.whole_device)


def sliced(index):
    return lambda array: array[index]


def transposed(*axes):
    return lambda array: array.transpose(axes or None)


def restrided(shape, strides):
    """A view by hand, with strides in elements."""

    def view(array):
        in_bytes = tuple(stride * array.dtype.itemsize for stride in strides)
        if isinstance(array, np.ndarray):
            return np.lib.stride_tricks.as_strided(array, shape, in_bytes)
        return Array(array.queue, shape, array.dtype, data=array.base_data, strides=in_bytes)

    return view


class Products(unittest.TestCase):
    def check(self, a, b, out=None):
        expected = np.matmul(a.host, b.host)
        if out is None:
            got = gemmcrowd.matmul(a.device, b.device)
            self.assertEqual((got.shape, got.dtype), (expected.shape, expected.dtype))
            assert_array_equal(got.get(), expected)
        else:
            self.assertIs(gemmcrowd.matmul(a.device, b.device, out=out.device), out.device)
            out.host[...] = expected
            out.device.finish()
            assert_array_equal(out.whole_device.get(), out.whole_host)

    def test_every_dtype_in_place_and_through_a_copy(self):
        for dtype in (np.float16, np.float32, np.float64, np.complex64, np.complex128):
            with self.subTest(dtype):
                self.check(Pair((5, 7), dtype=dtype), Pair((14, 12), sliced(s_[::2, ::2]), dtype))

    def test_transposed_views(self):
        for a in (Pair((5, 7)), Pair((7, 5), transposed())):
            for b in (Pair((7, 6)), Pair((6, 7), transposed())):
                self.check(a, b)

    def test_slices(self):
        for index in (s_[2:7, 3:10], s_[:10:2, :7], s_[:5, ::2], s_[6:1:-1, :7], s_[:5, 8:1:-1]):
            with self.subTest(index):
                self.check(Pair((12, 14), sliced(index)), Pair((7, 6)))

    def test_a_row_that_is_repeated_by_a_stride_of_zero(self):
        self.check(Pair(7, restrided((5, 7), (0, 1))), Pair((7, 6)))

    def test_vectors(self):
        for a, b in (((7,), (7, 6)), ((5, 7), (7,)), ((7,), (7,)), ((7,), (3, 7, 6)), ((3, 5, 7), (7,))):
            with self.subTest((a, b)):
                self.check(Pair(a), Pair(b))
        self.check(Pair((5, 7)), Pair((7, 6), sliced(s_[:, 2])))
        self.check(Pair((5, 7)), Pair(7), Pair((5, 6), sliced(s_[:, 2])))

    def test_batches_are_broadcast(self):
        for a, b in (((3,), (3,)), ((3,), ()), ((), (2, 3)), ((2, 1), (1, 3)), ((4, 1, 3), (2, 1)), ((1,), (1, 1))):
            with self.subTest((a, b)):
                self.check(Pair((*a, 5, 7)), Pair((*b, 7, 6)))

    def test_batches_that_are_sliced_reversed_or_permuted(self):
        b = Pair((2, 3, 7, 6))
        self.check(Pair((4, 5, 5, 7), sliced(s_[::2, 1:4])), b)
        self.check(Pair((4, 5, 7), sliced(s_[3:0:-1])), b)
        self.check(Pair((2, 5, 3, 7), transposed(0, 2, 1, 3)), b)
        self.check(Pair((5, 7, 3), transposed(2, 0, 1)), b)

    def test_out_may_be_any_view_and_nothing_else_is_written(self):
        a, b = Pair((3, 5, 7)), Pair((7, 6))
        self.check(a, b, Pair((3, 5, 6)))
        self.check(a, b, Pair((3, 6, 5), transposed(0, 2, 1)))
        self.check(a, b, Pair((5, 3, 6), transposed(1, 0, 2)))
        self.check(a, b, Pair((4, 8, 9), sliced(s_[3:0:-1, 1:6, 2:8])))
        self.check(a, b, Pair((3, 10, 12), sliced(s_[:, ::2, ::2])))

    def test_out_may_be_a_factor(self):
        a = Pair((90, 90))
        self.check(a, a, a)

    def test_out_may_be_a_sub_buffer_of_a_factor(self):
        a = Pair((90, 90))
        part = a.device.base_data.get_sub_region(0, a.device.nbytes)
        out = gemmcrowd.matmul(a.device, a.device, Array(QUEUE, (90, 90), np.float32, data=part))
        assert_array_equal(out.get(), a.host @ a.host)

    def test_empty_arrays(self):
        self.check(Pair((0, 7)), Pair((7, 6)))
        self.check(Pair((0, 5, 7)), Pair((7, 6)))
        self.check(Pair((5, 0)), Pair((0, 6)), Pair((5, 6)))

    def test_it_waits_for_the_arrays_events_in_a_queue_that_is_out_of_order(self):
        queue = cl.CommandQueue(CONTEXT, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
        a, b, late = Pair((5, 7), queue=queue), Pair((7, 6), queue=queue), Pair((5, 7))
        gate = cl.UserEvent(CONTEXT)
        a.device.add_event(cl.enqueue_copy(queue, a.device.data, late.device.data, wait_for=[gate]))
        product = gemmcrowd.matmul(a.device, b.device)
        gate.set_status(cl.command_execution_status.COMPLETE)
        assert_array_equal(product.get(), late.host @ b.host)

    def test_arrays_from_a_memory_pool(self):
        pool = MemoryPool(ImmediateAllocator(QUEUE))
        a, b = Pair((5, 7)).host, Pair((14, 12)).host
        pooled_a, pooled_b = (to_device(QUEUE, array, allocator=pool) for array in (a, b))
        product = gemmcrowd.matmul(pooled_a, pooled_b[::2, ::2])
        self.assertIs(product.allocator, pool)
        assert_array_equal(product.get(), a @ b[::2, ::2])

    def test_arrays_in_shared_virtual_memory(self):
        allocator = SVMAllocator(CONTEXT, queue=QUEUE)
        for source in (allocator, SVMPool(allocator)):
            host = Pair((6, 6)).host
            shared = to_device(QUEUE, host, allocator=source)
            assert_array_equal(gemmcrowd.matmul(shared, shared).get(), host @ host)
            assert_array_equal(gemmcrowd.matmul(shared, shared, out=shared).get(), host @ host)

    def test_alpha_and_beta(self):
        for dtype, alpha, beta in ((np.float32, 2, np.float32(-0.5)), (np.complex64, 1 - 2j, 3j), (np.float32, 0, 2)):
            a, b = Pair((5, 5), dtype=dtype), Pair((5, 5), dtype=dtype)
            assert_array_equal(gemmcrowd.matmul(a.device, b.device, alpha=alpha).get(), alpha * a.host @ b.host)
            for out in (Pair((5, 5), dtype=dtype), Pair((10, 10), sliced(s_[::2, ::2]), dtype), a):
                with self.subTest((dtype, alpha, out.host.strides)):
                    gemmcrowd.matmul(a.device, b.device, out.device, alpha=alpha, beta=beta)
                    out.host[...] = alpha * a.host @ b.host + beta * out.host
                    assert_array_equal(out.whole_device.get(), out.whole_host)

    def test_no_number_of_calls_into_one_out_blocks(self):
        queue = cl.CommandQueue(CONTEXT)
        a, b, out = (Pair(shape, queue=queue) for shape in ((5, 7), (7, 6), (5, 6)))
        gate = cl.UserEvent(CONTEXT)
        a.device.add_event(gate)
        out.device.add_event(cl.enqueue_copy(queue, out.device.data, out.host, wait_for=[gate], is_blocking=False))
        with ThreadPoolExecutor(1) as thread:
            calls = thread.submit(lambda: [gemmcrowd.matmul(a.device, b.device, out.device, beta=1) for _ in range(40)])
            try:
                calls.result(timeout=120)
            finally:
                gate.set_status(cl.command_execution_status.COMPLETE)
        assert_array_equal(out.device.get(), out.host + 40 * a.host @ b.host)

    def test_a_batch_that_shares_a_matrix_gets_the_kernel_of_one_product(self):
        x, weight = Pair((64, 1, 48)), Pair((80, 48), transposed())
        self.check(x, weight)
        whole = gemmcrowd.describe(QUEUE, x.host.reshape(64, 48), weight.host)
        self.assertEqual((gemmcrowd.describe(QUEUE, x.device, weight.device), whole.source), (whole, "default"))

    def test_prepare_fills_the_cache_folder_that_was_set(self):
        queue = cl.CommandQueue(cl.Context(CONTEXT.devices))
        with tempfile.TemporaryDirectory() as folder:
            gemmcrowd.set_cache_folder(folder)
            try:
                gemmcrowd.prepare(queue, [(np.empty((rows, 7), "f"), np.empty((7, 6), "f")) for rows in (0, 5)])
                prepared = set(Path(folder).iterdir())
                self.check(Pair((5, 7), queue=queue), Pair((7, 6), queue=queue))
                self.assertTrue(prepared and set(Path(folder).iterdir()) == prepared)
            finally:
                gemmcrowd.set_cache_folder(Path(os.environ["GEMMCROWD_HOME"], "cache"))

    def test_a_timer_covers_all_launches_of_a_call(self):
        queue = cl.CommandQueue(CONTEXT, properties=cl.command_queue_properties.PROFILING_ENABLE)
        a, b = Pair((5, 7), queue=queue), Pair((14, 12), sliced(s_[::2, ::2]), queue=queue)
        with gemmcrowd.Timer() as timer:
            last = gemmcrowd.matmul(a.device, b.device).events[-1]
        self.assertGreater(timer.seconds(), (last.profile.end - last.profile.start) / 1e9)
        with gemmcrowd.Timer() as timer:
            gemmcrowd.matmul(a.device.with_queue(QUEUE), b.device)
        self.assertRaisesRegex(ValueError, "PROFILING_ENABLE", timer.seconds)

    def test_threads(self):
        pairs = [(Pair((5, 7)), Pair((14, 12), sliced(s_[::2, ::2]))) for _ in range(32)]
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda pair: self.check(*pair), pairs))

    def test_calls_go_on_after_a_new_table_and_after_a_release(self):
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "table.json")
            table.write_text(json.dumps({"format": 1, "models": []}))
            gemmcrowd.use_crowd_table(table)
        self.check(Pair((5, 7)), Pair((7, 6)))
        gemmcrowd.release(CONTEXT)
        self.check(Pair((5, 7)), Pair((7, 6)))


class Refusals(unittest.TestCase):
    def test_each_names_its_cause(self):
        square = Pair((4, 4)).device
        elsewhere = cl.CommandQueue(cl.Context(CONTEXT.devices))
        read_only = cl.Buffer(CONTEXT, cl.mem_flags.READ_ONLY, square.nbytes)
        for exception, words, arguments in (
            (TypeError, "b must be a pyopencl.array.Array, not ndarray", (square, np.ones((4, 4)))),
            (TypeError, "a has the dtype int32", (Pair((4, 4), dtype=np.int32).device, square)),
            (TypeError, "a is float32 and b is float64", (square, Pair((4, 4), dtype=np.float64).device)),
            (TypeError, "convert one on the host", (square, Pair((4, 4), dtype=np.float16).device)),
            (ValueError, "out is read-only", (square, square, Array(QUEUE, (4, 4), np.float32, data=read_only))),
            (ValueError, "at least one axis", (square, Pair(()).device)),
            (ValueError, "4 is not 5", (square, Pair((5, 4)).device)),
            (ValueError, "cannot be broadcast", (Pair((2, 4, 4)).device, Pair((3, 4, 4)).device)),
            (ValueError, "out has the shape", (square, square, Pair((4, 5)).device)),
            (ValueError, "in one place", (square, square, Pair(4, restrided((4, 4), (0, 1))).device)),
            (ValueError, "outside its buffer", (square, Array(QUEUE, (4, 5), np.float32, data=square.data))),
            (ValueError, "b belongs to another context", (square, Pair((4, 4), queue=elsewhere).device)),
            (ValueError, "has a queue", (square.with_queue(None), square.with_queue(None))),
            (ValueError, "is above 1048576", (Pair((2000, 1, 1, 1)).device, Pair((2000, 1, 1)).device)),
        ):
            with self.subTest(words), self.assertRaisesRegex(exception, words):
                gemmcrowd.matmul(*arguments)

    def test_scalars_and_limits_that_cannot_be_used(self):
        square = Pair((4, 4)).device
        self.assertRaisesRegex(ValueError, "needs out", gemmcrowd.matmul, square, square, beta=1)
        self.assertRaisesRegex(TypeError, "alpha is complex", gemmcrowd.matmul, square, square, alpha=1j)
        self.assertRaisesRegex(TypeError, "alpha must be a number", gemmcrowd.matmul, square, square, alpha="2")
        self.assertRaisesRegex(TypeError, "a must be an array", gemmcrowd.describe, QUEUE, (4, 4), square)
        self.assertRaisesRegex(ValueError, "outside 0 to", gemmcrowd.set_scratch_limit, -1)

    def test_a_missing_or_damaged_table(self):
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "table.json")
            self.assertRaises(FileNotFoundError, gemmcrowd.use_crowd_table, table)
            table.write_text("{")
            self.assertRaisesRegex(ValueError, "it is no table", gemmcrowd.use_crowd_table, table)


if __name__ == "__main__":
    unittest.main()
