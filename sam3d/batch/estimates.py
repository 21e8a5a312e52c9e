"""How long masks will take on this machine, under the present options and under each preset."""

from dataclasses import dataclass

from sam3d.masks.source import MaskModel, MaskSource, open_source
from sam3d.presets import FAST, PAPER, SLOW_SECONDS, Preset, preset_of
from sam3d.scans.frame_choice import frames_for_surface
from sam3d.scans.limits import THIN_ABOVE_FRAMES
from sam3d.scans.model import Scan
from sam3d.scans.rendered.coverage import view_scale

_SAMPLED_FRAMES = 24


@dataclass(frozen=True)
class Estimate:
    """The work of computing the masks of some frames, none of which the cache has."""

    model: MaskModel
    frame_count: int

    @property
    def seconds(self) -> float:
        return self.model.seconds_per_frame * self.frame_count

    @property
    def is_slow(self) -> bool:
        return self.seconds > SLOW_SECONDS

    def __str__(self) -> str:
        model, count = self.model, self.frame_count
        work = "per frame" if count == 1 else f"for {count} frames"
        download = f", after a download of {gigabytes(model.download_bytes)}"
        return (
            f"{model.title} on {model.device} in {model.precision} takes about "
            f"{duration(self.seconds)} {work}{download if model.download_bytes else ''}. "
            f"{model.device_note}"
        ).strip()


def estimate_preset(scan: Scan, preset: Preset) -> Estimate:
    """For the scan as it would be opened with this preset, and without a folder of masks."""
    options = scan.options.changed(**preset.under({"masks": None}, {})[0])
    model = open_source(options).running_model
    assert model
    count = frames_for_surface(scan, options)
    if scan.is_rendered and not options.views:
        scale = view_scale(options.room_views) / view_scale(scan.options.room_views)
        count = min(round(count * scale), THIN_ABOVE_FRAMES)
    elif scan.options.masks and not (options.frames or options.room_frames):
        count = min(scan.total_frames, THIN_ABOVE_FRAMES)  # also the frames without masks
    return Estimate(model, count)


def fast_advice(scan: Scan, estimate: Estimate) -> str:
    """A sentence that names `fast`, if `paper` is in use and `estimate` is long. Else empty."""
    if preset_of(scan.options) is not PAPER or not estimate.is_slow:
        return ""
    fast = estimate_preset(scan, FAST)
    download = fast.model.download_bytes
    after = f", after a download of {gigabytes(download)}" if download else ""
    return f"With --preset fast it takes about {duration(fast.seconds)}{after}."


def is_slow_to_mask(scan: Scan, source: MaskSource) -> bool:
    """Whether the masks that the cache lacks would take long, judging by a sample of frames."""
    model = source.running_model
    if not model or not Estimate(model, len(scan.frames)).is_slow:
        return False
    sample = scan.frames[:: -(-len(scan.frames) // _SAMPLED_FRAMES)]
    return Estimate(model, len(scan.frames) * len(source.missing(sample)) // len(sample)).is_slow


def duration(seconds: float) -> str:
    if seconds < 99:
        return f"{seconds:.2g} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def gigabytes(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:.1f} GB"
