"""Loading a file of weights into `segment_anything`'s modules."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from segment_anything import sam_model_registry

from sam3d.errors import Sam3dError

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


def load_network(path: Path, expected_size: str | None = None) -> Any:
    """A float32 `Sam` on the CPU, of the size that the file's shapes show."""
    try:
        if path.suffix.lower() == ".safetensors":
            weights = load_file(path)
        else:
            weights = torch.load(path, map_location="cpu", weights_only=True)
        if "vision_encoder.pos_embed" in weights:
            weights = {_official_name(name): value for name, value in weights.items()}
        size = _SIZE_BY_WIDTH[weights["image_encoder.pos_embed"].shape[-1]]
        with torch.device("meta"):
            sam = sam_model_registry[size]()
        sam.load_state_dict(weights, assign=True)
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
            f"{path} is damaged, or is not the plain weights of SAM ViT-B, ViT-L or ViT-H. "
            "Delete it and download it again, or give an official .pth or .safetensors file."
        ) from error
    if expected_size not in (None, size):
        raise Sam3dError(f"{path} holds {size}, not {expected_size}. Rename or remove it.")
    return sam.float().requires_grad_(False)


def _official_name(name: str) -> str:
    for pattern, replacement in _FROM_TRANSFORMERS:
        name = re.sub(pattern, replacement, name)
    return name
