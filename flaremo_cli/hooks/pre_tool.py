"""`pre-tool`: stops a call that a guard matches.

It runs before every tool call, so it loads only `tool_hooks` of the adapters, and little else until a guard fires.
"""

import contextlib
import time

from flaremo_cli.errors import CliError, TimedOut
from flaremo_cli.guards import judging, store
from flaremo_cli.hooks import deadline, guard_notices, payload, state, tool_hooks
from flaremo_cli.hooks.tool_calls import ToolCall
from flaremo_cli.hooks.turn import journal
from flaremo_cli.local import config
from flaremo_cli.repo import project
from flaremo_common.guards.matching import ACTIONS, HOSTED, Hit

FETCH_SECONDS = 3.0  # While there are older guards to go by.
RULES_REPORTED = 3
REPORTED_CHARS = 1000
_SLOW_SERVER = "slow server"


def answer(harness: str, given: dict) -> dict | None:
    """The harness's reply. A call that no guard matches gets no decision."""
    hook = tool_hooks.of(harness)
    if hook.ignores(given):
        return hook.no_decision
    check = deadline.within(deadline.VERDICT, lambda: _Check(harness, given), None) if given else None
    reply = hook.no_decision
    if check and check.hits:
        # The person may just have paused the rule. If the server is slow, the guards at hand decide.
        hits = deadline.within(deadline.ANSWER, check.hits_after_asking_again, check.hits)
        reply = _refuse(check, hits, hook.can_ask(given)) or reply
    if check and not check.is_denied:
        journal.note_start(harness, check.call, check.edited)
    session, problems = payload.place(given)[0], check.problems if check else ["unchecked"]
    if hook.shows_messages and (words := guard_notices.tell(harness, session, problems)):
        return (reply or {}) | {"systemMessage": words}
    for problem in problems if not hook.shows_messages else ():
        guard_notices.note(harness, session, problem)
    return reply


class _Check:
    """One call, judged. `problems` are the reasons why some guard may not have acted."""

    def __init__(self, harness: str, given: dict) -> None:
        self.harness = harness
        self.call = call = ToolCall(given, harness)
        self.problems = ["unchecked"] if call.is_unreadable else []
        self.hits: list[Hit] = []
        self.edited: list[str] = []
        self.is_denied = False
        self._is_fresh = False
        if call.command or call.changes or call.reads or call.mcp_tools:
            self.state = state.load(harness, call.session)
            self.home = project.detect(cwd=self.state.project_root or payload.place(given)[1] or call.cwd)
            try:
                self.hits = self._judge(self._guards())
            except ValueError:  # A project's line in the copy is parsed only now, and may be damaged.
                self.hits = self._judge(self._fetch(deadline.MAX_SECONDS))

    def hits_after_asking_again(self) -> list[Hit]:
        rules = {hit.rule["id"] for hit in self.hits if not hit.rule.get("source") or hit.action == "ask"}
        first_times = [state.mark(self.harness, self.call.session, f"refused {pk}") for pk in rules]
        if all(first_times) or self._is_fresh or self.hits[0].action == "remind":
            return self.hits
        try:
            return self._judge(self._fetch(FETCH_SECONDS))
        except CliError as error:
            self.problems += filter(None, [store.after_failure(error).problem])
            return self.hits

    def _guards(self) -> store.Kept:
        """This machine's copy. If there is none, or it can't be kept up to date, the server is asked for each call."""
        try:
            if (kept := store.load()) and kept.problem != "disk":
                return kept
            if state.is_marked(self.harness, self.call.session, _SLOW_SERVER):  # Or every call would wait as long.
                return store.after_failure(TimedOut(""))
            return self._fetch(FETCH_SECONDS if store.last_known() else deadline.MAX_SECONDS)
        except CliError as error:
            if isinstance(error, TimedOut):
                state.mark(self.harness, self.call.session, _SLOW_SERVER)
            return store.after_failure(error)

    def _fetch(self, seconds: float) -> store.Kept:
        kept = store.fetch(self.home, min(seconds, deadline.left(deadline.LENS)))
        self._is_fresh = True
        return kept

    def _judge(self, kept: store.Kept) -> list[Hit]:
        call, places = self.call, judging.Places(kept, self.home)
        # An MCP tool has no folder, so it is under the rules of each of the workspace's.
        tool_places = [HOSTED + call.hosted] if "/" in call.hosted else [call.cwd, *call.roots]
        here = judging.call_here(call.script, call.changes, call.cwd, call.reads, call.mcp_tools, None, tool_places)
        hits = places.hits(here)
        self.edited = places.edited
        if any("edit" in hit.guard and isinstance(hit.rule_set, judging.ProjectRules) for hit in hits):
            from flaremo_cli.hooks.turn.undoing import OwnChanges

            # If git fails or is slow, the call stays stopped.
            hits = deadline.within(
                deadline.LENS, lambda: places.hits(here, OwnChanges(self.harness, call.session).net_edits), hits
            )
        if self.state.off_the_record:
            from flaremo_cli.guards import off_record

            hits = sorted([*hits, *off_record.hits(here)], key=lambda hit: ACTIONS.index(hit.action))
        # Asking git what is due takes time, which a call that is stopped anyway mustn't run out of.
        is_stopped = any(hit.action == "deny" for hit in hits)
        if call.command and not is_stopped and (waiting := places.waiting_for(here)):
            from flaremo_cli.hooks.turn import before

            try:
                hits = sorted(
                    [*hits, *before.due(self.harness, call, waiting)], key=lambda hit: ACTIONS.index(hit.action)
                )
            except CliError:  # Git failed. The other guards still decide.
                self.problems.append("unchecked")
        self.problems += filter(None, [kept.problem, *places.problems])
        return hits


