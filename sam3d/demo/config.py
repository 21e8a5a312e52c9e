"""The settings of a generated scan, and the names of its files."""

from typing import Annotated, NamedTuple

from pydantic import Field

from sam3d.common.settings import Settings

Side = Annotated[int, Field(ge=32, le=4096)]

INTRINSICS = ("intrinsic/intrinsic_color.txt", "intrinsic/intrinsic_depth.txt")


class DemoConfig(Settings):
    """The settings of a generated scan. The defaults give the room whose masks are shipped."""

    seed: int = Field(default=0, ge=0)
    frames: int = Field(default=32, ge=1, le=100_000)
    size: tuple[Side, Side] = (640, 480)
    rooms: int = Field(default=1, ge=1, le=100)
    true_masks: bool = False

    def frames_in(self, room: int) -> range:
        return range(self.frames * room // self.rooms, self.frames * (room + 1) // self.rooms)


def frame_files(frame: int) -> tuple[str, str, str]:
    return f"color/{frame}.jpg", f"depth/{frame}.png", f"pose/{frame}.txt"


def true_mask_file(frame: int) -> str:
    return f"true_masks/{frame}.png"


class SceneFiles(NamedTuple):
    """The names of a generated scan's mesh, segments and ground truth."""

    mesh: str
    segments: str
    truth: str
    exact_segments: str
    exact_truth: str


def scene_files(name: str) -> SceneFiles:
    return SceneFiles(
        f"{name}_vh_clean_2.ply",
        f"{name}_vh_clean_2.0.010000.segs.json",
        f"{name}.aggregation.json",
        f"{name}.exact.segs.json",
        f"{name}.exact.aggregation.json",
    )
