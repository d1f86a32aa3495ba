"""The first layers of a Llama-style decoder with a KV cache: SmolLM2-135M, or a seeded one."""

import json
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes  # noqa: F401 - it teaches NumPy the checkpoint's bfloat16
import numpy as np
import numpy.typing as npt
import onnx
import oracle
from graph import Array, Arrays, Graph, Network
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "Which part of the model went wrong first , and how far off was the final answer"
# The cache holds this many tokens, and a call adds as many.
TOKENS = 8
EPSILON = 1e-5
# The normalisation whose epsilon an export can get wrong.
ODD_NORM = "model.layers.1.post_attention_layernorm"


@dataclass
class Checkpoint:
    weights: Arrays
    layers: int
    heads: int
    cache_heads: int
    head_size: int
    rope_base: float
    tokens: list[int]


def real() -> Checkpoint:
    def read(name: str) -> str:
        return Path(hf_hub_download(MODEL, name)).read_text("utf-8")

    config = json.loads(read("config.json"))
    vocabulary = json.loads(read("tokenizer.json"))["model"]["vocab"]
    return Checkpoint(
        weights=load_file(hf_hub_download(MODEL, "model.safetensors")),
        layers=4,
        heads=config["num_attention_heads"],
        cache_heads=config["num_key_value_heads"],
        head_size=config["hidden_size"] // config["num_attention_heads"],
        rope_base=config["rope_theta"],
        tokens=[vocabulary["Ġ" + word] for word in TEXT.split()[: 2 * TOKENS]],
    )


def small() -> Checkpoint:
    random = np.random.default_rng(0)
    width, cached, inner, words, layers = 32, 16, 48, 100, 2
    weights = {"model.embed_tokens.weight": random.normal(size=(words, width))}
    for layer in range(layers):
        for name, shape in {
            "self_attn.q_proj": (width, width),
            "self_attn.k_proj": (cached, width),
            "self_attn.v_proj": (cached, width),
            "self_attn.o_proj": (width, width),
            "mlp.gate_proj": (inner, width),
            "mlp.up_proj": (inner, width),
            "mlp.down_proj": (width, inner),
        }.items():
            weights[f"model.layers.{layer}.{name}.weight"] = random.normal(0, 0.2, shape)
        for name in ("input_layernorm", "post_attention_layernorm"):
            weights[f"model.layers.{layer}.{name}.weight"] = random.uniform(0.5, 1.5, width)
    tokens = random.integers(0, words, 2 * TOKENS).tolist()
    return Checkpoint(weights, layers, 4, 2, 8, 10_000, tokens)


def with_outlier(checkpoint: Checkpoint) -> Checkpoint:
    """Makes one channel huge after the first layer, as training does to a real decoder."""
    checkpoint.weights["model.layers.0.mlp.down_proj.weight"][0] *= 500
    return checkpoint


