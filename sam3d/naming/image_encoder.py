"""SigLIP 2's image encoder, in torch."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from sam3d.common.arrays import Array, Colors
from sam3d.naming.text_encoder import EPSILON, HEADS, LAYERS, WIDTH, map_weights

_PATCH_PIXELS = 16


class ImageEncoder:
    """Turns square pictures into features, which are compared with those of texts."""

    def __init__(self, weights: Path, device: str, precision: str) -> None:
        self._device, self._dtype = device, getattr(torch, precision)
        self._weights = {
            name: torch.from_numpy(values).to(device, self._dtype)
            for name, values in map_weights(weights, "vision_model.").items()
        }
        for kind in ("weight", "bias"):  # The pooling head stores its three projections as one.
            parts = self._weights[f"head.attention.in_proj_{kind}"].chunk(3)
            for part, values in zip("qkv", parts, strict=True):
                self._weights[f"head.attention.{part}_proj.{kind}"] = values

    @torch.inference_mode()
    def __call__(self, pictures: Colors) -> Array:
        """(N, WIDTH) from (N, 224, 224, 3) RGB."""
        pixels = torch.from_numpy(pictures).to(self._device).permute(0, 3, 1, 2) / 127.5 - 1
        embedding = self._pair("embeddings.patch_embedding")
        x = functional.conv2d(pixels.to(self._dtype), *embedding, stride=_PATCH_PIXELS)
        # The sum stays in float32, or the rounding of every layer would add up.
        x = x.flatten(2).mT.contiguous().float()
        x += self._weights["embeddings.position_embedding.weight"]
        for name in (f"encoder.layers.{index}" for index in range(LAYERS)):
            normed = self._norm(x, f"{name}.layer_norm1")
            x += self._attend(normed, normed, f"{name}.self_attn")
            x += self._mlp(self._norm(x, f"{name}.layer_norm2"), f"{name}.mlp")
        probe = self._weights["head.probe"].expand(len(x), -1, -1)
        x = self._attend(probe, self._norm(x, "post_layernorm"), "head.attention").float()
        x += self._mlp(self._norm(x, "head.layernorm"), "head.mlp")
        return x[:, 0].cpu().numpy()

    def _attend(self, queries: Tensor, tokens: Tensor, name: str) -> Tensor:
        q, k, v = (
            self._linear(x, f"{name}.{part}_proj").view(*x.shape[:2], HEADS, -1).transpose(1, 2)
            for part, x in zip("qkv", (queries, tokens, tokens), strict=True)
        )
        mixed = functional.scaled_dot_product_attention(q, k, v)
        return self._linear(mixed.transpose(1, 2).flatten(2), f"{name}.out_proj")

    def _mlp(self, x: Tensor, name: str) -> Tensor:
        hidden = functional.gelu(self._linear(x, f"{name}.fc1"), approximate="tanh")
        return self._linear(hidden, f"{name}.fc2")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, *self._pair(name))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x.to(self._dtype), (WIDTH,), *self._pair(name), EPSILON)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
