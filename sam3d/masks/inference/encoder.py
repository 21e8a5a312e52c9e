"""SAM's image encoder, with the same arithmetic arranged as a few large matrix products.

Products run in the chosen precision. The residual stream, where rounding would build up from
block to block, stays in float32.
"""

from collections.abc import Callable
from typing import Any

import torch
from segment_anything.utils.transforms import ResizeLongestSide
from torch import Tensor
from torch.nn import functional

from sam3d.common.arrays import Colors
from sam3d.masks.inference.embedding import Embedding
from sam3d.masks.inference.logits_to_rle import plan_resize

GRID = 64
"""Patches along each side of the padded image."""
_CPU_QUERIES = 512
_CPU_TOKENS = 1024


class Encoder:
    """SAM's image encoder. It converts the weights of a `Sam` in place."""

    def __init__(self, sam: Any, dtype: torch.dtype) -> None:
        self._sam = sam
        self._dtype = dtype
        for block in sam.image_encoder.blocks:
            block.attn.to(dtype)
            block.mlp.to(dtype)

    def __call__(self, image: Colors, poll: Callable[[], None]) -> Embedding:
        """The features of an HWC RGB image, which SAM scales to 1,024 pixels and pads."""
        module = self._sam.image_encoder
        resized = ResizeLongestSide(module.img_size).apply_image(image)
        pixels = torch.from_numpy(resized).to(self._sam.device).permute(2, 0, 1)[None]
        x = (module.patch_embed(self._sam.preprocess(pixels)) + module.pos_embed)[0].contiguous()
        tokens = x.view(GRID * GRID, -1)
        for block in module.blocks:
            poll()
            x += _attention(block.attn, block.norm1(x).to(self._dtype), block.window_size)
            for part in tokens.split(_CPU_TOKENS if x.is_cpu else len(tokens)):
                part += block.mlp(block.norm2(part).to(self._dtype))
        patches = module.neck(x.permute(2, 0, 1)[None])[0].permute(1, 2, 0).contiguous()
        height, width = resized.shape[:2]
        rows, columns = plan_resize(height, image.shape[0]), plan_resize(width, image.shape[1])
        return Embedding(patches, (height, width), rows, columns)


def _attention(attn: Any, x: Tensor, window: int) -> Tensor:
    """Self-attention of the 64×64×C patches within square windows; 0 means one window."""
    side = window or GRID
    count = -(-GRID // side)
    heads = attn.num_heads
    out = x.new_empty(count * side, count * side, x.shape[-1])
    for top in range(0, GRID, side):
        qkv = attn.qkv(x[top : top + side])
        if window:
            # SAM pads with zeros before this projection, which turns them into its bias.
            padded = attn.qkv.bias.repeat(side, count * side, 1)
            padded[: len(qkv), :GRID] = qkv
            qkv = padded
        q, k, v = qkv.view(side, count, side, 3, heads, -1).permute(3, 1, 4, 0, 2, 5)
        q, k = _with_positions(attn, q, k)
        mixed = _attend(q, k, v.reshape(count * heads, side * side, -1))
        mixed = mixed.view(count, heads, side, side, -1).permute(2, 0, 3, 1, 4)
        out[top : top + side].view(mixed.shape).copy_(mixed)
    projected: Tensor = attn.proj(out[:GRID, :GRID].contiguous())
    return projected


def _with_positions(attn: Any, q: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
    """Lengthen queries and keys so that their product includes the relative-position bias.

    A query gains its bias towards each row and each column; a key gains one-hot codes of its own.
    Both come as windows×heads×side×side×depth and leave as batch×tokens×length.
    """
    side = q.shape[2]
    place = torch.arange(side, device=q.device)
    offsets = place[:, None] - place + side - 1
    q = q.flatten(0, 1)
    k = k.flatten(0, 1)

    def centred(table: Tensor) -> Tensor:
        return table[offsets] - table[offsets].mean(1, keepdim=True)

    # Softmax ignores a shift that all keys share, and smaller logits lose less to rounding.
    k = k - k.mean((1, 2), keepdim=True)
    to_rows = torch.einsum("byxc,ykc->byxk", q, centred(attn.rel_pos_h))
    to_columns = torch.einsum("byxc,xkc->byxk", q, centred(attn.rel_pos_w))
    codes = torch.eye(side, dtype=q.dtype, device=q.device).expand(len(q), side, side, side)
    spare = q.new_zeros(()).expand(*q.shape[:3], -(q.shape[3] + 2 * side) % 8)
    return (
        torch.cat([q, to_rows, to_columns, spare], -1).flatten(1, 2),
        torch.cat([k.mul_(attn.scale), codes.transpose(1, 2), codes, spare], -1).flatten(1, 2),
    )


def _attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    if q.is_cuda:
        return functional.scaled_dot_product_attention(q[None], k[None], v[None], scale=1)[0]
    if q.shape[1] <= _CPU_QUERIES:
        return (q @ k.mT).softmax(-1) @ v
    if not q.is_cpu:
        # On MPS, a product written into a slice with `out=` is wrong (PyTorch issue 104832).
        return torch.stack([(a @ b.T).softmax(-1) @ c for a, b, c in zip(q, k, v, strict=True)])
    out = torch.empty_like(v)
    for head in range(len(q)):
        keys = k[head].T.contiguous()
        for queries, part in zip(
            torch.split(q[head], _CPU_QUERIES), torch.split(out[head], _CPU_QUERIES), strict=True
        ):
            torch.mm((queries @ keys).softmax(-1), v[head], out=part)
    return out
