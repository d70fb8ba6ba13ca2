"""The ledger's enumerations, apart from the models so that the policy needs no database."""

from django.db.models import TextChoices


class Level(TextChoices):
    LOCKED = "locked"
    CONFIRMED = "confirmed"
    OBSERVED = "observed"
    INFERRED = "inferred"


HUMAN_LEVELS = (Level.LOCKED, Level.CONFIRMED)
RANK: dict[str, int] = {Level.LOCKED: 3, Level.CONFIRMED: 2, Level.OBSERVED: 1, Level.INFERRED: 0}


class State(TextChoices):
    ACTIVE = "active"
    PENDING = "pending"
    SUPERSEDED = "superseded"
    ARCHIVED = "archived"
    REJECTED = "rejected"
    DELETED = "deleted"


# In force, or waiting in the inbox.
LIVE_STATES = (State.ACTIVE, State.PENDING)


class Origin(TextChoices):
    """How a fact came to be written, which decides its place in the lens."""

    # A person or an agent chose to write it.
    WRITTEN = "written"
    # A language model found it in a conversation.
    MODEL = "model"
    SEEDED = "seeded"
    # Seeded from a rule file that its harness loads only when asked to.
    ON_REQUEST = "on_request"
    # The local extractor quoted it from a conversation.
    EXTRACTED = "extracted"


class Outcome(TextChoices):
    CREATED = "created"
    SUPERSEDED = "superseded"
    BACKFILLED = "backfilled"
    DUPLICATE = "duplicate"
    PROPOSED = "proposed"
    ARCHIVED = "archived"
    REFUSED = "refused"


class Reason(TextChoices):
    """Why a write was held or refused."""

    KEY_CONFLICT = "key_conflict"
    CONTRADICTION = "contradiction"
    DIRECTIVE = "directive"
    GUESS = "guess"
    FORGET = "forget"
    GUARD = "guard"
    REJECTED_BEFORE = "rejected_before"
    INBOX_FULL = "inbox_full"
    CREDENTIAL = "credential"


# These proposals ask for something to be done to a rule. They carry its text, and don't assert it.
REQUESTS = (Reason.FORGET, Reason.GUARD)


class Answer(TextChoices):
    """What a reader says of a pair of statements, or of one."""

    SAME = "same"
    CONFLICT = "conflict"
    COMPATIBLE = "compatible"
    ORDER = "order"
    PITFALL = "pitfall"
    FACT = "fact"


class ScopeKind(TextChoices):
    # One account's global facts.
    PERSON = "person"
    ORGANISATION = "organisation"
    PROJECT = "project"


class Role(TextChoices):
    OWNER = "owner"
    MAINTAINER = "maintainer"
    MEMBER = "member"


ADJUDICATORS: tuple[str, ...] = (Role.OWNER, Role.MAINTAINER)

ABOUT_A_RULE = (Reason.KEY_CONFLICT, Reason.CONTRADICTION, Reason.FORGET, Reason.GUARD)
DREAMED = (Origin.MODEL, Origin.EXTRACTED)
