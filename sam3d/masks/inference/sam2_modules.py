"""The weights of SAM 2.1's image model, as modules under the official names.

The prompt encoder and the mask decoder are `segment_anything`'s, with one more token and two
projections. The parts for video are left out. `hiera` and `decoder` hold the arithmetic.
"""

from dataclasses import dataclass
from typing import Any

import torch
from segment_anything.modeling import MaskDecoder, PromptEncoder, TwoWayTransformer
from torch import nn


@dataclass(frozen=True)
class HieraConfig:
    """One size of the Hiera encoder. Width and heads are the first stage's, and then double."""

    width: int
    heads: int
    depths: tuple[int, int, int, int]
    global_blocks: tuple[int, int, int]
    windows: tuple[int, int, int, int] = (8, 4, 14, 7)
    position_side: int = 7


CONFIGS = {
    "sam2.1_tiny": HieraConfig(96, 1, (1, 2, 7, 2), (5, 7, 9)),
    "sam2.1_small": HieraConfig(96, 1, (1, 2, 11, 2), (7, 10, 13)),
    "sam2.1_base_plus": HieraConfig(112, 2, (2, 3, 16, 3), (12, 16, 20), position_side=14),
    "sam2.1_large": HieraConfig(144, 2, (2, 6, 36, 4), (23, 33, 43), (8, 4, 16, 8)),
}


class Sam2(nn.Module):
    """SAM 2.1 for single images."""

    def __init__(self, config: HieraConfig) -> None:
        super().__init__()
        width, side = config.width, config.position_side
        trunk = _group(
            patch_embed=_group(proj=nn.Conv2d(3, width, 7, stride=4, padding=3)),
            pos_embed=nn.Parameter(torch.empty(1, width, side, side)),
            pos_embed_window=nn.Parameter(torch.empty(1, width, 8, 8)),
            blocks=_blocks(config),
        )
        convs = nn.ModuleList(_group(conv=nn.Conv2d(width << i, 256, 1)) for i in (3, 2, 1, 0))
        self.image_encoder = _group(trunk=trunk, neck=_group(convs=convs))
        self.no_mem_embed = nn.Parameter(torch.empty(1, 1, 256))
        self.prompt_encoder = PromptEncoder(256, (64, 64), (1024, 1024), mask_in_chans=16)
        transformer = TwoWayTransformer(depth=2, embedding_dim=256, num_heads=8, mlp_dim=2048)
        self.mask_decoder = decoder = MaskDecoder(transformer_dim=256, transformer=transformer)
        decoder.iou_prediction_head.sigmoid_output = True
        decoder.obj_score_token = nn.Embedding(1, 256)
        decoder.conv_s0, decoder.conv_s1 = nn.Conv2d(256, 32, 1), nn.Conv2d(256, 64, 1)


def _blocks(config: HieraConfig) -> nn.ModuleList:
    """A later stage's first block halves the grid, within the previous stage's windows."""
    blocks = nn.ModuleList()
    for stage, depth in enumerate(config.depths):
        width = config.width << stage
        for index in range(depth):
            pools = stage > 0 and index == 0
            before = width // 2 if pools else width
            blocks.append(
                _group(
                    norm1=nn.LayerNorm(before, 1e-6),
                    attn=_group(qkv=nn.Linear(before, 3 * width), proj=nn.Linear(width, width)),
                    norm2=nn.LayerNorm(width, 1e-6),
                    mlp=_group(lin1=nn.Linear(width, 4 * width), lin2=nn.Linear(4 * width, width)),
                    proj=nn.Linear(before, width) if pools else None,
                    heads=config.heads << stage,
                    window=0
                    if len(blocks) in config.global_blocks
                    else config.windows[stage - pools],
                )
            )
    return blocks


def _group(**parts: Any) -> Any:
    module = nn.Module()
    for name, part in parts.items():
        setattr(module, name, part)
    return module
