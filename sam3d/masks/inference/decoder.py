"""SAM's mask decoder for many single-point prompts on one image.

A prompt has 7 tokens against 4,096 image positions, so each projection of the image is folded into
the tokens instead. Tokens stay in float32; the image side runs in the chosen precision.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sam3d.masks.inference import fused
from sam3d.masks.inference.embedding import Embedding

_HEADS = 8
_OUTPUTS = [-7, -5, -4, -3]
"""The tokens that are read at the end: predicted IoU, then the three nested masks."""


@dataclass(frozen=True)
class Decoded:
    """The decoder's output for B prompts: B×3 predicted IoUs, and what `Decoder.logits` needs."""

    predicted_iou: Tensor
    mask_tokens: Tensor
    image: Tensor


class Decoder:
    """SAM's mask decoder for one image's embedding, with all that its prompts share precomputed."""

    def __init__(self, sam: Any, embedding: Embedding, dtype: torch.dtype) -> None:
        self._module = module = sam.mask_decoder
        self._dtype: torch.dtype = dtype
        self._fused = embedding.patches.is_cpu and dtype == torch.bfloat16
        self._grid = grid = len(embedding.patches)
        self._used = rows, columns = embedding.rows.patches, embedding.columns.patches
        image = embedding.patches.flatten(0, 1) + sam.prompt_encoder.no_mask_embed.weight
        position = sam.prompt_encoder.pe_layer((grid, grid)).flatten(1).T
        outputs = [module.iou_token, module.mask_tokens]
        outputs = [module.obj_score_token, *outputs] if embedding.skips else outputs
        self._outputs = torch.cat([tokens.weight for tokens in outputs])
        self._image = image.to(dtype)

        def shared(projection: Callable[[Tensor], Tensor], x: Tensor, centre: bool) -> Tensor:
            x = projection(x)
            x = x - x.mean(0) if centre else x
            return x.T.reshape(_HEADS, -1, len(x)).to(dtype).contiguous()

        # The first layer sees the same image for every prompt; later ones share only positions.
        first, second = module.transformer.layers
        self._values = shared(first.cross_attn_token_to_image.v_proj, image, False).mT.contiguous()
        self._shared: dict[Any, Tensor] = {}
        for layer, x in ((first, image + position), (second, position)):
            to_image, to_token = layer.cross_attn_token_to_image, layer.cross_attn_image_to_token
            self._shared[to_image] = shared(to_image.k_proj, x, True)
            self._shared[to_token] = shared(to_token.q_proj, x, False)
        final = module.transformer.final_attn_token_to_image
        self._shared[final] = shared(final.k_proj, position, True)

        # A 2×2 transposed convolution of stride 2 is a linear map to four sub-pixels.
        grow, _, _, grow_again, _ = module.output_upscaling
        self._grow = [
            (conv.weight.permute(2, 3, 1, 0).flatten(0, 2).to(dtype), conv.bias.repeat(4).to(dtype))
            for conv in (grow, grow_again)
        ]
        self._skips: tuple[Tensor, Tensor] | None = None
        if embedding.skips:
            fine, finest = (skip.to(dtype) for skip in embedding.skips)
            fine = fine.view(grid, 2, grid, 2, 64)[:rows, :, :columns].transpose(1, 2)
            finest = finest.view(grid, 2, 2, grid, 2, 2, 32)[:rows, :, :, :columns]
            finest = finest.permute(2, 5, 6, 0, 3, 1, 4)
            self._skips = fine.reshape(-1, 256), finest.reshape(128, -1)

    def __call__(self, points: Tensor) -> Decoded:
        """Run the two-way transformer on B×2×256 embedded prompts."""
        module = self._module
        tokens = prompt = torch.cat([self._outputs.expand(len(points), -1, -1), points], 1)
        image: Tensor | None = None
        for layer in module.transformer.layers:
            if layer.skip_first_layer_pe:
                tokens = layer.self_attn(tokens, tokens, tokens)
            else:
                tokens = tokens + layer.self_attn(tokens + prompt, tokens + prompt, tokens)
            tokens = layer.norm1(tokens)
            seen = self._read(layer.cross_attn_token_to_image, tokens + prompt, image)
            tokens = layer.norm2(tokens + seen)
            tokens = layer.norm3(tokens + layer.mlp(tokens.to(layer.mlp.lin1.weight.dtype)))
            update = self._write(layer.cross_attn_image_to_token, tokens + prompt, tokens, image)
            image = self._image if image is None else image
            if self._fused:
                image = fused.add_and_normalise(update, image, layer.norm4)
            else:
                image = _normalise(update.add_(image), layer.norm4)
        assert image is not None
        tokens, prompt = tokens[:, _OUTPUTS], prompt[:, _OUTPUTS]
        seen = self._read(module.transformer.final_attn_token_to_image, tokens + prompt, image)
        tokens = module.transformer.norm_final_attn(tokens + seen)
        return Decoded(module.iou_prediction_head(tokens[:, 0])[:, 1:], tokens[:, 1:], image)

    def logits(self, decoded: Decoded, wanted: Tensor) -> Tensor:
        """N×4·rows×4·columns logits of the masks flagged in `wanted` (B×3), in that order.

        Only the rows and columns of patches that the image needs are upscaled, not the padding.
        """
        heads = self._module.output_hypernetworks_mlps[1:]
        filters = torch.stack([head(decoded.mask_tokens[:, i]) for i, head in enumerate(heads)], 1)
        rows, columns = self._used
        image = decoded.image.view(-1, self._grid, self._grid, 256)[:, :rows, :columns]
        norm = self._module.output_upscaling[1]
        if self._fused:
            return fused.upscale(image, self._grow, self._skips, norm, filters, wanted)
        chosen = wanted.any(1).nonzero()[:, 0]
        image, filters, wanted, count = image[chosen], filters[chosen], wanted[chosen], len(chosen)
        x = functional.linear(image.flatten(1, 2), *self._grow[0])
        if self._skips:
            x += self._skips[0]
        x = functional.linear(
            functional.gelu(_normalise(x.view(count, -1, 64), norm)), *self._grow[1]
        )
        if self._skips:
            x += self._skips[1].T
        x = functional.gelu(x)
        each_sub_pixel = torch.einsum("bmc,st->bscmt", filters, torch.eye(4, device=x.device))
        x = x @ each_sub_pixel.reshape(count, 128, 12).to(x.dtype)
        x = x.view(count, rows, columns, 2, 2, 3, 2, 2).permute(0, 5, 1, 3, 6, 2, 4, 7)
        return x[wanted].reshape(-1, 4 * rows, 4 * columns)

    def _scores(self, attn: Any, projection: Any, tokens: Tensor, image: Tensor | None) -> Tensor:
        """B×heads×T×4096 logits of B×T×heads×16 `tokens` against the image under `projection`."""
        batch, count, _, depth = tokens.shape
        tokens = tokens * depth**-0.5
        by_head = tokens.permute(2, 0, 1, 3).reshape(_HEADS, -1, depth).to(self._dtype)
        scores = torch.bmm(by_head, self._shared[attn])
        scores = scores.view(_HEADS, batch, count, -1).transpose(0, 1)
        if image is None:
            return scores
        folded = torch.einsum("bthd,hdc->bhtc", tokens, projection.weight.view(_HEADS, depth, -1))
        own = torch.bmm(folded.flatten(1, 2).to(self._dtype), image.mT)
        return own.view(scores.shape).add_(scores)

    def _read(self, attn: Any, queries: Tensor, image: Tensor | None) -> Tensor:
        """What the tokens gather from the image."""
        batch, count, _ = queries.shape
        scores = self._scores(attn, attn.k_proj, _split(attn.q_proj(queries)), image)
        if image is None:
            seen = scores.transpose(0, 1).flatten(1, 2).softmax(-1) @ self._values
            seen = seen.view(_HEADS, batch, count, -1).permute(1, 2, 0, 3).flatten(2).float()
        else:
            mean = (scores.flatten(1, 2).softmax(-1) @ image).view(batch, _HEADS, count, -1)
            weight = attn.v_proj.weight.unflatten(0, (_HEADS, -1))
            seen = torch.einsum("bhtc,hdc->bthd", mean.float(), weight).flatten(2)
            seen = seen + attn.v_proj.bias
        gathered: Tensor = attn.out_proj(seen)
        return gathered

    def _write(self, attn: Any, keys: Tensor, values: Tensor, image: Tensor | None) -> Tensor:
        """What the image gathers from the tokens."""
        keys = _split(attn.k_proj(keys))
        # Softmax ignores a shift that all keys share, and smaller logits lose less to rounding.
        scores = self._scores(attn, attn.q_proj, keys - keys.mean(1, keepdim=True), image)
        weight = attn.out_proj.weight.unflatten(1, (_HEADS, -1))
        values = torch.einsum("bthd,chd->bhtc", _split(attn.v_proj(values)), weight)
        values = (values + attn.out_proj.bias / _HEADS).flatten(1, 2).to(self._dtype)
        return torch.bmm(scores.softmax(2).flatten(1, 2).mT, values)


def _normalise(x: Tensor, norm: Any) -> Tensor:
    weight, bias = norm.weight.to(x.dtype), norm.bias.to(x.dtype)
    return functional.layer_norm(x, x.shape[-1:], weight, bias, norm.eps)


def _split(x: Tensor) -> Tensor:
    return x.view(*x.shape[:2], _HEADS, -1)
