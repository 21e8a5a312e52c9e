"""SAM 2.1's image encoder, at any input size that is a multiple of 32.

Products run in the chosen precision, and the residual stream stays in float32.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sam3d.common.arrays import Colors
from sam3d.masks.inference.embedding import Embedding
from sam3d.masks.inference.logits_to_rle import plan_stretch

_MEAN = (123.675, 116.28, 103.53)
_DEVIATION = (58.395, 57.12, 57.375)


class HieraEncoder:
    """SAM 2.1's image encoder. It converts the weights of a `Sam2` in place."""

    def __init__(self, sam: Any, dtype: torch.dtype, size: int) -> None:
        self._sam, self._dtype, self._size = sam, dtype, size
        trunk = sam.image_encoder.trunk
        for block in trunk.blocks:
            for part in (block.attn, block.mlp, block.proj):
                if part is not None:
                    part.to(dtype)
        position = functional.interpolate(trunk.pos_embed, size // 4, mode="bicubic")
        position += trunk.pos_embed_window.tile(1, 1, size // 32, size // 32)
        trunk.register_buffer("position", position[0].permute(1, 2, 0).contiguous())
        sam.prompt_encoder.input_image_size = size, size

    def __call__(self, image: Colors, poll: Callable[[], None]) -> Embedding:
        """The features of an HWC RGB image, which SAM 2.1 stretches to a square."""
        sam, size = self._sam, self._size
        trunk = sam.image_encoder.trunk
        pixels = torch.tensor(image)[None].permute(0, 3, 1, 2)
        pixels = functional.interpolate(pixels, size, mode="bilinear", antialias=True)
        pixels = pixels.to(trunk.position.device).float()
        pixels -= pixels.new_tensor(_MEAN)[:, None, None]
        pixels /= pixels.new_tensor(_DEVIATION)[:, None, None]
        x = (trunk.patch_embed.proj(pixels)[0].permute(1, 2, 0) + trunk.position).contiguous()
        stages = []
        for block in trunk.blocks:
            poll()
            normalised = block.norm1(x).to(self._dtype)
            if block.proj is not None:
                stages.append(x)
                x = _pool(block.proj(normalised)).float()
            x += _attention(block, normalised)
            x += block.mlp.lin2(functional.gelu(block.mlp.lin1(block.norm2(x).to(self._dtype))))
        coarse, middle, fine, finest = (level.conv for level in sam.image_encoder.neck.convs)
        above = _project(x, coarse).repeat_interleave(2, 0).repeat_interleave(2, 1)
        patches = _project(stages[2], middle) + above + sam.no_mem_embed
        skips = (
            _project(stages[1], fine, sam.mask_decoder.conv_s1),
            _project(stages[0], finest, sam.mask_decoder.conv_s0),
        )
        rows, columns = (plan_stretch(size // 4, side) for side in image.shape[:2])
        return Embedding(patches, (size, size), rows, columns, skips)


def _project(x: Tensor, conv: Any, then: Any = None) -> Tensor:
    """A 1×1 convolution of H×W×C features, or two of them as one."""
    weight, bias = conv.weight.flatten(1), conv.bias
    if then is not None:
        weight, bias = then.weight.flatten(1) @ weight, then.weight.flatten(1) @ bias + then.bias
    return functional.linear(x, weight, bias)


def _pool(x: Tensor) -> Tensor:
    x = torch.maximum(x[::2], x[1::2])
    return torch.maximum(x[:, ::2], x[:, 1::2])


def _attention(block: Any, x: Tensor) -> Tensor:
    """Self-attention of G×G×C tokens within the block's square windows; 0 means one window."""
    grid = len(x)
    side = block.window or grid
    count = -(-grid // side)
    qkv = block.attn.qkv(x)
    if count * side > grid:
        # SAM pads with zeros before this projection, which turns them into its bias.
        padded = block.attn.qkv.bias.repeat(count * side, count * side, 1)
        padded[:grid, :grid] = qkv
        qkv = padded
    q, k, v = qkv.chunk(3, -1)
    if block.proj is not None:
        q, grid, side = _pool(q), grid // 2, side // 2

    def in_windows(x: Tensor) -> Tensor:
        x = x.unflatten(1, (count, -1)).unflatten(0, (count, -1)).transpose(1, 2)
        return x.reshape(count * count, -1, block.heads, x.shape[-1] // block.heads).transpose(1, 2)

    mixed = functional.scaled_dot_product_attention(in_windows(q), in_windows(k), in_windows(v))
    mixed = mixed.transpose(1, 2).reshape(count, count, side, side, -1).transpose(1, 2)
    mixed = mixed.reshape(count * side, count * side, -1)
    projected: Tensor = block.attn.proj(mixed[:grid, :grid].contiguous())
    return projected
