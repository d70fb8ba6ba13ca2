"""The keys that the help lists, and the buttons that a fact gets."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from ledger.models import Fact, Level, State


class Action(NamedTuple):
    code: str
    name: str
    icon: str
    key: str


def actions_for(fact: Fact) -> list[Action]:
    restore, delete = Action("restore", _("Restore"), "restore", "u"), Action("delete", _("Delete"), "trash", "d")
    if fact.state == State.PENDING or (fact.state == State.SUPERSEDED and fact.level == Level.INFERRED):
        return []
    if fact.state != State.ACTIVE:
        return [restore, delete] if fact.state == State.ARCHIVED else [restore]
    if fact.level == Level.LOCKED:
        return [Action("unlock", _("Unlock"), "unlock", "l"), delete]
    confirm = [] if fact.is_human else [Action("confirm", _("Confirm"), "check", "c")]
    return [*confirm, Action("lock", _("Lock"), "lock", "l"), delete]


def shortcuts() -> list[tuple[str, dict[str, str]]]:
    inbox = {
        "A": _("Accept"),
        "L": _("Accept and lock"),
        "E": _("Edit, then accept"),
        "C": _("Replace the rule"),
        "B": _("Keep both"),
        "1 2": _("Keep or drop the old guards"),
        "P": _("This project only"),
        "R": _("Reject"),
        "N": _("Reject with a reason"),
        "S": _("Snooze until tomorrow"),
        "H": _("Snooze for longer"),
        "V": _("Show more evidence"),
        "T": _("Try a command or a path"),
    }
    memory = {
        "/": _("Search"),
        "N": _("Add a rule or a fact"),
        "C": _("Confirm"),
        "L": _("Lock or unlock"),
        "E": _("Edit"),
        "D": _("Delete"),
        "U": _("Restore"),
    }
    everywhere = {
        "J K": _("Next, previous"),
        "O": _("Open"),
        "X": _("Select"),
        "Z": _("Undo"),
        "Esc": _("Close, or clear the selection"),
        "?": _("Keyboard shortcuts"),
    }
    pages = {
        "G I": _("Inbox"),
        "G M": _("Memory"),
        "G U": _("Guards"),
        "G L": _("Lens"),
        "G P": _("Projects"),
        "G D": _("Dreaming"),
        "G S": _("Settings"),
    }
    return [(_("Inbox"), inbox), (_("Everywhere"), everywhere), (_("Memory"), memory), (_("Go to"), pages)]
