"""Writing pictures as H.264."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sam3d.common.arrays import Array
from sam3d.progress import Progress

FRAMES_PER_SECOND = 30


def write_mp4(
    path: Path, pictures: Iterable[Array], size: tuple[int, int], count: int, progress: Progress
) -> None:
    """`pictures` are `count` RGBA arrays of `size`, an even width and height."""
    import av

    with av.open(str(path), "w", "mp4", options={"movflags": "+faststart"}) as file:
        stream = file.add_stream("libx264", FRAMES_PER_SECOND, {"crf": "18", "preset": "fast"})
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context
        (codec.width, codec.height), codec.pix_fmt = size, "yuv420p"
        # State the colour matrix that PyAV converts with, or players assume BT.709 for HD.
        codec.colorspace = 6  # BT.601
        for done, picture in enumerate(pictures):
            progress("Drawing the video", done, count)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgba")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
