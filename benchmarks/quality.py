"""How good the instances are: the paper's method, its variants and refinement, as Markdown tables.

    python benchmarks/quality.py ROOMS DATA [--only rooms ideas sam office tum live]

ROOMS receives twelve generated rooms; those already there are reused. SAM runs on whatever is not
in its cache, which takes about two hours on a CPU. DATA holds `office`, `office_masks`,
`office_masks_vit_h`, `office_mesh` and `layouts/rgbd_dataset_freiburg3_cabinet`.
"""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from statistics import median

from common import seconds

from sam3d import Params, Pipeline, open_scan
from sam3d.demo import is_synthetic, write_demo
from sam3d.demo.config import scene_files
from sam3d.refinement.ideas import ALL_IDEAS, Ideas
from sam3d.scans.truth.annotations import read_truth
from sam3d.scoring.ap import ApScores, average_precision, match_instances
from sam3d.scoring.scorer import Scorer
from sam3d.stages.refinement import RefinementStage

TUNING, HELD_OUT = range(6), range(6, 12)
REFINED, ENSEMBLE = Params(refine=True), Params(ensemble=True)
METHODS = {
    "`released`": Params(rule="released"),
    "`released`, ensemble": Params(rule="released", ensemble=True),
    "`paper`": Params(),
    "`paper`, ensemble": ENSEMBLE,
    "`paper`, `fill`": Params(ensemble=True, ensemble_mode="fill"),
    "refined": REFINED,
}
IDEAS = [field.name for field in fields(Ideas)]


def rooms(
    folder: Path, seeds: Sequence[int], ideas: Ideas = ALL_IDEAS, model: str = "vit_h"
) -> list[Pipeline]:
    pipelines = []
    for seed in seeds:
        room = folder / f"room{seed}"
        if not is_synthetic(room):
            write_demo(room, seed)
        scan = open_scan(room, model=model, truth=room / scene_files(room.name).exact_truth)
        pipelines.append(Pipeline(scan, stages={"refined": partial(RefinementStage, ideas)}))
    return pipelines


def score(pipelines: Sequence[Pipeline], params: Params) -> tuple[ApScores, ApScores]:
    """Pooled AP against the truth by vertex, and against the truth drawn on whole segments."""
    by_vertex, by_segment = [], []
    for pipeline in pipelines:
        result, scan = pipeline.run(params), pipeline.scan
        exact = result.scene.truth()
        assert exact
        path = scan.path / scene_files(scan.path.name).truth
        drawn = read_truth(path, len(result.points), scan.segments, None)
        by_vertex.append(match_instances(result.labels, exact.labels))
        by_segment.append(match_instances(result.labels, drawn.labels))
    return average_precision(by_vertex), average_precision(by_segment)


def office(data: Path, masks: str, ideas: Ideas = ALL_IDEAS) -> Pipeline:
    mesh, segments = (next((data / "office_mesh").glob(name)) for name in ("*.ply", "*.json"))
    scan = open_scan(data / "office", mesh=mesh, segments=segments)
    return Pipeline(scan, data / masks, stages={"refined": partial(RefinementStage, ideas)})


def tum(data: Path, ideas: Ideas = ALL_IDEAS) -> Pipeline:
    scan = open_scan(data / "layouts" / "rgbd_dataset_freiburg3_cabinet", model="vit_b")
    return Pipeline(scan, stages={"refined": partial(RefinementStage, ideas)})


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)


def compare_methods(folder: Path, data: Path) -> None:
    for title, seeds in (("Held-out rooms", HELD_OUT), ("Tuning rooms", TUNING)):
        nested, flat = rooms(folder, seeds), rooms(folder, seeds, Ideas(nested_masks=False))
        scores = {name: score(nested, params) for name, params in METHODS.items()}
        scores["refined, flat masks"] = score(flat, REFINED)
        baseline = scores["`paper`, ensemble"][0].ap
        table(
            f"{title}. The target is AP {min(1.5 * baseline, (baseline + 100) / 2):.1f}.",
            ("method", "AP", "AP50", "AP25", "× ensemble", "AP, truth on segments"),
            [
                (name, exact.ap, exact.ap50, exact.ap25, f"{exact.ap / baseline:.2f}", drawn.ap)
                for name, (exact, drawn) in scores.items()
            ],
        )


