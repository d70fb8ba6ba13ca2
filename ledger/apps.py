from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_save


class LedgerConfig(AppConfig):
    name = "ledger"

    def ready(self) -> None:
        from ledger.actions.accounts import open_account

        post_save.connect(open_account, sender=settings.AUTH_USER_MODEL)
