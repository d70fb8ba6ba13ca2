"""Gathers the rules for a check: the ledger's if this machine is logged in, and those of the repository's own file."""

from functools import cached_property

from flaremo_cli.errors import CliError, Unreachable
from flaremo_cli.local import config
from flaremo_cli.repo import diffs, rules_file
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal.messages import tr
from flaremo_common.guards.changes import FileChange
from flaremo_common.guards.judge import Violation, judge
from flaremo_common.guards.kinds import kind

JUDGED_KINDS = ("edit", "also", "message")


class Rules:
    """`failure` says why some rules may be missing. A check that finds nothing must then raise it, and not pass."""

    def __init__(self, here: Project, rules: list[dict], notes: list[str], failure: CliError | None = None) -> None:
        self.here = here
        self.all = rules
        self.notes = notes
        self.failure = failure

    @cached_property
    def guards(self) -> list[dict]:
        """Those that a check can judge."""
        return [guard for rule in self.all for guard in rule["guards"] if kind(guard) in JUDGED_KINDS]

    @property
    def need_lines(self) -> bool:
        return any(name in guard for guard in self.guards for name in ("adds", "matches", "unless"))

    @property
    def need_messages(self) -> bool:
        return any("message" in guard for guard in self.guards)

    def judge(
        self, changes: list[FileChange], *, branch: str | None = None, message: str | None = None, is_whole: bool = True
    ) -> list[Violation]:
        found = []
        for prefix, rules in self._by_prefix.items():
            seen = [FileChange(prefix + c.path, c.kind, c.added, c.removed) for c in changes] if prefix else changes
            for violation in judge(rules, seen, branch=branch, message=message, is_whole=is_whole and not prefix):
                violation.path = violation.path and violation.path.removeprefix(prefix)
                found.append(violation)
        return found

    @cached_property
    def _by_prefix(self) -> dict[str, list[dict]]:
        """A superproject's globs count from its own root, so its rules see each path with the submodule's before it."""
        groups: dict[str, list[dict]] = {}
        for rule in self.all:
            outer = self.here.within.get(rule["within"]) if rule.get("within") else None
            folders = self.here.root.relative_to(outer).parts if outer else ()
            groups.setdefault("".join(f"{folder}/" for folder in folders), []).append(rule)
        return groups


def gather(here: Project, base: str | None = None) -> Rules:
    """The file is read from the commit `base` if one is given, so that a change can't loosen its own rules."""
    from_file = rules_file.load(here.root) if base is None else _in_commit(here, base)
    if not config.load().token:
        if from_file is None:
            raise _no_rules(in_base=base is not None)
        return Rules(here, from_file, [])
    from flaremo_cli.guards import judging, store

    kept: store.Kept | None
    notes, failure = [], None
    try:
        kept = store.fetch(here)
    except CliError as error:
        kept = store.last_known(error)
        if kept is None and from_file is None:
            raise
        # Only a repository that carries its rules can pass without the server, and not if the token is refused.
        failure = None if isinstance(error, Unreachable) and from_file is not None else error
        used = tr("the rules that it last gave", "它上次给出的规矩") if kept else rules_file.NAME
        notes.append(
            tr(
                f"The server gave no rules, so this check uses {used}. {error}",
                f"未能从服务取得规矩，本次检查改用{used}。{error}",
            )
        )
    known = kept.rules(here) if kept else []
    from_ledger = judging.acting(known)
    if any(not kind(guard) for rule in from_ledger for guard in rule["guards"]):
        failure = CliError(
            tr(
                "Some guards are newer than this flaremo, and weren't checked. Upgrade it.",
                "有些拦截比本程序新，未能检查。请升级 flaremo。",
            )
        )
    if rules_file.outdated(known, from_file or []):
        notes.append(
            tr(
                f"{rules_file.NAME} is out of date: some of its rules have been changed in FlareMo, and it still "
                "gives the old ones to CI and to anyone with no log-in. Run `flaremo sync`.",
                f"{rules_file.NAME} 已过时：其中有些规矩已在 FlareMo 里改过，CI 和未登录的人用的仍是旧规矩。"
                "请运行 `flaremo sync`。",
            )
        )
    # With the rules that are paused or suspended, so that their copies in the file don't act either.
    added = rules_file.beyond(known, from_file or [])
    return Rules(here, from_ledger + added, notes, failure)


def _in_commit(here: Project, commit: str) -> list[dict] | None:
    if not diffs.git(here.root, "ls-tree", "--full-tree", commit, "--", rules_file.NAME):
        return None
    name = f"{commit}:{rules_file.NAME}".encode()
    _header, _, data = diffs.git(here.root, "cat-file", "--batch", "--follow-symlinks", stdin=name).partition(b"\n")
    return rules_file.parse(data[:-1])


def _no_rules(*, in_base: bool) -> CliError:
    name = rules_file.NAME
    where = tr("the base commit", "基准提交") if in_base else tr("this repository", "本仓库")
    return CliError(
        tr(
            f"There are no rules to check against: {where} has no {name}, and this machine isn't logged in. "
            "Commit the file that `flaremo sync` writes, or run `flaremo login`.",
            f"没有可供检查的规矩：{where}里没有 {name}，本机也没有登录。"
            "请提交 `flaremo sync` 生成的文件，或运行 `flaremo login`。",
        ),
        "no_rules",
    )
