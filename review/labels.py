"""The words that pages use for the ledger's codes."""

from collections.abc import Mapping

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from flaremo_common import headless

LEVELS = {
    "locked": pgettext_lazy("level", "Locked"),
    "confirmed": pgettext_lazy("level", "Confirmed"),
    "observed": pgettext_lazy("level", "Observed"),
    "inferred": pgettext_lazy("level", "Inferred"),
}
STATES = {
    "active": _("In force"),
    "pending": _("Awaiting review"),
    "superseded": _("Superseded"),
    "archived": _("Archived"),
    "rejected": _("Rejected"),
    "deleted": _("Deleted"),
}
ORIGINS = {
    "written": _("Written on purpose"),
    "model": _("Learned by a language model"),
    "seeded": _("Seeded from a document"),
    "on_request": _("Seeded from an on-request rule file"),
    "extracted": _("Quoted without a language model"),
}
REASONS = {
    "key_conflict": _("Same key as a rule"),
    "contradiction": _("Contradicts a rule"),
    "directive": _("Reads as an order"),
    "guess": _("Marked as a guess"),
    "forget": _("Asks to forget a rule"),
    "guard": _("Asks to guard a rule"),
    "rejected_before": _("Turned down before"),
}
ROLES = {"owner": _("Owner"), "maintainer": _("Maintainer"), "member": _("Member")}
EVIDENCE = {
    "file": _("File"),
    "url": _("Link"),
    "episode": _("Checkpoint"),
    "path": _("Path"),
    "conversation": _("Conversation"),
    "document": _("Document"),
    "note": _("Note"),
    "commit": _("Commit"),
    "memory": _("Agent's memory file"),
}
EVENTS = {
    "created": _("Written"),
    "proposed": _("Sent to the inbox"),
    "seen_again": _("Seen again"),
    "backfilled": _("Added to history"),
    "superseded": _("Superseded"),
    "locked": _("Locked"),
    "unlocked": _("Unlocked"),
    "confirmed": _("Confirmed"),
    "accepted": _("Accepted"),
    "rejected": _("Rejected"),
    "read": _("Checked by a reader"),
    "released": _("Released by a reader"),
    "snoozed": _("Snoozed"),
    "archived": _("Archived"),
    "expired": _("Expired"),
    "suspended": _("Suspended"),
    "returned": _("Back in force"),
    "deleted": _("Deleted"),
    "restored": _("Restored"),
    "erased": _("Erased"),
    "undone": _("Undone"),
    "excepted": _("Exception granted"),
    "unexcepted": _("Exception ended"),
    "paused": _("Guards paused for an hour"),
    "resumed": _("Guards resumed"),
    "moved": _("Moved"),
    "withdrawn": _("Forgotten on a branch"),
    "rebranched": _("Its branch ended"),
    "linked": _("Linked"),
    "evidence_changed": _("Evidence changed"),
    "evidence_intact": _("Evidence is back"),
    "imported": _("Imported"),
    "disputed": _("Disputed by another fact"),
    "undisputed": _("No longer disputed"),
}
GUARD_ACTIONS = {"deny": _("Stop"), "ask": _("Ask me"), "remind": _("Remind once")}
FIRINGS = {"deny": _("Stopped"), "ask": _("Asked"), "remind": _("Reminded")}
TRIALS = {
    "deny": _("It would be stopped."),
    "ask": _("You would be asked."),
    "remind": _("The agent would be reminded."),
    "none": _("It would go ahead."),
    "overridden": _("This rule wouldn't stop it, since a wider rule holds its key."),
}
RUNS = {
    "capture": _("Session"),
    "note": _("Note"),
    "seed": _("Seed"),
    "import": _("Import"),
    "upkeep": _("Upkeep"),
    "learn": _("Earlier conversations and commits"),
    "answers": _("A reader's answers"),
    "clear_out": _("Clear-out"),
}
PROGRAMS = {name: program.title for name, program in headless.PROGRAMS.items()}
SOURCE_STATES = {"waiting": _("Waiting"), "done": _("Read"), "failed": _("Failed"), "cancelled": _("Cancelled")}
FINDINGS = {
    "added": _("Added"),
    "proposed": _("Proposed"),
    "known": _("Already known"),
    "skipped": _("Skipped"),
    "archived": _("Archived"),
    "flagged": _("Flagged"),
    "offered": _("Guards offered"),
}
FINDING_REASONS = REASONS | {
    "inbox_full": _("The inbox was full"),
    "credential": _("Held a credential"),
    "superseded": _("Replaced an older fact"),
    "backfilled": _("Added to history"),
    "invalid": _("Could not be stored"),
    "passing": _("Progress or a one-off"),
    "question": _("A question"),
    "unsure": _("Said with doubt"),
    "retracted": _("Taken back later"),
    "echo": _("Repeats the memory"),
    "injected": _("Injected text"),
    "pasted": _("Pasted, or part of a specification"),
    "leftover": _("Learned by the old extractor and never used"),
    "unquoted": _("The model gave no verbatim quote"),
    "code": _("Code or output"),
    "boilerplate": _("Boilerplate"),
    "comment": _("Hidden in a comment"),
    "readme_rule": _("Worded as a rule in a README"),
    "fragment": _("Can't stand on its own"),
    "too_long": _("Too long"),
    "read_order": _("The reader took it for an order"),
    "read_pitfall": _("The reader took it for a pitfall"),
    "read_fact": _("The reader took it for a fact"),
    "clash_confirmed": _("The reader confirmed its clash with a rule"),
    "clash_dropped": _("The reader found no clash with the rule"),
    "repeat": _("Repeats another fact"),
    "dormant": _("Unused for 90 active days"),
    "expired": _("A guess left unanswered for 30 days"),
    "removed": _("Gone from its document"),
}
PROBLEMS = {
    "cap_reached": _("Today's cap on the model is reached"),
    "rate_limited": _("The model endpoint asked us to slow down"),
    "timeout": _("The model endpoint timed out"),
    "unreachable": _("The model endpoint can't be reached"),
    "refused": _("The model endpoint refused the request"),
    "bad_reply": _("The model's reply couldn't be read"),
    "bad_request": _(
        "The model endpoint rejected the request. See FLAREMO_LLM_EXTRA_BODY and FLAREMO_DREAMING_PASSAGE"
    ),
    "reply_limit": _("The model used up its reply limit before it answered. Raise FLAREMO_LLM_REPLY_TOKENS"),
    "over_cap": _("It needs more tokens than a whole day's cap"),
    "not_installed": _("The agent's program can't be found or started"),
    "logged_out": _("The agent isn't logged in. Log in to it on the machine and account that run it"),
    "usage_limit": _("The agent has reached its usage limit"),
    "hung": _("The agent didn't answer in time and was stopped"),
    "program_failed": _("The agent ended with an error. Check that it runs and is up to date"),
    "crashed": _("The worker stopped while reading it"),
}

BY_KIND: dict[str, Mapping[str, object]] = {
    "level": LEVELS,
    "state": STATES,
    "reason": REASONS,
    "role": ROLES,
    "evidence": EVIDENCE,
    "event": EVENTS,
    "firing": FIRINGS,
    "trial": TRIALS,
    "run": RUNS,
    "source": SOURCE_STATES,
    "finding": FINDINGS,
    "finding_reason": FINDING_REASONS,
    "problem": PROBLEMS,
    "program": PROGRAMS,
}
