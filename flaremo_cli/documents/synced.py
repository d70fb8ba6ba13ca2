"""The two files that `flaremo sync` writes: what they should hold, and which rules a checkout's copies hold now."""

import json
import os
import re
from pathlib import Path

from flaremo_cli.documents import conflicts
from flaremo_cli.errors import CliError
from flaremo_cli.repo import rules_file
from flaremo_cli.terminal.messages import tr
from flaremo_common import rules_block
from flaremo_common.lens import loaded_rule
from flaremo_common.text import fingerprint

MAX_BYTES = 4 * 1024 * 1024
_MAX_LOADED_RULES = 150  # Proxies limit a URL to a few thousand bytes.


class HandEdited(CliError):
    def __init__(self, message: str) -> None:
        super().__init__(message, "hand_edited")


class SyncedFile:
    """A file at the work tree's root, or the one that it links to. `text` keeps any byte-order mark and line ends."""

    def __init__(self, root: Path, name: str) -> None:
        self.name = name
        self.path = Path(os.path.realpath(_linked_by_text(root / name)))
        # A cloned repository must not be able to have any file on this machine written.
        if not self.path.is_relative_to(root) or ".git" in self.path.relative_to(root).parts:
            raise self._unusable(tr("it links outside the work tree", "它链接到工作区之外"))
        if os.path.lexists(self.path) and not (self.path.is_file() and self.path.stat().st_size <= MAX_BYTES):
            raise self._unusable(tr("it is not a regular file of at most 4 MB", "它不是 4 MB 以内的普通文件"))
        self.text = self.path.read_bytes().decode("utf-8", "surrogateescape") if self.path.exists() else ""

    def require_utf8(self) -> None:
        if re.search("[\0\udc80-\udcff]", self.text):
            raise self._unusable(tr("it isn't UTF-8. Save it as UTF-8", "它不是 UTF-8，请先另存为 UTF-8"))

    def in_own_line_ends(self, text: str) -> str:
        return text.replace("\n", max(("\n", "\r\n", "\r"), key=re.findall(r"\r\n?|\n", self.text).count))

    def write(self, text: str) -> None:
        if not self.path.exists() or self.path.stat().st_nlink > 1:  # Replacing it would part it from a hard link.
            self.path.write_bytes(text.encode())
            return
        from flaremo_cli.local import files

        mode = self.path.stat().st_mode
        files.write_atomically(self.path, text.encode(), durable=True)
        self.path.chmod(mode)

    def _unusable(self, why: str) -> CliError:
        return CliError(tr(f"{self.name} was left alone: {why}.", f"未改动 {self.name}：{why}。"))


def _linked_by_text(path: Path) -> Path:
    """Where git can't make a link, as is usual on Windows, it writes a file that holds only the target's name."""
    is_short = os.path.isfile(path) and path.stat().st_size < 256
    target = path.parent / path.read_bytes().decode("utf-8", "replace") if is_short else path
    return target if os.path.isfile(target) else path


def plan(root: Path, rules: list[dict], *, force: bool = False) -> tuple[dict[SyncedFile, str], list[dict]]:
    """The text that each file should have, and the rules that go into the block. Raises HandEdited."""
    agents, listing = (SyncedFile(root, name) for name in (rules_block.FILE, rules_file.NAME))
    agents.require_utf8()
    text = conflicts.settled_in_block(agents.text)
    in_block = _not_stated(rules, text)
    listed = [rule for rule in rules if rule["guards"] or rule in in_block]
    # A merged block has lines from both branches, so neither's checksum says whether it was edited.
    with_block = _with_block(agents, text, in_block, force=force or text != agents.text)
    return {agents: with_block, listing: _with_rules(listing, listed, force=force)}, in_block


def _not_stated(rules: list[dict], text: str) -> list[dict]:
    """The rules that the text doesn't state outside the block, word for word or as the lines they were seeded from."""
    outside = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", rules_block.blanked(text)).lstrip("\ufeff")
    outside = "\n".join(outside.splitlines())
    items = re.split(r"\n\s*\n|\n(?=\s*(?:[-*+>#]|\d+[.)]))", outside)
    sentences = [sentence for item in items for sentence in re.split(r"(?<=[.!])\s+|(?<=[。！])", item)]
    stated = {_likeness(piece) for piece in (*items, *sentences, *outside.split("\n"))}

    def is_stated(rule: dict) -> bool:
        if any(" ".join(quote.split()) in flowed for quote in rule["quotes"]):
            return True
        return _likeness(rule["content"]) in stated

    flowed = " ".join(outside.split())
    return [rule for rule in rules if not is_stated(rule)]


