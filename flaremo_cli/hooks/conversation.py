"""One conversation as the hooks see it. Adapters translate their harness's events into these calls."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from flaremo_cli import branches
from flaremo_cli.errors import CliError
from flaremo_cli.guards import store
from flaremo_cli.hooks import block, capture, deadline, guard_notices, state
from flaremo_cli.hooks.payload import Transcript
from flaremo_cli.local import activity, background, config, files
from flaremo_cli.memory import switches
from flaremo_cli.reader import starting
from flaremo_cli.repo import project
from flaremo_cli.repo.project import Project
from flaremo_common import limits
from flaremo_common.lens import CLOSING, HOOK_BYTES

LONG_PROMPTS = 4
# Two prompts that kept the agent busy this long make a long conversation too.
LONG_SECONDS = 20 * 60
MAX_TURNS_SENT = 40
_DIGESTS_KEPT = 500

Turn = tuple[str, str]  # "user" or "assistant", and the text
Loads = Callable[[Path, Path], list[str]]  # The instruction files that a harness reads, by work tree and folder.


class Conversation:
    def __init__(
        self, harness: str, session: str, cwd: str, *, headless: bool = False, loads: Loads | None = None
    ) -> None:
        self.harness = harness
        self.session = session
        self.id = files.digest(harness, session)
        self.cwd = Path(os.path.realpath(cwd if os.path.isabs(cwd) and "\0" not in cwd else os.getcwd()))
        self.headless = headless
        self.state = state.State({})
        self.keeps_state = False
        self.guard_warning = ""  # For the person, where this hook's reply can show them a message.
        self._loads = loads
        self._guard_problem = ""
        self._wait_for_guards: Callable[[], bool] | None = None

    @contextlib.contextmanager
    def resumed(self) -> Iterator[None]:
        """Load the state and save it afterwards. Without an id or a writable home, the hook works without any."""
        path = state.path_for(self.harness, self.session)
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                if self.session:
                    # Tools run in parallel, and each waits to learn which facts the others gave.
                    lock = files.lock(path.with_suffix(".lock"), wait=deadline.left(deadline.INPUT))
                    self.keeps_state = stack.enter_context(lock)
                    self.state = state.load(self.harness, self.session)
            yield
            self._save()
        branches.notice(self.project)
        if self._wait_for_guards and not self._wait_for_guards():
            background.start("guard", cwd=self.cwd)  # A slow server's guards still arrive, a little later.

    @cached_property
    def project(self) -> Project:
        return project.detect(cwd=self.cwd)

    @cached_property
    def is_off(self) -> bool:
        return not switches.memory_is_on(self.project)

    def lens(self, *, upkeep: bool = True, resumed: bool = False) -> block.Block:
        """The block to inject. `upkeep` also sends the outbox and checks evidence, in the background.

        Unless it is `resumed`, the model's context starts afresh, so facts that it was given may be given again.
        """
        from flaremo_cli.documents import synced
        from flaremo_cli.remote import outbox

        self.refresh_guards()
        if self.is_off:
            return block.Block("", block.off_notice() if upkeep else "")
        self.state.loaded = self._loads(self.project.root, self.cwd) if self._loads else []
        self.state.loaded += synced.loaded_rules(self.project.root, self.state.loaded)
        lens = block.lens_block(self.harness, self.cwd, self.state.loaded, self._checkpoint(is_compacted=not upkeep))
        self.state.lens_given = files.digest(lens.text)
        if not resumed:
            self.state.in_lens, self.state.given, self.state.touched = [], [], []
            self.state.projects_given = []
        self.state.projects_given = list(dict.fromkeys([*self.state.projects_given, self.project.key]))
        self.state.in_lens = list(dict.fromkeys(self.state.in_lens + lens.ids))
        if upkeep:
            if outbox.has_pending():
                background.start("outbox", "flush", "--quiet")
            if not lens.warning:
                background.start("upkeep", "--quiet", cwd=self.cwd)
                if not capture.is_off_by_environment():  # It is off in a reader's own run.
                    starting.start()
            state.remove_old(self.harness)
            if lens.waiting and not lens.warning and not self.state.told_of_inbox:
                lens.warning, self.state.told_of_inbox = block.inbox_notice(lens.waiting), time.time()
            self._add_guard_warning(lens)
        return lens

    def lens_after_compaction(self) -> str:
        is_due, self.state.lens_due = self.state.lens_due, False
        return self.lens(upkeep=False).text if is_due else ""

    def rules(self) -> str:
        """The block for a subagent, which may be empty."""
        self._note_project()
        if self.is_off:
            return ""
        rules = block.rules_block(self.harness, self.cwd)
        self.state.in_lens, self.state.lens_given = rules.ids, files.digest(rules.text)
        self.state.projects_given = [self.project.key]
        return rules.text

    def refresh_guards(self) -> None:
        """Start fetching them, beside the hook's other work."""
        if self._wait_for_guards is None:
            self._note_project()
            self._wait_for_guards = deadline.begin(deadline.NETWORK, self._fetch_guards, False)

    def guard_notice(self) -> str:
        """Asks the agent to pass on each reason, not told yet, why a guard may not act."""
        problems = [*self._guard_problems(), *guard_notices.noted(self.harness, self.session)]
        self.guard_warning = guard_notices.tell(self.harness, self.session, problems)
        return guard_notices.for_the_model(self.guard_warning)

    def hear(self, prompt: str) -> None:
        """The person has sent a message. It is captured later, together with the reply."""
        self._heed_off_the_record(prompt)
        if self.state.unsent and self._prompt_project().key != self.project.key:
            self.finish_turn("")
        unanswered_private = self.state.answering_private and bool(self.state.prompted_at)
        self.state.answering_private = self.state.off_the_record or unanswered_private or capture.is_private(prompt)
        self.state.prompts += 1
        self.state.prompted_at = time.time()
        self.state.prompt_folder = str(self.cwd)
        self.state.answering_reminder = False
        text = capture.clean(prompt)
        if not self._captures(self.project):
            # Or the transcript could bring it up in another project.
            self._note_withheld(self.project, self._unseen([("user", text)]))
        elif text:
            self.state.unsent = [*self.state.unsent, text][-MAX_TURNS_SENT:]

    def disown(self, prompt: str) -> None:
        """A message that was heard turns out not to be the person's."""
        if self.state.unsent and (text := capture.clean(prompt)) in self.state.unsent:
            self.state.unsent.remove(text)
            self.state.prompts -= 1

    def new_rows(self, transcript_path: str) -> Iterator[dict]:
        transcript = Transcript(transcript_path, self.state.transcript_offset)
        yield from transcript
        self.state.transcript_offset = transcript.offset

    def finish_turn(self, reply: str, recorded: Iterable[Turn] = (), *, ended: bool = False) -> None:
        """The agent has answered. `recorded` holds turns from the transcript, which may lag behind or overlap."""
        self._claim_turn()
        if self.state.prompted_at:
            self.state.working_seconds += time.time() - self.state.prompted_at
            self.state.prompted_at = 0.0
        turns = [(role, capture.clean(text)) for role, text in self._without_private_replies(recorded)]
        self.state.prompts = max(self.state.prompts, sum(role == "user" for role, _ in turns))
        unrecorded = [("user", text) for text in self.state.unsent if ("user", text) not in turns]
        private = self.state.answering_private or self.state.transcript_private
        answer = ("assistant", "" if private else capture.clean(reply))
        turns = self._unseen([*(turn for turn in turns if turn != answer), *unrecorded, answer])
        if self.state.answering_reminder:  # The reply to our own reminder isn't captured.
            turns = [turn for turn in turns if turn[0] == "user"]
        self.state.unsent, self.state.answering_reminder = [], False
        here = self._prompt_project()
        self._note_withheld(here, turns)
        turns = turns[-MAX_TURNS_SENT:] if self._captures(here) else []
        if turns or (ended and self.state.captured):
            self._send(here, turns, ended)

    @property
    def needs_reminder(self) -> bool:
        prompts = self.state.prompts
        long = prompts >= LONG_PROMPTS or (prompts >= 2 and self.state.working_seconds >= LONG_SECONDS)
        is_due = long and not self.state.reminded and not self.is_off and not self.state.off_the_record
        return is_due and not self._writes(self.state.started_at)

    def reminder(self, *, own_turn: bool = True) -> str:
        """The wrap-up reminder if it is due, once. `own_turn` says that the agent's next reply answers it alone."""
        from flaremo_cli.install import launcher

        if not self.needs_reminder:
            return ""
        self.state.reminded, self.state.answering_reminder = True, own_turn
        # A reminder that can't be noted would come back after every reply.
        return block.reminder(launcher.name_for_agents(), self.harness) if self._save() else ""

    def proposal_notice(self) -> str:
        """A line for the person, if an agent has proposed a rule here since they last heard of the inbox."""
        since = max(self.state.started_at, self.state.told_of_inbox)
        if not self.keeps_state or not any(write.proposed_a_rule for write in self._writes(since)):
            return ""
        self.state.told_of_inbox = time.time()
        return block.proposal_notice()

    def _claim_turn(self) -> None:
        if self.state.prompted_at:
            activity.claim_turn(self.project.key, self.id, self.harness, self.state.prompted_at)

    def _writes(self, since: float) -> list[activity.Write]:
        return activity.writes_of(self.project.key, self.id, since)

    def _checkpoint(self, *, is_compacted: bool) -> dict:
        """Which checkpoint closes its lens. One that another conversation has made meanwhile would pass for its own."""
        made = [write for write in self._writes(self.state.started_at) if write.checkpoint]
        made = [one for one in made if one.conversation] or [
            one for one in made if one.agent in (self.harness, config.DEFAULT_AGENT)
        ]
        own = {"checkpoint": made[-1].checkpoint} if made else {}
        return own | ({"started_at": self.state.started_at} if is_compacted and self.state.lens_given else {})

    def _note_project(self) -> None:
        self.state.project_key, self.state.project_root = self.project.key, str(self.project.root)

    def _fetch_guards(self) -> bool:
        try:
            self._guard_problem = store.fetch(self.project, timeout=deadline.MAX_SECONDS).problem
        except CliError as error:
            self._guard_problem = store.after_failure(error).problem
        return True

    def _guard_problems(self) -> list[str]:
        is_fetched = self._wait_for_guards and self._wait_for_guards()
        return [self._guard_problem] if is_fetched and self._guard_problem else []

    def _add_guard_warning(self, lens: block.Block) -> None:
        """Where the block has no room for it, it comes with the first prompt."""
        for problem in self._guard_problems():
            words = guard_notices.message(problem)
            text = lens.text.replace(CLOSING, f"{guard_notices.for_the_model(words)}\n{CLOSING}")
            longer = block.Block(text, f"{lens.warning}\n{words}".strip())
            if longer.size < HOOK_BYTES and guard_notices.tell(self.harness, self.session, [problem]):
                lens.text, lens.warning = longer.text, longer.warning

    def _unseen(self, turns: list[Turn]) -> list[Turn]:
        fresh = []
        for role, text in turns:
            if text and (digest := files.digest(role, text)) not in self.state.seen:
                self.state.seen = [*self.state.seen[-_DIGESTS_KEPT:], digest]
                fresh.append((role, text))
        return fresh

    def _note_withheld(self, here: Project, turns: list[Turn]) -> None:
        if turns and self.keeps_state and not capture.is_on(here):
            state.note_withheld(self.harness, self.session, [files.digest(*turn) for turn in turns])

    def _without_private_replies(self, recorded: Iterable[Turn]) -> list[Turn]:
        kept: list[Turn] = []
        answered = True
        for role, text in recorded:
            if role == "user":
                self._heed_off_the_record(text)
                still_private = self.state.transcript_private and not answered
                self.state.transcript_private = still_private or capture.is_private(text)
            answered = role == "assistant"
            if role == "user" or not self.state.transcript_private:
                kept.append((role, text))
        return kept[-MAX_TURNS_SENT:]

    def _prompt_project(self) -> Project:
        folder = self.state.prompt_folder
        return self.project if folder in ("", str(self.cwd)) else project.detect(cwd=folder)

    def _captures(self, here: Project) -> bool:
        is_wanted = not self.headless or capture.includes_headless()
        return is_wanted and not self.state.off_the_record and capture.is_on(here)

    def _heed_off_the_record(self, prompt: str) -> None:
        """If the prompt takes the whole conversation off the record, take back what was queued or sent of it."""
        if self.state.off_the_record or not capture.takes_all_off_the_record(prompt):
            return
        from flaremo_cli.remote import outbox

        self.state.off_the_record = self.state.answering_private = True
        self.state.unsent, self.state.captured = [], False
        self._save()  # Even if this hook then runs out of time.
        self._claim_turn()  # The last one may have been interrupted.
        writes = activity.keys_of(self.id, self.state.started_at)[-limits.OFF_RECORD_WRITES :]
        body = {"kind": "conversation", "agent": self.harness, "session": self.id, "off_the_record": True}
        body["lasted"] = min(max(math.ceil(time.time() - self.state.started_at), 0), state.KEPT_SECONDS)
        with contextlib.suppress(CliError, OSError):
            for entry in (*outbox.pending(), *outbox.set_aside()):
                record = entry.record
                if entry.is_readable and (
                    record["body"].get("session") == self.id or record["idempotency_key"] in writes
                ):
                    entry.remove()
            if (settings := config.load()).token:
                outbox.queue(settings, "source", self.project.write_fields() | body | {"writes": writes})
                background.start("outbox", "flush", "--quiet")

    def _send(self, here: Project, turns: list[Turn], ended: bool) -> None:
        from flaremo_cli.remote import outbox  # Most hooks send nothing, and it is slow to import.

        body = here.write_fields() | {
            "kind": "conversation",
            "agent": self.harness,
            "session": self.id,
            "turns": [{"role": role, "text": text} for role, text in turns],
        }
        # The same words give the same key, so a hook that runs twice sends them once.
        words = [text for _, text in turns] or [f"ended after {self.state.prompts}"]
        key = files.digest(self.harness, self.session, here.key, *words)
        with contextlib.suppress(CliError):  # A bad address or token is reported when the conversation starts.
            settings = config.load()
            if settings.token:
                outbox.queue(settings, "source", body | ({"ended": True} if ended else {}), idempotency_key=key)
                self.state.captured = not ended
                branches.notice(here, writing=True)
                if not starting.start(mid_conversation=not ended):
                    background.start("outbox", "flush", "--quiet")

    def _save(self) -> bool:
        if self.keeps_state:
            with contextlib.suppress(OSError):
                files.write_json(state.path_for(self.harness, self.session), vars(self.state))
                return True
        return False
