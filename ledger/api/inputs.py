"""The shapes of requests. Lengths are checked in `ledger.claims`, once for every path."""

from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from flaremo_common import cues, limits
from flaremo_common.guards.kinds import ACTIONS, TEXT_FIELDS
from flaremo_common.guards.spec import MAX_GUARDS
from flaremo_common.lens import DEFAULT_CHARS
from flaremo_common.when import parse_moment
from ledger.claims import Citation, Claim, Expiry, at_most, clean_paths, refuse_credentials
from ledger.errors import Invalid
from ledger.models import Evidence, Level, Profile, State
from ledger.scopes.access import clean_project_key


class Text(serializers.CharField):
    """A string. DRF's own field would also take a number."""

    default_error_messages = {"max_length": "Too long; the limit is {max_length:,} characters."}

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise serializers.ValidationError("Must be a string.")
        return super().to_internal_value(data)


def optional_text(help_text: str = "", **options: Any) -> Text:
    return Text(required=False, allow_blank=True, help_text=help_text or None, **options)


class BoundedList(serializers.ListField):
    """A list whose length is checked before its items are validated."""

    def __init__(self, child: serializers.Field, limit: int, **options: Any) -> None:
        super().__init__(child=child, max_length=limit, **options)
        self.limit = limit

    def to_internal_value(self, data: Any) -> list[Any]:
        if isinstance(data, list) and len(data) > self.limit:
            raise serializers.ValidationError(f"There are {len(data):,}; the limit is {self.limit:,}.")
        return super().to_internal_value(data)


@extend_schema_field(
    {
        "type": "object",
        "properties": {
            **{name: {"type": "string", "nullable": True, "description": text} for name, text in TEXT_FIELDS.items()},
            "action": {
                "type": "string",
                "nullable": True,
                "description": f"{', '.join(ACTIONS)}. The default is deny.",
            },
            "paused": {"type": "boolean", "nullable": True},
        },
        "additionalProperties": False,
    }
)
class GuardField(serializers.DictField):
    """`ledger.claims` checks it. This only describes it."""


class Moment(Text):
    """When something was seen. Without an offset it is UTC, and a bare date is that day's start."""

    def to_internal_value(self, data: Any) -> Any:
        return moment(super().to_internal_value(data), UTC, end_of_day=False)


def moment(text: str, zone: tzinfo, *, end_of_day: bool = True) -> datetime:
    try:
        return parse_moment(text, zone, end_of_day=end_of_day)
    except ValueError as error:
        refuse_credentials(text[: limits.CONTENT_CHARS])  # The message would quote it.
        raise Invalid(str(error)) from None


def as_of(text: str | None, user_id: int, zone_name: str | None = None) -> datetime | None:
    """A bare date ends in the zone that the caller names, else the account's, else UTC."""
    if not text:
        return None
    try:
        return moment(text, ZoneInfo(zone_name or Profile.objects.get(pk=user_id).time_zone or "UTC"))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Invalid("tz must name a time zone, such as Asia/Shanghai.") from None


class ProjectKeys(Text):
    """Keys or remotes, one a line."""

    def to_internal_value(self, data: Any) -> Any:
        lines = super().to_internal_value(data).split("\n")
        at_most(lines, limits.PROJECT_NAMES, "project keys")
        return tuple(filter(None, map(clean_project_key, lines)))


class BranchNames(Text):
    def to_internal_value(self, data: Any) -> Any:
        lines = super().to_internal_value(data).split("\n")
        at_most(lines, limits.PROJECT_NAMES, "branches")
        return tuple(filter(None, map(str.strip, lines)))


class InProject(serializers.Serializer):
    project = optional_text("A project's key or git remote, or an organisation's key. Omit it for the global scope.")
    project_path = optional_text("The main work tree. A project known only by this path is adopted.")
    project_also = ProjectKeys(required=False, help_text="Other keys of the same repository, one a line.")
    project_within = ProjectKeys(required=False, help_text="Enclosing projects, which are only read, one a line.")
    project_near = ProjectKeys(required=False, help_text="Keys that the lens may suggest a link to, one a line.")
    root_commit = serializers.RegexField(r"\A[0-9a-f]{40,64}\Z", required=False, help_text="The first commit.")
    agent = optional_text("The agent's name. Defaults to the token's.")
    branch = optional_text("The branch that is checked out.")
    default_branch = optional_text("With both given and different, what is written stays apart until it is merged.")
    cut_from = BranchNames(required=False, help_text="Side branches that it was cut from, nearest first, one a line.")


