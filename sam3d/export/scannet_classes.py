"""From an instance's name to its class in ScanNet's benchmark."""

from sam3d.scans.model import Scan
from sam3d.scans.truth.classes import BENCHMARK_CLASSES, find_label_map, read_label_map

NO_CLASS = 1
"""None of the benchmark's classes. Class-agnostic evaluations give everything this one."""

_KINDS = {
    "cabinet": ("kitchen cabinet", "file cabinet"),
    "bed": ("mattress",),
    "chair": ("armchair", "office chair"),
    "sofa": ("couch",),
    "table": ("coffee table", "side table"),
    "door": ("door frame",),
    "picture": ("poster",),
    "otherfurniture": ("trash can", "recycling bin", "bench", "ottoman", "wardrobe", "piano"),
}
"""The names of the default list that are kinds of a benchmark class."""


def benchmark_ids(scan: Scan) -> dict[str, int]:
    """NYU40 ids by normal name. ScanNet's label map, if the scan has it, knows many more names."""
    ids = {name: number for number, name in BENCHMARK_CLASSES.items()}
    ids |= {kind: ids[name] for name, kinds in _KINDS.items() for kind in kinds}
    if file := scan.options.label_map or (scan.truth and find_label_map(scan.truth)):
        ids |= read_label_map(file).nyu40.of_label
    return {name: number for name, number in ids.items() if number in BENCHMARK_CLASSES}
