"""One project's share of the guards that this machine keeps."""

from functools import cached_property
from pathlib import Path

from flaremo_cli.guards import store
from flaremo_cli.hooks.state import State
from flaremo_cli.repo import project
from flaremo_cli.repo.project import Project


class Guards:
    """`paths` are the globs and files that some fact covers or cites."""

    def __init__(self, here: Project, kept: store.Kept) -> None:
        self.project = here
        self.kept = kept

    @cached_property
    def paths(self) -> list[str]:
        return self.kept.paths(self.project) or []


def covering(folder: str, state: State) -> Guards | None:
    """Those of a folder's project or, in a folder that has none, such as /tmp, those of the conversation's."""
    if not (kept := store.last_known()):
        return None
    here = project.detect(cwd=folder)
    around = (Project(key, root) for key, root in here.within.items())
    if opened := next((each for each in (here, *around) if kept.paths(each) is not None), None):
        return Guards(opened, kept)
    is_apart = not state.project_key or (here.repository and not here.root.is_relative_to(state.project_root))
    return Guards(here if is_apart else Project(state.project_key, Path(state.project_root)), kept)
