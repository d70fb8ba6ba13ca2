"""Reads and writes `.flaremo-rules.json`, by which guards act with no server and no log-in.

Anyone who can change the repository can write it, so it is checked as strictly as an agent's proposal.
"""

import json
import os
import time
from pathlib import Path

from flaremo_cli.errors import CliError
from flaremo_cli.local import files
from flaremo_cli.terminal.messages import tr

NAME = ".flaremo-rules.json"
FORMAT = 1
MAX_BYTES = 4 * 1024 * 1024
SOURCE = "repository"
_FIELDS = ("id", "key", "content", "level", "paths", "after", "until", "guards", "checksum")


class BadRulesFile(CliError):
    """`usable` has the rules that could be read all the same, with those of their guards that are sound."""

    def __init__(self, reason: str, usable: list[dict] | None = None) -> None:
        from flaremo_common.text import strip_markers

        super().__init__(strip_markers(f"{NAME}: {reason}"), "bad_rules_file")
        self.usable = usable or []


def load(root: Path) -> list[dict] | None:
    """The rules of a work tree's file, as `parse` gives them. None if it has no such file."""
    path = os.path.join(root, NAME)
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path):  # Opening a pipe would hang.
        raise BadRulesFile(tr("it is not a regular file.", "它不是普通文件。"))
    try:
        with open(path, "rb") as file:
            return parse(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise BadRulesFile(f"{error.strerror}.") from None


def parse(data: bytes) -> list[dict]:
    """The rules that hold today, each with `source`. Raises BadRulesFile."""
    rules, problems, today = [], [], time.strftime("%Y-%m-%d")
    for number, given in enumerate(_listed(data), 1):
        try:
            rule = _rule(given, number)
        except ValueError as error:
            problems.append(tr(f"rule {number}: {error}", f"第 {number} 条规矩：{error}"))
            continue
        rule["guards"], reasons = _guards(given.get("guards") or [])
        name = (rule["key"] or rule["content"])[:60]
        problems += [tr(f"rule {number} ({name}): {why}", f"第 {number} 条规矩（{name}）：{why}") for why in reasons]
        if (rule["after"] or "") < today <= (rule["until"] or today):
            rules.append(rule)
    if problems:
        raise BadRulesFile(problems[0], rules)
    return rules


def beyond(from_ledger: list[dict], from_file: list[dict]) -> list[dict]:
    """The repository's rules that aren't outdated, with only the guards that the ledger's don't have already."""
    left_out = {rule["id"] for rule in outdated(from_ledger, from_file)}
    from_file = [rule for rule in from_file if not (rule["is_synced"] and rule["id"] in left_out)]
    known = {_identity(rule, guard) for rule in from_ledger if not rule.get("within") for guard in rule["guards"]}
    adding = ((rule, [each for each in rule["guards"] if _identity(rule, each) not in known]) for rule in from_file)
    return [rule | {"guards": guards} for rule, guards in adding if guards]


def outdated(from_ledger: list[dict], from_file: list[dict]) -> list[dict]:
    """The file's copies of rules that a person has since changed or set aside in the ledger."""
    retired = {rule["id"] for rule in from_ledger if rule.get("is_retired")}
    return [rule for rule in from_file if rule["id"] in retired]


def is_synced(given: dict) -> bool:
    """Whether one of the file's rules is as `sync` wrote it."""
    return "checksum" in given and given["checksum"] == _checksum(given)


def render(rules: list[dict]) -> str:
    """The file's text. The same rules give the same text."""
    from flaremo_common.guards.kinds import TEXT_FIELDS

    order = {name: place for place, name in enumerate(TEXT_FIELDS)}

    def in_order(guard: dict) -> dict:
        return {name: guard[name] for name in sorted(guard, key=lambda name: (order.get(name, len(order)), name))}

    rules = [rule | {"guards": list(map(in_order, rule["guards"]))} for rule in rules]
    listed = [{name: rule[name] for name in _FIELDS if rule.get(name)} for rule in rules]
    listed = [rule | {"checksum": _checksum(rule)} for rule in listed]
    note = "Written by `flaremo sync`. Change the rules in FlareMo, and run it again."
    return json.dumps({"format": FORMAT, "note": note, "rules": listed}, ensure_ascii=False, indent=2) + "\n"


def _checksum(given: dict) -> str:
    return files.digest(json.dumps(given | {"checksum": None}, sort_keys=True))[:8]


def _identity(rule: dict, guard: dict) -> tuple:
    return rule["content"], tuple(rule.get("paths") or ()), frozenset(guard.items())


def _listed(data: bytes) -> list:
    if len(data) > MAX_BYTES:
        raise BadRulesFile(tr(f"it is larger than {MAX_BYTES:,} bytes.", f"它超过了 {MAX_BYTES:,} 字节。"))
    try:
        saved = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadRulesFile(
            tr(
                f"it isn't valid JSON ({error}). `flaremo sync` writes it again.",
                f"它不是有效的 JSON（{error}）。运行 `flaremo sync` 可重新生成。",
            )
        ) from None
    if isinstance(saved, dict) and saved.get("format", FORMAT) != FORMAT:
        raise BadRulesFile(
            tr(
                f"its format is not {FORMAT}, the one that this release reads. Upgrade flaremo.",
                f"它的格式版本不是本程序能读的 {FORMAT}。请升级 flaremo。",
            )
        )
    if not isinstance(saved, dict) or not isinstance(saved.get("rules"), list):
        raise BadRulesFile(tr("it must be an object with a list of `rules`.", "它应是一个带有 `rules` 列表的对象。"))
    return saved["rules"]


def _rule(given: object, number: int) -> dict:
    from flaremo_common import globs, limits

    if not isinstance(given, dict) or not isinstance(given.get("content"), str) or not given["content"].strip():
        raise ValueError(tr("it needs `content`, the rule in words.", "缺少 `content`，即规矩的文字。"))
    for name, value in given.items():
        if name not in _FIELDS:
            raise ValueError(tr(f"it has no field {name[:40]!r}.", f"没有 {name[:40]!r} 字段。"))
        if name in ("paths", "guards") and not isinstance(value, list | None):
            raise ValueError(tr(f"`{name}` must be a list.", f"`{name}` 必须是列表。"))
        if name not in ("paths", "guards") and not isinstance(value, str | None):
            raise ValueError(tr(f"`{name}` must be text.", f"`{name}` 必须是文本。"))
    paths = given.get("paths") or []
    if len(paths) > limits.PATHS or not all(isinstance(path, str) and len(path) <= limits.PATH_CHARS for path in paths):
        raise ValueError(tr(f"`paths` takes up to {limits.PATHS} globs.", f"`paths` 最多 {limits.PATHS} 个路径模式。"))
    return {
        "id": given.get("id") or f"rule-{number}",
        "key": given.get("key") or None,
        "content": given["content"],
        "level": "locked" if given.get("level") == "locked" else "confirmed",
        "paths": [globs.clean(path) for path in paths],
        "after": given.get("after") and _day(given, "after"),
        "until": given.get("until") and _day(given, "until"),
        "source": SOURCE,
        "is_synced": is_synced(given),
    }


def _day(given: dict, name: str) -> str:
    from datetime import date

    try:
        return date.fromisoformat(given[name]).isoformat()
    except ValueError:
        raise ValueError(
            tr(f"`{name}` must be a day, as in 2026-09-01.", f"`{name}` 应是日期，如 2026-09-01。")
        ) from None


def _guards(given: list) -> tuple[list[dict], list[str]]:
    """The guards that act, and why any others were refused."""
    from flaremo_common.guards import spec

    if len(given) > spec.MAX_GUARDS:
        return [], [tr(f"it has more than {spec.MAX_GUARDS} guards.", f"拦截超过了 {spec.MAX_GUARDS} 条。")]
    guards, reasons = [], []
    for guard in given:
        try:
            guards.append(spec.clean(guard))
        except spec.BadGuard as error:
            reasons.append(tr(error.english, error.chinese))
    return [guard for guard in guards if not guard.get("paused")], reasons
