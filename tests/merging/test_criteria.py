"""The built-in criteria and the user's own."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from sam3d import Params, Sam3dError
from sam3d.explain import Explainer
from sam3d.merging.ratios import PAIR_COLUMNS
from sam3d.merging.shape import Site
from sam3d.project import Project, read_project, write_project
from tests.scenes import BY_HAND, VOXEL, random_pipeline, spelt, strips

PAPER = "def own(p):\n    import numpy as np\n    return p.overlap / np.minimum(p.source_size, p.target_size)\n"  # noqa: E501


def written(folder, text, encoding="utf-8"):
    (folder / "mine.py").write_bytes(text.encode(encoding))
    return f"{folder / 'mine.py'}:own"


@pytest.mark.parametrize(
    ("criterion", "test"),
    [
        ("paper", "2 / min(5, 4) = 0.500 ≤ δ = 0.5"),
        ("IoU", "2 / (5 + 4 − 2) = 0.286 ≤ δ = 0.5"),
        ("co-visible", "2 / 3 co-visible = 0.667 > δ = 0.5: joined"),
        (lambda p: p.target_seen - 1, "<lambda>(σ 2, sizes 5 and 4) = 1.000 > δ = 0.5: joined"),
    ],
)
def test_each_criterion_gives_its_ratio_and_its_arithmetic(criterion, test):
    result = strips("aaaa.", "  aaaaa").run(BY_HAND.changed(criterion=criterion))
    report = Explainer(result).report(Site(1, 0))
    assert report.inequality(report.decision(0)).startswith(test)
    assert spelt(result.tree.root.labels) == ("0000000" if "joined" in test else "0000111")


def test_a_function_is_given_every_column_of_a_levels_pass():
    calls = []

    def note(**columns):
        calls.append(np.column_stack([columns[name] for name in PAIR_COLUMNS]).tolist())
        return columns["overlap"] * 0

    strips("aaa ", " .aa", "aa", "a").merge(BY_HAND.changed(criterion=note))
    assert calls[0] == [[1, 2, 3, 1, 2, 1, 0, 1, 1, 0], [1, 1, 2, 1, 1, 3, 2, 1, 1, 1]]
    assert calls[1] == [
        [1, 3, 1, 2, 1, 0, 0, 2, 1, 0],
        [1, 3, 2, 2, 1, 0, 1, 2, 1, 0],
        [1, 2, 1, 1, 1, 2, 3, 2, 1, 1],
    ]


@pytest.mark.parametrize("seed", range(6))
def test_the_papers_ratio_as_a_function_changes_nothing(seed, tmp_path):
    def by_name(overlap, source_size, target_size, floor=1):
        np.minimum(source_size, target_size, out=source_size)
        return overlap / np.maximum(source_size, floor)

    pipeline, rule = random_pipeline(seed), ("paper", "all-pairs", "released")[seed % 3]
    params = Params(voxel_size=VOXEL, rule=rule, ensemble=True)
    expected = pipeline.run(params)
    for criterion in (by_name, written(tmp_path, PAPER)):
        result = pipeline.run(params.changed(criterion=criterion))
        np.testing.assert_array_equal(result.labels, expected.labels)
        np.testing.assert_array_equal(result.tree.decisions.table, expected.tree.decisions.table)


def test_the_debugger_shows_the_ratios_that_were_used_and_never_asks_again():
    rng = np.random.default_rng(0)
    params = Params(voxel_size=VOXEL, ensemble=True, criterion=lambda p: rng.normal(0, 1, len(p)))
    explainer = Explainer(random_pipeline(1).run(params))
    for junction in explainer.junctions:
        rows = explainer.report(junction.site).decisions
        np.testing.assert_array_equal(rows.table, junction.decisions.table)
        assert rows.ratio.min() < 0 < rows.ratio.max()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def own(p)\n    pass", r"mine.py, line 1: SyntaxError: expected ':'"),
        ("\nimport no_such_module", r"mine.py, line 2: ModuleNotFoundError"),
        ("import sys; sys.exit(3)", r"line 1: SystemExit: 3"),
        ("def other(p): ...", r"has no function own. It defines other."),
        ("def own(a, b): ...", r"cannot take \(a, b\).*any of overlap, source_size"),
        ("def own(p):\n\n    return p.size", r"line 3: AttributeError: the pairs have no 'size'"),
        ("def own(p):\n    return f()\ndef f():\n    1 / 0", r"line 4: ZeroDivisionError"),
        ("def own(p): ...", r"returned None. It must return one number per pair"),
        ("def own(p): return 1", r"returned a single number"),
        ("def own(p): return p.overlap[:, None]", r"shape \(1, 1\).*shape \(1,\)"),
        ("def own(p): return ['x']", r"values of type str"),
        ("def own(p): return p.node / p.node", r"NaN for the pair with overlap 2, source_size 2"),
        ("def own(p): return 1 / p.node", r"returned infinity"),
    ],
)
def test_a_faulty_criterion_gets_one_clear_error(tmp_path, text, message):
    with pytest.raises(Sam3dError, match=message):
        strips("aa", "aa").run(BY_HAND.changed(criterion=written(tmp_path, text)))


@pytest.mark.parametrize("value", ["dice", "mine.py", "mine.txt:own", "absent.py:own", 3, None])
def test_what_is_no_criterion_is_refused(value):
    with pytest.raises(Sam3dError, match=r"Use paper, iou, covisible|Cannot read"):
        Params(criterion=value)


def test_a_file_is_taken_as_it_was_when_it_was_named(tmp_path):
    pipeline, name = strips("aa", "aa"), written(tmp_path, PAPER.replace("\n", "\r\n"), "utf-8-sig")
    first = pickle.loads(pickle.dumps(BY_HAND.changed(criterion=name)))
    assert first == BY_HAND.changed(criterion=name)
    written(tmp_path, "def own(p): return p.overlap < 0")
    assert len(set(pipeline.merge(first).root.mask_to_label)) == 1
    assert len(set(pipeline.merge(first.changed(criterion=name)).root.mask_to_label)) == 2
    with pytest.raises(Sam3dError, match="not UTF-8"):
        Params(criterion=written(tmp_path, PAPER, "utf-16"))


def test_a_projects_code_runs_only_once_the_user_names_it(tmp_path):
    ran, path = tmp_path / "ran", tmp_path / "a.sam3d.json"
    name = written(tmp_path, f"open({str(ran)!r}, 'w').close()\n{PAPER}")
    write_project(path, Project(Path("scan"), params=BY_HAND.changed(criterion=name)))
    assert json.loads(path.read_text())["params"]["criterion"] == "mine.py:own"
    params, pipeline = read_project(path).params, strips("aa", "aa")
    with pytest.raises(Sam3dError, match="never runs unasked"):
        pipeline.run(params.changed(delta=0.4))
    assert not ran.exists()
    pipeline.run(params.changed(criterion=str(params.criterion)))
    assert ran.exists()
    with pytest.raises(Sam3dError, match="never runs unasked"):
        pipeline.run(read_project(path).params)
    with pytest.raises(Sam3dError, match="cannot be saved"):
        write_project(path, Project(Path("scan"), params=Params(criterion=lambda p: p.overlap)))
