"""The guards of every project that the token reads, kept on disk so that no tool call waits for the server.

They are one JSON list with an item on each line, so that a hook parses only the heading and the projects it needs.
Nothing but a newer answer from the server ever replaces them.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from flaremo_cli.errors import AuthError, CliError
from flaremo_cli.local import config, files
from flaremo_cli.repo.project import Project
from flaremo_common.project_key import covers

FORMAT = 2
UNUSED_SECONDS = 90 * 86400  # After which the copy of a token that is no longer used is removed.
_BETWEEN = b",\n"


class Kept:
    """One token's copy. `problem` says why it may be out of date, as `guard_notices` names it."""

    def __init__(self, lines: Sequence[bytes] = (b"{}", b"[]")) -> None:
        self.lines = lines
        self.heading: dict = json.loads(lines[0])
        self.problem = ""

    @property
    def guards_itself(self) -> bool:
        return self.heading.get("self_guard", True)

    def knows(self, here: Project) -> bool:
        return any(self._numbers(here)) or any(self._numbers(Project(key, here.root)) for key in here.within)

    def rules(self, here: Project) -> list[dict]:
        """Those that hold in a project, at any time. An enclosing project's have its key as `within`.

        Those that a person has changed or set aside come last, with no words or guards, for `rules_file.beyond`.
        """
        self.note_loss(here)
        own = [self._entry(number) for number in self._numbers(here)]
        found = {rule["id"]: rule for entry in reversed(own) for rule in entry["rules"]}
        giving_way = {*self.heading.get("overruled", {}).get(here.key, ())} if here.within else set()
        retired = [rule for entry in own for rule in _retired(entry, None)]
        for key in here.within:
            for entry in map(self._entry, self._numbers(Project(key, here.root))):
                retired += _retired(entry, key)
                for rule in entry["rules"]:
                    if rule["id"] not in giving_way and not rule["everywhere"]:
                        found.setdefault(rule["id"], rule | {"within": key})
        giving_way.update(pk for entry in own for pk in entry["without"])
        everywhere = (rule for rule in json.loads(self.lines[1]) if rule["id"] not in giving_way)
        return [*found.values(), *everywhere, *retired]

    def note_loss(self, here: Project) -> None:
        """Make it the `problem` that guards have gone from here with the person's access, until they are told."""
        if lost := self.heading.get("lost"):
            from flaremo_cli.guards import losses

            self.problem = self.problem or losses.problem_at(here, lost)

    def paths(self, here: Project) -> list[str] | None:
        """The globs and files that some fact covers or cites. None if they were never fetched."""
        return files.read_json(_paths_file(self.heading.get("token", ""), here)).get("paths")

    def _entry(self, number: int) -> dict:
        """A project's line, with what holds of its organisation's."""
        entry: dict = json.loads(self.lines[number])
        if not (prefix := entry.get("under")):
            return entry
        wider = json.loads(self.lines[self.heading["keys"][prefix]])
        inherited = [rule for rule in wider["rules"] if rule["id"] not in entry["without"]]
        both = {name: [*entry.get(name, ()), *wider.get(name, ())] for name in ("without", "retired")}
        return both | {"rules": [*entry["rules"], *inherited]}

    def _numbers(self, here: Project) -> list[int]:
        """The lines about a project: under each of its names, and under the longest prefix that those leave out."""
        keys, aliases = self.heading.get("keys", {}), self.heading.get("aliases", {})
        names = [name.lower() for name in (here.key, *here.also)]
        # A path that a project has left behind may hold another repository by now, so it is no alias here.
        found = [*(keys.get(name) or aliases.get(name) for name in names), keys.get((here.path or "").lower())]
        own = list(dict.fromkeys(filter(None, found)))
        prefixes = sorted((key for key in keys if key.endswith("/*")), key=len, reverse=True)
        # A fork is under its upstream's prefix, though it may have a project of its own outside it.
        held = [
            key for key in prefixes if any(covers(key, name) and line for name, line in zip(names, found, strict=False))
        ]
        above = [keys[key] for key in prefixes if key not in held and any(covers(key, name) for name in names)]
        return [*own, *above[:1]]


