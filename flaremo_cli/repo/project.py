"""Which project a command is about."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from flaremo_cli.errors import CliError
from flaremo_cli.repo.clones import Clone
from flaremo_cli.repo.git import Repository, find_repository
from flaremo_cli.repo.ssh import without_alias
from flaremo_cli.terminal.messages import tr
from flaremo_common import limits
from flaremo_common.project_key import normalise_project_key, project_name


class Project:
    """`root` is the work tree we are in. `path` (the main work tree) is None when the key was given by name."""

    def __init__(
        self,
        key: str,
        root: Path,
        path: str | None = None,
        repository: Repository | None = None,
        clone: Clone | None = None,
    ) -> None:
        self.key = key
        self.root = root
        self.path = path
        self.repository = repository
        self.clone = clone

    @cached_property
    def also(self) -> list[str]:
        """Other keys that are surely this repository."""
        return [] if self.clone and self.clone.link else self._other_keys[0]

    @cached_property
    def within(self) -> dict[str, Path]:
        """The keys of projects whose memory is seen here too, the nearest first, each with its root."""
        if not self.clone:
            return {}
        # After a link, what it had by itself is still seen. It is no second key, so that the link can be undone.
        own = [self.clone.key, *self._other_keys[0]] if self.clone.link else []
        found = dict.fromkeys(own, self.root)
        for outer in _enclosing(self.root, self.repository):
            found = found | {key: outer.root for key in outer.keys if key not in found}
        return dict(list(found.items())[: limits.PROJECT_NAMES])

    @property
    def keys(self) -> list[str]:
        """Every key that its own memory may be stored under."""
        return list(dict.fromkeys(filter(None, [self.key, *self.also, self.path])))

    @cached_property
    def _remotes(self) -> dict[str, list[str]]:
        """Each remote's key as it is written, and with its SSH alias resolved."""
        if not (repository := self.repository):
            return {}
        urls = {name: repository.address(name, url) for name, url in repository.remotes().items()}
        return {name: [normalise_project_key(one) for one in (url, without_alias(url))] for name, url in urls.items()}

    @cached_property
    def _other_keys(self) -> tuple[list[str], list[str]]:
        """Those that are sure, and those that are not."""
        if not self.clone:
            return [], []
        key = self.clone.key
        sure, unsure = self.clone.earlier_keys(self._remote_keys)
        for name, keys in self._remotes.items():
            # A template is often kept as `upstream` too, but has another name.
            is_fork = name == "upstream" and project_name(keys[1]).lower() == project_name(key).lower()
            sure, unsure = (sure + keys, unsure) if is_fork or key in keys else (sure, unsure + keys)
        return [one for one in dict.fromkeys(sure) if one != key], list(dict.fromkeys(unsure))

    @property
    def _remote_keys(self) -> list[str]:
        return [keys[0] for keys in self._remotes.values()]

    @cached_property
    def branches(self) -> dict[str, str]:
        """`branch` and `default_branch`, as far as they are known."""
        if self.repository is None:
            return {}
        names = {"branch": self.repository.working_branch(), "default_branch": self.repository.default_branch}
        return {field: name[: limits.KEY_CHARS] for field, name in names.items() if name}

    @property
    def side_branch(self) -> str:
        """The branch that is checked out, or "" if that is the default."""
        branch = self.branches.get("branch", "")
        return "" if branch == self.branches.get("default_branch", branch) else branch

    @cached_property
    def lineage(self) -> list[str]:
        """The side branch that is checked out and those that it was cut from, whose facts it sees."""
        if not (self.side_branch and self.repository):
            return []
        from flaremo_cli.repo.lineage import cut_from

        return [self.side_branch, *(name[: limits.KEY_CHARS] for name in cut_from(self.repository, self.side_branch))]

    def relative(self, path: str | Path) -> str | None:
        """A path as counted from the work tree's root, which is itself "". None if it lies outside."""
        real = Path(os.path.realpath(path))
        return "/".join(real.relative_to(self.root).parts) if real.is_relative_to(self.root) else None

    def relative_name(self, typed: str) -> str:
        """A file or glob that someone typed, as counted from the root. A name that isn't found here is unchanged."""
        typed = os.path.expanduser(typed.strip())
        if not (os.path.isabs(typed) or typed.startswith(("./", "../")) or os.path.exists(typed)):
            return typed
        if (name := self.relative(typed)) is None:
            raise CliError(tr(f"{typed!r} is outside the work tree.", f"{typed!r} 不在工作区之内。"))
        return name or "**"

    def address(self) -> dict:
        """The fields that name this project, on no branch."""
        params = {"project_path": self.path, "project_also": _lines(self.also), "project_within": _lines(self.within)}
        if self.clone and not self.clone.link:
            params |= {"project_near": _lines(self._other_keys[1]), "root_commit": self.clone.note(self._remote_keys)}
        return {"project": self.key} | {name: value for name, value in params.items() if value}

    def read_params(self) -> dict:
        """The query parameters that name this project and branch."""
        return self.address() | self.branches | ({"cut_from": _lines(self.lineage[1:])} if self.lineage[1:] else {})

    def write_fields(self) -> dict:
        """The body fields that name this project and branch."""
        return self.read_params()


def detect(given: str | None = None, cwd: str | Path | None = None) -> Project:
    """`given` (--project), else FLAREMO_PROJECT, else the repository or folder at `cwd`."""
    given = (given or os.environ.get("FLAREMO_PROJECT") or "").strip()
    folder = Path(os.path.realpath(cwd or _current_folder()))
    if not given:
        return at(folder)
    named = folder / os.path.expanduser(given)
    if (given.startswith((".", "~")) or os.path.isabs(given)) and os.path.isdir(named):
        return at(named)
    repository = find_repository(folder)
    return Project(normalise_project_key(given), repository.root if repository else folder, repository=repository)


def at(folder: Path) -> Project:
    """The project that a folder is in by itself, whatever FLAREMO_PROJECT says."""
    folder = Path(os.path.realpath(folder))
    return _project_of(folder, find_repository(folder))


def _project_of(folder: Path, repository: Repository | None) -> Project:
    path = _path_key(repository.main_root if repository else folder)
    remote = repository and repository.remote()
    clone = Clone(path, normalise_project_key(remote) if remote else path, repository)
    return Project(clone.link or clone.key, repository.root if repository else folder, path, repository, clone)


def _enclosing(root: Path, repository: Repository | None) -> Iterator[Project]:
    """A submodule's superprojects, or the folders above one without git, short of those that hold everything."""
    if repository is None:
        home = Path(os.path.realpath(os.path.expanduser("~")))
        folders = (folder for folder in root.parents if len(folder.parts) > 2 and not home.is_relative_to(folder))
        yield from (_project_of(folder, None) for folder in folders)
    while repository and (repository := repository.superproject()):
        yield _project_of(repository.root, repository)


def _lines(keys: Iterable[str]) -> str:
    fitting = [key.replace("\n", " ") for key in keys if len(key) <= limits.PROJECT_CHARS]
    return "\n".join(fitting[: limits.PROJECT_NAMES])


def _path_key(folder: Path) -> str:
    # Bytes that aren't UTF-8 are spelled out, so that two such folders stay two projects.
    text = os.fsencode(folder).decode("utf-8", "surrogateescape")
    spelled = (f"%{ord(char) & 0xFF:02X}" if "\udc80" <= char <= "\udcff" else char for char in text)
    return normalise_project_key("".join(spelled))


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        raise CliError(tr("The current folder no longer exists.", "当前目录已不存在。")) from None
