"""The reasons that an agent gave in a conversation which then went off the record.

Only a person's erasure may rewrite the audit log, so they stay in it and are shown to nobody.
"""

from django.db.models import Case, Exists, OuterRef, Q, Value, When

from ledger.models import OffRecordSession

HAS_WITHHELD_NOTE = ~Q(note="") & Q(Exists(OffRecordSession.objects.filter(changes__contains=[OuterRef("change")])))
SHOWN_NOTE = Case(When(HAS_WITHHELD_NOTE, then=Value("")), default="note")
