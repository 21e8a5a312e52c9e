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
from sam3d.masks.inference.int8 import Int8Linear
from sam3d.masks.inference.logits_to_rle import plan_stretch

_MEAN = (123.675, 116.28, 103.53)
_DEVIATION = (58.395, 57.12, 57.375)
_CPU_TOKENS = 512
"""A CPU takes about this many tokens through a whole block at once, which stays in its cache."""
_CPU_SCORES = 1 << 19


class HieraEncoder:
    """SAM 2.1's image encoder, which takes the blocks out of the `Sam2` that it is given.

    With `int8`, the products of the last two stages, which are most of the work, run in int8.
    """

    def __init__(
        self, sam: Any, device: torch.device, dtype: torch.dtype, size: int, int8: bool
    ) -> None:
        self._sam, self._size = sam, size
        trunk = sam.image_encoder.trunk
        third_width = 4 * trunk.pos_embed.shape[1]
        self._blocks = [
            _Block(block.to(device), dtype, int8 and block.attn.qkv.in_features >= third_width)
            for block in trunk.blocks
        ]
        del trunk.blocks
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
        for block in self._blocks:
            poll()
            if block.shortcut:
                stages.append(x)
            x = block(x)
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


class _Block:
    """One transformer block. One with a `shortcut` halves the grid and doubles the width."""

    def __init__(self, module: Any, dtype: torch.dtype, int8: bool) -> None:
        def layer(linear: Any, activate: bool = False) -> Callable[[Tensor], Tensor]:
            if int8:
                return Int8Linear(linear, activate)
            linear.to(dtype)
            if activate:
                return lambda x: functional.gelu(linear(x.to(dtype)))
            return lambda x: linear(x.to(dtype))

        self._dtype, self._heads, self._window = dtype, module.heads, module.window
        self._norm1, self._norm2 = module.norm1, module.norm2
        qkv, width = module.attn.qkv, module.attn.proj.in_features
        scale = (width // module.heads) ** -0.5
        scales = torch.where(torch.arange(3 * width, device=qkv.bias.device) < width, scale, 1)
        qkv.weight.data, qkv.bias.data = qkv.weight * scales[:, None], qkv.bias * scales
        # SAM pads with zeros before this projection, which turns them into its bias.
        self._padding = qkv.bias.to(dtype, copy=True)
        self._qkv, self._proj = layer(qkv), layer(module.attn.proj)
        self._lin1, self._lin2 = layer(module.mlp.lin1, True), layer(module.mlp.lin2)
        self.shortcut = module.proj and layer(module.proj)

    def __call__(self, x: Tensor) -> Tensor:
        """The output for G×G×C tokens, which may be written over them."""
        grid = len(x)
        side = self._window or grid
        rows = side * max(_CPU_TOKENS // (side * grid), 1) if x.is_cpu else grid
        strips = [self._strip(strip, side) for strip in torch.split(x, rows)]
        return torch.cat(strips) if self.shortcut else x

    def _strip(self, x: Tensor, side: int) -> Tensor:
        normalised = self._norm1(x)
        if self.shortcut:
            x = _pool(self.shortcut(normalised)).float()
        mixed = self._attention(self._qkv(normalised), side)
        x += self._proj(mixed[: x.shape[0], : x.shape[1]])
        tokens = x.view(-1, x.shape[-1])
        for part in torch.split(tokens, _CPU_TOKENS if x.is_cpu else len(tokens)):
            part += self._lin2(self._lin1(self._norm2(part)))
        return x

    def _attention(self, qkv: Tensor, side: int) -> Tensor:
        """Self-attention within square windows, of H×W tokens padded to whole windows."""
        height, width, _ = qkv.shape
        down, across = -(-height // side), -(-width // side)
        if height % side or width % side:
            padded = self._padding.repeat(down * side, across * side, 1)
            padded[:height, :width] = qkv
            qkv = padded

        def in_windows(x: Tensor) -> Tensor:
            length = len(x) // down
            x = x.view(down, length, across, length, self._heads, -1).permute(0, 2, 4, 1, 3, 5)
            return x.new_empty(x.shape, dtype=self._dtype).copy_(x).flatten(3, 4).flatten(0, 2)

        q, k, v = qkv.chunk(3, -1)
        if self.shortcut:
            q, side = _pool(q), side // 2
        mixed = _attend(in_windows(q), in_windows(k), in_windows(v))
        mixed = mixed.reshape(down, across, self._heads, side, side, -1).permute(0, 3, 1, 4, 2, 5)
        return mixed.reshape(down * side, across * side, -1)


def _attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Attention of B×N×D tensors. In bfloat16 on a CPU, plain products beat the fused one."""
    if not (q.is_cpu and q.dtype == torch.bfloat16):
        return functional.scaled_dot_product_attention(q[None], k[None], v[None], scale=1)[0]
    out = torch.empty_like(q)
    batch = max(_CPU_SCORES // (q.shape[1] * k.shape[1]), 1)
    for start in range(0, len(q), batch):
        some = slice(start, start + batch)
        for top in range(0, q.shape[1], _CPU_TOKENS):
            scores = q[some, top : top + _CPU_TOKENS] @ k[some].mT
            out[some, top : top + _CPU_TOKENS] = scores.softmax(-1) @ v[some]
    return out
