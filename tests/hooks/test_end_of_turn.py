"""What a conversation changed is judged when its turn ends. The rules come from the repository's file."""

import json
import re

import pytest

from tests.hooks.payloads import SPEAKERS, ClaudeCode, Codex, Copilot, Hermes, OpenCode, tool

TESTED = {"edit": "src/**", "run": "sh test.sh"}
FROZEN = {"edit": "migrations/**", "change": "modify|delete"}
NO_ANY = {"edit": "**/*.ts", "matches": r"(:|as) any\b"}
CHANGESET = {"edit": "src/**", "also": ".changeset/*.md"}
FILES = {
    "src/a.ts": "let old: any\n",
    "migrations/1.sql": "create\n",
    "test.sh": "echo Checked; echo built > src/built.ts; ! grep -q broken src/a.ts\n",
    "put.sh": 'mkdir -p "$(dirname "$1")"; echo "$2" >> "$1"\n',  # A script that no guard can see into.
    "commit.sh": "git commit -q --allow-empty -m Stuff\n",
    "drop.sh": 'rm "$1"\n',
}


@pytest.fixture
def shop(machine):
    """Commits some files and a rule with these guards, and starts a turn."""
    machine.write(".gitconfig", "[user]\nname = Ann\nemail = ann@example.org\n")

    def start(*guards, speaker=ClaudeCode, first="true"):
        rules = json.dumps({"format": 1, "rules": [{"content": "The house rule", "guards": guards}]})
        for name, text in (FILES | {".flaremo-rules.json": rules}).items():
            machine.write(f"shop app/{name}", text)
        assert machine.run(f"git add . && git commit -qm Start && git branch -M main && {first}").returncode == 0
        agent = speaker(machine)
        agent.prompt("Do the work.")
        return agent

    return start


def shown(agent):
    return json.loads(agent.output).get("systemMessage", "")


@pytest.mark.parametrize("speaker", SPEAKERS)
def test_every_agent_is_told_once_of_a_file_that_its_script_wrote(speaker, shop):
    agent = shop(FROZEN, speaker=speaker)
    agent.does("sh put.sh migrations/1.sql drop")

    told = agent.reply("Done.") or agent.prompt("Go on.")

    assert "The house rule" in told
    assert "migrations/1.sql" in told
    assert agent.reply("Still done.") == ""
    assert "rules unmet" in shown(agent) + agent.prompt("A question.")
    assert agent.reply("An answer.") == ""
    assert shown(agent) == ""


def test_hermes_is_told_with_the_next_prompt_if_it_used_no_edit_tool(shop):
    agent = shop(FROZEN, speaker=Hermes)
    agent.does("sh put.sh migrations/1.sql drop")
    agent.reply("Done.", edited=False)

    assert "migrations/1.sql" in agent.prompt("Go on.")


def test_a_refusal_says_if_the_search_took_too_long(shop):
    agent = shop({"edit": "*.js", "matches": r"=.*=.*\d"})
    agent.does(f"echo {'=' * 50_000} > a.js")

    assert "took too long" in agent.output


def test_nothing_is_said_once_it_is_put_right(shop):
    agent = shop(FROZEN, TESTED)
    agent.does("sh put.sh migrations/1.sql drop && sh put.sh src/a.ts more")
    assert "sh test.sh" in agent.reply("Done.")

    agent.does("git stash -q -- $(git diff --name-only | grep sql)")
    agent.does("sh test.sh")

    assert agent.reply("Put right.", continued=True) == ""
    assert shown(agent) == ""


