"""0.2 marked and flagged pairs of facts on a statistical check alone. They become questions for a reader instead."""

import uuid

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def ask_instead(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    Dispute, Event, Fact, Scope = (apps.get_model("ledger", name) for name in ("Dispute", "Event", "Fact", "Scope"))
    Finding, Flag, Subject = (apps.get_model("dreaming", name) for name in ("Finding", "Flag", "Subject"))
    # Other flags stay: a language model raised those of conversations, and 0006 those of rounds at position 0.
    guessed = Flag.objects.filter(run__kind="upkeep", run__position__gt=0)
    read = {frozenset(pair) for pair in Flag.objects.exclude(pk__in=guessed).values_list("first", "second")}
    marks = [mark for mark in Dispute.objects.all() if frozenset((mark.fact_id, mark.rival_id)) not in read]
    flags = guessed.filter(dismissed_at=None)
    pairs = [*flags.values_list("first", "second"), *((mark.fact_id, mark.rival_id) for mark in marks)]
    facts = Fact.objects.select_related("scope").in_bulk({pk for pair in pairs for pk in pair})

    subjects = []
    for pair in pairs:
        older, newer = sorted((facts[pk] for pk in pair), key=lambda fact: (fact.created_at, fact.pk))
        user_id = older.scope.owner_id if older.scope.kind == "person" else newer.user_id
        scope_id = older.scope_id if newer.scope.kind == "person" else newer.scope_id
        subjects.append(Subject(kind="pair", scope_id=scope_id, user_id=user_id, fact=newer, other=older))
    Subject.objects.bulk_create(subjects, ignore_conflicts=True, batch_size=1000)

    # Offline snapshots follow events, and would otherwise keep the marks.
    change = uuid.uuid4()
    events = Event.objects.bulk_create(
        Event(
            scope_id=fact.scope_id, fact=fact, kind="undisputed", change=change, user_id=fact.user_id, agent="dreaming"
        )
        for fact in {facts[mark.fact_id] for mark in marks}
    )
    for scope_id, revision in {event.scope_id: event.pk for event in events}.items():
        Scope.objects.filter(pk=scope_id).update(revision=revision)
    Dispute.objects.filter(pk__in=[mark.pk for mark in marks]).delete()
    flags.delete()
    Finding.objects.filter(run__kind="upkeep", run__position__gt=0, outcome="flagged").delete()


class Migration(migrations.Migration):
    dependencies = [("dreaming", "0008_questions_and_readers"), ("ledger", "0020_opinions")]

    operations = [migrations.RunPython(ask_instead, migrations.RunPython.noop)]