def _refuse(check: _Check, hits: list[Hit], can_ask: bool) -> dict | None:
    by_rule: dict[str, Hit] = {}
    for hit in hits:
        if hit.action == hits[0].action:  # Only the strictest action is taken.
            by_rule.setdefault(hit.rule["id"], hit)
    hits, action = list(by_rule.values()), hits[0].action if hits else ""
    if action == "remind":
        context = f"{check.call.subagent} {check.state.compactions}"
        first_times = [
            state.mark(check.harness, check.call.session, f"{context} {hit.rule['id']}{hit.through}") for hit in hits
        ]
        hits = [hit for hit, is_first in zip(hits, first_times, strict=True) if is_first is not False]
        # A reminder that can't be noted would never let the call run, so the person decides.
        action = "ask" if None in first_times else action
    if not hits:
        return None
    asks = action == "ask" and can_ask
    deadline.within(deadline.ANSWER, lambda: _report(check, hits), None)
    check.is_denied = not asks
    return tool_hooks.of(check.harness).refusal(_reason(hits, action, asks), asks)


def _reason(hits: list[Hit], action: str, asks: bool) -> str:
    from flaremo_cli.guards import refusals

    if action == "deny" and all("before" in hit.guard for hit in hits):
        from flaremo_cli.hooks.turn import before, wording

        return wording.before_command([hit.violation for hit in hits if isinstance(hit, before.Due)])
    return refusals.reason(hits, action, asks)


def _report(check: _Check, hits: list[Hit]) -> None:
    from flaremo_cli.hooks import capture
    from flaremo_cli.local import background
    from flaremo_cli.remote import outbox
    from flaremo_common.credentials import mask_credentials
    from flaremo_common.private import WITHHELD

    stopped_by = [(hit, hit.rule_set) for hit in hits[:RULES_REPORTED] if not hit.rule.get("source")]
    call, now = check.call, time.time()  # Reports that share a time count as one call on the server.
    for hit, rules in stopped_by:
        assert isinstance(rules, judging.ProjectRules)
        paths = [*(edit.path for edit in call.changes), *call.reads]
        text = call.command or " ".join([path.removeprefix(f"{rules.root}/") for path in paths] or call.mcp_tools[:1])
        # Masked before it is cut, since half a token would not be recognised.
        text = mask_credentials(text[: 5 * REPORTED_CHARS].encode("utf-8", "replace").decode().replace("\0", ""))
        firing = {"agent": check.harness, "rule": hit.rule["id"], "guard": hit.guard, "action": hit.action}
        may_leave = not check.state.answering_private and capture.is_on(check.home) and capture.is_on(rules.project)
        firing["call"] = text[:REPORTED_CHARS] if may_leave else WITHHELD
        with contextlib.suppress(CliError, OSError):
            outbox.queue(config.load(), "firing", rules.project.read_params() | firing, at=now)
    if stopped_by:
        background.start("outbox", "flush", "--quiet")