def _with_block(file: SyncedFile, text: str, rules: list[dict], *, force: bool) -> str:
    """The text with these rules as its block, and every other byte as it was."""
    lines = rules_block.render(rules).split("\n")
    wanted = file.in_own_line_ends("\n".join(lines))
    try:
        block = rules_block.find(text)
    except rules_block.BrokenMarkers:
        raise HandEdited(
            tr(
                f"{file.name} must have one `flaremo:begin` line and then one `flaremo:end` line. "
                "Mend them, or delete the whole block.",
                f"{file.name} 里应当先后各有一行 `flaremo:begin` 和 `flaremo:end`。请修好它们，或删掉整个区块。",
            )
        ) from None
    if block is None:
        ending = re.sub(r"\r\n?", "\n", text[-4:])
        gap = "" if not text.strip("\ufeff") or ending.endswith("\n\n") else "\n" if ending[-1] == "\n" else "\n\n"
        return text + file.in_own_line_ends(gap) + wanted + file.in_own_line_ends("\n") if rules else text
    if block.is_edited and not force:
        raise HandEdited(_describe_edit(file.name, block.lines, lines[1:-1]))
    # A block that a formatter has only rewrapped is left so, or the two would undo each other's work for ever.
    is_current = not block.is_edited and text[: block.end].endswith(lines[-1])
    return text if is_current else text[: block.start] + wanted + text[block.end :]


def _with_rules(file: SyncedFile, rules: list[dict], *, force: bool) -> str:
    """The rules file's text. One that a formatter has only laid out afresh is left so."""
    wanted = rules_file.render(rules)
    by_hand = [rule for rule in _listed(file.text) if not rules_file.is_synced(rule)]
    # Git may have merged two versions of one rule, so there a wrong checksum shows nothing.
    by_hand += [rule for side in conflicts.sides(file.text) for rule in _listed(side) if "id" not in rule]
    if (unknown := sorted(_terms(by_hand) - _terms(_listed(wanted)))) and not force:
        raise HandEdited(_describe_edit(file.name, unknown, []))
    return file.text if _parsed(file.text) == json.loads(wanted) else file.in_own_line_ends(wanted)


def _parsed(text: str) -> dict:
    """Empty for a file that is new or damaged."""
    try:
        saved = json.loads(text.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return saved if isinstance(saved, dict) else {}


def _listed(text: str) -> list[dict]:
    rules = _parsed(text).get("rules")
    return [rule for rule in rules if isinstance(rule, dict) and "content" in rule] if isinstance(rules, list) else []


def _terms(rules: list[dict]) -> set[str]:
    """A line for each rule, and one for each guard and limit that it has."""
    lines = set()
    for rule in rules:
        guards = rule["guards"] if isinstance(rule.get("guards"), list) else []
        terms = [{"action": "deny"} | guard for guard in guards if isinstance(guard, dict)]
        terms += [{name: rule[name]} for name in ("paths", "after", "until") if rule.get(name)]
        lines.add(str(rule["content"]))
        lines.update(f"{json.dumps(term, ensure_ascii=False, sort_keys=True)} {rule['content']}" for term in terms)
    return lines


def loaded_rules(root: Path, loaded: list[str]) -> list[str]:
    """The rules that an agent has from the block, as the lens takes them, given the files that it has loaded."""
    if not os.path.exists(root / rules_file.NAME):
        return []
    try:
        file = SyncedFile(root, rules_block.FILE)
        is_loaded = not {file.name, file.path.relative_to(root).as_posix()}.isdisjoint(loaded)
        block = rules_block.find(file.text) if is_loaded else None
        rules = (block and rules_file.load(root)) or []
    except (CliError, OSError, rules_block.BrokenMarkers):
        return []  # The lens then gives every rule.
    lines = {line.strip() for line in block.lines} if block else set()
    return [loaded_rule(rule["id"]) for rule in rules if rules_block.item(rule) in lines][:_MAX_LOADED_RULES]


def _likeness(text: str) -> str:
    return fingerprint(re.sub(r"^\s*(?:[-*+>#]+\s|\d+[.)]\s)*|\*\*|[`\\]", "", text))


def _describe_edit(name: str, found: list[str], wanted: list[str]) -> str:
    from flaremo_cli.terminal.display import clip

    here, ours = ({line.strip(): None for line in lines if line.strip()} for lines in (found, wanted))
    differences = [f"  {tr('only in the file', '仅在文件里')}: {clip(line, 200)}" for line in here if line not in ours]
    differences += [
        f"  {tr('only in FlareMo', '仅在 FlareMo 里')}: {clip(line, 200)}" for line in ours if line not in here
    ]
    opening = tr(
        f"The rules in {name} were edited by hand, so nothing was written.",
        f"{name} 里的规矩被手工改过，因此没有写入任何内容。",
    )
    advice = tr(
        "Make that change in FlareMo, or put the line in AGENTS.md outside the block. Then run `flaremo sync --force`.",
        "请在 FlareMo 里做同样的修改，或把那一行写到 AGENTS.md 的区块之外，然后运行 `flaremo sync --force`。",
    )
    return "\n".join([opening, *differences[:10], advice])
