"""Keeps Dreaming's rows in step with the ledger. Each runs inside the sender's transaction."""

from dataclasses import replace
from typing import Any

from django.db.models import F, Q, TextField
from django.db.models.functions import Cast
from django.dispatch import receiver

from ledger.actions.scrubbing import Cut, Erasure
from ledger.dreaming import intake
from ledger.dreaming.models import Finding, GuardOffer, Question, Run, Source, Statement, Subject
from ledger.dreaming.questions import pairs
from ledger.dreaming.questions.wording import WORDING
from ledger.models import Episode, Fact, Scope
from ledger.runtime import signals


@receiver(signals.episode_recorded)
def learn_from_episode(episode: Episode, side_branch: str = "", **_: Any) -> None:
    intake.add_episode(episode, side_branch)


@receiver(signals.doubted)
def ask_the_reader(fact: Fact, wording: bool, rules: list[Fact], **_: Any) -> None:
    doubts = pairs.subjects(pairs.CLASH, ((fact, rule) for rule in rules))
    if wording:
        doubts.append(Subject(kind=WORDING.name, scope_id=fact.scope_id, user_id=fact.user_id, fact=fact))
    # The worker isn't woken: its next sweep finds a fuller batch.
    Subject.objects.bulk_create(doubts, ignore_conflicts=True)


@receiver(signals.merging)
def move_rows(source: Scope, target: Scope, **_: Any) -> None:
    Source.objects.filter(run__scope=source, state=Source.State.WAITING).update(version=F("version") + 1)
    Run.objects.filter(scope=source).update(scope=target)
    for model in (Statement, Subject, Question):
        model.objects.filter(scope=source).update(scope=target)


@receiver(signals.erasing)
def scrub(erasure: Erasure, **_: Any) -> None:
    # An answer may repeat the erased text in other words. What it was about is asked again.
    unfinished = Question.objects.filter(scope_id__in=erasure.scope_ids).exclude(state=Question.State.CLOSED)
    unfinished.update(state=Question.State.CLOSED, answer=[])
    GuardOffer.objects.filter(fact_id__in=erasure.fact_ids).delete()

    sources = Source.objects.filter(run__scope_id__in=erasure.scope_ids, expired_at=None)

    # The fact's own sources may say it in ways that no pattern finds, so they go whole.
    led_to_it = Q(findings__fact_id__in=erasure.fact_ids) & ~Q(state=Source.State.WAITING)
    origins = Source.objects.filter(pk__in=sources.filter(led_to_it | Q(episode__in=erasure.episode_ids)).values("pk"))
    for source in origins.select_related("run"):
        erasure.note_dropped(_text_of(source.turns))
        _note_cut(erasure, source, [])
    intake.drop_text(origins)

    suspects = sources.annotate(raw=Cast("turns", TextField())).filter(erasure.suspects("raw"))
    for source in suspects.select_related("run").iterator(20):
        turns = [turn | {"text": erasure.scrub(turn["text"])} for turn in source.turns]
        if erasure.was_dropped(_text_of(source.turns)):
            intake.drop_text(Source.objects.filter(pk=source.pk))
        elif turns != source.turns:
            _note_cut(erasure, source, turns)
            Source.objects.filter(pk=source.pk).update(turns=turns, version=F("version") + 1)
    # A skipped sentence is stored cut short.
    beginnings = [text[:250].rpartition(" ")[0] or text[:250] for text in erasure.texts if len(text) > 250]
    shortened = replace(erasure, texts=[*erasure.texts, *beginnings])
    findings = Finding.objects.filter(run__scope_id__in=erasure.scope_ids).exclude(text="")
    shortened.scrub_rows(findings, "text", author="run__user")


def _note_cut(erasure: Erasure, source: Source, left: list[dict[str, str]]) -> None:
    """The preview leaves out Dreaming's copy of a checkpoint, which would be mistaken for the checkpoint."""
    if not source.episode_id:
        erasure.cuts.append(Cut("source", source.pk, _text_of(source.turns), _text_of(left), source.run.user_id))


def _text_of(turns: list[dict[str, str]]) -> str:
    return "\n".join(turn["text"] for turn in turns)
