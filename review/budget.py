"""How the lens spends its budget, what it leaves out, and the warning that locked rules take too much of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from flaremo_common.instruction_files import README
from flaremo_common.lens import DEFAULT_CHARS, HOOK_LENS_BYTES, LEVELS, Lens, line
from ledger import inbox
from ledger.delivery import lens
from ledger.models import Evidence, Fact, Level, Origin, State, Tally
from ledger.reads import queries
from ledger.reads.in_force import in_force
from ledger.scopes import access
from ledger.scopes.access import ScopeStack
from review import replies
from review.requests import Request

LEFT_OUT_SHOWN = 20
# Past this share of the budget, locked rules take room that is meant for observed facts.
_MAX_FOR_LOCKED = 0.75
_DOCUMENTS = Evidence.objects.filter(fact=OuterRef("pk"), kind=Evidence.Kind.DOCUMENT, changed_at=None)
_FROM_A_README = Q(
    Exists(_DOCUMENTS), ~Exists(_DOCUMENTS.exclude(ref__iregex=README)), origin=Origin.SEEDED, level=Level.OBSERVED
)
# What `Recipient.wants` leaves out of a conversation that starts at the repository's root, however much room there is.
_GIVEN_LATER = (~Q(paths=[]) | Q(origin=Origin.ON_REQUEST) | _FROM_A_README) & ~Q(level=Level.LOCKED)


@dataclass(frozen=True)
class Share:
    """One level's part of the bar. `start` and `width` are percentages."""

    level: str
    included: int
    left_out: int
    start: float
    width: float


@dataclass(frozen=True)
class Budget:
    chars: int
    bytes: int
    char_limit: int
    byte_limit: int | None
    frame_width: float
    shares: list[Share]
    is_crowded: bool
    left_out: list[Fact]
    left_out_count: int
    later: list[Fact]
    later_count: int
    shadowed: list[Fact]


def measure(stack: ScopeStack, block: Lens, *, for_hook: bool, already_loaded: set[UUID]) -> Budget:
    """The bar is drawn against whichever of the two limits is nearer."""
    chars, size = len(block.text), len(block.text.encode())
    in_bytes = for_hook and size / HOOK_LENS_BYTES > chars / DEFAULT_CHARS
    used, whole = (size, HOOK_LENS_BYTES) if in_bytes else (chars, max(chars, DEFAULT_CHARS))
    spent: Counter[str] = Counter()
    for entry in block.included:
        spent[entry["level"]] += len(line(entry).encode() if in_bytes else line(entry)) + 1
    applying = in_force(stack)
    shadowed = list(applying.with_shadowed.filter(pk__in=applying.shadowed).order_by("normalised_key"))
    # These were not left out for want of room.
    loaded = Counter(applying.facts.filter(pk__in=already_loaded).values_list("level", flat=True))
    wanted, counts = applying.facts.exclude(pk__in=already_loaded), applying.counts(queries.tally(stack.scope_ids))
    included = Counter(entry["level"] for entry in block.included)
    start = frame_width = 100 * (used - spent.total()) / whole
    shares = []
    for level in LEVELS:
        left_out = counts[level] - included[level] - loaded[level]
        shares.append(Share(level, included[level], max(left_out, 0), start, 100 * spent[level] / whole))
        start += shares[-1].width
    later = wanted.filter(_GIVEN_LATER)
    later_count = later.count()
    return Budget(
        chars=chars,
        bytes=size,
        char_limit=DEFAULT_CHARS,
        byte_limit=HOOK_LENS_BYTES if for_hook else None,
        frame_width=frame_width,
        shares=shares,
        is_crowded=_is_crowded(block, for_hook=for_hook),
        left_out=_next_in_line(stack, block, wanted) if block.omitted > later_count else [],
        left_out_count=block.omitted - later_count,
        later=list(later.order_by("level", "-weight", "id")[:LEFT_OUT_SHOWN]) if later_count else [],
        later_count=later_count,
        shadowed=shadowed,
    )


def warn_if_overfull(request: Request, facts: Iterable[Fact]) -> None:
    """Call it with the facts that an action touched. A locked global rule weighs on every project."""
    scope_ids = {fact.scope_id for fact in facts if fact.level == Level.LOCKED and fact.state == State.ACTIVE}
    if request.reach.places[0].id in scope_ids:
        locked = Tally.objects.filter(scope_id__in=request.reach.ids, state=State.ACTIVE, level=Level.LOCKED)
        scope_ids.update(locked.filter(count__gt=0).values_list("scope_id", flat=True))
    for place in request.reach.places:
        if place.id not in scope_ids:
            continue
        stack = access.stack_from(request.person, place.scope)
        block = lens.for_hook(stack, waiting=inbox.count_in(stack))
        if block.locked_cut:
            text = _(
                "The locked rules for “%(project)s” no longer fit in what a hook injects. "
                "Agents will be told to run flaremo lens for the rest."
            )
        elif _is_crowded(block, for_hook=True):
            text = _("The locked rules for “%(project)s” fill most of the lens, and leave little room for the rest.")
        else:
            continue
        replies.warn(request, text % {"project": place.label}, link=f"{reverse('review:lens')}?project={place.id}")
        return


def _is_crowded(block: Lens, *, for_hook: bool) -> bool:
    locked = "\n".join(line(entry) for entry in block.included if entry["level"] == Level.LOCKED)
    share_of_bytes = len(locked.encode()) / HOOK_LENS_BYTES if for_hook else 0
    return max(len(locked) / DEFAULT_CHARS, share_of_bytes) > _MAX_FOR_LOCKED


def _next_in_line(stack: ScopeStack, block: Lens, wanted: QuerySet[Fact]) -> list[Fact]:
    passed = [entry["id"] for entry in block.included]
    facts = wanted.filter(~_GIVEN_LATER).exclude(pk__in=passed).order_by("-weight", "id")
    first, *rest = (
        facts.filter(scope_id=pk, level=level)[:LEFT_OUT_SHOWN] for pk in stack.scope_ids for level in LEVELS
    )
    found = sorted(first.union(*rest, all=True), key=lambda fact: (LEVELS.index(fact.level), -fact.weight, fact.pk))
    return found[:LEFT_OUT_SHOWN]