@dataclass
class Decoder:
    """One export of a checkpoint. Like the framework's, it normalises in `norm_dtype`."""

    checkpoint: Checkpoint
    dtype: npt.DTypeLike = np.float32
    norm_dtype: npt.DTypeLike = np.float32
    dynamic: bool = False
    odd_epsilon: float = EPSILON

    def first_step(self) -> Network:
        """The call on the text's first tokens, with an empty cache that the mask hides."""
        shape = (self.checkpoint.cache_heads, TOKENS, self.checkpoint.head_size)
        return self._step(0, [np.zeros(shape)] * (2 * self.checkpoint.layers))

    def second_step(self) -> Network:
        """The call on the next tokens, with the cache that the first step leaves."""
        _, *caches = oracle.results(Decoder(self.checkpoint).first_step()).values()
        return self._step(TOKENS, [cache[:, TOKENS:] for cache in caches])

    def _step(self, position: int, caches: list[Array]) -> Network:
        size = self.checkpoint.head_size
        frequencies = self.checkpoint.rope_base ** -(np.arange(0, size, 2) / size)
        angles = np.tile(np.outer(np.arange(TOKENS) + position, frequencies), 2)
        visible = np.tri(TOKENS, 2 * TOKENS, TOKENS, dtype=bool)
        visible[:, :TOKENS] = position > 0
        floats = {
            "cos": np.cos(angles),
            "sin": np.sin(angles),
            "mask": np.where(visible, 0, -np.inf),
        } | {f"cache{index}": cache for index, cache in enumerate(caches)}
        tokens = np.array(self.checkpoint.tokens[position : position + TOKENS], np.int64)
        inputs = {name: array.astype(self.dtype) for name, array in floats.items()}
        return Network(self._export(), {"tokens": tokens} | inputs)

    def _export(self) -> onnx.ModelProto:
        g = self.graph = Graph()
        c = self.checkpoint
        past, total = ("past", "total") if self.dynamic else (TOKENS, 2 * TOKENS)
        g.input("tokens", np.int64, [TOKENS])
        g.input("cos", self.dtype, [TOKENS, c.head_size])
        g.input("sin", self.dtype, [TOKENS, c.head_size])
        g.input("mask", self.dtype, [TOKENS, total])
        for index in range(2 * c.layers):
            g.input(f"cache{index}", self.dtype, [c.cache_heads, past, c.head_size])

        x = g.node("Gather", self._weight("model.embed_tokens"), "tokens")
        caches = []
        for layer in range(c.layers):
            prefix = f"model.layers.{layer}"
            attended, keys, values = self._attend(self._norm(x, f"{prefix}.input_layernorm"), layer)
            caches += [keys, values]
            x = g.node("Add", x, attended)
            y = self._norm(x, f"{prefix}.post_attention_layernorm")
            gate = self._linear(y, f"{prefix}.mlp.gate_proj")
            gate = g.node("Mul", gate, g.node("Sigmoid", gate))
            y = g.node("Mul", gate, self._linear(y, f"{prefix}.mlp.up_proj"))
            x = g.node("Add", x, self._linear(y, f"{prefix}.mlp.down_proj"))
        return g.finish([x, *caches])

    def _weight(self, module: str, transposed: bool = False) -> str:
        self.graph.scope = module
        weight = self.checkpoint.weights[f"{module}.weight"].astype(np.float32)
        return self.graph.constant(weight.T if transposed else weight, self.dtype)

    def _linear(self, x: str, module: str) -> str:
        return self.graph.node("MatMul", x, self._weight(module, transposed=True))

    def _norm(self, x: str, module: str) -> str:
        g, scale = self.graph, self._weight(module)
        x = g.cast(x, self.norm_dtype)
        mean = g.node("ReduceMean", g.node("Mul", x, x), axes=[-1])
        epsilon = self.odd_epsilon if module == ODD_NORM else EPSILON
        root = g.node("Sqrt", g.node("Add", mean, g.constant(epsilon, self.norm_dtype)))
        return g.node("Mul", g.cast(g.node("Div", x, root), self.dtype), scale)

    def _rotate(self, x: str) -> str:
        g, size = self.graph, self.checkpoint.head_size
        low, high = (
            g.node(
                "Slice", x, g.constant([start]), g.constant([start + size // 2]), g.constant([2])
            )
            for start in (0, size // 2)
        )
        turned = g.node("Concat", g.node("Neg", high), low, axis=2)
        return g.node("Add", g.node("Mul", x, "cos"), g.node("Mul", turned, "sin"))

    def _attend(self, x: str, layer: int) -> tuple[str, str, str]:
        """The attention's result, and the caches of keys and values with the new tokens."""
        g, c = self.graph, self.checkpoint
        prefix = f"model.layers.{layer}.self_attn"

        def reshape(value: str, *shape: int) -> str:
            return g.node("Reshape", value, g.constant(shape))

        def project(name: str, heads: int) -> str:
            flat = self._linear(x, f"{prefix}.{name}")
            return g.node("Transpose", reshape(flat, TOKENS, heads, c.head_size), perm=[1, 0, 2])

        queries = self._rotate(project("q_proj", c.heads))
        keys = self._rotate(project("k_proj", c.cache_heads))
        keys = g.node("Concat", f"cache{2 * layer}", keys, axis=1)
        values = g.node("Concat", f"cache{2 * layer + 1}", project("v_proj", c.cache_heads), axis=1)

        # The heads that share a cache head are stacked as further rows of it.
        g.scope, group = prefix, c.heads // c.cache_heads
        queries = reshape(queries, c.cache_heads, group * TOKENS, c.head_size)
        scores = g.node("MatMul", queries, g.node("Transpose", keys, perm=[0, 2, 1]))
        scores = g.node("Mul", scores, g.constant(c.head_size**-0.5, self.dtype))
        scores = g.node("Add", scores, g.node("Concat", *["mask"] * group, axis=0))
        shares = g.cast(g.node("Softmax", g.cast(scores, np.float32), axis=-1), self.dtype)
        mixed = reshape(g.node("MatMul", shares, values), c.heads, TOKENS, c.head_size)
        mixed = reshape(g.node("Transpose", mixed, perm=[1, 0, 2]), TOKENS, c.heads * c.head_size)
        return self._linear(mixed, f"{prefix}.o_proj"), keys, values
