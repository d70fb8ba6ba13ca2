import uuid
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from flaremo_common import limits


class Upload(models.Model):
    """A file on its way in through the web. It is a row, so that any web process can show it and any worker run it."""

    class Stage(models.TextChoices):
        PREVIEWING = "previewing"
        READY = "ready"
        IMPORTING = "importing"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=limits.NAME_CHARS)
    stage = models.CharField(max_length=16, choices=Stage, default=Stage.PREVIEWING)
    # The bundle, compressed. Credentials were left out when it was read. Emptied once the import ends.
    bundle = models.BinaryField()
    percent = models.PositiveSmallIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0)
    report = models.JSONField(null=True, blank=True)
    problem = models.TextField(blank=True)
    language = models.CharField(max_length=16)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Upload {self.id.hex[:8]}"

    @property
    def is_working(self) -> bool:
        return self.stage in (self.Stage.PREVIEWING, self.Stage.IMPORTING)


def drop_uploads(erasure: Any, **_: Any) -> None:
    """Any upload by someone who could read the erased text may hold it."""
    Upload.objects.filter(user__memberships__scope_id__in=erasure.scope_ids).only("pk").delete()
