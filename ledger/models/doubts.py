from django.db import models
from django.db.models import Q
from django.utils import timezone

from flaremo_common import limits
from ledger.models.facts import Fact
from ledger.vocabulary import Answer


class Doubt(models.Model):
    """What a statistical check suspects and only a reader can settle. The row stays, so that nothing is asked twice.

    With `other`: are the two the same, in conflict or compatible? Without: is `fact` an order, a pitfall or a fact?
    """

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="doubts")
    other = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="+")
    side_branch = models.CharField(max_length=limits.KEY_CHARS, blank=True, help_text="Where a held write was made.")
    created_at = models.DateTimeField(default=timezone.now)
    asked_at = models.DateTimeField(null=True, blank=True, help_text="Set while it is part of a question.")
    times_asked = models.PositiveSmallIntegerField(default=0)
    answer = models.CharField(max_length=16, choices=Answer, blank=True)
    change = models.UUIDField(null=True, blank=True, db_index=True, help_text="The change that recorded the answer.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fact", "other"], name="one_doubt_per_pair"),
            models.UniqueConstraint(fields=["fact"], condition=Q(other=None), name="one_doubt_per_statement"),
        ]
        indexes = [models.Index(fields=["id"], condition=Q(answer=""), name="doubt_open")]

    def __str__(self) -> str:
        return f"Doubt {self.pk}"
