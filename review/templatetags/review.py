import re
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from flaremo_common import globs
from flaremo_common.text import BADGES, visible
from ledger import inbox
from ledger.actions.scrubbing import MARK, Cut
from ledger.dreaming.overview import Summary
from ledger.dreaming.seeding import DROPPED_NOTE
from ledger.language import dates
from ledger.models import Episode, Event, Fact
from ledger.reads.cursors import Cursor
from review import card_forms, diff, guard_forms, guards, keyboard, labels, replies, text, triage
from review.requests import Place, Request

register = template.Library()
register.filter("one_line", visible)
register.filter("as_typed", globs.as_typed)
register.filter("web_address", text.web_address)
register.filter("run_on", text.run_on, is_safe=True)
register.filter("quoted", replies.quote)
register.filter("actions", keyboard.actions_for)
register.filter("in_words", guards.as_html)
register.filter("suggested_guards", guards.suggested)
register.filter("offer_mark", guards.offer_mark)
register.filter("first_branch", guards.first_branch)
register.filter("as_shown", card_forms.shown)
register.simple_tag(card_forms.offer, name="guard_offer")
register.simple_tag(guard_forms.layout, name="guard_layout")
register.simple_tag(keyboard.shortcuts)
register.simple_tag(replies.toasts, name="waiting_toasts")
register.simple_tag(triage.waiting_count, name="waiting_count")


@register.filter
def plain(value: object) -> SafeString:
    """Use it on everything that an agent or another person wrote."""
    return format_html("<bdi>{}</bdi>", text.reveal(str(value)))


@register.filter
def highlight(content: str, query: str) -> SafeString:
    """Like `plain`, with the query's words marked where they occur as typed."""
    words = sorted({word for word in query.split()[:20] if len(word) > 2 or not word.isascii()}, key=len, reverse=True)
    if not words:
        return plain(content)
    parts = map(text.reveal, re.split(f"({'|'.join(map(re.escape, words))})", content, flags=re.IGNORECASE))
    marked = (format_html("<mark>{}</mark>", part) if number % 2 else part for number, part in enumerate(parts))
    return format_html("<bdi>{}</bdi>", mark_safe("".join(marked)))


@register.filter
def label(code: str, kind: str) -> str:
    return str(labels.BY_KIND[kind].get(code, code))


@register.filter
def written_on(fact: Fact) -> str | None:
    return dates.written_on(fact.content, min(fact.created_at, fact.observed_at))


@register.filter
def place(scope_id: int, request: Request) -> Place | None:
    return request.reach.by_id.get(scope_id)


@register.filter
def badge(level: str) -> SafeString:
    name = labels.LEVELS[level]
    return format_html('<span class="badge" role="img" aria-label="{0}" title="{0}">{1}</span>', name, BADGES[level])


@register.filter
def level_name(level: str) -> SafeString:
    return format_html('<span class="badge" aria-hidden="true">{}</span> {}', BADGES[level], labels.LEVELS[level])


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """In a template, `mapping.items` would find an entry that someone named "items"."""
    return list(mapping.items())


@register.filter
def entry(mapping: dict[Any, Any], key: object) -> Any:
    return mapping.get(key)


@register.simple_tag
def joined(*parts: object) -> str:
    return "".join(map(str, parts))


@register.filter
def terms(proposal: Fact) -> str:
    """What a joint verdict sends back, as `card_forms.TermsField` reads it."""
    return f"{proposal.pk.hex}:{inbox.terms(proposal)}"


@register.filter
def any_with(mappings: list[dict[str, Any]], name: str) -> bool:
    return any(name in mapping for mapping in mappings)


@register.filter
def all_paused(guards: list[dict[str, Any]]) -> bool:
    return all(guard.get("paused") for guard in guards)


@register.filter
def outcomes(summary: Summary) -> list[tuple[str, int]]:
    return [(code, count) for code in labels.FINDINGS if (count := getattr(summary, code))]


@register.filter
def card_address(proposal: Fact) -> str:
    is_snoozed = proposal.snoozed_until and proposal.snoozed_until > timezone.now()
    return f"{reverse('review:snoozed' if is_snoozed else 'review:inbox')}?card={proposal.pk}"


