"""A script that knows only pyclblast. `scripts/clblast-conformance` runs it with our library preloaded."""

import numpy as np
import pyclblast
import pyopencl as cl
from numpy.testing import assert_array_equal
from pyopencl.array import to_device

M, N, K, BATCH = 5, 6, 7, 3
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
random = np.random.default_rng(1)


def on_device(*arrays):
    return [to_device(queue, array) for array in arrays]


for dtype in (np.float32, np.float64, np.complex64, np.complex128):
    a, b, c = (random.integers(-3, 4, (BATCH, *shape)).astype(dtype) for shape in ((M, K), (K, N), (M, N)))

    one = on_device(a[0], b[0], c[0])
    pyclblast.gemm(queue, M, N, K, *one, a_ld=K, b_ld=N, c_ld=N, alpha=2, beta=-1).wait()
    assert_array_equal(one[2].get(), 2 * a[0] @ b[0] - c[0])

    # pyclblast takes only arrays with two axes, so the matrices of a batch lie below each other.
    many = on_device(a.reshape(-1, K), b.reshape(-1, N), c.reshape(-1, N))
    strides = {"a_stride": M * K, "b_stride": K * N, "c_stride": M * N}
    pyclblast.gemmStridedBatched(queue, M, N, K, BATCH, *many, a_ld=K, b_ld=N, c_ld=N, **strides).wait()
    assert_array_equal(many[2].get().reshape(c.shape), a @ b)

# A routine that stays CLBlast's, and a product that is passed on to it.
x, y = on_device(np.ones(4, np.float32), np.ones(4, np.float32))
pyclblast.axpy(queue, 4, x, y, alpha=2).wait()
assert_array_equal(y.get(), [3] * 4)

row, column, product = on_device(np.ones((1, 4), np.float32), np.ones((4, 1), np.float32), np.zeros((1, 1), np.float32))
pyclblast.gemm(queue, 1, 1, 4, row, column, product, a_ld=(1 << 24) + 1, b_ld=1, c_ld=1).wait()
assert_array_equal(product.get(), [[4]])
print("right")
