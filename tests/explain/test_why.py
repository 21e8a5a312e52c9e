from collections import Counter

import numpy as np
import pytest

import sam3d
from sam3d.explain import Explainer, pin_points
from sam3d.merging.decisions import Outcome
from sam3d.merging.tree import Site
from tests.explain.brute_force import Replay
from tests.scenes import BY_HAND, VOXEL, random_pipeline, strips


def as_row(decision):
    return decision.site, decision.direction, decision.source, decision.target, decision.overlap


def first_union(replay, a, b):
    pairs = zip(replay.joins, replay.groups_after, strict=True)
    return next(join for join, groups in pairs if groups[a] == groups[b])


def check_chain(replay, why, a, b):
    assert as_row(why.decision) == first_union(replay, a, b)[:5]
    path = [a, *(mask for link in why.chain for mask in (link.near, link.far)), b]
    assert path[::2] == path[1::2]  # each link starts where the last one ended
    for link in why.chain:
        join = first_union(replay, link.near, link.far)
        assert as_row(link.join.decision) == join[:5]
        assert {(s.source, s.target): s.points for s in link.supplies} == join[6]
        assert link.supplies[0].points == max(join[6].values())
    assert why.weakest.strength == min(link.strength for link in why.chain)


def check_miss(replay, why, labels):
    masks = len(replay.result.masks)
    is_fill = replay.params.ensemble_mode == "fill"
    mask_to_label = replay.root_groups[:masks] + replay.groups[masks:] if is_fill else replay.groups
    ratios = [
        row[5]
        for row in replay.rows
        if {mask_to_label[row[2]], mask_to_label[row[3]]} == set(labels)
    ]
    if why.decision and why.decision.outcome == Outcome.DROPPED:
        assert min(why.decision.source_size, why.decision.target_size) < 50
        assert why.decision.ratio >= max(ratios, default=0)
    elif ratios:
        assert (why.verdict, why.decision.ratio) == ("missed", max(ratios))
        assert as_row(why.decision) in [row[:5] for row in replay.rows]
    else:
        assert why.verdict == "never-overlapped"


def test_every_answer_is_what_brute_force_finds():
    seen = Counter()
    for seed in range(45):
        rng = np.random.default_rng(seed)
        params = sam3d.Params(
            voxel_size=rng.choice([VOXEL, 0.13]),
            delta=rng.choice([0.5, 0.8, 1.1]),
            rule=("paper", "all-pairs", "paper", "released", "paper")[seed % 5],
            ensemble=seed % 3 > 0,
            ensemble_mode="fill" if seed % 3 == 2 else "merge",
            transfer_radius=rng.choice([0.7, 3]),
        )
        result = random_pipeline(seed).run(params)
        replay, explainer = Replay(result), Explainer(result)
        assert result.labels.tolist() == replay.labels
        for draw, points in enumerate(rng.integers(len(result.points), size=(40, 2)).tolist()):
            why, labels = explainer.why(*points), [replay.labels[point] for point in points]
            a, b = (replay.vertices[point].origin for point in points)
            assert [(trace.label, trace.origin) for trace in why.traces] == [
                (labels[0], a),
                (labels[1], b),
            ]
            seen.update([why.verdict, *(step.cause for t in why.traces for step in t.steps)])
            if draw < 3:
                cause = explainer.cause(*points)
                assert cause.sentence.endswith(".") and ". " not in cause.sentence
                seen.update([cause.kind])
            if min(labels) < 0:
                assert why.verdict == "unlabelled"
                for point, trace in zip(points, why.traces, strict=True):
                    assert trace.label >= 0 or trace.steps[-1].cause == replay.causes[point]
            elif labels[0] != labels[1]:
                check_miss(replay, why, labels)
            elif a == b:
                assert why.verdict == "one-mask"
            else:
                check_chain(replay, why, a, b)
    verdicts = {"unlabelled", "one-mask", "joined", "missed", "never-overlapped"}
    causes = {"inherited", "pooled", "stage", "no-mask", "dropped", "too-small", "too-far"}
    assert seen.keys() >= verdicts | causes | {"one-segment", "two-things", "fill-mode"}


