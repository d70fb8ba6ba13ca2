"""The commits that are worth a reader's time: those that revert something, or say why."""

import re
from collections.abc import Iterator

from flaremo_cli.hooks import capture
from flaremo_cli.past.spool import Spool
from flaremo_cli.repo.git import Repository
from flaremo_cli.terminal.messages import tr

_PAGE = 5000
_GIT_SECONDS = 120
_MAX_CHARS = 6000
_REVERTS = r"(?im)\A\W*(?:revert|roll(?:ed)? ?back|back(?:ed)? ?out|回滚|回退|撤销)|^This reverts commit"
_GIVES_A_REASON = (
    r"(?i)\b(?:because|so that|otherwise|due to|instead of|rather than|in favou?r of|work ?around|turn(?:s|ed) out"
    r"|to (?:avoid|prevent)|the reason|root cause|since (?:it|the|we|they|this)|, so (?:we|it|the))\b|, so \w|\bwhy:"
    r"|因为|由于|否则|原因|为了|以免|避免|导致|而不是|根因"
)
# A body this long explains something, whichever words it uses. A list of changes doesn't.
_EXPLANATION_CHARS = 200
_TRAILER = r"(?m)^(?:[A-Z][\w-]*-(?:[Bb]y|[Ii]d|[Oo]n|[Tt]o):.*|\(cherry picked from .*|\W*Generated with .*)$\n?"
_BOT = r"(?i)\[bot\]|dependabot|renovate"


def gather(repository: Repository, since: float, spool: Spool) -> list[str]:
    """Spool those of the default branch, since a side branch may never be merged. Returns the problems met."""
    try:
        for commit, at, author, message in _log(repository, since):
            message = re.sub(_TRAILER, "", message[:_MAX_CHARS]).strip()
            if at >= since and not re.search(_BOT, author) and _explains(message) and (text := capture.clean(message)):
                spool.add("commit", commit, "git", max(at, 1), len(text), {"text": text})
    except LookupError:
        return [tr("git could not list the commits.", "git 未能列出提交。")]
    return []


def _explains(message: str) -> bool:
    body = message.partition("\n")[2]
    prose = re.sub(r"(?m)^\s*(?:[-*•].*|\d+\. .*|\S+)$|^  +\S.*", "", body)
    is_explained = len(" ".join(prose.split()).encode()) >= _EXPLANATION_CHARS
    return bool(is_explained or re.search(_REVERTS, message) or re.search(_GIVES_A_REASON, message))


def _log(repository: Repository, since: float) -> Iterator[tuple[str, int, str, str]]:
    default = repository.default_branch
    names = [f"refs/heads/{default}", f"refs/remotes/origin/{default}"] if default else []
    tips = [name for name in names if repository.ask("rev-parse", "--verify", "--quiet", name)]
    if not (tips := tips or (["HEAD"] if repository.commit() else [])):
        return
    which = ["--no-merges", f"--since=@{int(since)} +0000", *tips, "--"]
    if (count := repository.ask("rev-list", "--count", *which, timeout=_GIT_SECONDS)) is None:
        raise LookupError
    form = ["-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%at%n%an%n%B", f"--max-count={_PAGE}"]
    for skip in range(0, int(count), _PAGE):
        if not (page := repository.ask("log", *form, f"--skip={skip}", *which, timeout=_GIT_SECONDS)):
            raise LookupError
        for record in filter(None, page.split("\0")):
            commit, at, author, message = record.split("\n", 3)
            yield commit, int(at or 0), author, message