@pytest.mark.parametrize(
    ("commands", "is_owed"),
    [
        (["EDIT", "sh test.sh"], False),
        (["EDIT && cd src && cd .. && sh test.sh 2>&1 | tail -3"], False),
        (["EDIT", "sh test.sh && git commit -qam Work"], False),
        (["EDIT", "set -e\nsh test.sh\necho Good"], False),
        (["sh test.sh"], False),
        (["sh test.sh; false"], False),
        (["sh test.sh", "EDIT"], True),
        (["sh test.sh && EDIT"], True),
        (["EDIT", "echo sh test.sh"], True),
        (["BREAK", "sh test.sh"], True),
        (["BREAK", "sh test.sh || true"], True),
        (["BREAK", "sh test.sh; echo Finished"], True),
        (["EDIT", "cp test.sh .. && cd .. && mkdir src && sh test.sh"], True),
        (["BREAK", "git stash -q && sh test.sh && git stash pop"], True),
        (["BREAK && git commit -qam Work", "git checkout -q HEAD~ && sh test.sh && git checkout -q main"], True),
        (["BREAK", "sh test.sh 2>&1 | head -1"], True),
        (["BREAK", "sh test.sh 2>&1 | grep Checked"], True),
        (["EDIT", "sh test.sh --collect-only"], True),
        (["EDIT", "sh test.sh --version"], True),
        (["EDIT", "git stash -q && git stash pop && sh test.sh"], False),
        (["EDIT", "sh test.sh", "git stash -q", "git stash pop"], False),
        (["EDIT", "sh test.sh", "git commit -qam Work", "git checkout -q HEAD~", "git checkout -q main"], False),
        (["EDIT", "sh test.sh", "git stash -q", "git stash pop && EDIT"], True),
    ],
)
def test_a_command_must_have_succeeded_since_the_last_edit(commands, is_owed, shop):
    agent = shop(TESTED)
    for command in commands:
        agent.does(command.replace("EDIT", "sh put.sh src/a.ts more").replace("BREAK", "sh put.sh src/a.ts broken"))

    assert bool(agent.reply("Done.")) == is_owed


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ("sh put.sh src/a.ts 'let b: any'", "src/a.ts:2"),
        ("sh put.sh 'src/新 文件.ts' 'let b: any'", "src/新 文件.ts:1"),
        ("sh put.sh src/a.ts 'let b: any' && git commit -qam Work", "src/a.ts:2"),
        ("git switch -qc t && sh put.sh src/a.ts 'b as any' && git commit -qam Work && git switch -q main", "a.ts:2"),
        ("sh drop.sh migrations/1.sql", "migrations/1.sql"),
        ("sh put.sh migrations/2.sql create", None),
        ("sh put.sh src/a.ts 'let b: number'", None),
        ("git mv src/a.ts src/b.ts", None),
        ("git mv src/a.ts src/b.ts && sh put.sh src/b.ts 'let b: number'", None),
        ("sh put.sh src/a.ts 'let b: any' && git commit -qam Work && git reset -q --hard HEAD~", None),
    ],
)
def test_a_change_is_judged_however_it_was_written(command, place, shop):
    agent = shop(FROZEN, NO_ANY)
    agent.does(command)

    told = agent.reply("Done.")

    assert place in told if place else told == ""


def test_a_folder_that_is_moved_in_brings_its_files(shop):
    agent = shop(CHANGESET, first="sh put.sh lib/util/b.ts old && git add . && git commit -qm Util")
    agent.does("mv lib/util src")

    assert "src/util/b.ts" in agent.reply("Done.")


def test_the_persons_changes_are_not_the_agents(shop):
    agent = shop(FROZEN, NO_ANY, first="sh put.sh src/a.ts 'mine: any' && sh put.sh migrations/1.sql mine")
    agent.does("sh put.sh src/a.ts 'let b: number'")
    agent.machine.run("sh put.sh src/c.ts 'meanwhile: any'")
    agent.does("git add . && git commit -qm 'All of it'")

    assert agent.reply("Done.") == ""


def test_what_a_merge_brings_is_not_the_agents(shop):
    theirs = "git switch -qc theirs && sh put.sh migrations/1.sql theirs && git commit -qam Theirs && git switch -q -"
    agent = shop(FROZEN, TESTED, first=theirs)
    agent.does("git merge -q theirs")

    assert agent.reply("Done.") == ""