class _KeptByProject(Kept):
    """Format 1, which had a file for each project in which a conversation had started."""

    def __init__(self, folder: Path, newest: Path) -> None:
        super().__init__()
        self._folder = folder
        self._newest = newest

    def knows(self, here: Project) -> bool:
        return bool(self._saved(here))

    def rules(self, here: Project) -> list[dict]:
        everywhere = (rule for rule in files.read_json(self._newest).get("rules", ()) if rule.get("everywhere"))
        return saved["rules"] if (saved := self._saved(here)) else list(everywhere)

    def paths(self, here: Project) -> list[str] | None:
        return self._saved(here).get("paths")

    def _saved(self, here: Project) -> dict:
        for key in (*here.keys, *here.within):
            if (saved := files.read_json(self._folder / f"{files.digest(key)}.json")).get("format") == 1:
                outer = [rule | {"within": rule.get("within") or key} for rule in saved["rules"]]
                return saved if key in here.keys else saved | {"rules": outer}
        return {}


def load() -> Kept | None:
    """This token's copy. None if it is missing or damaged."""
    path = _file(config.load())
    if kept := _read(path):
        with contextlib.suppress(OSError):
            kept.problem = path.with_suffix(".problem").read_text("ascii", "replace")
        # On a full disk only a file's time can be set, and on a read-only one not even that.
        if not (os.stat(path).st_mtime and os.access(path.parent, os.W_OK)):
            kept.problem = "disk"
    return kept


def last_known(error: CliError | None = None) -> Kept | None:
    """This token's copy, or else the newest that is the same person's, as after a token is replaced or lost."""
    try:
        settings = config.load()
    except CliError:
        settings = config.Config(config.DEFAULT_URL)
    if settings.token and (kept := load()):
        return kept
    account = settings.known_account()
    for path in _newest_first(_file(settings).parent.glob("*.json") if settings.token else _folder().glob("*/*.json")):
        kept = _read(path)
        # A token that the server has never accepted can't say whose it is.
        if kept and (
            kept.heading["account"] == account if account else isinstance(error, AuthError) or not settings.token
        ):
            return kept
    folder = _format_1_folder(settings)
    return next((_KeptByProject(folder, path) for path in _newest_first(folder.glob("*.json"))), None)


def after_failure(error: CliError) -> Kept:
    """The guards to go by when they can't be fetched, with the reason as their `problem`."""
    if kept := last_known(error):
        kept.problem = kept.problem if kept.problem == "disk" else problem_of(error)
        return kept
    kept = Kept()
    # A machine that has never logged in has only the repository's guards, and misses none.
    if not isinstance(error, AuthError) or config.load().token:
        kept.problem = "missing"
    return kept


def fetch(here: Project, timeout: float | None = None) -> Kept:
    """Bring the copy up to date. If it can't be saved, the fresh guards are returned all the same."""
    from flaremo_cli.guards import losses
    from flaremo_cli.remote.client import Client

    client = Client()
    path = _file(client.config)
    old = _read(path, whole=True)
    asked = {"since": old.heading["revision"] if old else None, "machine": config.machine_key()}
    try:
        expect = ("revision", "guards", "overruled", "paths")
        reply = client.get("/api/v1/guards/all", here.read_params() | asked, expect=expect, timeout=timeout)
    except CliError as error:
        with contextlib.suppress(OSError):
            if old:
                files.write_atomically(path.with_suffix(".problem"), problem_of(error).encode())
        raise
    lines = (
        list(old.lines) if old and not reply["guards"] else _lines(client.config, reply["revision"], reply["guards"])
    )
    kept = Kept(lines)
    if here.within and reply["overruled"] != kept.heading["overruled"].get(here.key, []):
        kept.heading["overruled"][here.key] = reply["overruled"]
    try:
        if old and reply["guards"]:
            before = [json.loads(line) for line in old.lines[2:]]
            kept.heading["lost"] = losses.record(old.heading.get("lost", {}), before, reply["guards"])
        lines[0] = _line(kept.heading)
        _save(client.config, kept, is_changed=not old or lines != old.lines)
        if kept.paths(here) != reply["paths"]:
            files.write_json(_paths_file(client.config.token_digest, here), {"paths": reply["paths"]})
    except OSError:
        kept.problem = "disk"
        with contextlib.suppress(OSError):
            os.utime(path, (0, 0))
    kept.note_loss(here)
    return kept


