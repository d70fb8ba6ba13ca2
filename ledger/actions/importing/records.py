"""The ledger file's schema. Exports write these records, and every reader turns its format into them."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Annotated, Any, ClassVar, Literal
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field

from flaremo_common import globs, limits
from flaremo_common.guards import spec
from flaremo_common.text import normalise_key
from ledger.actions.importing.report import Report
from ledger.models import Event, Evidence
from ledger.vocabulary import HUMAN_LEVELS, Level, Origin, Reason, State

FORMAT = "flaremo-ledger"
# Raise it when an older release would misread the file. A new optional field needs no new version.
VERSION = 1

Moment = Annotated[
    AwareDatetime,
    Field(ge=datetime(1969, 1, 1, tzinfo=UTC), lt=datetime(9001, 1, 1, tzinfo=UTC)),
    AfterValidator(lambda moment: moment.astimezone(UTC)),
]
# Empty for the global scope.
ProjectKey = Annotated[str, Field(max_length=limits.PROJECT_CHARS)]
Text = Annotated[str, Field(max_length=limits.CONTENT_CHARS)]
# Erasure's marks can make one longer than it was written.
Passage = Annotated[str, Field(max_length=10 * limits.CONTENT_CHARS)]
Key = Annotated[str, Field(max_length=limits.KEY_CHARS)]
Name = Annotated[str, Field(max_length=limits.NAME_CHARS)]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARS)]
Glob = Annotated[str, Field(max_length=limits.PATH_CHARS), AfterValidator(globs.clean)]
Guard = Annotated[dict[str, Any], AfterValidator(spec.clean)]
Tag = Annotated[str, Field(max_length=limits.TAG_CHARS)]


@dataclass(slots=True, kw_only=True)
class Record:
    # An error may reach a log, so it must not quote the row.
    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(hide_input_in_errors=True)
    tag: ClassVar[str]
    # Where it was read, for messages. Exports leave it out.
    line: int = 0
    # It is from the exporter's own project, beside a team's that answers to the same key.
    private: bool = False


@dataclass(slots=True, kw_only=True)
class ProjectRecord(Record):
    tag = "project"
    key: ProjectKey
    name: ProjectKey = ""
    aliases: list[ProjectKey] = field(default_factory=list)
    root_commit: Annotated[str, Field(pattern="^[0-9a-f]{0,64}$")] = ""
    # The key of the organisation that it belongs to.
    organisation: ProjectKey = ""


@dataclass(slots=True, kw_only=True)
class BatchRecord(Record):
    tag = "batch"
    id: UUID
    project: ProjectKey = ""
    kind: Literal["seed", "import"]
    label: Name = ""
    created_at: Moment


@dataclass(slots=True, kw_only=True)
class EpisodeRecord(Record):
    tag = "episode"
    id: UUID
    project: ProjectKey = ""
    summary: Passage
    agent: Name = ""
    branch: Key = ""
    observed_at: Moment
    created_at: Moment


@dataclass(slots=True)
class Span:
    """A tenure: a time in force at one level."""

    level: Level
    start: Moment
    end: Moment | None = None


@dataclass(slots=True)
class WithdrawalRecord:
    """A time in which one unmerged branch had forgotten the fact."""

    branch: Annotated[Key, Field(min_length=1)]
    start: Moment
    end: Moment | None = None


@dataclass(slots=True, kw_only=True)
class EvidenceRecord:
    id: UUID
    kind: Evidence.Kind
    ref: Annotated[str, Field(max_length=limits.REF_CHARS)] = ""
    excerpt: Passage = ""
    commit: Annotated[str, Field(max_length=64)] = ""
    episode: UUID | None = None
    changed_at: Moment | None = None
    created_at: Moment


@dataclass(slots=True, kw_only=True)
class FactRecord(Record):
    tag = "fact"
    id: UUID
    project: ProjectKey = ""
    content: Text
    key: Key = ""
    tags: Annotated[list[Tag], Field(max_length=limits.TAGS)] = field(default_factory=list)
    paths: Annotated[list[Glob], Field(max_length=limits.PATHS)] = field(default_factory=list)
    error_text: Annotated[str, Field(max_length=limits.ERROR_CHARS)] = ""
    until: Annotated[date, Field(le=date(9000, 12, 31))] | None = None
    expires_at: Moment | None = None
    guards: Annotated[list[Guard], Field(max_length=spec.MAX_GUARDS)] = field(default_factory=list)
    origin: Origin = Origin.WRITTEN
    position: Annotated[float, Field(ge=0, le=1000)] = 0
    level: Level
    state: State
    # Who wrote it and who ruled on it, if that was a teammate of the account that exported it.
    teammate: str = ""
    decided_by_teammate: str = ""
    agent: Name = ""
    branch: Key = ""
    side_branch: Key = ""
    branch_only: bool = False
    abandoned: bool = False
    withdrawals: list[WithdrawalRecord] = field(default_factory=list)
    batch: UUID | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    # Missing times become the moment of the import.
    created_at: Moment | None = None
    observed_at: Moment | None = None
    seen_count: Annotated[int, Field(ge=1, le=2**30)] = 1
    valid_from: Moment | None = None
    valid_to: Moment | None = None
    tenures: list[Span] = field(default_factory=list)
    supersedes: UUID | None = None
    superseded_by: UUID | None = None
    suspended_by: UUID | None = None
    reason: Reason | None = None
    challenges: list[UUID] = field(default_factory=list)
    disputed_by: list[UUID] = field(default_factory=list)
    was_locked: bool = False
    snoozed_until: Moment | None = None
    decided_at: Moment | None = None
    verdict_note: Note = ""
    overrides: list[UUID] = field(default_factory=list)
    erased_at: Moment | None = None
    # Exported for an erased fact only: it is all that is left of the text.
    fingerprint: Annotated[str, Field(pattern="^([0-9a-f]{64})?$")] = ""
    evidence: Annotated[list[EvidenceRecord], Field(max_length=limits.EVIDENCE)] = field(default_factory=list)
    # Readers set this, for a line that a person wrote by hand.
    handwritten: bool = False

    @property
    def normalised_key(self) -> str:
        return normalise_key(self.key) if self.key else ""

    @property
    def is_human(self) -> bool:
        return self.level in HUMAN_LEVELS

    @property
    def place(self) -> tuple[str, str]:
        """The key and branch, under which a project has at most one fact in force."""
        return self.normalised_key, self.side_branch


@dataclass(slots=True, kw_only=True)
class Standing:
    """A fact as it stood before or after an event."""

    state: State
    level: Level
    project: ProjectKey = ""
    key: Key = ""
    reason: Reason | None = None
    supersedes: UUID | None = None
    superseded_by: UUID | None = None
    suspended_by: UUID | None = None
    snoozed_until: Moment | None = None
    decided_at: Moment | None = None
    side_branch: Key = ""
    branch_only: bool = False
    abandoned: bool = False


@dataclass(slots=True, kw_only=True)
class EventRecord(Record):
    tag = "event"
    kind: Event.Kind
    fact: UUID | None = None
    episode: UUID | None = None
    change: UUID
    at: Moment
    teammate: str = ""
    agent: Name = ""
    before: Standing | None = None
    after: Standing | None = None
    detail: dict[str, Any] = field(default_factory=dict)
    note: Note = ""


@dataclass
class ImportBundle:
    """A file that was read and checked. It holds no credential."""

    report: Report = field(default_factory=Report)
    projects: list[ProjectRecord] = field(default_factory=list)
    batches: list[BatchRecord] = field(default_factory=list)
    episodes: list[EpisodeRecord] = field(default_factory=list)
    facts: list[FactRecord] = field(default_factory=list)
    events: list[EventRecord] = field(default_factory=list)
    # The successor of each fact that was left out, so that its chain can close over the gap.
    gaps: dict[UUID, UUID | None] = field(default_factory=dict)
