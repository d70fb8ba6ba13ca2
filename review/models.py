from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

# Page loads closer together than this are one visit, so that a reload doesn't clear what is new.
VISIT_GAP = timedelta(minutes=30)
# Searching as one types shouldn't cost a write for each letter.
_PRECISION = timedelta(seconds=10)


class Visit(models.Model):
    """When a person last looked at their memory."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    last_at = models.DateTimeField()
    new_since = models.DateTimeField(help_text="The end of the visit before the latest one.")

    def __str__(self) -> str:
        return f"Visit at {self.last_at}"

    @classmethod
    def note(cls, user: User) -> datetime:
        """Record a look, and return the moment after which facts count as new."""
        now = timezone.now()
        visit, _ = cls.objects.get_or_create(user=user, defaults={"last_at": now, "new_since": user.date_joined})
        if now - visit.last_at > VISIT_GAP:
            visit.new_since = visit.last_at
        if now - visit.last_at > _PRECISION:
            visit.last_at = now
            visit.save()
        return visit.new_since

    @classmethod
    def catch_up(cls, user: User) -> None:
        now = timezone.now()
        cls.objects.update_or_create(user=user, defaults={"last_at": now, "new_since": now})
