"""Which side branches a branch was cut from. Git doesn't record that, so it is read from reflogs, else from commits."""

import contextlib
import re

from flaremo_cli.local import config, files
from flaremo_cli.repo.git import Repository
from flaremo_cli.repo.git_refs import HEADS, REBASED, REMOTES, Move, Refs

MAX_ANCESTORS = 5
_BIRTH = re.compile(r"branch: (?:Created from|Reset to) (\S+)")
# Work is cut from these and they move on, after which commits alone can't tell them from a sibling branch.
_LONG_LIVED = re.compile(r"develop|development|dev|next|staging|releases?[/-].+")


def cut_from(repository: Repository, branch: str) -> list[str]:
    """The nearest first, without the default branch."""
    line = [branch]
    while len(line) <= MAX_ANCESTORS:
        parent = _logged_parent(repository, line[-1]) or _parent_by_commits(repository, line[-1])
        if not parent or parent == repository.default_branch or parent in line:
            break
        line.append(parent)
    return line[1:]


def _logged_parent(repository: Repository, branch: str) -> str | None:
    """None if the branch came from a remote or a bare commit, or has been rebased onto another since."""
    refs = repository.refs
    log = refs.branch_log(branch)
    births = [(place, match[1]) for place, move in enumerate(log) if (match := _BIRTH.match(move.message))]
    if not births:
        return None
    place, source = births[-1]
    parent = _left_for(refs, branch, log[place]) if source == "HEAD" else _branch_named(refs, source)
    if not parent or parent == branch or not refs.tips(parent):
        return None
    bases = [match[1] for move in log[place:] if (match := re.search(REBASED, move.message))]
    if bases and bases[-1] not in _past_tips(refs, parent) - _past_tips(refs, repository.default_branch or ""):
        return None
    return parent


def _past_tips(refs: Refs, branch: str) -> set[str]:
    return {*refs.tips(branch), *(move.commit for move in refs.branch_log(branch))}


def _left_for(refs: Refs, branch: str, birth: Move) -> str | None:
    """The branch that was checked out when this one was made from HEAD."""
    for work_tree in refs.work_trees():
        for move in refs.head_log(work_tree):
            match move.message.split(" "):
                case ["checkout:", "moving", "from", left, "to", entered] if entered == branch:
                    if move.commit == birth.commit and move.time >= birth.time and left != branch:
                        return left
    return None


def _branch_named(refs: Refs, ref: str) -> str:
    name = ref.removeprefix(HEADS).removeprefix(REMOTES)
    remote, _, rest = name.partition("/")
    return rest if remote in refs.remotes and not refs.value(HEADS + name) else name


def _parent_by_commits(repository: Repository, branch: str) -> str | None:
    """It takes git processes, so the answer is kept until one of the two branches moves."""
    refs = repository.refs
    tips, default_tips = refs.tips(branch), refs.tips(repository.default_branch or "")
    if not (tips and default_tips):
        return None
    path = config.home() / "clones" / f"{files.digest(str(repository.common_dir))}.parents.json"
    known, state = files.read_json(path), [tips[0], *default_tips]
    if known.get(branch, {}).get("state") != state:
        known = {name: entry for name, entry in known.items() if refs.tips(name)}
        known[branch] = {"state": state, "parent": _nearest_branch(repository, branch, tips[0], default_tips)}
        with contextlib.suppress(OSError):
            files.write_json(path, known)
    parent: str | None = known[branch]["parent"]
    return parent


def _nearest_branch(repository: Repository, branch: str, tip: str, default_tips: list[str]) -> str | None:
    """One whose tip is on this branch's own line of commits, or else a long-lived one that has the first of them."""
    if not (own := (repository.ask("rev-list", "--first-parent", tip, "--not", *default_tips) or "").split()):
        return None
    listing = repository.ask("for-each-ref", "--format=%(objectname) %(refname)", "--contains", own[-1], HEADS, REMOTES)
    places = {commit: place for place, commit in enumerate(own)}
    ranked = []
    for commit, ref in map(str.split, (listing or "").splitlines()):
        name = _branch_named(repository.refs, ref)
        is_parent = places.get(commit, 0) > 0 or (_LONG_LIVED.fullmatch(name) and not _LONG_LIVED.fullmatch(branch))
        if is_parent and name not in (branch, "HEAD") and _logged_parent(repository, name) != branch:
            ranked.append((places.get(commit, len(own)), name))
    return min(ranked)[1] if ranked else None
