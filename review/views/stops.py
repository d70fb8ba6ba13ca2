"""A person's answers to a stop, the built-in guard's switch, and changes made from the server's shell."""

from uuid import UUID

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from ledger.actions import pauses, shell_changes
from review import replies
from review.requests import Request


@require_POST
def pause(request: Request, pk: UUID) -> HttpResponse:
    if request.POST.get("resume"):
        pauses.resume(request.person, pk)
        replies.say(request, _("The guard is in force from each agent's next prompt."))
    else:
        pauses.pause(request.person, pk)
        replies.say(request, _("Paused for an hour. Your agent can try the call again now."))
    return replies.done(request)


@require_POST
def judge(request: Request, pk: int) -> HttpResponse:
    was_wrong = bool(request.POST.get("wrong"))
    pauses.judge_stop(request.person, pk, was_wrong=was_wrong)
    if was_wrong:
        replies.say(request, _("Noted. To let such calls run, narrow the guard on the rule's page."))
    return replies.done(request)


@require_POST
def switch_self_guard(request: Request) -> HttpResponse:
    pauses.set_self_guard(request.person, on=not request.POST.get("off"))
    replies.say(request, _("Saved. It holds from each agent's next prompt."))
    return replies.done(request)


@require_POST
def settle_shell_change(request: Request, change: UUID) -> HttpResponse:
    if not request.POST.get("undo"):
        shell_changes.keep(request.person, change)
        return replies.done(request)
    done = shell_changes.take_back(request.person, change)
    replies.say(request, _("Undone.") if done.facts else _("Nothing was changed."))
    if done.skipped:
        replies.say(request, _("Left as they are, having changed since: %(count)s.") % {"count": len(done.skipped)})
    return replies.done(request)