THEIRS = (
    "seq 9 >> src/a.ts && git commit -qam Longer && git switch -qc theirs && sh put.sh migrations/1.sql theirs"
    " && { echo 'theirs: any'; git show HEAD:src/a.ts; } > src/a.ts && git commit -qam Theirs && git switch -q main"
)
CONFLICTING = f"{THEIRS} && echo ours > src/a.ts && git commit -qam Ours"


@pytest.mark.parametrize(
    ("first", "command"),
    [
        (THEIRS, "EDIT && git commit -qam Work && git rebase -q theirs"),
        (f"{THEIRS} && sh put.sh src/a.ts 'mine: any'", "git stash -q && git merge -q theirs && git stash pop; EDIT"),
        (CONFLICTING, "git cherry-pick theirs; git checkout -q --theirs src && git add . && EDIT"),
        (CONFLICTING, "git merge theirs; git checkout -q --theirs src && EDIT && git commit -qam Merged"),
    ],
    ids=["rebase", "stash", "cherry-pick", "merge"],
)
def test_only_the_agents_lines_count_in_a_file_that_others_changed_too(first, command, shop):
    agent = shop(FROZEN, NO_ANY, first=first)
    agent.does(command.replace("EDIT", "sh put.sh src/a.ts 'let b: any'"))

    last_line = agent.machine.run("grep -c '' src/a.ts").stdout.strip()
    assert re.findall(r"(?m)^  (.+?): ", agent.reply("Done.")) == [f"src/a.ts:{last_line}"]


@pytest.mark.parametrize("command", ["git stash pop", "git stash apply", "git stash branch resumed"])
def test_what_the_person_had_stashed_is_not_the_agents(command, shop):
    mine = "for f in src/a.ts src/new.ts migrations/1.sql; do sh put.sh $f 'mine: any'; done && git stash -qu"
    agent = shop(FROZEN, NO_ANY, first=mine)
    agent.does(command)
    agent.does("sh put.sh src/a.ts 'let b: any'")

    assert re.findall(r"(?m)^  (.+?): ", agent.reply("Done.")) == ["src/a.ts:3"]


def test_a_stash_excuses_nothing_that_the_agent_writes_again_or_stashes_itself(shop):
    agent = shop(NO_ANY, first="sh put.sh src/a.ts 'let b: any' && git stash -q")
    agent.does("sh put.sh src/a.ts 'let b: any' && sh put.sh src/c.ts 'let c: any'")
    assert re.findall(r"(?m)^  (.+?): ", agent.reply("Done.")) == ["src/a.ts:2, src/c.ts:1"]

    agent.prompt("Go on.")
    agent.does("sh put.sh src/c.ts 'let d: any' && git stash -qu && git stash pop")
    assert re.findall(r"(?m)^  (.+?): ", agent.reply("Done.")) == ["src/c.ts:2"]


def test_a_staged_change_counts_after_a_rebase_that_had_a_conflict(shop):
    rebase = "! git rebase theirs && git add . && GIT_EDITOR=true git rebase --continue"
    agent = shop(FROZEN, first=f"{CONFLICTING} && {rebase}")
    agent.does("sh put.sh migrations/1.sql drop && git add .")

    assert "migrations/1.sql" in agent.reply("Done.")


def test_an_ignored_file_counts_if_a_guard_gives_its_name(shop):
    named = [{"edit": ".env*"}, {"edit": "local/keys.json"}, {"edit": "**/*.log"}, FROZEN | {"change": "create"}]
    first = r"printf '.env*\nlocal/\n*.log\n*.pyc\n' > .gitignore && sh put.sh .env mine && sh put.sh .env.old mine"
    agent = shop(*named, {"edit": "**", "adds": "TODO"}, first=first)
    agent.does("for f in .env local/keys.json local/.env a.log migrations/1.pyc; do sh put.sh $f more; done")

    assert re.findall(r"(?m)^  (.+?): ", agent.reply("Done.")) == [".env", "local/keys.json"]
    assert agent.machine.run("git cat-file -e $(git hash-object .env.old)").returncode != 0


