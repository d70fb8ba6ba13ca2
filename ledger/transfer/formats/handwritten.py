"""Lines that a person wrote: `content`, and any of `key`, `level`, `project`, `tags`, `paths` and the dates."""

import json
import re
import unicodedata
from collections import Counter
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from flaremo_common import limits
from flaremo_common.text import fingerprint, normalise_key
from flaremo_common.when import parse_moment
from ledger.actions.importing.records import FactRecord, ImportBundle
from ledger.actions.importing.report import quotable
from ledger.claims import (
    Expiry,
    Guard,
    at_most,
    clean_error,
    clean_guards,
    clean_key,
    clean_label,
    clean_paths,
    clean_statement,
    typed_paths,
)
from ledger.errors import Invalid
from ledger.scopes.access import typed_project_key
from ledger.transfer.formats.common import admit, derived_id
from ledger.vocabulary import HUMAN_LEVELS, Level, Reason, State

FIELDS = (
    "content",
    "key",
    "level",
    "project",
    "tags",
    "paths",
    "guards",
    "error_text",
    "until",
    "valid_from",
    "valid_to",
    "state",
    "agent",
)
_YES_OR_NO = ("yes", "no", "y", "n", "true", "false", "是", "否", "有")
# Today's date, written east of here, may not have begun yet.
_AHEAD = timedelta(days=1)


class HandwrittenReader:
    def __init__(self, bundle: ImportBundle, zone: tzinfo) -> None:
        self.bundle = bundle
        self.zone = zone
        self._ignored: set[str] = set()
        self._seen: Counter[UUID] = Counter()

    def read(self, line: int, given: dict[str, Any]) -> None:
        row = self._known_fields(line, given)
        if row.get("content") is None:
            raise Invalid(_("It has no “content”."))
        level = _level(row)
        fact = FactRecord(
            id=UUID(int=0),
            line=line,
            project=typed_project_key(_text(row, "project")),
            content=clean_statement(_text(row, "content"), _("The content")),
            key=clean_key(_text(row, "key")),
            tags=_tags(_parsed(row, "tags")),
            paths=_paths(_parsed(row, "paths")),
            guards=_guards(_parsed(row, "guards")),
            error_text=clean_error(_text(row, "error_text")),
            level=level,
            state=State.ACTIVE,
            agent=clean_label(_text(row, "agent"), _("The agent"), limits.NAME_CHARS),
            valid_from=self._moment(row, "valid_from"),
            valid_to=self._moment(row, "valid_to"),
            handwritten=True,
        )
        if expiry := Expiry.read(_text(row, "until"), self.zone):
            fact.until, fact.expires_at = expiry.day, expiry.at
            if expiry.at <= timezone.now():
                self.bundle.report.remark("expired", line, fact.key)
        _set_state(fact, _text(row, "state").strip().lower())
        if level not in HUMAN_LEVELS:
            fact.agent = fact.agent or "import"
        fact.fingerprint = fingerprint(fact.content)
        likeness = derived_id(fact.project.lower(), normalise_key(fact.key), fact.fingerprint, level, fact.valid_from)
        likeness = derived_id(likeness, fact.until) if fact.until else likeness
        likeness = derived_id(likeness, fact.guards) if fact.guards else likeness
        # A key may come back to an earlier text further down.
        self._seen[likeness] += 1
        fact.id = likeness if self._seen[likeness] == 1 else derived_id(likeness, self._seen[likeness])
        admit(self.bundle, fact)

    def _known_fields(self, line: int, given: dict[str, Any]) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for written, value in given.items():
            name = field_name(written)
            if name in FIELDS and row.setdefault(name, value) != value:
                raise Invalid(_("“%(name)s” is given twice.") % {"name": name})
            if name not in FIELDS and name not in self._ignored:
                self._ignored.add(name)
                self.bundle.report.remark("ignored", line, written)
        return row

    def _moment(self, row: dict[str, Any], name: str) -> datetime | None:
        if not (text := _text(row, name).strip()):
            return None
        try:
            moment = parse_moment(quotable(text), self.zone, end_of_day=name == "valid_to").astimezone(UTC)
        except ValueError as error:
            raise Invalid(f"{name}: {error}") from None
        if moment > timezone.now() + _AHEAD:
            raise Invalid(_("“%(name)s” is in the future. Facts can't be scheduled.") % {"name": name})
        return moment


