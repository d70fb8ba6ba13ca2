from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "ledger.transfer"
    label = "transfer"

    def ready(self) -> None:
        from ledger.runtime import signals
        from ledger.transfer.models import drop_uploads

        signals.erasing.connect(drop_uploads)