def weigh_ideas(folder: Path, data: Path) -> None:
    """Each idea alone on top of the plain vote, and taken out of the whole."""

    def ap(on: Iterable[str]) -> float:
        ideas = Ideas(**dict.fromkeys(IDEAS, False) | dict.fromkeys(on, True))
        return score(rooms(folder, HELD_OUT, ideas), REFINED)[0].ap

    def agreements(ideas: Ideas) -> list[str]:
        real = office(data, "office_masks", ideas), tum(data, ideas)
        return [f"{Scorer(scan).score(REFINED).scene_view_agreement:.3f}" for scan in real]

    plain, whole = ap(()), ap(IDEAS)
    alone = {idea: ap([idea]) - plain for idea in IDEAS}
    missed = {idea: whole - ap(set(IDEAS) - {idea}) for idea in IDEAS}
    total = sum(alone.values()) + sum(missed.values())
    rows = []
    for idea in IDEAS:
        share = f"{(alone[idea] + missed[idea]) / total:.0%}"
        rows.append((idea, alone[idea], missed[idea], share, *agreements(Ideas(**{idea: False}))))
    table(
        f"Ideas, on the held-out rooms: AP {plain:.1f} with none and {whole:.1f} with all.",
        ("idea", "AP gained alone", "AP lost without", "share", "office without", "TUM without"),
        rows,
    )


def compare_sam(folder: Path, data: Path) -> None:
    rows = []
    for model in ("vit_b", "vit_h"):
        pipelines = rooms(folder, TUNING[:2], model=model)
        for iou, stability in ((0.88, 0.95), (0.8, 0.95), (0.88, 0.88), (0.8, 0.88)):
            loosened = [
                p.changed(sam_iou=iou, sam_stability=stability) for p in (ENSEMBLE, REFINED)
            ]
            aps = [score(pipelines, params)[0].ap for params in loosened]
            rows.append((model, f"{iou:.2f}", f"{stability:.2f}", *aps))
    header = ("model", "IoU", "stability", "AP, ensemble", "AP, refined")
    table("SAM's thresholds, on rooms 0 and 1.", header, rows)


def compare_views(title: str, pipeline: Pipeline) -> None:
    scorer, rows = Scorer(pipeline), []
    for name, params in METHODS.items():
        scores = scorer.score(params)
        pieces = scores.fragmentation
        shape = f"{pieces.boundary_share:.1%}", pieces.pieces_per_instance
        rows.append((name, f"{scores.scene_view_agreement:.3f}", *shape, scores.instances))
    table(title, ("method", "view agreement", "borders", "pieces", "instances"), rows)


def compare_office(folder: Path, data: Path) -> None:
    for masks in ("office_masks", "office_masks_vit_h"):
        compare_views(f"office, with {masks} on office_mesh.", office(data, masks))


def compare_tum(folder: Path, data: Path) -> None:
    compare_views("TUM cabinet, with ViT-B on the fused mesh.", tum(data))


def time_threshold(folder: Path, data: Path) -> None:
    fused, rows = Pipeline(open_scan(data / "office"), data / "office_masks"), []
    for name, pipeline in (("office_mesh", office(data, "office_masks")), ("fused", fused)):
        pipeline.run(REFINED)
        settings = (REFINED.changed(refine_threshold=tenths / 10) for tenths in range(1, 10))
        times_ms = [1000 * seconds(partial(pipeline.run, params)) for params in settings]
        rows.append((name, median(times_ms), max(times_ms)))
    table("A new threshold on office. The target is 200 ms.", ("mesh", "median", "worst"), rows)


def main() -> None:
    parts = {
        "rooms": compare_methods,
        "ideas": weigh_ideas,
        "sam": compare_sam,
        "office": compare_office,
        "tum": compare_tum,
        "live": time_threshold,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rooms", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for part in arguments.only:
        parts[part](arguments.rooms, arguments.data)


if __name__ == "__main__":
    main()