class EvidenceIn(serializers.Serializer):
    kind = serializers.ChoiceField(Evidence.Kind.values, required=False)
    ref = optional_text("Where it is: `src/auth.py:10-24`, or a URL.")
    excerpt = optional_text(trim_whitespace=False)
    commit = optional_text()

    _OTHER_NAMES = {
        "ref": ("url", "path", "source", "source_id", "uri"),
        "excerpt": ("text", "quote", "content"),
    }

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, str):
            data = {"excerpt" if len(data.split()) > 1 else "ref": data}
        elif isinstance(data, dict):
            data = {name: value for name, value in data.items() if value is not None}
            data |= {ours: data[n] for ours, names in self._OTHER_NAMES.items() for n in names if n in data} | data
        fields = super().to_internal_value(data)
        if not fields.get("ref") and not fields.get("excerpt"):
            raise serializers.ValidationError("Evidence needs a `ref` or an `excerpt`.")
        is_url = fields.get("ref", "").startswith(("http://", "https://"))
        return Citation(**{"kind": Evidence.Kind.URL if is_url else Evidence.Kind.NOTE, **fields})


class ItemIn(serializers.Serializer):
    content = Text(allow_blank=True, help_text=f"One statement of at most {limits.CONTENT_CHARS:,} characters.")
    key = optional_text("One fact is in force per scope and key.")
    tags = BoundedList(Text(allow_blank=True), limits.TAGS, required=False)
    paths = BoundedList(
        Text(allow_blank=True), limits.PATHS, required=False, help_text="Globs from the repository's root."
    )
    error_text = optional_text("For a pitfall, the error's own words. The fact comes back when a command prints them.")
    until = optional_text("Its last day in force, such as 2026-09-01.", max_length=64)
    guards = BoundedList(GuardField(), MAX_GUARDS, required=False, help_text="With any, it is always a proposal.")
    evidence = BoundedList(EvidenceIn(), limits.EVIDENCE, required=False)
    guess = serializers.BooleanField(default=False, help_text="A guess waits in the inbox.")

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            data = {name: value for name, value in data.items() if value is not None}
        return super().to_internal_value({"content": data} if isinstance(data, str) else data)


class Provenance(InProject):
    observed_at = Moment(required=False, help_text="When it was seen, if not now. Never later than the server's clock.")
    utc_offset = serializers.IntegerField(
        default=0, min_value=-1439, max_value=1439, help_text="Minutes east. For `until`, if the account has no zone."
    )


class Writing(Provenance):
    organisation = serializers.BooleanField(default=False, help_text="Write to the project's organisation instead.")


class FactIn(ItemIn, Writing):
    pass


class CheckpointIn(Writing):
    summary = Text()
    items = BoundedList(ItemIn(), limits.CHECKPOINT_ITEMS, required=False)


def claim_from(fields: dict[str, Any], zone: tzinfo) -> Claim:
    return Claim(
        fields["content"],
        fields.get("key", ""),
        tuple(fields.get("tags", ())),
        tuple(fields.get("evidence", ())),
        fields["guess"],
        fields.get("observed_at"),
        fields.get("branch", ""),
        paths=tuple(fields.get("paths", ())),
        guards=tuple(fields.get("guards", ())),
        expiry=Expiry.read(fields.get("until"), zone),
        error_text=fields.get("error_text", ""),
    )


class WhichFact(InProject):
    id = optional_text("A fact's id, or at least its first six characters.")
    key = optional_text(max_length=limits.KEY_CHARS)


class ForgetIn(WhichFact):
    reason = optional_text()


class GoneFilesIn(serializers.Serializer):
    fact_id = serializers.UUIDField()
    gone = BoundedList(
        Text(max_length=limits.REF_CHARS), 2 * limits.PATHS, help_text="All that are gone. None clears the mark."
    )


