"""One fault of each kind is planted on a wall with two pictures, and must be blamed."""

import numpy as np
import pytest

from sam3d import Editor, Params, Sam3dError
from sam3d.blame import Blamer, Cause, count_causes
from sam3d.blame.audit import Step
from sam3d.blame.blamer import losing_step
from sam3d.masks.candidates import Candidates, pack_runs
from sam3d.merging.decisions import Outcome
from sam3d.scans.truth.annotations import Truth
from tests.refinement.walls import ALL, HEIGHT, WIDTH, Drawn, drawn, wall

MIRROR, MAP, BOTH = np.s_[6:24, 28:37], np.s_[6:24, 10:28], np.s_[6:24, 10:37]
THIRDS = np.s_[6:12, 28:37], np.s_[12:18, 28:37], np.s_[18:24, 28:37]
CLEAN, CUT = drawn(ALL, MAP, MIRROR), drawn(ALL, MAP, *THIRDS)
TRUTH = Truth(drawn(MAP, MIRROR).ravel() * np.int32(7), {0: "map", 7: "mirror"}, "")
TRUTH.labels[TRUTH.labels < 0] = -1
PARAMS = Params(voxel_size=0.03, match_radius=0.5)


def blamed(pipeline, **changes):
    """The blame on the mirror, which must be the only one."""
    result = pipeline.run(PARAMS.changed(**changes))
    (blame,) = Blamer(pipeline).blame(result, TRUTH)
    assert blame.instance.id == 7
    return blame


@pytest.mark.parametrize("stage", [{}, {"ensemble": True}, {"refine": True}])
def test_with_no_fault_nothing_is_blamed(stage):
    pipeline = wall([CLEAN] * 4, segments=CLEAN)
    result = pipeline.run(PARAMS.changed(**stage))
    assert Blamer(pipeline).blame(result, TRUTH) == ()
    with pytest.raises(Sam3dError, match="needs ground truth"):
        Blamer(pipeline).blame(result)


def test_no_frame_saw_it():
    blame = blamed(wall([CLEAN] * 4, fold=30))
    assert (blame.cause, blame.finding.text) == (Cause.UNSEEN, "The frames saw only 22% of it.")
    assert count_causes([blame, blame])[Cause.UNSEEN] == 2


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (CUT, "cut into several masks"),
        (drawn(ALL, BOTH), "shares a mask with true instance 0 (map)"),
        (np.where(CLEAN == 2, -1, CLEAN), "in no mask"),
    ],
)
def test_sam_never_had_it(image, words):
    blame = blamed(wall([image] * 4))
    assert blame.cause == Cause.MASKS
    assert "No mask outlines it in the 4 frames" in blame.finding.text
    assert words in blame.finding.text


def test_a_mask_that_flattening_lost_is_told_from_one_that_sam_never_had():
    class WithWholeMirror(Drawn):
        has_nested_masks = True

        def nested_masks(self, frame):
            runs = np.flatnonzero(np.diff(CLEAN.ravel() == 2)).reshape(-1, 2) + 1
            one = np.ones(1, np.float32)
            return Candidates((HEIGHT, WIDTH), one, one, np.zeros((1, 4)), [pack_runs(runs)])

    blame = blamed(wall([CUT] * 4, WithWholeMirror))
    assert (blame.cause, blame.finding.text[:10]) == (Cause.FLATTENING, "SAM had it")


@pytest.mark.parametrize(("frame", "node"), [(1, 0), (3, 1), (7, 3)])
def test_the_merge_that_fused_it_is_named_and_not_the_later_ones(frame, node):
    images = [CLEAN] * 8
    images[frame] = drawn(ALL, BOTH)
    pipeline = wall(images)
    finding = blamed(pipeline).finding
    assert (finding.cause, finding.site) == (Cause.FUSED, (1, node))
    assert finding.decision.outcome == Outcome.JOINED
    assert f"{frame}#1" in map(pipeline.masks().name, finding.masks)
    assert "true instance 0 (map)" in finding.text


def test_the_merge_that_failed_to_join_it_is_named():
    finding = blamed(wall([CUT, CLEAN]), delta=1).finding
    assert (finding.cause, finding.site) == (Cause.SPLIT, (1, 0))
    assert (finding.decision.overlap, finding.decision.ratio) == (54, 1)


def test_a_merge_dropped_it_as_small():
    finding = blamed(wall([CLEAN] * 2), rule="released", voxel_size=0.06).finding
    assert (finding.cause, finding.site) == (Cause.DROPPED, (1, 0))


def test_the_transfer_dropped_it_as_small():
    blame = blamed(wall([CLEAN] * 2), min_size=200)
    assert blame.cause == Cause.TRANSFER
    assert "minimum size of 200" in blame.finding.text
    assert (blame.ious[Step.MERGES], blame.ious[Step.TRANSFER]) == (1, 0)


def test_the_transfer_did_not_reach_it():
    pipeline = wall([CLEAN] * 2)
    pipeline.scene().surface.points[TRUTH.labels == 7, 2] += 0.02
    blame = blamed(pipeline, transfer_radius=0.5)
    assert blame.cause == Cause.TRANSFER
    assert "100% of its vertices have no point" in blame.finding.text


def test_a_segment_runs_across_its_border():
    blame = blamed(wall([CLEAN] * 2, segments=drawn(ALL, MAP)), ensemble=True)
    assert blame.cause == Cause.SEGMENTS
    assert TRUTH.labels[list(blame.finding.vertices)].tolist() == [7, -1]


def test_the_ensemble_left_its_segments_apart():
    segments = drawn(ALL, MAP, *THIRDS)
    blame = blamed(wall([CLEAN] * 2, segments=segments), ensemble=True, ensemble_delta=1)
    assert (blame.cause, blame.finding.text) == (Cause.LAST_STAGE, "The ensemble left it in parts.")


def test_refinement_fused_it():
    pipeline = wall([CLEAN] * 2 + [drawn(ALL, BOTH)] * 3, segments=CLEAN)
    finding = blamed(pipeline, refine=True, refine_threshold=0.2).finding
    assert finding.text == "Refinement fused it with true instance 0 (map)."
    record = pipeline.run(PARAMS.changed(refine=True, refine_threshold=0.2)).stage_record
    assert {int(TRUTH.labels[side].max()) for side in record.sides(finding.stage_row)} == {0, 7}


def test_an_edit_fused_it():
    pipeline = wall([CLEAN] * 2)
    editor = Editor(pipeline.run(PARAMS))
    editor.make_instance(TRUTH.labels >= 0)
    (blame,) = Blamer(pipeline).blame(editor.result, TRUTH)
    assert blame.finding.text == "The edits fused it with true instance 0 (map)."


@pytest.mark.parametrize(
    ("ious", "step"),
    [
        ((1, 0.3, 0.8, 0.2), Step.TRANSFER),  # the merges had made up for the masks
        ((1, 0.6, 0.6, 0.3), Step.TRANSFER),
        ((1, 0.95, 0.52, 0.48), Step.MERGES),  # the transfer only tipped it over
        ((0.4, 0.1, 0.1, 0.1), Step.FRAMES),
    ],
)
def test_the_step_after_which_it_never_recovers_is_blamed(ious, step):
    assert losing_step(dict(zip(Step, ious, strict=False))) == step
