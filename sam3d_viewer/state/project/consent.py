"""Asking before a project's criterion, which is Python code, is run."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from sam3d.criteria import CriterionError
from sam3d_viewer.state.project.saved import SavedProject

WITHOUT_CODE, RUN_CODE = "Use the paper's criterion", "Run the code"


def ask_consent(
    saved: SavedProject,
    ask: Callable[[str, Mapping[str, Callable[[], object]]], object],
    then: Callable[[SavedProject, bool], object],
    fail: Callable[[CriterionError], object],
) -> None:
    """`then` gets the project to open, and whether it still has its own criterion."""
    project = saved.project
    name, code = (saved.path or project.scan).name, project.params.criterion
    text = (
        f"{name} uses Python code as its criterion:\n\n{code}\n\nThat code can do anything that "
        "you can. Run it only if you trust it. It is then run again whenever its file is saved."
    )

    def use(criterion: str) -> None:
        try:
            params = project.params.changed(criterion=criterion)
        except CriterionError as error:
            answers = {
                WITHOUT_CODE: lambda: use("paper"),
                "Try again": lambda: use(criterion),
                "Cancel": lambda: None,
            }
            ask(f"The criterion of {name} cannot be used.\n\n{error}", answers)
        else:
            then(replace(saved, project=replace(project, params=params)), criterion != "paper")

    fail(CriterionError(f"{name} is not opened unless you agree to run {code}, or go without it."))
    answers = {
        WITHOUT_CODE: lambda: use("paper"),
        RUN_CODE: lambda: use(str(code)),
        "Cancel": lambda: None,
    }
    ask(text, answers)
