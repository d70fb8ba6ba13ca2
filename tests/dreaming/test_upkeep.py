from datetime import timedelta

import pytest
from django.utils import timezone

from ledger.dreaming import control, upkeep
from ledger.dreaming.models import Run
from ledger.models import ActiveDay, Fact, Usage
from tests.dreaming.support import RULE, dream, texts


def tidy(account):
    control.dream_now(account.user, account.scope())
    dream()
    return Run.objects.filter(kind="upkeep").latest("created_at")


@pytest.fixture
def days_pass(monkeypatch):
    def advance(account, days, *, active):
        start = timezone.now()
        worked = [start.date() + timedelta(days=day) for day in range(1, active + 1)]
        ActiveDay.objects.bulk_create(ActiveDay(scope=account.scope(), day=day) for day in worked)
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(days=days))

    return advance


def test_human_facts_are_never_changed(account, days_pass):
    account.confirms("Orders are stored in the PostgreSQL database.")
    account.locks("Orders are stored in the Postgres DB")
    before = list(Fact.objects.order_by("pk").values())
    days_pass(account, 200, active=200)
    tidy(account)
    assert list(Fact.objects.order_by("pk").values()) == before


@pytest.mark.parametrize(("active", "archived"), [(89, []), (90, ["The wiki is on Notion."])])
def test_only_active_days_make_a_fact_dormant(account, days_pass, active, archived):
    account.remembers("The wiki is on Notion.")
    used = account.remembers("Builds run on Buildkite.").fact
    Usage.objects.create(fact=used, last_used_at=timezone.now() + timedelta(days=5))
    days_pass(account, 400, active=active)
    run = tidy(account)
    assert texts(account, "archived") == archived
    control.undo_run(account.user, run)
    assert len(texts(account)) == 2


@pytest.mark.parametrize(("days", "archived"), [(29, []), (31, ["The wiki is on Notion."])])
def test_guesses_expire_and_orders_wait(account, days_pass, days, archived):
    account.remembers("The wiki is on Notion.", guess=True)
    account.remembers(RULE)
    days_pass(account, days, active=0)
    tidy(account)
    assert texts(account, "archived") == archived


def test_the_schedule_queues_one_round_a_day(account):
    account.remembers("The wiki is on Notion.")
    upkeep.schedule()
    first = Run.objects.get()
    dream()
    upkeep.schedule()
    assert Run.objects.get(finished_at__isnull=False) == first
    assert Run.objects.count() == 1
