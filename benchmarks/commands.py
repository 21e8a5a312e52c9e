"""Whole commands, start included: python benchmarks/commands.py SCAN MASKS

The first runs with an empty cache, so it fuses a mesh if the scan has none.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import report, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan")
    parser.add_argument("masks")
    arguments = parser.parse_args()
    scan = [arguments.scan, "--masks", arguments.masks]
    with tempfile.TemporaryDirectory() as out:

        def run(program, *words):
            command = [Path(sys.executable).with_name(program), *words]
            environment = os.environ | {"SAM3D_CACHE": f"{out}/cache"}
            return seconds(
                lambda: subprocess.run(command, check=True, capture_output=True, env=environment)
            )

        figure = ["figure", *scan, "--out", f"{out}/figure.png", "--width", "4000"]
        report("figure at 4,000 px, empty cache", run("sam3d-viewer", *figure), "s", at_most=15)
        report("figure at 4,000 px", run("sam3d-viewer", *figure), "s", at_most=15)
        for template in ("teaser", "method"):
            report(f"figure, {template}", run("sam3d-viewer", *figure, "--template", template), "s")
        video = "figure", *scan, "--out", f"{out}/wipe.mp4", "--motion", "wipe"
        report("video, wipe", run("sam3d-viewer", *video), "s")
        report("info", run("sam3d", "info", *scan), "s")
        for extra in ([], ["--refine"], ["--export", "instances", "--export", "decisions"]):
            time = run("sam3d", "run", *scan, "--out", f"{out}/run", *extra)
            report(" ".join(["run", *extra]), time, "s")
        report("eval", run("sam3d", "eval", f"{out}/run"), "s")
        report("sweep over nine δ", run("sam3d", "sweep", *scan, "--out", f"{out}/sweep"), "s")


if __name__ == "__main__":
    main()
