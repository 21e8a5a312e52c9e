"""What an image encoder hands to the mask decoder."""

from dataclasses import dataclass

from torch import Tensor

from sam3d.masks.inference.logits_to_rle import Resize


@dataclass(frozen=True)
class Embedding:
    """One image's features, and where its pixels lie among them."""

    patches: Tensor
    """G×G×256, in float32."""
    extent: tuple[int, int]
    """The image's height and width in pixels of the network's input. The rest is padding."""
    rows: Resize
    columns: Resize
    """From the decoder's logits to the image's pixels."""
    skips: tuple[Tensor, Tensor] | None = None
    """SAM 2.1's finer features, which join the upscaling: 2G×2G×64 and 4G×4G×32."""
