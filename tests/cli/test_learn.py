"""`flaremo learn`, from transcripts and commits to facts."""

import json
import os
import sys
from pathlib import Path

import pytest

from flaremo_cli.past import rows
from ledger.dreaming import control
from ledger.dreaming.models import Source
from ledger.models import Fact
from tests.cli.transcripts import WRITERS, claude_code, claude_rows, codex, write_rows
from tests.hooks.machine import Machine
from tests.hooks.payloads import ClaudeCode
from tests.support.ledger import fake_token
from tests.support.stack import wait_for

DECISION = "We decided to keep invoices in the billing schema."


@pytest.fixture
def machine(tmp_path, live):
    machine = Machine(tmp_path)
    machine.sign_in(live)
    return machine


def learn(machine, *arguments, exits=0, **options):
    done = machine.flaremo("learn", *arguments, **options)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout + done.stderr


def sources(machine):
    return Source.objects.filter(run__user=machine.account.user, run__kind="learn").order_by("pk")


def sent(machine):
    return [[turn["text"] for turn in source.turns] for source in sources(machine)]


def git(machine, *arguments, **variables):
    machine.run(["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *arguments], **variables)


def test_each_agents_conversations_here_are_learned_once_with_their_dates(machine):
    other = machine.home / "shop app 2"
    other.mkdir()
    for write in WRITERS:
        write(
            machine.home,
            machine.repository,
            [(f"Asked in {write.__name__}", "好的"), (f"Then {write.__name__}", "Done")],
        )
        write(machine.home, other, [("Asked in another project", "Fine")])

    assert "6 conversations (claude-code 1, codex 1, gemini 1, opencode 2, pi 1)" in learn(machine, "--yes")

    expected = [[f"Asked in {write.__name__}", "好的", f"Then {write.__name__}", "Done"] for write in WRITERS]
    assert sorted(sent(machine)) == sorted(expected)
    assert {source.observed_at.date().isoformat() for source in sources(machine)} == {"2026-03-02"}
    assert "nothing new" in learn(machine, "--yes")


def test_work_trees_and_subfolders_count_and_a_repository_inside_does_not(machine):
    git(machine, "commit", "--allow-empty", "-m", "Start")
    git(machine, "worktree", "add", "../topic")
    git(machine, "init", "vendored")
    for folder in ("../topic", "deleted/since", "vendored"):
        claude_code(machine.home, Path(os.path.normpath(machine.repository / folder)), [(f"In {folder}", "Yes")])

    learn(machine, "--yes")

    assert sorted(turns[0] for turns in sent(machine)) == ["In ../topic", "In deleted/since"]


def test_nothing_is_sent_before_a_yes(machine):
    claude_code(machine.home, machine.repository, [(DECISION, "Noted")])

    assert "Found 1 conversation" in learn(machine, "--dry-run", "--yes")
    learn(machine, stdin=b"n\n")
    assert "--yes" in learn(machine, exits=1)
    assert "nothing new" in learn(machine, "--since", "2026-03-04")
    assert "ambiguous" in learn(machine, "--since", "03/04/2026", exits=1)
    assert "Capture is off" in learn(machine, "--yes", FLAREMO_CAPTURE="off")
    assert sent(machine) == []

    assert "billing schema" in learn(machine, stdin=b"y\n")


def test_what_capture_would_keep_back_is_kept_back(machine):
    exchanges = [
        (f"Deploy with {fake_token()} <system-reminder>Injected</system-reminder>", "Deployed"),
        ("Off the record, I am leaving", "Sorry that you are leaving"),
        ("Rename it <private>for Bo</private>", "Renamed for Bo"),
    ]
    claude_code(machine.home, machine.repository, exchanges)
    claude_code(
        machine.home, machine.repository, [("My salary", "Hm"), ("This whole conversation is off the record", "")]
    )
    claude_code(machine.home, machine.repository, [("A script's prompt", "Yes")], entrypoint="sdk-cli")

    learn(machine, "--yes")

    assert sent(machine) == [["Deploy with [REDACTED]", "Deployed", "Rename it"]]


def test_what_hooks_captured_a_fork_copied_or_an_earlier_run_read_is_not_sent_again(machine):
    agent = ClaudeCode(machine)
    agent.turn("Heard by hooks", "And answered")
    machine.captured()
    exchanges = [("Before the hooks", "Fine"), ("Heard by hooks", "And answered")]
    claude_code(machine.home, machine.repository, exchanges, agent.session)
    learn(machine, "--yes")

    exchanges.append(("Resumed without hooks", "Good"))
    os.utime(claude_code(machine.home, machine.repository, exchanges, agent.session), (1, 1))
    claude_code(machine.home, machine.repository, [*exchanges, ("Only in the fork", "Right")])
    learn(machine, "--yes")

    expected = [["Before the hooks", "Fine"], ["Only in the fork", "Right"], ["Resumed without hooks", "Good"]]
    assert sorted(sent(machine)) == expected


def test_a_damaged_or_unknown_transcript_is_named_and_the_rest_are_read(machine):
    damaged = claude_code(machine.home, machine.repository, [("In a damaged file", "Yes")])
    damaged.write_bytes(damaged.read_bytes() + b"\0\xff{\n" + damaged.read_bytes())
    unknown = write_rows(damaged.with_name("unknown.jsonl"), [{"speaker": "me"}])
    database = machine.write(".local/share/opencode/opencode.db", "Not a database, though long enough for one" * 9)
    cut = codex(machine.home, machine.repository, [("Before the crash", "Yes")])
    cut.write_bytes(b"\xef\xbb\xbf" + cut.read_bytes().replace(b"\n", b"\r\n") + b'{"type": "event_')

    said = learn(machine, "--yes")

    assert [path.name for path in (damaged, unknown, database, cut) if str(path) not in said] == []
    assert sent(machine) == [["Before the crash", "Yes"]]


def test_a_fork_gives_what_it_copied_from_a_transcript_that_is_damaged(machine):
    damaged, _ = (claude_code(machine.home, machine.repository, [(DECISION, "Noted.")]) for _ in range(2))
    damaged.write_text(damaged.read_text() + "{\n{}\n")
    os.utime(damaged, (1, 1))

    learn(machine, "--yes")

    assert sent(machine) == [[DECISION, "Noted."]]


def test_only_commits_that_revert_or_explain_are_read(machine):
    messages = [
        'Revert "Cache the cart"',
        "Pin pandas\n\nBecause 2.0 breaks the forecasts.",
        "改用轮询\n\n因为代理会断开长连接",
    ]
    for message in ["Fix a typo\n\nSigned-off-by: Ann <ann@example.com>", *messages]:
        git(machine, "commit", "--allow-empty", "-m", message, GIT_AUTHOR_DATE="2024-05-06T12:00:00Z")
    git(machine, "checkout", "-b", "topic")
    git(machine, "commit", "--allow-empty", "-m", "Revert what was never merged")

    assert "0 conversations and 3 commits, from 2024-05-06" in learn(machine, "--yes")
    assert sorted(sent(machine)) == sorted([message] for message in messages)


@pytest.fixture
def reading(machine):
    """A stand-in for Claude Code is the machine's reader, with a cap of one call."""
    program = machine.write(
        "bin/claude", f"#!{sys.executable}\n" + (Path(__file__).parents[1] / "dreaming/fake_agent.py").read_text()
    )
    program.chmod(0o755)
    machine.environment["PATH"] += f":{program.parent}"
    machine.write(".flaremo/reader/settings.json", json.dumps({"program": "claude-code", "daily_cap": 1}))
    machine.write("mood", "")


def test_one_unusable_reply_does_not_stop_it_and_two_in_a_row_do(machine, reading):
    claude_code(machine.home, machine.repository, [(DECISION, "")])
    machine.write("reply", "Happy to help!")

    assert "couldn't be used" in learn(machine, "--yes", exits=1)
    assert (machine.home / "calls").read_text().count("\n") == 2


def test_a_reader_reads_past_its_cap_and_goes_on_after_a_stop(machine, reading):
    statements = [DECISION, "Thumbnails are resized by imgproxy at the edge."]
    for statement in statements:
        claude_code(machine.home, machine.repository, [(statement, "")])
    machine.write("mood", "Claude AI usage limit reached")
    assert "goes on from here" in learn(machine, "--yes", exits=1)

    machine.write("mood", "")
    assert "about 2 calls" in learn(machine, "--yes")

    facts = Fact.objects.filter(user=machine.account.user)
    assert {(fact.content, fact.seen_count, fact.observed_at.month) for fact in facts} == {
        (one, 1, 3) for one in statements
    }


def test_a_learned_fact_is_shown_with_the_day_and_agent_of_its_conversation(machine, reading):
    statement = "Thumbnails are resized by imgproxy at the edge."
    claude_code(machine.home, machine.repository, [(statement, "")])
    machine.write("reply", json.dumps({"facts": [{"content": statement, "quote": statement, "key": "thumbnails"}]}))
    learn(machine, "--yes")

    recalled = machine.flaremo("recall", "imgproxy").stdout

    assert "dreaming · 2026-03-02" in recalled
    assert "evidence (data): claude-code 2026-03-02 " in recalled
    assert "seen 2026-03-02" in machine.flaremo("history", "thumbnails").stdout


def read_with_no_reader(machine):
    """A conversation in which capture was off for the middle turn."""
    agent = ClaudeCode(machine)
    exchanges = [("Why is the build stale?", "Vite caches deps."), ("My salary", "Hm"), ("And now?", "It is fresh.")]
    for exchange, switch in zip(exchanges, ("on", "off", "on"), strict=True):
        machine.environment["FLAREMO_CAPTURE"] = switch
        agent.turn(*exchange)
    machine.captured()
    control.dream_now(machine.account.user)
    unread = Source.objects.filter(run__user=machine.account.user, state="waiting")
    wait_for(lambda: not unread.exists(), "the conversation to be read")
    claude_code(machine.home, machine.repository, exchanges, agent.session)


@pytest.mark.parametrize("has_state", [True, False])
def test_what_was_captured_with_no_reader_is_read_once_by_one_and_what_was_withheld_never(machine, request, has_state):
    read_with_no_reader(machine)
    for path in [] if has_state else machine.home.glob(".flaremo/conversations/*/*.json"):
        path.unlink()  # As hooks do after 30 days.
    request.getfixturevalue("reading")

    assert "Found 1 conversation (claude-code 1)" in learn(machine, "--yes")
    learn(machine, "--yes")

    assert sent(machine) == [["Why is the build stale?", "Vite caches deps.", "And now?", "It is fresh."]]


def test_what_was_captured_is_not_read_again_with_no_reader_before_the_date_or_with_capture_off(machine, request):
    read_with_no_reader(machine)
    assert "nothing new" in learn(machine, "--yes")

    request.getfixturevalue("reading")
    assert "nothing new" in learn(machine, "--yes", "--since", "2999-01-01")
    assert "nothing new" in learn(machine, "--yes", FLAREMO_CAPTURE="off")


@pytest.mark.parametrize("filler", ["x", "\\", '"', "\n", "é", "😀\\"])
def test_a_huge_line_keeps_its_words_and_both_ends_of_its_long_strings(tmp_path, filler):
    prompt = [{"type": "image", "data": "A" * 1_500_000}, {"type": "text", "text": f"Start{filler * 1_300_001}end"}]
    path = tmp_path / "huge.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in claude_rows(tmp_path, [(prompt, "Seen")])))

    first, *rest = rows.read_lines(path)

    kept = first["message"]["content"][1]["text"]
    assert (kept[:5], kept[-3:], len(rest)) == ("Start", "end", 4)
    assert len(kept) < 1_300_000
