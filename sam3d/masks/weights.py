"""SAM's published weights: where they are, and getting them."""

from dataclasses import dataclass
from pathlib import Path

from sam3d.common.downloads import HubFile
from sam3d.common.storage import cache_folder
from sam3d.progress import Progress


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
    file = _hub_file(name)
    official = file.own_path.with_name(PUBLISHED[name].official_file)
    return official if official.is_file() and not file.own_path.is_file() else file.find()


def fetch_weights(name: str, progress: Progress) -> Path:
    """The weights of a published size, downloaded if need be. Progress counts bytes."""
    official = PUBLISHED[name].official_file
    remedy = f"The official {official} in that folder works too, as does --model FILE."
    return local_weights(name) or _hub_file(name).download(progress, remedy)


def _hub_file(name: str) -> HubFile:
    published = PUBLISHED[name]
    return HubFile(
        f"SAM {published.title} ({published.size_bytes / 1e9:.1f} GB)",
        published.repository,
        "model.safetensors",
        published.size_bytes,
        cache_folder() / "weights" / f"{name}.safetensors",
    )
