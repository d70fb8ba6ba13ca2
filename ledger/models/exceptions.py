from django.conf import settings
from django.db import models
from django.db.models import Q

from ledger.models.facts import Fact
from ledger.models.scopes import Scope


class RuleException(models.Model):
    """A span in which one project was excepted from a wider scope's rule. Only a person can write one.

    It holds while `fact`, which stands in the rule's place, is in force in the project. Both `fact` and `rule` stand
    for all their versions, so an edit to either changes nothing here.
    """

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="exceptions", verbose_name="project")
    rule = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    fact = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    granted_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    start = models.DateTimeField()
    end = models.DateTimeField(null=True, blank=True)
    # When `fact` was to leave force as this was granted. Later versions may not outlast it without a new grant.
    granted_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fact", "rule"], condition=Q(end=None), name="one_open_exception")
        ]

    def __str__(self) -> str:
        return f"Exception {self.pk}"
