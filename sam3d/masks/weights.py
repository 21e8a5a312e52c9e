"""SAM's published weights: where they are, and getting them."""

import errno
import io
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sam3d.common.cleanup import clean, cleaned_by
from sam3d.common.storage import cache_folder
from sam3d.errors import Cancelled, Sam3dError
from sam3d.progress import Progress

_HUB_FILE = "model.safetensors"


@dataclass(frozen=True)
class PublishedWeights:
    """One of the sizes in which SAM is published, and where to download it."""

    title: str
    repository: str
    size_bytes: int
    official_file: str


PUBLISHED = {
    "vit_b": PublishedWeights(
        "ViT-B", "facebook/sam-vit-base", 374_979_480, "sam_vit_b_01ec64.pth"
    ),
    "vit_l": PublishedWeights(
        "ViT-L", "facebook/sam-vit-large", 1_249_428_136, "sam_vit_l_0b3195.pth"
    ),
    "vit_h": PublishedWeights(
        "ViT-H", "facebook/sam-vit-huge", 2_564_432_288, "sam_vit_h_4b8939.pth"
    ),
    "sam2.1_tiny": PublishedWeights(
        "2.1 tiny", "facebook/sam2.1-hiera-tiny", 155_908_064, "sam2.1_hiera_tiny.pt"
    ),
    "sam2.1_small": PublishedWeights(
        "2.1 small", "facebook/sam2.1-hiera-small", 184_305_280, "sam2.1_hiera_small.pt"
    ),
    "sam2.1_base_plus": PublishedWeights(
        "2.1 base-plus", "facebook/sam2.1-hiera-base-plus", 323_476_296, "sam2.1_hiera_base_plus.pt"
    ),
    "sam2.1_large": PublishedWeights(
        "2.1 large", "facebook/sam2.1-hiera-large", 897_897_416, "sam2.1_hiera_large.pt"
    ),
}


def local_weights(name: str) -> Path | None:
    """The weights of a published size, if this machine has them. Never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    for path in _local_paths(name):
        if path.is_file():
            return path
    cached = try_to_load_from_cache(PUBLISHED[name].repository, _HUB_FILE)
    return Path(cached) if isinstance(cached, str) else None


def fetch_weights(name: str, progress: Progress) -> Path:
    """The weights of a published size, downloaded if need be. Progress counts bytes."""
    if path := local_weights(name):
        return path
    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    published = PUBLISHED[name]
    task = f"Downloading SAM {published.title} ({published.size_bytes / 1e9:.1f} GB)"

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            # Some versions of the hub add options that only their own bar takes.
            counts = {name: options[name] for name in ("total", "initial") if name in options}
            super().__init__(**counts, file=io.StringIO(), disable=False)

        def update(self, n: int = 1) -> None:
            self.n += n
            progress(task, self.n, self.total or published.size_bytes)

    progress(task, 0, published.size_bytes)
    # The Xet client reports from threads of its own, where `Cancelled` would be lost.
    before, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    discard = partial(_discard_partial_downloads, Path(constants.HF_HUB_CACHE), name)
    clean(discard)  # those of a process that was killed
    try:
        with cleaned_by(discard):
            return Path(hf_hub_download(published.repository, _HUB_FILE, tqdm_class=Bar))
    except Cancelled:
        raise
    except Exception as error:  # The hub's network errors share no narrower class.
        raise Sam3dError(_download_failure(name, error)) from error
    finally:
        constants.HF_HUB_DISABLE_XET = before


def _discard_partial_downloads(hub_cache: Path, name: str) -> None:
    """A download that is still under way holds its blob's lock, and stays."""
    import filelock

    repository = f"models--{PUBLISHED[name].repository.replace('/', '--')}"
    for path in (hub_cache / repository / "blobs").glob("*.incomplete"):
        lock = hub_cache / ".locks" / repository / f"{path.name.partition('.')[0]}.lock"
        with suppress(filelock.Timeout), filelock.FileLock(lock, timeout=0):
            path.unlink(missing_ok=True)


def _local_paths(name: str) -> tuple[Path, Path]:
    folder = cache_folder() / "weights"
    return folder / f"{name}.safetensors", folder / PUBLISHED[name].official_file


def _download_failure(name: str, error: Exception) -> str:
    from huggingface_hub import constants

    published = PUBLISHED[name]
    start = f"Cannot download SAM {published.title} ({published.size_bytes / 1e9:.1f} GB)"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
        return (
            f"{start} into {constants.HF_HUB_CACHE}: {error.strerror}. "
            "Free some space, or set HF_HOME to another folder."
        )
    safetensors, official = _local_paths(name)
    return (
        f"{start}: Hugging Face cannot be reached, or the transfer broke off. Try again, or get "
        f"https://huggingface.co/{published.repository}/resolve/main/{_HUB_FILE} elsewhere and "
        f"save it as {safetensors}. The official {official.name} in that folder works too, as "
        "does --model FILE."
    )
