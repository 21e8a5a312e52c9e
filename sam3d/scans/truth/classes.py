"""Class names: ScanNet's benchmark classes, its label map, and the choice of classes to score."""

import csv
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sam3d.errors import Sam3dError
from sam3d.scans.text import read_lines, read_text

LABEL_MAP_NAME = "scannetv2-labels.combined.tsv"
BENCHMARK_CLASSES = {
    3: "cabinet", 4: "bed", 5: "chair", 6: "sofa", 7: "table", 8: "door", 9: "window",
    10: "bookshelf", 11: "picture", 12: "counter", 14: "desk", 16: "curtain", 24: "refrigerator",
    28: "shower curtain", 33: "toilet", 34: "sink", 36: "bathtub", 39: "otherfurniture",
}  # fmt: skip
"""The 18 classes of ScanNet's instance benchmark, by NYU40 id."""

_SEARCHED_FOLDERS = 3
"""ScanNet's download puts the label map two folders above a scan's files."""


@dataclass(frozen=True)
class Vocabulary:
    """One numbering of classes."""

    ids: Mapping[str, int] = field(default_factory=dict)
    """By class name. A class's first name is its usual one."""
    of_label: Mapping[str, int] = field(default_factory=dict)
    """By the raw label that an annotator typed."""

    def name(self, class_id: int) -> str | None:
        return next((name for name, known in self.ids.items() if known == class_id), None)


@dataclass(frozen=True)
class LabelMap:
    """ScanNet's two vocabularies: NYU40's classes, and its own finer ones, which ScanNet200 uses.

    Without a file it knows only the benchmark's 18 names.
    """

    nyu40: Vocabulary = field(
        default_factory=lambda: Vocabulary({name: n for n, name in BENCHMARK_CLASSES.items()})
    )
    fine: Vocabulary = field(default_factory=Vocabulary)

    def knows(self, name: str) -> bool:
        return name in self.nyu40.ids or name in self.fine.ids

    def labels_of(self, names: Collection[str]) -> set[str]:
        """The raw labels of these classes.

        NYU40's chair includes office chairs and ScanNet200's does not, so a list is read in the
        vocabulary that knows more of its names. The other one supplies the rest.
        """
        vocabularies = sorted((self.nyu40, self.fine), key=lambda v: -len(v.ids.keys() & names))
        labels = set(names)
        for name in names:
            if known := next((v for v in vocabularies if name in v.ids), None):
                labels |= {label for label, n in known.of_label.items() if n == known.ids[name]}
        return labels


def normal_name(name: str) -> str:
    """The form in which names are compared."""
    return " ".join(name.replace("_", " ").casefold().split())


def find_label_map(truth: Path) -> Path | None:
    """ScanNet's label map, beside a ground truth or in the folders just above it."""
    folders = truth.absolute().parents[:_SEARCHED_FOLDERS]
    return next((path for f in folders if (path := f / LABEL_MAP_NAME).is_file()), None)


def read_label_map(path: Path) -> LabelMap:
    lines = read_text(path).splitlines()
    nyu40_ids = dict(LabelMap().nyu40.ids)
    nyu40_of, fine_of, categories = dict[str, int](), dict[str, int](), dict[str, int]()
    try:
        for row in csv.DictReader(lines, delimiter="\t", restval=""):
            if label := normal_name(row["raw_category"]):
                nyu40_of[label] = int(row["nyu40id"])
                nyu40_ids.setdefault(normal_name(row.get("nyu40class", "")), nyu40_of[label])
                if row.get("id"):
                    fine_of[label] = int(row["id"])
                    categories.setdefault(normal_name(row.get("category", "")), fine_of[label])
    except (KeyError, ValueError, csv.Error):
        nyu40_of = {}
    if not nyu40_of:
        raise Sam3dError(
            f"{path} is not ScanNet's label map, which has the tab-separated columns raw_category "
            f"and nyu40id. Give {LABEL_MAP_NAME}."
        )
    nyu40_ids.pop("", None)
    categories.pop("", None)
    return LabelMap(Vocabulary(nyu40_ids, nyu40_of), Vocabulary(categories | fine_of, fine_of))


def parse_class_list(lines: Iterable[str]) -> tuple[str, ...]:
    """The names in lines of CSV, or in a list as Python or JSON prints it."""
    try:
        rows = csv.reader((line.strip("[] ") for line in lines), skipinitialspace=True)
        return tuple(name for row in rows for cell in row if (name := cell.strip("' \t")))
    except csv.Error as error:
        raise Sam3dError(f"The list of classes is not CSV ({error}). Write A,B,….") from None


def spell_class_list(names: Iterable[str]) -> str:
    """A line that `parse_class_list` reads back."""
    quoted = ('"{}"'.format(n.replace('"', '""')) if {*n} & {*',"[]'} else n for n in names)
    return ", ".join(quoted)


def class_names(text: str | None) -> tuple[str, ...] | None:
    """The names in a comma-separated list, or in the file that `text` names."""

    if text is None:
        return None
    if text.lower().endswith(".tsv"):
        raise Sam3dError(f"{text} is no list of classes. Give a label map with --label-map.")
    if os.path.isfile(text) or text.lower().endswith((".txt", ".csv")):  # noqa: PTH113 - any length
        return parse_class_list(line for _, line in read_lines(Path(text)))
    return parse_class_list(text.splitlines())