@pytest.mark.parametrize(("command", "is_told"), [("sh test.sh", False), ("sh put.sh src/built.ts more", True)])
def test_the_command_that_a_rule_calls_for_may_write_the_files_that_it_guards(command, is_told, shop):
    agent = shop({"edit": "src/built.ts"}, {"edit": "src/a.ts", "run": "sh test.sh"})
    agent.does(command)

    assert bool(agent.reply("Done.")) == is_told


def test_another_conversation_answers_for_its_own_changes_even_during_a_long_call(shop, machine):
    agent, other = shop(FROZEN), Codex(machine)
    other.prompt("Something else.")
    agent.runs("make")
    other.does("sh put.sh migrations/1.sql drop")
    agent.finishes(agent.shell("make"), agent.success(""))

    assert agent.reply("Done.") == ""
    assert "migrations/1.sql" in other.reply("Done.")


def test_a_subagent_with_an_id_of_its_own_works_for_the_conversation(shop, machine):
    agent, child = shop(FROZEN, speaker=OpenCode), OpenCode(machine)
    agent.event("pre-tool", **tool("task", prompt="Do it."))
    child.does("sh put.sh migrations/1.sql drop")
    agent.finishes(tool("task", prompt="Do it."), {})

    assert "migrations/1.sql" in agent.event("stop", version=2)["reason"]


def test_an_interrupted_turn_is_judged_with_the_next(shop):
    agent = shop(FROZEN)
    agent.does("sh put.sh migrations/1.sql drop")
    agent.prompt("Wait, do it differently.")

    assert "migrations/1.sql" in agent.reply("Done.")


def test_what_the_person_does_after_refusing_a_call_is_their_own(shop):
    agent = shop(FROZEN)
    agent.runs("make migrate")
    agent.machine.run("sh put.sh migrations/1.sql mine")
    agent.prompt("No, I did that myself.")
    agent.does("make --version")

    assert agent.reply("Done.") == ""


def test_a_prompt_during_a_call_does_not_hide_what_the_call_wrote(shop):
    agent = shop(FROZEN)
    agent.runs("make migrate")
    agent.machine.run("sh put.sh migrations/1.sql drop")
    agent.prompt("And one more thing.")
    agent.finishes(agent.shell("make migrate"), agent.success(""))

    assert "migrations/1.sql" in agent.reply("Done.")


def test_a_submodule_is_judged_by_the_rules_around_it(shop, machine):
    machine.write("lib/a.c", "int a;\n")
    add = "git -c protocol.file.allow=always submodule add -q ~/lib vendor/lib && git commit -qm Lib"
    start = "git -C ../lib init -q && git -C ../lib add . && git -C ../lib commit -qm Start"
    agent = shop({"edit": "vendor/**"}, first=f"{start} && {add}")
    agent.does("sh put.sh vendor/lib/a.c more")

    assert "vendor/lib/a.c" in agent.reply("Done.")


def test_earlier_turns_count_towards_what_is_owed(shop):
    agent = shop(CHANGESET, FROZEN)
    agent.does("sh put.sh src/a.ts more && sh put.sh migrations/2.sql new")
    assert ".changeset/*.md" in agent.reply("Done.")
    agent.does("sh put.sh .changeset/a.md patch && git add . && git commit -qm Work")
    agent.reply("Added.", continued=True)

    agent.prompt("A little more.")
    agent.does("sh put.sh src/a.ts more && sh put.sh migrations/2.sql more")

    assert agent.reply("Done.") == ""


def test_an_edit_that_the_person_allowed_is_not_raised_again(shop):
    agent = shop(FROZEN | {"action": "ask"})

    assert agent.does("echo drop >> migrations/1.sql")[0] == "ask"
    assert agent.reply("Done.") == ""


