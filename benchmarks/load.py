"""Writes synthetic facts straight into a stack's database, with cached vectors. `Stack.load` runs it."""

# ruff: noqa: E402
import os
import sys
from datetime import timedelta

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flaremo_site.settings")
django.setup()

from django.contrib.auth.models import User
from django.db import connection

from benchmarks import harness, synthetic, vectors
from ledger.actions import agent, change
from ledger.actors import Agent, Person
from ledger.claims import Claim
from ledger.embedding.encoder import DEFAULT_MODEL
from ledger.models import Event, Fact, Scope, State, Tenure
from ledger.scopes.access import ProjectRef
from ledger.search import index
from ledger.search.recall import LEVELS

PAGE = 5000
# The facts are spread over the past year and a half.
SPACING = timedelta(minutes=5)
OLDEST = 150_000


def load(project: str, count: int, start: int) -> None:
    owner = User.objects.get(username=harness.OWNER)
    scope = agent.open_stack(Agent(owner), ProjectRef.of(project)).home
    for first in range(start, start + count, PAGE):
        size = min(PAGE, start + count - first)
        with change.changing(Person(owner)) as act:
            act.lock([scope.pk])
            samples = enumerate(synthetic.samples(size, first), first)
            facts = Fact.objects.bulk_create(draft(act, scope, number, sample) for number, sample in samples)
            Tenure.objects.bulk_create(Tenure(fact=fact, level=fact.level, start=fact.created_at) for fact in facts)
            index.add_facts(facts, [index.Embedding(row, DEFAULT_MODEL) for row in vectors.of_samples(size, first)])
            for fact in facts:
                act.log(scope.pk, Event.Kind.CREATED, fact=fact, after=change.standing(fact))
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def draft(act: change.Change, scope: Scope, number: int, sample: synthetic.Sample) -> Fact:
    level = LEVELS[synthetic.rank_of(number)]
    fact = act.draft(scope, Claim(sample.content, sample.key), level=level, state=State.ACTIVE)
    fact.agent = "" if fact.is_human else "claude-code"
    fact.created_at = fact.observed_at = fact.valid_from = act.now - SPACING * (OLDEST - number)
    fact.weight = change.weight_of(fact)
    return fact


if __name__ == "__main__":
    load(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
