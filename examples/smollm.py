"""Generates text with SmolLM2-135M-Instruct. Every matrix product runs on an OpenCL device, through gemmcrowd.

    pip install gguf huggingface_hub ml_dtypes safetensors "tokenizers>=1"
    python examples/smollm.py --weights q4_0 --compare "What is a matrix?"

PYOPENCL_CTX chooses the device. To keep this short, all between the products runs in numpy on the host, and the copies
to and fro and Python itself take most of a token's time.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import gemmcrowd
import gguf
import ml_dtypes
import numpy as np
import pyopencl as cl
from huggingface_hub import hf_hub_download
from pyopencl.array import to_device
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WeightType = Literal["bf16", "q8_0", "q4_0"]
Activation = Literal["silu"] | None
Linear = Callable[[np.ndarray, str, Activation], np.ndarray]
Matmul = Callable[[np.ndarray, np.ndarray], np.ndarray]

CONFIG = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_text())
TENSORS = {name.removeprefix("model."): x for name, x in load_file(hf_hub_download(MODEL, "model.safetensors")).items()}
HEAD = CONFIG["hidden_size"] // CONFIG["num_attention_heads"]
assert all(x.dtype == ml_dtypes.bfloat16 for x in TENSORS.values())


def on_device(weights: dict[str, np.ndarray], weight_type: WeightType) -> tuple[Linear, Matmul]:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    uploaded = {name: to_device(queue, rows) for name, rows in weights.items()}
    print(f"{queue.device.name}, with {sum(rows.nbytes for rows in weights.values()) / 1e6:.0f} MB of {weight_type}")

    def linear(x: np.ndarray, name: str, activation: Activation) -> np.ndarray:
        return gemmcrowd.linear(to_device(queue, x), uploaded[name], None, activation, weight_type=weight_type).get()

    def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return gemmcrowd.matmul(*(to_device(queue, np.ascontiguousarray(x)) for x in (a, b))).get()

    return linear, matmul


def in_numpy(weights: dict[str, np.ndarray], encoding: gguf.GGMLQuantizationType) -> tuple[Linear, Matmul]:
    def linear(x: np.ndarray, name: str, activation: Activation) -> np.ndarray:
        y: np.ndarray = x @ gguf.quants.dequantize(weights[name], encoding).T
        return y / (1 + np.exp(-y)) if activation else y

    return linear, np.matmul


def normalized(x: np.ndarray, name: str) -> np.ndarray:
    scale = TENSORS[f"{name}.weight"].astype(np.float32)
    return np.asarray(x / np.sqrt((x * x).mean(-1, keepdims=True) + CONFIG["rms_norm_eps"]) * scale)


def rotated(x: np.ndarray, positions: np.ndarray) -> np.ndarray:
    angles = np.outer(positions, CONFIG["rope_theta"] ** -(np.arange(0, HEAD, 2) / HEAD))
    cos, sin, (first, second) = np.cos(angles), np.sin(angles), np.split(x, 2, axis=-1)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1, dtype=np.float32)


class Model:
    def __init__(self, linear: Linear, matmul: Matmul) -> None:
        self.linear, self.matmul, self.length = linear, matmul, 0
        empty = np.empty((CONFIG["num_key_value_heads"], 1, 0, HEAD), np.float32)
        self.cache = [(empty, empty)] * CONFIG["num_hidden_layers"]

    def attention(self, x: np.ndarray, layer: int, positions: np.ndarray) -> np.ndarray:
        """Its arrays are [key-value head][query head in that group][token][feature]."""
        name, (keys, values) = f"layers.{layer}.self_attn", self.cache[layer]
        projected = (self.linear(x, f"{name}.{part}_proj.weight", None) for part in "qkv")
        q, k, v = (y.reshape(len(x), len(keys), -1, HEAD).transpose(1, 2, 0, 3) for y in projected)
        keys, values = np.concatenate([keys, rotated(k, positions)], 2), np.concatenate([values, v], 2)
        self.cache[layer] = keys, values
        scores = self.matmul(rotated(q, positions), keys.swapaxes(2, 3)) / HEAD**0.5
        scores[..., positions[:, None] < np.arange(keys.shape[2])] = -np.inf
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = self.matmul(shares / shares.sum(-1, keepdims=True), values)
        return self.linear(mixed.transpose(2, 0, 1, 3).reshape(x.shape).copy(), f"{name}.o_proj.weight", None)

    def logits(self, tokens: list[int]) -> np.ndarray:
        """Those of the token that follows these, which follow all earlier ones."""
        x = TENSORS["embed_tokens.weight"][tokens].astype(np.float32)
        positions, self.length = self.length + np.arange(len(tokens)), self.length + len(tokens)
        for layer in range(len(self.cache)):
            name = f"layers.{layer}"
            x += self.attention(normalized(x, f"{name}.input_layernorm"), layer, positions)
            y = normalized(x, f"{name}.post_attention_layernorm")
            gate = self.linear(y, f"{name}.mlp.gate_proj.weight", "silu")
            up = self.linear(y, f"{name}.mlp.up_proj.weight", None)
            x += self.linear(gate * up, f"{name}.mlp.down_proj.weight", None)
        return self.linear(normalized(x[-1], "norm"), "embed_tokens.weight", None)


def main() -> None:
    parser = argparse.ArgumentParser(description="Generates text with " + MODEL)
    parser.add_argument("prompt", nargs="?", default="What is a matrix?")
    parser.add_argument("--weights", choices=["bf16", "q8_0", "q4_0"], default="q8_0")
    parser.add_argument("--tokens", type=int, default=64, help="the most to generate")
    parser.add_argument("--compare", action="store_true", help="compare the first logits with numpy's")
    options = parser.parse_args()

    encoding = gguf.GGMLQuantizationType[options.weights.upper()]
    matrices = ((name, x.astype(np.float32)) for name, x in TENSORS.items() if x.ndim == 2)
    weights = {name: gguf.quants.quantize(x, encoding) for name, x in matrices}
    tokenizer = Tokenizer.from_pretrained(MODEL).compile()
    prompt = tokenizer.encode(f"<|im_start|>user\n{options.prompt}<|im_end|>\n<|im_start|>assistant\n").ids

    model = Model(*on_device(weights, options.weights))
    logits = model.logits(prompt)
    if options.compare:
        expected = Model(*in_numpy(weights, encoding)).logits(prompt)
        error, largest = np.abs(logits - expected).max(), np.abs(expected).max()
        print(f"The logits differ from numpy's by at most {error:.1e}, and reach {largest:.1f}")

    answer: list[int] = []
    seconds: list[float] = []
    while len(answer) < options.tokens and logits.argmax() != CONFIG["eos_token_id"]:
        answer.append(int(logits.argmax()))
        start = time.perf_counter()
        logits = model.logits(answer[-1:])
        seconds.append(time.perf_counter() - start)
    print(tokenizer.decode(answer))
    # The median leaves out the few tokens that had to build a kernel.
    if seconds:
        print(f"{1 / np.median(seconds):.1f} tokens a second")


if __name__ == "__main__":
    main()
