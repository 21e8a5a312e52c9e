"""A model's files from the Hugging Face hub, with progress and cancelling."""

import errno
import io
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sam3d.common.cleanup import clean, cleaned_by
from sam3d.errors import Cancelled, Sam3dError
from sam3d.progress import Progress


@dataclass(frozen=True)
class HubFile:
    """One file of a published model."""

    title: str
    """For messages, with the size of the download."""
    repository: str
    name: str
    size_bytes: int
    own_path: Path
    """Where a user with no network can put it."""

    def find(self) -> Path | None:
        """The file, if this machine has it. Never uses the network."""
        if self.own_path.is_file():
            return self.own_path
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.repository, self.name)
        return Path(cached) if isinstance(cached, str) else None

    def download(self, progress: Progress, other_remedy: str = "") -> Path:
        """Into the hub's own cache. Progress counts bytes."""
        from huggingface_hub import constants, hf_hub_download
        from tqdm import tqdm  # type: ignore[import-untyped]

        task, size_bytes = f"Downloading {self.title}", self.size_bytes

        class Bar(tqdm):  # type: ignore[misc]
            def __init__(self, **options: Any) -> None:
                # Some versions of the hub add options that only their own bar takes.
                counts = {name: options[name] for name in ("total", "initial") if name in options}
                super().__init__(**counts, file=io.StringIO(), disable=False)

            def update(self, n: int = 1) -> None:
                self.n += n
                progress(task, self.n, self.total or size_bytes)

        progress(task, 0, size_bytes)
        # The Xet client reports from threads of its own, where `Cancelled` would be lost.
        before, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
        discard = partial(_discard_partial_downloads, Path(constants.HF_HUB_CACHE), self.repository)
        clean(discard)  # those of a process that was killed
        try:
            with cleaned_by(discard):
                return Path(hf_hub_download(self.repository, self.name, tqdm_class=Bar))
        except Cancelled:
            raise
        except Exception as error:  # The hub's network errors share no narrower class.
            raise Sam3dError(self._failure(error, other_remedy)) from error
        finally:
            constants.HF_HUB_DISABLE_XET = before

    def _failure(self, error: Exception, other_remedy: str) -> str:
        from huggingface_hub import constants

        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            return (
                f"Cannot download {self.title} into {constants.HF_HUB_CACHE}: {error.strerror}. "
                "Free some space, or set HF_HOME to another folder."
            )
        return (
            f"Cannot download {self.title}: Hugging Face cannot be reached, or the transfer broke "
            f"off. Try again, or get https://huggingface.co/{self.repository}/resolve/main/"
            f"{self.name} elsewhere and save it as {self.own_path}. {other_remedy}"
        ).strip()


def _discard_partial_downloads(hub_cache: Path, repository: str) -> None:
    """A download that is still under way holds its blob's lock, and stays."""
    import filelock

    folder = f"models--{repository.replace('/', '--')}"
    for path in (hub_cache / folder / "blobs").glob("*.incomplete"):
        lock = hub_cache / ".locks" / folder / f"{path.name.partition('.')[0]}.lock"
        with suppress(filelock.Timeout), filelock.FileLock(lock, timeout=0):
            path.unlink(missing_ok=True)