class EvidenceChecksIn(InProject):
    paths = BoundedList(GoneFilesIn(), 1000, default=list)
    changed = BoundedList(serializers.UUIDField(), 1000, default=list)
    intact = BoundedList(serializers.UUIDField(), 1000, default=list)


class PageQuery(InProject):
    cursor = optional_text("The previous page's `next`.", max_length=4000)


class FactsQuery(PageQuery):
    key = optional_text(max_length=limits.KEY_CHARS)
    level = serializers.ChoiceField(Level.values, required=False)
    state = serializers.ChoiceField(
        [*State.values, "all"], required=False, help_text="Defaults to `active`, or `pending` for the inferred level."
    )
    tag = optional_text(max_length=limits.TAG_CHARS)
    limit = serializers.IntegerField(default=50, min_value=1, help_text="At most 1,000 are returned.")


class HistoryQuery(InProject):
    key = Text(max_length=limits.KEY_CHARS)
    limit = serializers.IntegerField(required=False, min_value=1, max_value=1000, help_text="Only the latest so many.")
    skip = serializers.IntegerField(default=0, min_value=0, max_value=10**9, help_text="Leave out the latest so many.")


class RecallQuery(InProject):
    q = optional_text("What to look for. It may be left out beside `key` or `path`.", max_length=limits.QUERY_CHARS)
    path = optional_text("Only facts that apply to this file or cite it.", max_length=limits.REF_CHARS)
    from_scope = optional_text("Another project to search, by key or name.")
    all_projects = serializers.BooleanField(default=False, help_text="Search every project that the token can read.")
    as_of = optional_text("What was in force then. A bare date means the end of that day.")
    tz = optional_text("The zone of an `as_of` that has no offset. Defaults to the account's.", max_length=64)
    key = optional_text(max_length=limits.KEY_CHARS)
    limit = serializers.IntegerField(default=8, min_value=1, help_text="At most 100 are returned.")
    include_inferred = serializers.BooleanField(default=False)


class Reading(InProject):
    loaded = optional_text("Globs, one a line, of instruction files that the agent has already.", max_length=20_000)

    def validate_loaded(self, text: str) -> list[str]:
        return [glob for line in text.splitlines() for glob in clean_paths([line])]


class LensQuery(Reading):
    max_chars = serializers.IntegerField(default=DEFAULT_CHARS, min_value=1, max_value=1_000_000)
    max_bytes = serializers.IntegerField(required=False, min_value=1, max_value=4_000_000)
    folder = optional_text("Where the conversation starts, from the repository's root.", max_length=limits.REF_CHARS)
    rules_only = serializers.BooleanField(default=False, help_text="Only locked and confirmed facts.")
    checkpoint = optional_text(
        "The id of the conversation's own checkpoint, which then closes the lens.", max_length=36
    )
    started_at = serializers.FloatField(
        required=False, min_value=0, help_text="In Unix time. Other checkpoints since then don't close the lens."
    )


class CueIn(Reading):
    moment = serializers.ChoiceField(cues.MOMENTS)
    text = optional_text("A failed command's output, or a prompt.", max_length=cues.TEXT_CHARS)
    command = optional_text("The command that failed.", max_length=limits.CALL_CHARS)
    paths = BoundedList(
        Text(max_length=limits.REF_CHARS), limits.PATHS, default=list, help_text="From the repository's root."
    )
    first = serializers.BooleanField(
        default=False, help_text="The prompt opens a conversation, and so states its task."
    )
    correction = serializers.BooleanField(default=False, help_text="The prompt corrects the agent. Its start is kept.")
    exclude = BoundedList(
        serializers.UUIDField(), cues.MAX_EXCLUDED, default=list, help_text="Facts that were given before."
    )


class SnapshotQuery(InProject):
    since = optional_text("The `revision` that the client holds.", max_length=1000)


class DeviceIn(serializers.Serializer):
    name = Text(help_text="What the token will be called.")


class DeviceTokenIn(serializers.Serializer):
    device_code = Text()
