"""What edits cost: a new δ under a hundred of them, making one, their file, and another mesh.

python benchmarks/editing.py SCAN MASKS
"""

import argparse
import json
from pathlib import Path

import numpy as np
from common import median_seconds, report, seconds
from scipy.spatial import KDTree

import sam3d
from sam3d.edits.storage import edits_to_json

EDITS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("masks", type=Path)
    arguments = parser.parse_args()
    pipeline = sam3d.Pipeline(sam3d.open_scan(arguments.scan), masks=arguments.masks)
    params = sam3d.Params(ensemble=True)
    editor = sam3d.Editor(pipeline.run(params))
    points = editor.result.points
    centres = points[np.random.default_rng(0).integers(len(points), size=EDITS)]
    balls = [np.linalg.norm(points - centre, axis=1) < 0.3 for centre in centres]
    making = median_seconds(lambda ball: (editor.make_instance(ball), editor.result.labels), balls)
    report(f"an edit, on {len(points):,} vertices", making * 1000, "ms")
    report("clearing the dust", seconds(editor.clear_dust) * 1000, "ms")
    report(
        f"{len(editor.edits)} edits as JSON",
        len(json.dumps(edits_to_json(editor.edits))) / 1e3,
        "kB",
    )

    def new_delta(n, edits):
        return seconds(lambda: pipeline.run(params.changed(delta=n / 997), edits=edits).labels)

    times = [(new_delta(n, ()), new_delta(n + 1, editor.edits)) for n in range(400, 462, 2)]
    plain, edited = np.median(times, axis=0)
    note = f"{edited * 1000:.1f} ms against {plain * 1000:.1f}"
    report("a new δ with the edits, against none", edited / plain, "×", at_most=1.25, note=note)

    if editor.result.scene.is_fused:
        other = pipeline.run(params.changed(mesh_resolution=1.5 * params.mesh_resolution))
        moved = other.with_edits(editor.edits)
        report("placing them on a coarser mesh", seconds(lambda: moved.labels) * 1000, "ms")
        ours = editor.result.labels[KDTree(points).query(other.points)[1]]
        held = np.isin(ours, list(editor.result.edited))
        share = (moved.labels == ours)[held].mean()
        report("edited vertices there with the nearest old one's label", 100 * share, "%")


if __name__ == "__main__":
    main()
