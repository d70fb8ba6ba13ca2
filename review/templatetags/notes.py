from django import template
from django.utils.translation import gettext as _

from ledger.dreaming.seeding import DROPPED_NOTE

register = template.Library()


@register.filter
def in_readers_language(note: str) -> str:
    """The worker stores its own note in English, since teammates read it in different languages."""
    document = note.removesuffix(DROPPED_NOTE % {"document": ""})
    return note if document == note else _(DROPPED_NOTE) % {"document": document}