def test_a_pinned_join_and_an_ignored_mask_are_named():
    pipeline = strips("aa b", "  a ")
    masks = pipeline.masks()
    pins = [sam3d.Pin.on("join", masks, 0, 2), sam3d.Pin.on("ignore-mask", masks, 1)]
    explainer = Explainer(pipeline.run(BY_HAND, pins))
    why = explainer.why(0, 2)
    assert (why.decision.outcome, why.weakest) == (Outcome.PINNED_JOIN, None)
    assert explainer.trace(3).steps[-1].text == "Its mask 0#1 is ignored by a pin."


def test_a_report_gives_the_agreement_where_both_saw_and_the_dropped_rows():
    explainer = Explainer(strips("aaaaaa    ", "    aaaaaa").run(BY_HAND))
    report = explainer.report(Site(1, 0))
    assert (report.seen.tolist(), report.seen_agreement.tolist()) == ([2, 2], [1, 1])
    assert report.inequality(report.decision(0)) == "2 / min(6, 6) = 0.333 ≤ δ = 0.5: under δ"
    source, _ = report.involved(report.decision(0))
    assert source.unseen.tolist() == [False] * 2 + [True] * 4
    released = Explainer(strips("aaa", "aaa").run(BY_HAND.changed(rule="released")))
    assert released.report(Site(1, 0)).decisions.outcome.tolist() == [Outcome.DROPPED]


def test_an_instance_lists_its_masks_and_joins():
    instance = Explainer(strips("aa  b", "aaa  ", " aa  ").run(BY_HAND)).instance(0)
    assert (instance.size, instance.masks) == (3, (2, 0, 3))
    assert [join.decision.site for join in instance.joins] == [(1, 0), (2, 0)]
    np.testing.assert_allclose(instance.extent_m, [0.2, 0, 0], atol=1e-9)


def test_a_small_mask_between_two_large_groups_is_a_suspect():
    rows = "a" * 60, " " * 60 + "a" * 60, " " * 57 + "a" * 6
    (suspect,) = Explainer(strips(*rows).run(BY_HAND.changed(delta=0.4))).suspects
    assert (suspect.kind, suspect.decision.overlap, set(suspect.masks)) == ("bridge", 3, {0, 1})


@pytest.fixture(scope="module")
def office(data):
    scan = sam3d.open_scan(data / "office", mesh=data / "office_mesh/office.ply")
    return sam3d.Pipeline(scan, masks=data / "office_masks")


def test_suspects_lead_with_both_real_faults(office):
    suspects = Explainer(office.run()).suspects
    assert len(suspects) <= 50
    assert ((1, 21), 3, 5) in [
        (s.decision.site, s.decision.overlap, s.decision.source_size) for s in suspects[:3]
    ]
    miss = next(suspect for suspect in suspects if suspect.kind == "miss")
    assert "340#0 misses 336#1 at 0.24, yet 327 of the 329" in miss.text


def test_why_finds_the_sliver_and_a_pin_frees_the_wall(office):
    result = office.run()
    explainer, height = Explainer(result), result.points[:, 1]
    fused = result.labels == result.tree.root.mask_to_label[result.masks.find("168#10")]
    wall = np.flatnonzero(fused & (height > height[fused].min() + 1))
    carpet = np.flatnonzero(fused & (result.scene.graph.normals[:, 1] > 0.9))
    a, b = wall[len(wall) // 2], carpet[len(carpet) // 2]
    cause = explainer.cause(a, b)
    assert cause.sentence.startswith("A sliver of 5 voxels, mask 168#10, bridges two things")
    assert (cause.lead.decision.site, cause.lead.decision.direction) == ((1, 21), 2)
    fixed = office.run(pins=[pin_points(office, explainer, "apart", a, b)]).labels
    assert np.mean(fixed[wall] == fixed[b]) < 0.01
    assert np.mean(fixed[carpet] == fixed[b]) > 0.99


def test_the_split_carpet_is_put_down_to_the_turning_camera(office):
    result = office.run()
    labels = result.tree.root.mask_to_label[[*map(result.masks.find, ("340#0", "336#1"))]]
    parts = [np.flatnonzero(result.labels == label) for label in labels]
    cause = Explainer(result).cause(*(part[len(part) // 2] for part in parts))
    assert cause.sentence.startswith("The camera had turned: masks 340#0 and 336#1 agree on 327 of")
