from flaremo_site.celery import app, every, wake
from ledger.dreaming import conf, upkeep, worker

# Short turns, so that a long seed doesn't keep the worker from its other tasks.
TURN_SECONDS = 10


@app.task(name="dreaming.dream")
def dream() -> None:
    if worker.work(TURN_SECONDS) | upkeep.work(TURN_SECONDS / 2):
        wake(dream)


@app.task(name="dreaming.plan_upkeep")
def plan_upkeep() -> None:
    upkeep.expire_sources()
    upkeep.schedule()
    wake(dream)


every(conf.sweep_seconds(), dream)
every(3600, plan_upkeep)
