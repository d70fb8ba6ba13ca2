"""The rules that a person has paused for their own agents."""

from datetime import datetime
from uuid import UUID

from django.contrib.auth.models import User
from django.utils import timezone

from ledger.models import Fact, GuardPause
from ledger.reads import versions


def pauses_of(user: User) -> dict[UUID, datetime]:
    """Until when, by each rule's latest version. A pause outlasts a change of guards, but not a change of words."""
    pauses = GuardPause.objects.filter(user=user, until__gt=timezone.now()).select_related("rule").order_by("until")
    latest = versions.latest([pause.rule_id for pause in pauses])
    words = dict(Fact.objects.filter(pk__in=latest.values()).values_list("pk", "fingerprint"))
    return {pk: pause.until for pause in pauses if words[pk := latest[pause.rule_id]] == pause.rule.fingerprint}
