"""What a writer asserts, and the checks that every path into the ledger shares."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from flaremo_common import globs, limits
from flaremo_common.credentials import find_credential_in
from flaremo_common.guards import spec
from flaremo_common.guards.matching import ACTIONS
from flaremo_common.text import normalise_key, strip_markers, visible, without_colour
from flaremo_common.when import parse_day
from ledger.errors import Invalid, Refused
from ledger.models import Episode, Evidence, Fact
from ledger.vocabulary import Origin, Reason

Guard = dict[str, Any]

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Citation:
    """A piece of evidence on its way in."""

    kind: str = Evidence.Kind.NOTE
    ref: str = ""
    excerpt: str = ""
    commit: str = ""
    episode: Episode | None = None


@dataclass(frozen=True)
class Expiry:
    """A fact's last day in force, and the moment at which that day ends."""

    day: date
    at: datetime

    @classmethod
    def after(cls, day: date, zone: tzinfo) -> "Expiry":
        return cls(day, datetime.combine(day + timedelta(days=1), time.min, zone).astimezone(UTC))

    @classmethod
    def read(cls, text: str | None, zone: tzinfo) -> "Expiry | None":
        if not (text and text.strip()):
            return None
        try:
            return cls.after(parse_day(text), zone)
        except ValueError as error:
            refuse_credentials(text[: limits.CONTENT_CHARS])  # The message would quote it.
            raise Invalid(f"until: {error}") from None

    @classmethod
    def of(cls, fact: Fact) -> "Expiry | None":
        """What a new version of the fact keeps: none, once the day is over."""
        if fact.until and fact.expires_at and fact.expires_at > timezone.now():
            return cls(fact.until, fact.expires_at)
        return None

    def check(self) -> None:
        if self.at <= timezone.now():
            raise Invalid(_("The last day, %(day)s, is already over.") % {"day": self.day.isoformat()})


@dataclass(frozen=True)
class Claim:
    content: str
    key: str = ""
    tags: tuple[str, ...] = ()
    evidence: tuple[Citation, ...] = ()
    guess: bool = False
    observed_at: datetime | None = None
    branch: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    paths: tuple[str, ...] = ()
    origin: str = Origin.WRITTEN
    position: float = 0
    guards: tuple[Guard, ...] = ()
    expiry: Expiry | None = None
    error_text: str = ""

    def texts(self) -> list[Any]:
        citations = [[piece.ref, piece.excerpt, piece.commit] for piece in self.evidence]
        return [
            {"content": self.content, "key": self.key},
            self.error_text,
            list(self.tags),
            list(self.paths),
            self.branch,
            self.attributes,
            citations,
            list(self.guards),
        ]

    def cleaned(self, *, guards_are_new: bool = False) -> "Claim":
        """The claim as it will be stored. Raises `Refused` for a credential and `Invalid` past a limit."""
        if self.expiry:
            self.expiry.check()
        at_most(self.tags, limits.TAGS, _("tags"))
        at_most(self.evidence, limits.EVIDENCE, _("pieces of evidence"))
        tags = (clean_label(tag, _("A tag"), limits.TAG_CHARS) for tag in self.tags)
        claim = replace(
            self,
            content=clean_statement(self.content, _("The content")),
            key=clean_key(self.key),
            tags=tuple(dict.fromkeys(tag for tag in tags if tag)),
            paths=clean_paths(self.paths),
            guards=clean_guards(self.guards, are_new=guards_are_new),
            error_text=clean_error(self.error_text),
            evidence=tuple(clean_citation(piece) for piece in self.evidence),
            branch=clean_label(self.branch, _("The branch"), limits.KEY_CHARS),
        )
        # Last, since it is the slow check, and no message above quotes the text.
        refuse_credentials(self.texts())
        return claim


def claim_of(fact: Fact) -> Claim:
    """What a person's new version starts from. It is their own wording, so it is no longer a document's."""
    labels: dict[str, Any] = {"branch": fact.branch, "attributes": fact.attributes, "paths": tuple(fact.paths)}
    labels |= {"guards": tuple(fact.guards), "expiry": Expiry.of(fact), "error_text": fact.error_text}
    return Claim(fact.content, fact.key, tuple(fact.tags), **labels)


def refuse_credentials(*values: object) -> None:
    if kind := find_credential_in(list(values)):
        message = _("This looks like it holds a credential (%(kind)s). Nothing was stored. Name the variable instead.")
        raise Refused(message % {"kind": kind}, code=Reason.CREDENTIAL.value)


