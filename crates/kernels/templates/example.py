"""Runs plan.json on random matrices and checks the product. Needs numpy and pyopencl.

PYOPENCL_CTX chooses the device.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

folder = Path(__file__).parent
plan = json.loads((folder / "plan.json").read_text())
problem = plan["problem"]
m, n, k, batch = problem["m"], problem["n"], problem["k"], problem.get("batch", 1)
dtype = np.dtype({"h": "f2", "s": "f4", "d": "f8", "c": "c8", "z": "c16"}[problem["precision"]])
scalar = np.promote_types(dtype, np.float32).type
rng = np.random.default_rng(0)


def operand(rows: int, columns: int, transpose: str) -> tuple[np.ndarray, np.ndarray]:
    """A random matrix for each product, and their elements in the order in which they are stored."""
    real, imaginary = rng.uniform(-1, 1, (2, batch, rows, columns))
    matrix = (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)
    # NumPy's order is that of rows, so a column-major matrix is its transpose.
    stored = {"n": matrix.swapaxes(1, 2), "t": matrix, "c": matrix.conj()}[transpose]
    return matrix.astype(np.promote_types(dtype, np.float64)), stored.flatten()


context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, (folder / plan["source"]).read_text()).build(plan["options"])
if plan["build"] == "ptx-sm90a":
    ptx = program.binaries[0].replace(b"//@", b"").replace(b".target sm_90", b".target sm_90a")
    program = cl.Program(context, context.devices[:1], [ptx]).build()

a, stored_a = operand(m, k, problem["trans"][0])
b, stored_b = operand(k, n, problem["trans"][1])
stored_c = np.full(batch * m * n, np.nan, dtype)
buffers = {name: cl.Buffer(context, cl.mem_flags.READ_WRITE, size) for name, size in plan["scratch"].items()}
for name, data in {"a": stored_a, "b": stored_b, "c": stored_c}.items():
    buffers[name] = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)

makers = {"int": np.int32, "scalar": {"alpha": scalar(1), "beta": scalar(0)}.get, "buffer": buffers.get}
for launch in plan["launches"]:
    args = [makers[kind](value) for arg in launch["args"] for kind, value in arg.items()]
    cl.Kernel(program, launch["kernel"])(queue, launch["global"], launch["local"], *args)
cl.enqueue_copy(queue, stored_c, buffers["c"])

expected = a @ b
error = np.linalg.norm(stored_c.reshape((batch, n, m)).swapaxes(1, 2) - expected) / np.linalg.norm(expected)
is_right = error < float(np.finfo(dtype).eps) + 4 * float(np.finfo(scalar).eps) * k**0.5
print(f"{context.devices[0].name}: relative error {error:.1e}, {'right' if is_right else 'WRONG'}")
sys.exit(0 if is_right else 1)
