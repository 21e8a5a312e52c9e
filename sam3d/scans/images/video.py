"""A video's frames as images, found by seeking."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sam3d.common.arrays import Array
from sam3d.scans.errors import Unusable
from sam3d.scans.images.files import Size, file_identity, require_size
from sam3d.scans.images.image_cache import decoded

if TYPE_CHECKING:
    from av.container import InputContainer


@dataclass(frozen=True)
class VideoFrame:
    """The frame of a video at `time`, in the stream's units. `start` is its key frame's time."""

    path: Path
    time: int
    start: int
    frame_size: Size

    def identity(self) -> str:
        return f"{file_identity(self.path)}|{self.time}"

    def size(self) -> Size:
        return self.frame_size

    def values(self) -> Array:
        return decoded(f"video|{self.identity()}", self._decode)

    def colors(self) -> Array:
        return self.values().copy()

    def _decode(self) -> Array:
        with _opened(self.path) as video:
            stream = video.streams.video[0]
            video.seek(self.start, stream=stream)
            for frame in video.decode(stream):
                if frame.pts == self.time:
                    return frame.to_ndarray(format="rgb24")
        raise Unusable(f"{self.path} is damaged: a frame cannot be decoded. Copy it again.")


def video_frames(path: Path) -> list[VideoFrame]:
    """Every whole frame in order, without decoding any."""
    with _opened(path) as video:
        stream = video.streams.video[0]
        size = stream.codec_context.width, stream.codec_context.height
        require_size(size, path)
        packets = [
            (packet.pts, packet.is_keyframe)
            for packet in video.demux(stream)
            if packet.pts is not None and not packet.is_corrupt
        ]
    frames: list[VideoFrame] = []
    for time, is_key in sorted(packets):
        start = time if is_key or not frames else frames[-1].start
        frames.append(VideoFrame(path, time, start, size))
    return frames


@contextmanager
def _opened(path: Path) -> Iterator["InputContainer"]:
    import av

    container = "matroska" if path.suffix.lower() == ".mkv" else "mp4"
    # An edit list may hide the first frame, which would shift every colour by one.
    options = {"ignore_editlist": "1"} if container == "mp4" else {}
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container, options=options) as video,
        ):
            yield video
    except (av.FFmpegError, OSError, ValueError, IndexError, AttributeError) as error:
        raise Unusable(f"{path} is truncated, damaged or no video. Copy it again.") from error