def test_a_commit_whose_message_no_hook_saw_is_judged(shop):
    agent = shop({"message": "^fix: "})
    agent.does("sh commit.sh")
    assert "Stuff" in agent.reply("Done.")

    agent.does("git commit -q --allow-empty --amend -m 'fix: stuff' && git commit -q --allow-empty --fixup HEAD")
    agent.reply("Reworded.", continued=True)

    assert shown(agent) == ""


def test_a_repository_beside_the_conversations_folder_is_judged_too(shop, machine):
    agent = shop(FROZEN, speaker=Copilot)
    agent.cwd = str(machine.home)
    agent.does("cd 'shop app' && sh put.sh migrations/1.sql drop")

    assert "migrations/1.sql" in agent.reply("Done.")


def test_the_person_is_told_if_the_turn_could_not_be_judged(shop):
    agent = shop(FROZEN)
    agent.does("sh put.sh migrations/1.sql drop")
    agent.machine.write("shop app/.git/index", "damaged")

    assert agent.reply("Done.") == ""
    assert "couldn't check this turn" in shown(agent)


def test_a_guard_falls_due_before_its_command(shop):
    agent = shop(TESTED | {"before": "git commit"}, CHANGESET | {"before": "git push"})
    assert agent.runs("git commit --allow-empty -m Nothing")[0] is None
    assert agent.runs("echo more >> src/a.ts && git commit -am Work")[0] == "deny"
    agent.does("sh put.sh src/a.ts more")

    decision, reason = agent.runs("git commit -am Work")

    assert decision == "deny"
    assert "sh test.sh" in reason
    assert agent.runs("sh test.sh; git commit -am Work")[0] == "deny"
    assert agent.does("sh test.sh && git commit -qam Work")[0] is None
    assert agent.runs("git push")[0] == "deny"
    assert agent.runs("echo patch > .changeset/a.md && git push")[0] is None


LOCKED = {"edit": "migrations/**"}


@pytest.mark.parametrize(
    ("change", "undo"),
    [
        ("EDIT", "git restore migrations/1.sql"),
        ("EDIT", "git checkout HEAD -- migrations"),
        ("EDIT", "git show HEAD:migrations/1.sql > migrations/1.sql"),
        ("EDIT", "echo create > migrations/1.sql"),
        ("EDIT && git add .", "git restore --staged migrations/1.sql && git restore migrations/*.sql"),
        ("EDIT && git commit -qam Work", "git checkout HEAD~ migrations/1.sql"),
        ("cp migrations/1.sql ../kept && EDIT", "cp ../kept migrations/1.sql"),
        ("sh drop.sh migrations/1.sql", "git restore migrations/1.sql"),
        ("sh put.sh migrations/2.sql new", "rm migrations/2.sql"),
        ("sh put.sh migrations/new/2.sql new", "rm -r migrations/new"),
        ("sh put.sh migrations/2.sql new", "find . -name 2.sql -delete"),
    ],
)
def test_the_undo_that_it_is_sent_back_for_may_run(change, undo, shop):
    agent = shop(LOCKED)
    agent.does(change.replace("EDIT", "sh put.sh migrations/1.sql drop"))
    assert "Undo this change" in agent.reply("Done.")

    assert agent.does(undo)[0] is None
    agent.reply("Undone.", continued=True)
    assert shown(agent) == ""


@pytest.mark.parametrize("speaker", [ClaudeCode, Codex])
def test_an_edit_tool_may_undo_a_change_and_make_no_other(speaker, shop, machine):
    agent, path = shop(LOCKED, speaker=speaker), machine.repository / "migrations/1.sql"
    agent.does("sh drop.sh migrations/1.sql && sh put.sh migrations/1.sql drop")

    assert agent.edits(path, "drop", "alter")[0] == "deny"
    assert agent.edits(path, "drop", "create")[0] is None


