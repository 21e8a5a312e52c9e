"""Choosing which SAM runs where. Nothing here imports torch."""

import hashlib
import re
from pathlib import Path

from sam3d.common.parallel import THREADS
from sam3d.errors import Sam3dError
from sam3d.mask_sources import FULL_GRID, FULL_INPUT_SIZE, SamOptions
from sam3d.masks import hardware
from sam3d.masks.hardware import recall_fact, remember_fact
from sam3d.masks.source import MaskModel
from sam3d.masks.weights import PUBLISHED, local_weights

_FLOATS = ("bfloat16", "float16", "float32")
_VIT_H_MEMORY_BYTES = {"cpu": 7 << 30, "mps": 7 << 30, "cuda": 7 << 29}
_CORE_SECONDS = {
    "vit_b": 3.0,
    "vit_l": 9.0,
    "vit_h": 16.0,
    "sam2.1_tiny": 1.2,
    "sam2.1_small": 1.5,
    "sam2.1_base_plus": 2.4,
    "sam2.1_large": 6.0,
}
_DECODER_CORE_SECONDS = 7.0
"""First guesses at the encoders' and the decoder's cost per frame, in bfloat16 and at full size."""


def choose_model(
    model: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    *,
    input_size: int | None = None,
    prompts: int | None = None,
) -> MaskModel:
    """Settle whatever is left unset from this machine's hardware.

    Another machine makes the same masks if it is given all of the choice but the device.
    The published ViT models have one input size, and ignore `input_size`.
    """
    SamOptions(input_size=input_size, prompts=prompts)
    device_note = "" if device else hardware.survey().problem
    device = (device or hardware.best_device()).lower()
    if not re.fullmatch(r"cpu|mps|cuda(:[0-9]{1,3})?", device):
        raise Sam3dError(f"There is no device {device!r}. Use cpu, cuda, cuda:N or mps.")
    on_cpu = device == "cpu"
    floats = (
        precision if precision in _FLOATS else hardware.cpu_float_type() if on_cpu else "float16"
    )
    slow = on_cpu and not (floats == "bfloat16" and hardware.has_bfloat16())
    if not model:
        roomy = hardware.memory_bytes(device) >= _VIT_H_MEMORY_BYTES[device.partition(":")[0]]
        model = "vit_h" if roomy and not slow else "vit_b"

    if size := published_size(model):
        name = key = size
        title = PUBLISHED[size].title
        download = 0 if local_weights(size) else PUBLISHED[size].size_bytes
    else:
        path = Path(model).expanduser().absolute()
        name, title, download = str(path), path.name, 0
        key, size = _identify(path)
    input_size = FULL_INPUT_SIZE if name.startswith("vit_") else input_size or FULL_INPUT_SIZE
    # Only torch can tell what a file holds, but no other model takes a smaller input.
    is_sam2 = name.startswith("sam2") or input_size < FULL_INPUT_SIZE
    has_int8 = on_cpu and is_sam2 and hardware.has_int8()
    precision = precision or ("int8" if has_int8 and slow else floats)
    if precision not in (offered := (*_FLOATS, "int8") if has_int8 else _FLOATS):
        raise Sam3dError(
            f"There is no precision {precision!r} for SAM {title} on this {device}. "
            f"Use {', '.join(offered)}."
        )
    prompts = prompts or FULL_GRID
    if (input_size, prompts) != (FULL_INPUT_SIZE, FULL_GRID):
        key += f"-{input_size}px-{prompts}"
    guess = _CORE_SECONDS[size] + _DECODER_CORE_SECONDS * prompts / FULL_GRID
    guess *= (
        (input_size / FULL_INPUT_SIZE) ** 2 * (3 if slow else 1) / (THREADS**0.85 if on_cpu else 10)
    )
    measured = recall_fact(f"rate {key} {device} {precision} {THREADS}", r"[0-9]+\.[0-9]+")
    seconds = float(measured or guess)
    return MaskModel(
        name,
        device,
        precision,
        key,
        f"SAM {title}",
        download,
        seconds,
        device_note,
        input_size,
        prompts,
    )


def published_size(model: str) -> str:
    """A published model's name, however `model` spells it; empty if it names a file."""
    size = model.lower().replace("-", "_")
    return size if size in PUBLISHED else ""


def runs_side_by_side(model: MaskModel) -> bool:
    """Whether a frame is light enough, in time and memory, for each core to take its own."""
    return model.device == "cpu" and model.input_size < FULL_INPUT_SIZE


def remember_rate(model: MaskModel, seconds_per_frame: float) -> None:
    remember_fact(
        f"rate {model.key} {model.device} {model.precision} {THREADS}", f"{seconds_per_frame:.2f}"
    )


def _identify(path: Path) -> tuple[str, str]:
    """A digest of the file, read once while it stays unchanged, and the size that it is nearest."""
    try:
        stat = path.stat()
        subject = f"digest {path} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        if not (digest := recall_fact(subject, "[0-9a-f]{32}")):
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
            remember_fact(subject, digest)
    except OSError as error:
        raise Sam3dError(
            f"Cannot read the model {path}: {error.strerror}. "
            f"Use {', '.join(PUBLISHED)}, or a .pth, .pt or .safetensors file of SAM's weights."
        ) from error
    return digest, min(PUBLISHED, key=lambda size: abs(PUBLISHED[size].size_bytes - stat.st_size))