def field_name(written: str) -> str:
    return written if written in FIELDS else normalise_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", written))


def _text(row: dict[str, Any], name: str) -> str:
    value = row.get(name)
    # A fraction is refused, since 1.10 would silently become 1.1.
    if value is None or isinstance(value, str) or type(value) is int:
        return "" if value is None else str(value)
    raise Invalid(_("“%(name)s” must be text, in double quotes.") % {"name": name})


def _level(row: dict[str, Any]) -> Level:
    text = _text(row, "level").strip().lower() or Level.CONFIRMED
    if text not in Level.values:
        message = _("“%(given)s” is not a level. Use one of: %(levels)s.")
        raise Invalid(message % {"given": quotable(text), "levels": ", ".join(Level.values)})
    return Level(text)


def _parsed(row: dict[str, Any], name: str) -> Any:
    """A table's cell holds a list, or a guard, as JSON. A glob may open with a bracket or a brace too."""
    given = row.get(name)
    if not (isinstance(given, str) and re.match(r"\s*[\[{]" if name == "guards" else r"\s*\[\s*[\"'\]]", given)):
        return given
    try:
        return json.loads(given)
    except (ValueError, RecursionError) as error:
        raise Invalid(_("“%(name)s” is not valid JSON (%(why)s).") % {"name": name, "why": error}) from None


def _tags(given: Any) -> list[str]:
    if not isinstance(given, list):
        given = re.split("[,，、;；]", _text({"tags": given}, "tags"))
    at_most(given, limits.TAGS, _("tags"))
    tags = (clean_label(_text({"tags": tag}, "tags"), _("A tag"), limits.TAG_CHARS) for tag in given)
    return list(dict.fromkeys(tag for tag in tags if tag))


def _paths(given: Any) -> list[str]:
    if not isinstance(given, list):
        given = typed_paths(_text({"paths": given}, "paths"))
    return list(clean_paths([_text({"paths": path}, "paths") for path in given]))


def _guards(given: Any) -> list[Guard]:
    if isinstance(given, str):
        given = _commands(given)
    listed = given if isinstance(given, list) else [given] if given else []
    return list(clean_guards([{"command": one} if isinstance(one, str) else one for one in listed], are_new=True))


def _commands(cell: str) -> list[str]:
    if cell.strip().lower() in _YES_OR_NO:
        message = _("“%(cell)s” is no command. Under “guards”, write the commands to stop, or nothing.")
        raise Invalid(message % {"cell": quotable(cell)})
    commands = [part.strip() for part in re.split(r"[,;](?:\s|$)|[，、；\n]", cell) if part.strip()]
    commands = [one for part in commands for one in ([part] if " " in part else re.split("[,;]", part))]
    # The comma may be an argument's own, as in `--cap-add A,B`, and an option alone is no command.
    if any(re.search("^-|[,;]| (?:/|or|或) ", command) for command in commands):
        message = _("It is unclear where each command in “%(cell)s” ends. Write a JSON list, such as %(example)s.")
        raise Invalid(message % {"cell": quotable(cell), "example": '["npm install", "yarn"]'})
    # A full stop after a word ends the cell's sentence, unlike the one in `git add .`.
    return [re.sub(r"(?<=\w)[.。]$", "", unicodedata.normalize("NFKC", command)) for command in commands if command]


def _set_state(fact: FactRecord, written: str) -> None:
    if fact.level == Level.INFERRED:
        fact.state, fact.reason, fact.valid_from, fact.valid_to = State.PENDING, Reason.GUESS, None, None
    elif fact.valid_to:
        if not fact.valid_from or fact.valid_from > fact.valid_to:
            raise Invalid(_("“valid_to” needs a “valid_from” that comes before it."))
        fact.state = State.SUPERSEDED
    # Ignoring it would put a retired fact in force.
    if written not in ("", fact.state, State.ARCHIVED if fact.valid_to else ""):
        raise Invalid(_("A hand-written line can't set “state”. For a past fact, give “valid_from” and “valid_to”."))
