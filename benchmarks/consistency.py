"""View agreement and fragmentation on scans with no ground truth, and refinement's speed.

    python benchmarks/consistency.py DATA [--only office tum live]

DATA holds `office`, `office_masks`, `office_masks_vit_h`, `office_mesh` and
`layouts/rgbd_dataset_freiburg3_cabinet`.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import median

from common import seconds
from quality import REFINED, table

from sam3d import Params, Pipeline, open_scan
from sam3d.scoring.scorer import Scorer

METHODS = {
    "`released`": Params(rule="released"),
    "`released`, ensemble": Params(rule="released", ensemble=True),
    "`paper`": Params(),
    "`paper`, ensemble": Params(ensemble=True),
    "`paper`, `fill`": Params(ensemble=True, ensemble_mode="fill"),
    "refined": REFINED,
}


def office(data: Path, masks: str) -> Pipeline:
    mesh, segments = (next((data / "office_mesh").glob(name)) for name in ("*.ply", "*.json"))
    return Pipeline(open_scan(data / "office", mesh=mesh, segments=segments), data / masks)


def tum(data: Path) -> Pipeline:
    return Pipeline(open_scan(data / "layouts" / "rgbd_dataset_freiburg3_cabinet", model="vit_b"))


def compare_views(title: str, pipeline: Pipeline) -> None:
    scorer, rows = Scorer(pipeline), []
    for name, params in METHODS.items():
        scores = scorer.score(params)
        pieces = scores.fragmentation
        shape = f"{pieces.boundary_share:.1%}", pieces.pieces_per_instance
        rows.append((name, f"{scores.scene_view_agreement:.3f}", *shape, scores.instances))
    table(title, ("method", "view agreement", "borders", "components", "instances"), rows)


def compare_office(data: Path) -> None:
    for masks in ("office_masks", "office_masks_vit_h"):
        compare_views(f"office, with {masks} on office_mesh.", office(data, masks))


def compare_tum(data: Path) -> None:
    compare_views("TUM cabinet, with ViT-B on the fused mesh.", tum(data))


def time_threshold(data: Path) -> None:
    fused, rows = Pipeline(open_scan(data / "office"), data / "office_masks"), []
    for name, pipeline in (("office_mesh", office(data, "office_masks")), ("fused", fused)):
        pipeline.run(REFINED)
        settings = (REFINED.changed(refine_threshold=tenths / 10) for tenths in range(1, 10))
        times_ms = [1000 * seconds(partial(pipeline.run, params)) for params in settings]
        rows.append((name, median(times_ms), max(times_ms)))
    table("A new threshold on office. The target is 200 ms.", ("mesh", "median", "worst"), rows)


def main() -> None:
    parts = {
        "office": compare_office,
        "tum": compare_tum,
        "live": time_threshold,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for part in arguments.only:
        parts[part](arguments.data)


if __name__ == "__main__":
    main()
