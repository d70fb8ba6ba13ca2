from flaremo_site.celery import app, every
from ledger.transfer import uploads


@app.task(name="transfer.take_up_uploads")
def take_up_uploads() -> None:
    uploads.work()


every(15, take_up_uploads)
