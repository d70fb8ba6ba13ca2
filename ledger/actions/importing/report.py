"""What an import did, or would do. It names lines, keys and projects, and never quotes a fact."""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from flaremo_common.credentials import mask_credentials
from flaremo_common.text import strip_markers
from ledger.errors import Invalid

# Told how much of a stage is done, from 0 to 1.
Progress = Callable[[float], None]

PLACES_SHOWN = 100

WORDING = {
    "credential": gettext_lazy("Skipped, because they hold a credential"),
    "erased": gettext_lazy("Skipped, because you erased their text"),
    "turned_down": gettext_lazy("Skipped, because you rejected or deleted their text"),
    "retired": gettext_lazy("Already in this ledger and no longer in force; left that way"),
    "repeat": gettext_lazy("Skipped, because they repeat another line"),
    "promoted": gettext_lazy("Raise the level of a fact that says the same"),
    "replaced": gettext_lazy("Replace a fact that is in force now"),
    "conflict": gettext_lazy("Sent to the inbox, because another fact holds their key"),
    "older": gettext_lazy("Filed as history, because a later fact holds their key"),
    "expired": gettext_lazy("Filed as history, because their last day is over"),
    "ignored": gettext_lazy("Fields that were not imported"),
    "bad_date": gettext_lazy("Had a date that can't be read; their other dates were used"),
    "unfiled": gettext_lazy("Named no project, and went to the project “unfiled”"),
    "other_scope": gettext_lazy("Belonged to a workspace or an agent, which became a project"),
    "trimmed": gettext_lazy("Had tags or evidence past the limits, which were cut to fit"),
    "orphan": gettext_lazy("Skipped, because their memory is not in the file"),
}


class BadFile(Invalid):
    """Stops the import. Nothing was stored."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(_("Line %(line)s: %(problem)s") % {"line": line, "problem": problem})
        self.line = line


@dataclass
class Place:
    line: int
    # A key, a field's name or the kind of credential.
    detail: str = ""


@dataclass
class Remark:
    """Rows that were treated alike. `places` holds the first few."""

    code: str
    count: int = 0
    places: list[Place] = field(default_factory=list)

    @property
    def wording(self) -> str:
        return str(WORDING[self.code])


@dataclass
class Report:
    # "ledger", "handwritten" or "original".
    format: str = "handwritten"
    # New facts: in force by level, then the rest.
    locked: int = 0
    confirmed: int = 0
    observed: int = 0
    pending: int = 0
    history: int = 0
    episodes: int = 0
    # Facts that the ledger has already.
    known: int = 0
    # New facts by project key; the global scope's is empty.
    projects: dict[str, int] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def added(self) -> int:
        return self.locked + self.confirmed + self.observed + self.pending + self.history

    def remark(self, code: str, line: int, detail: str = "") -> None:
        if not (found := next((remark for remark in self.remarks if remark.code == code), None)):
            self.remarks.append(found := Remark(code))
        found.count += 1
        if len(found.places) < PLACES_SHOWN:
            found.places.append(Place(line, quotable(detail)))


def quotable(value: object) -> str:
    """A short piece of the file, fit for a message."""
    return strip_markers(mask_credentials(str(value)[:400]))[:60]
