"""What we need to know about a git repository, read from its files: starting git would double our start-up time."""

import os
import re
from functools import cached_property
from pathlib import Path

from flaremo_cli.repo.git_refs import HEADS, REMOTES, Move, Refs, is_commit, read

GIT_TIMEOUT = 1.0
# A URL of a kind that git knows, `user@host:path`, `host.example:path`, or a path on a Windows drive.
_PLAIN_ADDRESS = r"(?ai)(?:https?|ssh|git|git\+ssh|file)://|[^/:]*[@.][^/:]*:|[a-z]:[\\/]"


class Repository:
    def __init__(self, root: Path, git_dir: Path) -> None:
        self.root = root
        self.git_dir = git_dir
        # Linked worktrees keep their own HEAD and share everything else.
        self.common_dir = _follow(git_dir, read(git_dir / "commondir"))

    @property
    def main_root(self) -> Path:
        """The main work tree, which every linked worktree shares."""
        if self.common_dir == self.git_dir:
            return self.root
        return self.common_dir.parent if self.common_dir.name == ".git" else self.common_dir

    @cached_property
    def refs(self) -> Refs:
        return Refs(self.common_dir, self.ask)

    @property
    def is_shallow(self) -> bool:
        return os.path.exists(self.common_dir / "shallow")

    def branch(self) -> str | None:
        """None when HEAD is detached."""
        return _branch_in(self.refs.head(self._work_tree))

    def head_log(self) -> list[Move]:
        return self.refs.head_log(self._work_tree)

    def working_branch(self, work_tree: str | None = None) -> str | None:
        """The branch that work here belongs to. A detached HEAD gets a name, which lasts until the next checkout."""
        work_tree = self._work_tree if work_tree is None else work_tree
        head = self.refs.head(work_tree)
        if not is_commit(head):
            return _branch_in(head)
        for folder in ("rebase-merge", "rebase-apply"):
            if (rebased := read(self.common_dir / work_tree / folder / "head-name")).startswith(HEADS):
                return rebased.removeprefix(HEADS)
        if self.default_branch is None or head in self.refs.tips(self.default_branch):
            return self.default_branch
        log = self.refs.head_log(work_tree)
        arrivals = [move for move in log if move.message.startswith("checkout: ")] or log[:1]
        return detached_name(arrivals[-1].commit if arrivals else head, work_tree)

    @cached_property
    def default_branch(self) -> str | None:
        """The one set by hand, else the remote's as git last heard it, else the likeliest."""
        config = read(self.common_dir / "config")
        if chosen := _setting(config, "flaremo", "defaultBranch"):
            return chosen
        names = []
        for remote in self.refs.remotes:
            if (head := self.refs.value(f"{REMOTES}{remote}/HEAD")).startswith(prefix := f"ref: {REMOTES}{remote}/"):
                names.append(head.removeprefix(prefix))
        if _setting(config, "core", "bare") == "true":
            names.append(_branch_in(self.refs.head("")) or "")
        return next(filter(self.refs.tips, [*names, "main", "master", "trunk"]), None) or self._unusual_default()

    def _unusual_default(self) -> str | None:
        branches = self.refs.branches()
        origins = {name: "".join(move.message for move in self.refs.branch_log(name)[:1]) for name in branches}
        if self.is_shallow or any(origin.startswith("clone: ") for origin in origins.values()):
            return "main"  # Git would have named the default branch had it been among those cloned.
        first = [name for name, origin in origins.items() if not origin.startswith("branch: ")]
        if len(first) == 1:
            return first[0]
        xdg = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
        personal = "\n".join(read(os.path.expanduser(path)) for path in (f"{xdg}/git/config", "~/.gitconfig"))
        return next(filter(self.refs.tips, [_setting(personal, "init", "defaultBranch"), "develop"]), None)

    @property
    def _work_tree(self) -> str:
        return "" if self.git_dir == self.common_dir else f"worktrees/{self.git_dir.name}/"

    def commit(self) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "HEAD")

    def remote(self) -> str | None:
        """The address of `origin`, else of the first remote."""
        remotes = self.remotes()
        if not remotes:
            return None
        name = "origin" if "origin" in remotes else next(iter(remotes))
        return self.address(name, remotes[name])

    def remotes(self) -> dict[str, str]:
        """Each remote's address as it is written."""
        text = read(self.common_dir / "config")
        remotes = _parse_remotes(text)
        if "[include" in text.lower() or any(char in url for url in remotes.values() for char in '"\\#;'):
            return self._ask_remotes() or remotes
        return remotes

    def address(self, name: str, url: str) -> str:
        is_folder = ":" not in url and os.path.exists(self.main_root / url)
        is_usual = url.startswith(("https://", "git@")) and ":" in url  # Spares each hook compiling the pattern.
        if not (is_folder or is_usual or re.match(_PLAIN_ADDRESS, url)):  # `gh:owner/repo` may be an insteadOf alias.
            url = self.ask("remote", "get-url", "--", name) or url
        return url if ":" in url else str(_follow(self.main_root, url))

    def superproject(self) -> "Repository | None":
        """The repository that has this one as a submodule. A clone that merely lies inside another has none."""
        if self.root == self.root.parent or not (outer := find_repository(self.root.parent)):
            return None
        listed = re.findall(r'(?m)^\s*path\s*=\s*"?(.+?)/?"?\s*$', read(outer.root / ".gitmodules"))
        return outer if self.root.relative_to(outer.root).as_posix() in listed else None

    def ask(self, *arguments: str, timeout: float = GIT_TIMEOUT) -> str | None:
        """Git's own answer, or None if it is missing, slow or fails."""
        import subprocess

        try:
            done = subprocess.run(
                ["git", "-C", str(self.root), *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return None
        return done.stdout.decode("utf-8", "replace").strip() or None

    def _ask_remotes(self) -> dict[str, str]:
        listing = self.ask("config", "--local", "--includes", "--get-regexp", r"^remote\..*\.url$") or ""
        remotes: dict[str, str] = {}
        for name, url in re.findall(r"^remote\.(\S+)\.url (.+)$", listing, re.MULTILINE):
            remotes.setdefault(name, url)
        return remotes


class JujutsuWorkspace(Repository):
    """It is backed by a git repository, which holds the remotes."""

    # Git's HEAD and index describe at most the first workspace, so it is asked only about other things.
    _ABOUT_THE_STORE = ("config", "remote", "for-each-ref")

    def __init__(self, root: Path, store: Path) -> None:
        super().__init__(root, Path(os.path.realpath(store / read(store / "git_target"))))
        self._store = store
        self._is_colocated = os.path.exists(root / ".git")

    @property
    def main_root(self) -> Path:
        return self._store.parents[2]

    def branch(self) -> str | None:
        return super().branch() if self._is_colocated else None

    def working_branch(self, work_tree: str | None = None) -> str | None:
        """jj leaves git's HEAD detached for good, which says nothing of where the work will go."""
        return super().working_branch(work_tree) if work_tree else self.branch() or self.default_branch

    def ask(self, *arguments: str, timeout: float = GIT_TIMEOUT) -> str | None:
        if self._is_colocated:
            return super().ask(*arguments, timeout=timeout)
        if arguments[0] not in self._ABOUT_THE_STORE:
            return None
        return super().ask(f"--git-dir={self.git_dir}", *arguments, timeout=timeout)


def find_repository(folder: Path) -> Repository | None:
    home = os.path.realpath(os.path.expanduser("~"))
    for root in (folder, *folder.parents):
        # A dotfiles repository in the home folder would turn everything below it into one project.
        if root != folder and str(root) == home:
            return None
        if os.path.isdir(root / ".jj") and (workspace := _jujutsu_workspace(root)):
            return workspace
        marker = root / ".git"
        if os.path.isfile(marker / "HEAD"):
            return Repository(root, _follow(root, ".git"))
        if (pointer := read(marker)).startswith("gitdir:"):
            return Repository(root, _follow(root, pointer.removeprefix("gitdir:").strip()))
    return None


def _jujutsu_workspace(root: Path) -> JujutsuWorkspace | None:
    """In a further workspace, `.jj/repo` is a file with the path of the first one's."""
    repo = root / ".jj" / "repo"
    store = Path(os.path.realpath(repo.parent / (read(repo) or "repo") / "store"))
    return JujutsuWorkspace(root, store) if os.path.isfile(store / "git_target") else None


def detached_name(start: str, work_tree: str) -> str:
    """It holds a colon, which no real branch can."""
    return ":".join(["detached", start[:7], *work_tree.split("/")[1:2]])


def _branch_in(head: str) -> str | None:
    return head.removeprefix(f"ref: {HEADS}") if head.startswith(f"ref: {HEADS}") else None


def _setting(config: str, section: str, name: str) -> str:
    """The last value given, for settings whose values hold no spaces."""
    bodies = re.findall(rf"(?ims)^[ \t]*\[{section}\](.*?)(?=^[ \t]*\[|\Z)", config)
    values = re.findall(rf'(?im)^[ \t]*{name}[ \t]*=[ \t]*"?([^\s";#]+)', "\n".join(bodies))
    return values[-1] if values else ""


def _parse_remotes(config: str) -> dict[str, str]:
    remotes: dict[str, str] = {}
    remote = None
    for line in map(str.strip, config.splitlines()):
        if line.startswith("["):
            section, _, line = line[1:].partition("]")
            kind, _, name = section.partition(" ")
            remote = name.strip('" ') if kind.lower() == "remote" else None
        setting, _, value = line.partition("=")
        if remote and setting.strip().lower() == "url" and value.strip():
            remotes.setdefault(remote, value.strip())
    return remotes


def _follow(base: Path, path: str) -> Path:
    return Path(os.path.realpath(base / path))