@pytest.mark.parametrize(
    ("steps", "command"),
    [
        ([], "git restore migrations/1.sql"),
        (["person", "prompt"], "git restore migrations/1.sql"),
        (["person", "prompt", "agent"], "git restore migrations/1.sql"),
        (["agent", "person"], "git restore migrations/1.sql"),
        (["agent", "prompt", "person", "prompt"], "git restore migrations/1.sql"),
        (["agent", "prompt", "person", "prompt", "agent", "prompt"], "git restore migrations"),
        (["agent"], "git restore migrations/1.sql && echo more >> migrations/1.sql"),
        (["agent"], "rm -r migrations"),
    ],
)
def test_a_call_that_takes_back_more_than_the_conversations_change_is_stopped(steps, command, shop, machine):
    agent = shop(LOCKED)
    agent.does("sh put.sh migrations/2.sql new")
    for step in steps:
        if step == "prompt":
            agent.reply("Done.")
            agent.prompt("Go on.")
        else:
            (agent.does if step == "agent" else machine.run)(f"sh put.sh migrations/1.sql {step}")

    assert agent.runs(command)[0] == "deny"


def test_writing_back_what_the_person_had_is_an_undo(shop, machine):
    agent, path = shop(LOCKED, first="sh put.sh migrations/1.sql mine"), str(machine.repository / "migrations/1.sql")
    agent.does("sh put.sh migrations/1.sql drop")

    def writes(text):
        return agent.decision(agent.event("pre-tool", **tool("Write", file_path=path, content=text)))[0]

    assert writes("create\n") == "deny"
    assert writes("create\nmine\n") is None


def test_a_file_that_the_conversation_made_is_still_being_created(shop, machine):
    agent = shop(FROZEN, first="sh put.sh migrations/2.sql mine")
    agent.does("sh put.sh migrations/3.sql new")

    assert agent.edits(machine.repository / "migrations/3.sql", "new", "newer")[0] is None
    assert agent.does("echo more >> migrations/3.sql")[0] is None
    assert agent.reply("Done.") == ""
    agent.prompt("Drop it.")
    assert agent.runs("rm migrations/2.sql")[0] == "deny"
    assert agent.runs("rm migrations/3.sql")[0] is None


def test_a_line_that_the_person_added_between_two_commands_is_their_own(shop):
    agent = shop(NO_ANY)
    agent.does("ls")
    agent.machine.run("sh put.sh src/a.ts 'mine: any'")
    agent.does("sed -i s/old/older/ src/a.ts")

    assert agent.reply("Done.") == ""


@pytest.mark.parametrize(
    ("wanted", "command", "is_owed"),
    [
        ("npm test", "npm run test", False),
        ("npm run test", "npm test", False),
        ("pnpm lint", "pnpm run lint", False),
        ("npm run publish", "npm publish", True),
        ("make test", "make -n test", True),
        ("make -n test", "make -n test", False),
        ("pytest", "pytest -n 4", False),
        ("pytest", "python -m pytest --co tests", True),
    ],
)
def test_a_command_counts_by_what_it_does(wanted, command, is_owed, shop):
    agent = shop(TESTED | {"run": wanted})
    agent.does("sh put.sh src/a.ts more")
    agent.runs(command)
    agent.finishes(agent.shell(command), agent.success("Done"))

    assert bool(agent.reply("Done.")) == is_owed


def test_a_run_on_a_stashed_change_does_not_let_it_be_committed(shop):
    agent = shop(TESTED | {"before": "git commit"})
    agent.does("sh put.sh src/a.ts broken")
    assert agent.runs("git stash && sh test.sh && git stash pop && git commit -am Work")[0] == "deny"
    agent.reply("Done.")
    agent.prompt("Commit it.")

    for command in ("git stash -q", "sh test.sh", "git stash pop"):
        agent.does(command)

    assert agent.runs("git commit -am Work")[0] == "deny"


