"""An admin says where a digest goes. Only those who decide in the project can let its text go there."""

from django.utils import timezone
from django.utils.translation import gettext as _

from ledger.actors import Person
from ledger.errors import Forbidden, NotFound
from ledger.models import Webhook
from ledger.runtime.background import wake
from ledger.scopes import access


def save(admin: Person, hook: Webhook, *, is_redirected: bool) -> None:
    if is_redirected:
        hook.is_on = _decides(admin, hook.scope_id)
    hook.problem, hook.failures, hook.not_before = "", 0, timezone.now()
    hook.save()
    wake("ledger.tasks.send_digests")


def pause(person: Person, scope_id: int) -> None:
    _change(person, scope_id, is_on=False, is_requested=False)


def send_now(person: Person, scope_id: int) -> None:
    """It also turns the digest on."""
    _change(person, scope_id, is_on=True, is_requested=True, problem="", failures=0, not_before=timezone.now())
    wake("ledger.tasks.send_digests")


def _change(person: Person, scope_id: int, **fields: object) -> None:
    if not _decides(person, scope_id):
        raise Forbidden(_("Only this project's owner and maintainers can do that."))
    if not Webhook.objects.filter(scope_id=scope_id).update(**fields):
        raise NotFound(_("This project has no digest. An admin can set its address."))


def _decides(person: Person, scope_id: int) -> bool:
    return access.adjudicated_by(person.user).filter(pk=scope_id).exists()
