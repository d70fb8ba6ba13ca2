from django.db import models

from ledger.models.facts import Fact
from ledger.vocabulary import Answer


class Opinion(models.Model):
    """A reader's answer about what holds a proposal: its clash with the rule `other`, or else its wording."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="opinions")
    other = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="+")
    answer = models.CharField(max_length=16, choices=Answer)
    change = models.UUIDField(db_index=True, help_text="The change that recorded it. Undoing that deletes it.")

    def __str__(self) -> str:
        return f"Opinion {self.pk}: {self.answer}"