@pytest.mark.parametrize(
    ("output", "status", "is_owed"),
    [
        ("Would reformat: src/a.ts", 1, True),
        ("ERROR:root:card declined", 0, False),
        ("ERROR:root:card declined\nRan 1 test\n\nOK\n", None, False),
        ("ERROR: test_pay\nRan 1 test\n\nFAILED (errors=1)\n", None, True),
        ("FAILED (errors=1)\nRan 1 test\n\nOK\n", None, True),
        ("== 3 passed, 1 error in 0.1s ==", None, True),
    ],
)
def test_codex_has_the_status_in_its_transcript_or_else_the_output_decides(output, status, is_owed, shop):
    agent = shop(TESTED, speaker=Codex)
    agent.does("sh put.sh src/a.ts more")
    agent.runs("sh test.sh", tool_use_id="call")
    agent.record({"payload": {"item": {"id": "call", "exit_code": status}}})
    agent.finishes(agent.shell("sh test.sh"), {"tool_response": output, "tool_use_id": "call"})

    assert bool(agent.reply("Done.")) == is_owed


WITH_CHANGESET = "sh put.sh .changeset/a.md patch && git add . && git commit -qm Earlier"


@pytest.mark.parametrize(
    ("first", "command", "is_owed"),
    [
        (f"git switch -qc topic && {WITH_CHANGESET}", "EDIT", False),
        (f"git switch -qc topic && {WITH_CHANGESET} && git update-ref refs/remotes/origin/topic HEAD", "EDIT", False),
        (f"git switch -qc develop && {WITH_CHANGESET} && git switch -qc topic", "EDIT", True),
        (WITH_CHANGESET, "EDIT", True),
        (WITH_CHANGESET, "EDIT && git rm -q .changeset/a.md", True),
        (WITH_CHANGESET, "git rm -q src/a.ts .changeset/a.md", False),
    ],
)
def test_what_must_change_too_may_be_on_the_branch_already_but_not_just_deleted(first, command, is_owed, shop):
    agent = shop(CHANGESET | {"before": "git commit"}, first=first)
    command = command.replace("EDIT", "echo more >> src/a.ts")
    assert (agent.runs(f"{command} && git commit -am Work")[0] == "deny") == is_owed

    agent.does(command)

    assert bool(agent.reply("Done.")) == is_owed


@pytest.mark.parametrize(
    ("first", "command", "is_told"),
    [
        ("sh put.sh a more && git add . && git commit -qm wip", "git revert --no-edit HEAD", False),
        ("true", "sh put.sh src/a.ts more && git commit -qa --amend --no-edit", False),
        ("true", "sh commit.sh && sh put.sh src/a.ts more && git commit -qa --amend --no-edit", True),
        ("sh commit.sh", "sh commit.sh", True),
        ("git update-ref -d HEAD && rm -r .git/logs", "sh commit.sh", True),
    ],
)
def test_only_a_message_that_the_agent_wrote_is_judged(first, command, is_told, shop):
    agent = shop({"message": "^fix: "}, first=first)
    agent.does(command)

    assert bool(agent.reply("Done.")) == is_told


def test_a_merge_may_have_any_message(shop):
    agent, commit = shop({"message": "^fix: "}, first=CONFLICTING), """git commit -am "Merge branch 'theirs'" """
    assert agent.runs(commit)[0] == "deny"
    assert agent.runs(f"git merge --no-commit theirs && {commit}")[0] is None

    agent.does("git merge theirs")

    assert agent.does(commit)[0] is None
    assert agent.reply("Done.") == ""


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("find . -name '*.sql' -exec sed -i s/a/b/ {} +", "deny"),
        ("find . -type f -not -path './src/*' | xargs sed -i s/a/b/", "deny"),
        ("find . -iname '*.SQL' -delete", "deny"),
        ("find . -name '*.sql' ! -path './migrations/*' -delete", None),
        ("find . -maxdepth 1 -name '*.sql' -delete", None),
        ("find . -name '*.pyc' -delete", None),
        (r"find . -exec grep -q let {} \; -exec sed -i s/let/var/ {} +", None),
        ("find . -name '*.sql' -exec cat {} +", None),
    ],
)
def test_find_reaches_guarded_files_in_the_folders_below_it(command, decision, shop):
    agent = shop(FROZEN, first="echo '*.pyc' > .gitignore && touch migrations/1.pyc")

    assert agent.runs(command)[0] == decision