def keep(settings: config.Config, revision: str, guards: dict) -> None:
    """Save `guards`, as the server sends them."""
    _save(settings, Kept(_lines(settings, revision, guards)), is_changed=True)


def problem_of(error: CliError) -> str:
    return "token" if isinstance(error, AuthError) else "server"


def _retired(entry: dict, within: str | None) -> list[dict]:
    """As rules that ended long ago. They are marked as `everywhere`, so that no project counts them as its guards."""
    ended: dict = {"is_retired": True, "ends": 1, "everywhere": True, "within": within, "guards": []}
    return [ended | {"id": pk} for pk in (*entry.get("retired", ()), *entry["without"])]


def _lines(settings: config.Config, revision: str, guards: dict) -> list[bytes]:
    heading = {"format": FORMAT, "revision": revision, "self_guard": guards["self_guard"], "overruled": {}}
    heading |= {"account": settings.known_account(), "token": settings.token_digest}
    for names in ("keys", "aliases"):
        heading[names] = {name: number for number, entry in enumerate(guards["projects"], 2) for name in entry[names]}
    return [_line(item) for item in (heading, guards["everywhere"], *guards["projects"])]


def _line(item: object) -> bytes:
    return json.dumps(item, ensure_ascii=False).encode("utf-8", "backslashreplace")


def _save(settings: config.Config, kept: Kept, *, is_changed: bool) -> None:
    path = _file(settings)
    if is_changed:
        files.write_atomically(path, b"[\n%b\n]\n" % _BETWEEN.join(kept.lines), durable=True)
        for other in path.parent.glob("*.json"):
            with contextlib.suppress(OSError):
                if time.time() - other.stat().st_mtime > UNUSED_SECONDS:
                    other.unlink()
        for replaced in _format_1_folder(settings).glob("*.json"):
            replaced.unlink(missing_ok=True)
    os.utime(path)
    path.with_suffix(".problem").unlink(missing_ok=True)


def _read(path: Path, *, whole: bool = False) -> Kept | None:
    try:
        if whole:
            json.loads(path.read_bytes())
        with path.open("rb") as file:
            opening, *lines, closing = (line.rstrip(_BETWEEN) for line in file)
        if (opening, closing) != (b"[", b"]") or not lines:
            return None
        kept = Kept(lines)
    except (OSError, ValueError):
        return None
    return kept if isinstance(kept.heading, dict) and kept.heading.get("format") == FORMAT else None


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    try:
        return sorted(paths, key=os.path.getmtime, reverse=True)
    except OSError:
        return []


def _folder() -> Path:
    return config.home() / "guards"


def _file(settings: config.Config) -> Path:
    """One for each token, since two tokens of one account may read different projects."""
    return _folder() / files.digest(settings.url) / f"{settings.token_digest}.json"


def _paths_file(token_digest: str, here: Project) -> Path:
    return config.home() / "paths" / f"{files.digest(token_digest, here.key)}.json"


def _format_1_folder(settings: config.Config) -> Path:
    return _folder() / files.digest(settings.url, settings.known_account() or settings.token_digest)