def clean_text(text: str, what: str, limit: int) -> str:
    text = text.strip()
    if len(text) > limit:
        message = _("%(what)s has %(size)s characters; the limit is %(limit)s.")
        raise Invalid(message % {"what": what, "size": f"{len(text):,}", "limit": f"{limit:,}"})
    if UNSTORABLE.search(text):
        raise Invalid(_("%(what)s holds a NUL byte or a lone surrogate, which is not text.") % {"what": what})
    return text


def clean_statement(text: str, what: str) -> str:
    text = clean_text(text.replace("\r\n", "\n"), what, limits.CONTENT_CHARS)
    if not visible(text):
        raise Invalid(_("%(what)s is empty.") % {"what": what})
    return text


def clean_label(text: str, what: str, limit: int) -> str:
    """A key, tag or name: one visible line."""
    return visible(clean_text(text, what, limit))


def clean_key(key: str) -> str:
    key = clean_label(key, _("The key"), limits.KEY_CHARS)
    # NFKC can make a key much longer than it was typed.
    clean_text(normalise_key(key), _("The key"), limits.KEY_CHARS)
    return key


def clean_error(text: str) -> str:
    """An error as a terminal showed it, without its colours."""
    return clean_text(without_colour(text).replace("\r\n", "\n"), _("The error text"), limits.ERROR_CHARS)


def typed_paths(text: str) -> list[str]:
    text = clean_text(text, _("Paths"), limits.PATHS * limits.PATH_CHARS)
    try:
        return globs.listed(text)
    except globs.Unclear as error:
        refuse_credentials(text)  # The message quotes it.
        message = _("“%(path)s” may be one path or several. Put commas between paths, or double quotes around one.")
        raise Invalid(message % {"path": strip_markers(str(error))[: limits.PATH_CHARS]}) from None


def clean_paths(paths: Sequence[str]) -> tuple[str, ...]:
    at_most(paths, limits.PATHS, _("paths"))
    cleaned = []
    typed = (clean_label(path, _("A path"), limits.PATH_CHARS - len("**")) for path in paths)
    for path in (path for text in typed for path in globs.separate(text)):
        try:
            cleaned.append(globs.clean(path))
        except ValueError:
            refuse_credentials(path)  # The message quotes it.
            message = _("“%(path)s” is not a pattern for files in the repository, such as src/**/*.py.")
            raise Invalid(message % {"path": strip_markers(path)}) from None
    at_most(cleaned, limits.PATHS, _("paths"))
    return tuple(dict.fromkeys(cleaned))


def clean_guards(guards: Sequence[object], *, are_new: bool = False) -> tuple[Guard, ...]:
    at_most(guards, spec.MAX_GUARDS, _("guards"))
    try:
        return tuple(distinct(map(spec.clean_new if are_new else spec.clean, guards)))
    except spec.BadGuard as error:
        refuse_credentials(list(guards))  # The message may quote them.
        is_chinese = (get_language() or "").startswith("zh")
        raise Invalid(error.chinese if is_chinese else error.english, code="bad_guard") from None


def distinct(guards: Iterable[Guard]) -> list[Guard]:
    """Each guard once. Of two that match the same calls, the stricter stays."""
    alike = defaultdict(list)
    for guard in guards:
        alike[repr(sorted(item for item in guard.items() if item[0] not in ("action", "paused")))].append(guard)
    return [min(group, key=lambda one: ("paused" in one, ACTIONS.index(one["action"]))) for group in alike.values()]


def clean_note(note: str) -> str:
    refuse_credentials(note)
    return clean_text(note, _("The reason"), limits.NOTE_CHARS)


def at_most(items: Iterable[object], limit: int, what: str) -> None:
    if (count := len(list(items))) > limit:
        message = _("There are %(count)s %(what)s; the limit is %(limit)s.")
        raise Invalid(message % {"count": count, "what": what, "limit": limit})


def clean_citation(piece: Citation) -> Citation:
    if piece.kind not in Evidence.Kind.values:
        raise Invalid(_("The kind of evidence must be one of: %(kinds)s.") % {"kinds": ", ".join(Evidence.Kind.values)})
    clean_text(piece.excerpt, _("An excerpt"), limits.CONTENT_CHARS)
    return replace(
        piece,
        ref=clean_text(piece.ref, _("An evidence reference"), limits.REF_CHARS),
        # The first line keeps its indentation, as part of the quotation.
        excerpt=piece.excerpt.rstrip()[-limits.CONTENT_CHARS :],
        commit=clean_label(piece.commit, _("A commit"), 64),
    )
