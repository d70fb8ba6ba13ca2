from celery import shared_task

from ledger.transfer.models import Upload


@shared_task
def take_up_uploads() -> None:
    if Upload.objects.exists():
        from ledger.transfer import uploads  # Its file readers take 15 MB, which an idle worker is spared.

        uploads.work()
