from celery import shared_task

from ledger.dreaming import upkeep, worker
from ledger.dreaming.questions import answers
from ledger.runtime.background import wake

# Short turns, so that a long seed doesn't keep the worker from its other tasks.
TURN_SECONDS = 10


@shared_task
def dream() -> None:
    upkeep.schedule_for_readers()
    if worker.work(TURN_SECONDS) | upkeep.work(TURN_SECONDS / 2):
        wake("ledger.dreaming.tasks.dream")


@shared_task
def plan_upkeep() -> None:
    upkeep.expire_sources()
    answers.expire()
    upkeep.schedule()
    wake("ledger.dreaming.tasks.dream")
