"""SigLIP 2's published files: where they are, and getting them."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sam3d.common.downloads import HubFile
from sam3d.common.storage import atomic_path, cache_folder
from sam3d.errors import Sam3dError
from sam3d.progress import Progress

TITLE, REPOSITORY = "SigLIP 2", "google/siglip2-base-patch16-224"
_SIZES = {"model.safetensors": 1_500_800_904, "tokenizer.model": 4_241_003}
DOWNLOAD_SIZE = f"{sum(_SIZES.values()) / 1e9:.1f} GB"


class ModelFiles(NamedTuple):
    """The files that the encoders are made from."""

    weights: Path
    tokenizer: Path


def is_downloaded() -> bool:
    """Never uses the network."""
    return all(file.find() for file in _hub_files())


def fetch_files(progress: Progress, tell: Callable[[str], object]) -> ModelFiles:
    """They are downloaded if need be. Progress counts bytes."""
    if not is_downloaded():
        tell(f"Names and search need {TITLE}, whose {DOWNLOAD_SIZE} are now downloaded, once.")
    paths = []
    for file in _hub_files():
        paths.append(path := file.find() or file.download(progress))
        if path.stat().st_size != file.size_bytes:
            raise Sam3dError(
                f"{path.resolve()} is not the whole {file.name} of {REPOSITORY}. "
                "Delete it, and it is downloaded again."
            )
        if path != file.own_path:  # Asking the hub where a file is takes longer than a query.
            with suppress(Sam3dError), atomic_path(file.own_path) as link:
                link.symlink_to(path.absolute())
    return ModelFiles(*paths)


def _hub_files() -> list[HubFile]:
    folder, title = cache_folder() / "weights" / "siglip2", f"{TITLE} ({DOWNLOAD_SIZE})"
    return [HubFile(title, REPOSITORY, name, size, folder / name) for name, size in _SIZES.items()]
