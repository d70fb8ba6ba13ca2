from flaremo_site.celery import app, every, wake
from ledger.search import backlog

# Short turns, so that a long re-embedding doesn't keep the worker from its other tasks.
TURN_SECONDS = 5


@app.task(name="search.catch_up")
def catch_up() -> None:
    if backlog.work(TURN_SECONDS):
        wake(catch_up)


every(10, catch_up)
