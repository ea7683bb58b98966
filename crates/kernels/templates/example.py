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
TYPES = {"h": "f2", "s": "f4", "d": "f8", "c": "c8", "z": "c16", "b": "bf16"}
WEIGHTS = {"hs": "f2", "bs": "bf16", "q8": "q8_0", "q4": "q4_0"}
c_type = TYPES.get(problem["precision"], "f4")
a_type = WEIGHTS.get(problem["precision"], c_type)
scalar = np.float32 if c_type == "bf16" else np.promote_types(c_type, np.float32).type
rng = np.random.default_rng(0)


def random_lines(count: int, length: int, kind: str) -> np.ndarray:
    """The stored columns of each product's matrix."""
    if kind in ("q8_0", "q4_0"):
        scales = rng.uniform(-0.01, 0.01, (batch, count, length // 32, 1)).astype("f2").view("u1")
        codes = rng.integers(0, 256, (batch, count, length // 32, 32 if kind == "q8_0" else 16), "u1")
        return np.concatenate([scales, codes], axis=-1)
    real, imaginary = rng.uniform(-1, 1, (2, batch, count, length))
    if kind == "bf16":
        return (real.astype("f4").view("u4") >> 16).astype("u2")
    return (real + 1j * imaginary if kind[0] == "c" else real).astype(kind)


def values(lines: np.ndarray, kind: str) -> np.ndarray:
    if kind in ("q8_0", "q4_0"):
        scales, codes = lines[..., :2].copy().view("f2").astype("f8"), lines[..., 2:]
        integers = codes.view("i1") if kind == "q8_0" else np.concatenate([codes & 15, codes >> 4], axis=-1) - 8.0
        return np.reshape(scales * integers, (*lines.shape[:2], -1))
    floats = (lines.astype("u4") << 16).view("f4") if kind == "bf16" else lines
    return floats.astype(np.promote_types(floats.dtype, np.float64))


def operand(rows: int, columns: int, transpose: str, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """A random matrix for each product, and how they are stored."""
    # NumPy's order is that of rows, so a column-major matrix is its transpose.
    lines = random_lines(columns, rows, kind) if transpose == "n" else random_lines(rows, columns, kind)
    matrix = values(lines, kind)
    return {"n": matrix.swapaxes(1, 2), "t": matrix, "c": matrix.conj()}[transpose], lines


context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, (folder / plan["source"]).read_text()).build(plan["options"])
if plan["build"] == "ptx-sm90a":
    ptx = program.binaries[0].replace(b"//@", b"").replace(b".target sm_90", b".target sm_90a")
    program = cl.Program(context, context.devices[:1], [ptx]).build()

a, stored_a = operand(m, k, problem["trans"][0], a_type)
b, stored_b = operand(k, n, problem["trans"][1], c_type)
stored_c = random_lines(n, m, c_type)
buffers = {name: cl.Buffer(context, cl.mem_flags.READ_WRITE, size) for name, size in plan["scratch"].items()}
for name, data in {"a": stored_a, "b": stored_b, "c": stored_c}.items():
    buffers[name] = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)

makers = {"int": np.int32, "scalar": {"alpha": scalar(1), "beta": scalar(0)}.get, "buffer": buffers.get}
for launch in plan["launches"]:
    args = [makers[kind](value) for arg in launch["args"] for kind, value in arg.items()]
    cl.Kernel(program, launch["kernel"])(queue, launch["global"], launch["local"], *args)
cl.enqueue_copy(queue, stored_c, buffers["c"])

expected = a @ b
error = np.linalg.norm(values(stored_c, c_type).swapaxes(1, 2) - expected) / np.linalg.norm(expected)
rounding = 2.0**-7 if c_type == "bf16" else float(np.finfo(c_type).eps)
is_right = error < rounding + 4 * float(np.finfo(scalar).eps) * k**0.5
print(f"{context.devices[0].name}: relative error {error:.1e}, {'right' if is_right else 'WRONG'}")
sys.exit(0 if is_right else 1)
