"""SigLIP 2's text encoder, in NumPy: importing torch would take ten times as long as a query."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from sam3d.common.arrays import Array

LAYERS, HEADS, WIDTH, EPSILON = 12, 12, 768, 1e-6
"""The shape of both of the model's transformers."""
_TOKENS, _PADDING, _END = 64, 0, 1


def map_weights(path: Path, prefix: str) -> dict[str, Array]:
    """The float32 tensors under `prefix` in a safetensors file, read only where they are used.

    The safetensors package would copy them, and half of the file is rows for other words.
    """
    file = np.memmap(path, np.uint8, "c").view(np.ndarray)
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    return {
        name.removeprefix(prefix): np.ndarray(
            entry["shape"], "<f4", file, start + entry["data_offsets"][0]
        )
        for name, entry in json.loads(file[8:start].tobytes()).items()
        if name.startswith(prefix)
    }


class TextEncoder:
    """Turns texts into features, which are compared with those of images."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        self._weights = map_weights(weights, "text_model.")
        self._tokenizer = SentencePieceProcessor(model_proto=tokenizer.read_bytes())

    def __call__(self, texts: Sequence[str]) -> Array:
        """(N, WIDTH). The model was trained on lower case, padded and with no attention mask."""
        tokens = np.full((len(texts), _TOKENS), _PADDING)
        for row, text in zip(tokens, texts, strict=True):
            pieces = self._tokenizer.encode(text.lower().encode(errors="replace"))[: _TOKENS - 1]
            row[: len(pieces) + 1] = [*pieces, _END]
        x = self._weights["embeddings.token_embedding.weight"][tokens]
        x += self._weights["embeddings.position_embedding.weight"]
        for index in range(LAYERS):
            # The feature is read from the last token, so the last layer computes no other.
            wanted = 1 if index == LAYERS - 1 else _TOKENS
            x = self._layer(x, f"encoder.layers.{index}", wanted)
        return self._linear(self._norm(x[:, -1], "final_layer_norm"), "head")

    def _layer(self, x: Array, name: str, wanted: int) -> Array:
        def heads(values: Array, part: str) -> Array:
            projected = self._linear(values, f"{name}.self_attn.{part}_proj")
            return projected.reshape(len(x), -1, HEADS, WIDTH // HEADS).swapaxes(1, 2)

        normed = self._norm(x, f"{name}.layer_norm1")
        logits = heads(normed[:, -wanted:], "q") @ heads(normed, "k").mT * (WIDTH // HEADS) ** -0.5
        attention = np.exp(logits - logits.max(axis=-1, keepdims=True))
        mixed = attention @ heads(normed, "v") / attention.sum(axis=-1, keepdims=True)
        mixed = mixed.swapaxes(1, 2).reshape(len(x), wanted, WIDTH)
        x = x[:, -wanted:] + self._linear(mixed, f"{name}.self_attn.out_proj")
        hidden = self._linear(self._norm(x, f"{name}.layer_norm2"), f"{name}.mlp.fc1")
        hidden *= 0.5 + 0.5 * np.tanh(hidden * (0.79788456 + 0.03567741 * hidden * hidden))  # GELU
        x += self._linear(hidden, f"{name}.mlp.fc2")
        return x

    def _linear(self, x: Array, name: str) -> Array:
        y: Array = x.reshape(-1, x.shape[-1]) @ self._weights[f"{name}.weight"].T
        y += self._weights[f"{name}.bias"]
        return y.reshape(*x.shape[:-1], -1)

    def _norm(self, x: Array, name: str) -> Array:
        y: Array = x - x.mean(axis=-1, keepdims=True)
        y /= np.sqrt((y * y).mean(axis=-1, keepdims=True) + EPSILON)
        y *= self._weights[f"{name}.weight"]
        y += self._weights[f"{name}.bias"]
        return y
