"""Loading a file of weights into the modules of SAM or SAM 2.1."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from segment_anything import sam_model_registry

from sam3d.errors import Sam3dError
from sam3d.masks.inference.sam2_modules import CONFIGS, Sam2

_SIZE_BY_WIDTH = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}
_FROM_TRANSFORMERS = (
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (r"\.mask_embed\.conv1", ".mask_downscaling.0"),
    (r"\.mask_embed\.layer_norm1", ".mask_downscaling.1"),
    (r"\.mask_embed\.conv2", ".mask_downscaling.3"),
    (r"\.mask_embed\.layer_norm2", ".mask_downscaling.4"),
    (r"\.mask_embed\.conv3", ".mask_downscaling.6"),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"\.layer_norm", ".norm"),
    (r"encoder\.point_embed\.", "encoder.point_embeddings."),
    (r"(head|mlps\.\d)\.layers\.0", r"\1.layers.1"),
    (r"\.proj_in", ".layers.0"),
    (r"\.proj_out", ".layers.2"),
    (
        r"^(shared_image_embedding|prompt_encoder\.shared_embedding)\..*",
        "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix",
    ),
)
_SAM2_FROM_TRANSFORMERS = (
    (r"^vision_encoder\.backbone", "image_encoder.trunk"),
    (r"(convs\.\d)", r"\1.conv"),
    (r"mlp\.proj_in", "mlp.lin1"),
    (r"mlp\.proj_out", "mlp.lin2"),
    (r"\.o_proj", ".out_proj"),
    (r"^no_memory_embedding", "no_mem_embed"),
    *_FROM_TRANSFORMERS,
)
_SAM2_FROM_OFFICIAL = (
    (r"^sam_", ""),
    (r"mlp\.layers\.0", "mlp.lin1"),
    (r"mlp\.layers\.1", "mlp.lin2"),
)


def load_network(path: Path, expected_size: str | None = None) -> Any:
    """A float32 `Sam` or `Sam2` on the CPU, of the size that the file's shapes show."""
    weights: Any
    try:
        if path.suffix.lower() == ".safetensors":
            weights = load_file(path)
        else:
            weights = torch.load(path, map_location="cpu", weights_only=True)
        weights = weights.get("model", weights)
        is_sam2 = "no_mem_embed" in weights or "no_memory_embedding" in weights
        size, sam = _load_sam2(weights) if is_sam2 else _load_sam(weights)
    except (
        OSError,
        AttributeError,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
        SafetensorError,
        pickle.UnpicklingError,
    ) as error:
        raise Sam3dError(
            f"{path} is damaged, or is not the plain weights of SAM or SAM 2.1. "
            "Delete it and download it again, or give an official .pth, .pt or .safetensors file."
        ) from error
    if expected_size not in (None, size):
        raise Sam3dError(f"{path} holds {size}, not {expected_size}. Rename or remove it.")
    return sam.float().requires_grad_(False)


def _load_sam(weights: dict[str, Any]) -> tuple[str, Any]:
    if "vision_encoder.pos_embed" in weights:
        weights = _renamed(weights, _FROM_TRANSFORMERS)
    size = _SIZE_BY_WIDTH[weights["image_encoder.pos_embed"].shape[-1]]
    with torch.device("meta"):
        sam = sam_model_registry[size]()
    sam.load_state_dict(weights, assign=True)
    return size, sam


def _load_sam2(weights: dict[str, Any]) -> tuple[str, Any]:
    if "no_memory_embedding" in weights:
        weights = _renamed(weights, _SAM2_FROM_TRANSFORMERS)
        for label, row in enumerate(weights["prompt_encoder.point_embeddings.weight"]):
            weights[f"prompt_encoder.point_embeddings.{label}.weight"] = row[None]
    else:
        weights = _renamed(weights, _SAM2_FROM_OFFICIAL)
    depth = sum(name.endswith("attn.qkv.weight") for name in weights)
    size = {sum(config.depths): name for name, config in CONFIGS.items()}[depth]
    with torch.device("meta"):
        sam = Sam2(CONFIGS[size])
    sam.load_state_dict({name: weights[name] for name in sam.state_dict()}, assign=True)
    return size, sam


def _renamed(weights: dict[str, Any], rules: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    names = "\n".join(weights)
    for pattern, replacement in rules:
        names = re.sub(pattern, replacement, names, flags=re.MULTILINE)
    return dict(zip(names.split("\n"), weights.values(), strict=True))