@register.filter
def episode_address(episode: Episode) -> str:
    """The page of its project's timeline that starts with it."""
    cursor = str(Cursor(episode.created_at + timedelta(microseconds=1), episode.pk))
    return f"{reverse('review:project', args=[episode.scope_id])}?after={cursor}#episode-{episode.pk}"


@register.filter
def clock(moment: datetime) -> SafeString:
    return _time(moment, f"{timezone.localtime(moment):%Y-%m-%d %H:%M}")


@register.filter
def ago(moment: datetime) -> SafeString:
    age = timezone.now() - moment
    minutes = int(age.total_seconds() // 60)
    if age >= timedelta(days=7) or minutes < -1:
        return _time(moment, date_format(timezone.localtime(moment)))
    if age.days > 0:
        return _time(moment, ngettext("%(n)s day ago", "%(n)s days ago", age.days) % {"n": age.days})
    if minutes >= 60:
        return _time(moment, _("%(n)s h ago") % {"n": minutes // 60})
    return _time(moment, _("%(n)s min ago") % {"n": minutes} if minutes > 0 else _("just now"))


@register.simple_tag
def changes(old: str, new: str, side: str = "both") -> SafeString:
    """The `old` or the `new` text with its changes marked, or `both` in one line."""
    pieces = diff.compare(old, new)
    if not diff.are_alike(pieces):
        return plain(old if side == "old" else new)
    html = []
    for piece in pieces:
        if piece.same:
            html.append(text.reveal(piece.old))
            continue
        if piece.old and side != "new":
            html.append(format_html("<del>{}</del>", text.reveal(piece.old)))
        if piece.new and side != "old":
            html.append(format_html("<ins>{}</ins>", text.reveal(piece.new)))
    return format_html('<bdi data-diff="{}">{}</bdi>', "both" if side == "both" else "side", mark_safe("".join(html)))


@register.simple_tag
def posts(view: str, *arguments: Any) -> SafeString:
    """The attributes of a form that works both with HTMX and without."""
    return format_html('method="post" action="{0}" hx-post="{0}"', reverse(view, args=arguments))


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag
def hint(key: str) -> SafeString:
    return format_html('<kbd aria-hidden="true">{}</kbd>', key.upper())


@register.simple_tag
def current(is_current: object, *among: object) -> str:
    """Marks a navigation link: when the argument is true, or when it is one of the arguments after it."""
    return mark_safe('aria-current="page"') if (is_current in among if among else is_current) else ""


@register.simple_tag(takes_context=True)
def area(context: template.Context, *modules: str) -> str:
    """Marks a navigation link when the page comes from one of these modules of `review.views`."""
    return current(context["request"].resolver_match.func.__module__.rpartition(".")[2], *modules)


def _time(moment: datetime, words: str) -> SafeString:
    local = timezone.localtime(moment)
    exact = f"{local:%Y-%m-%d %H:%M:%S} {timezone.get_current_timezone_name()}"
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(timespec="seconds"), exact, words)


@register.filter
def decided_wording(verdict: Event, request: Request) -> Fact | None:
    """The proposal, or the person's own words if they edited it and those are within reach."""
    own = verdict.fact.superseded_by if verdict.fact and verdict.detail.get("edited") else None
    return own if own and own.scope_id in request.reach.by_id else verdict.fact


@register.filter
def what_remains(cut: Cut) -> str:
    """A long text is shown from a little before the first gap."""
    start = max(cut.left.find(MARK) - 200, 0) if len(cut.left) > 600 else 0
    return ("…" if start else "") + Truncator(cut.left[start:]).chars(600)


@register.simple_tag
def once() -> SafeString:
    """For a form that must act only once, however often it is sent."""
    return format_html('<input type="hidden" name="form_id" value="{}">', uuid4().hex)


@register.filter
def translated_note(note: str) -> str:
    """The worker stores its own note in English, since teammates read it in different languages."""
    document = note.removesuffix(DROPPED_NOTE % {"document": ""})
    return note if document == note else _(DROPPED_NOTE) % {"document": document}
