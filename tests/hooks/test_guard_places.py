"""Each part of a call is judged by the repository that it acts on."""

import subprocess

import pytest

from ledger.actions import projects
from tests.hooks.machine import Machine
from tests.hooks.payloads import ClaudeCode, Codex, tool
from tests.support.ledger import database_of

GUARDS = ({"command": "git push -f"}, {"command": "git commit", "branch": "main"}, {"edit": "migrations/**"})


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    settings = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "init.defaultBranch=main"]
    subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


def clone(folder, project=""):
    git(folder, "init")
    if project:
        git(folder, "remote", "add", "origin", f"https://{project}.git")
    return folder


@pytest.fixture(scope="module")
def work(tmp_path_factory, stack, django_db_blocker):
    """A folder with `shop`, which has guards and was never opened, and `wiki`, which has none."""
    machine = Machine(tmp_path_factory.mktemp("places"))
    work = machine.home / "work"
    with django_db_blocker.unblock(), database_of(stack):
        person = machine.sign_in(stack)
        person.locks("Keep history and migrations", project=machine.project, guards=GUARDS)
        person.locks("Vendored code is upstream's", project=machine.project, guards=({"edit": "vendor/**"},))
        person.locks("Ask before deploying", project=machine.project, guards=({"command": "make|deploy.sh deploy"},))
        person.locks("Prices are in cents", project=machine.project)
        person.locks("Old notes stay", project=str(work / "notes"), guards=({"edit": "2025/**"},))
        person.locks("Drafts are mine", project="", guards=({"edit": "2026/drafts/**"},))
        projects.create(person.person, f"{machine.project}-lib")
    shop = clone(work / "shop", machine.project)
    clone(work / "wiki", f"{machine.project}-wiki")
    machine.write("work/shop/migrations/1.sql", "")
    (shop / "mig").symlink_to("migrations")
    (work / "wiki/shop-migrations").symlink_to(shop / "migrations")
    for name in ("release.sh", "try.sh"):
        machine.write(f"work/shop/{name}", "set -e\ngit push -f\n")
    machine.environment["SHOP"] = str(shop)
    machine.write("work/notes/2026/drafts/a.md", "")
    git(shop, "add", "release.sh")
    git(shop, "config", "alias.up", "push origin")
    git(shop, "config", "alias.ship", "!git add -A && git push -f")
    git(shop, "commit", "-m", "Start", "--allow-empty")
    git(shop, "worktree", "add", ".claude/worktrees/x")
    clone(shop / "scratch")
    clone(shop / "vendor/plain", "git.example/other/plain")
    for folder in (shop / "vendor/lib", work / "lib"):
        clone(folder, f"{machine.project}-lib")
    machine.write("work/shop/.gitmodules", '[submodule "lib"]\n\tpath = vendor/lib\n')
    return machine


def agent_in(machine, folder, harness=Codex):
    agent = harness(machine)
    agent.cwd = str(machine.home / "work" / folder)
    return agent


@pytest.mark.parametrize(
    ("folder", "command", "decision"),
    [
        ("", "cd shop && git push -f", "deny"),
        ("", "git -C shop push -f", "deny"),
        ("", "git --git-dir=shop/.git push -f", "deny"),
        ("", "rm shop/migrations/1.sql", "deny"),
        ("", "rm */migrations/*.sql", "deny"),
        ("", "rm -rf ../work", "deny"),
        ("", "make -C shop deploy", "deny"),
        ("", "shop/deploy.sh deploy", "deny"),
        ("", "for d in wiki shop; do (cd $d && git push -f); done", "deny"),
        ("", 'for d in */; do git -C "$d" push -f; done', "deny"),
        ("", "git -C wiki push -f", None),
        ("wiki", "cd ../shop && git commit -am a", "deny"),
        ("wiki", "env -C ../shop bash -c 'git push -f'", "deny"),
        ("wiki", "echo a > shop-migrations/1.sql", "deny"),
        ("wiki", "touch migrations/1.sql", None),
        ("shop", "cd ../wiki && git commit -am notes", None),
        ("shop", "make -C ../wiki deploy", None),
        ("shop", "git -C ../wiki push -f; git push -f", "deny"),
        ("shop", 'cd "$ELSEWHERE" && git push -f', "deny"),
        ("shop", "cd .claude/worktrees/x && sed -i s/a/b/ migrations/1.sql", "deny"),
        ("shop", "cd .claude/worktrees/x && git commit -am a", None),
        ("shop", "echo a > mig/1.sql", "deny"),
        ("shop", "git restore migrations/1.sql", "deny"),
        ("shop", "git up -f", "deny"),
        ("shop", "git up", None),
        ("shop", "git ship", "deny"),
        ("shop", "bash try.sh", "deny"),
        ("shop", "bash release.sh", None),
        ("shop", "cat > /tmp/new.sh <<'END'\ngit push -f\nEND\nsh /tmp/new.sh", "deny"),
        ("wiki", 'cd "$SHOP" && git commit -am a', "deny"),
        ("wiki", "touch ../notes/2025/a.md", "deny"),
        ("notes", "rm 2026/drafts/a.md", "deny"),
        ("shop/scratch", "git push -f", "deny"),
        ("shop/vendor/plain", "touch a.c", "deny"),
        ("shop/vendor/plain", "git push -f", None),
        ("shop/vendor/lib", "touch a.c", "deny"),
        ("lib", "touch a.c", None),
    ],
)
def test_a_command_is_judged_where_it_acts(work, folder, command, decision):
    assert agent_in(work, folder).runs(command)[0] == decision


def test_guard_test_gives_the_hooks_answer(work):
    done = work.flaremo("guard", "test", "cd shop && git push -f", cwd=work.home / "work")
    assert done.stdout.startswith("deny")


def test_every_file_of_a_patch_is_judged_by_its_own_repository(work):
    agent = agent_in(work, "wiki")
    patch = "*** Begin Patch\n*** Add File: a.md\n+a\n*** Update File: ../shop/migrations/1.sql\n+b\n*** End Patch"

    assert agent.decision(agent.event("pre-tool", **tool("apply_patch", command=patch)))[0] == "deny"


def test_a_conversation_in_a_separate_clone_of_a_submodule_leaves_the_outer_guard_on(work):
    inside = agent_in(work, "shop/vendor/lib")
    inside.start()

    agent_in(work, "lib").start()

    assert inside.runs("touch a.c")[0] == "deny"


def test_a_repositorys_rules_reach_the_model_when_it_first_works_there(work):
    agent = agent_in(work, "wiki", ClaudeCode)
    source = work.home / "work/shop/migrations/1.sql"
    assert "cents" not in agent.start()

    assert "Prices are in cents" in agent.reads(source)
    assert agent.reads(source) == ""
    agent.compact()
    assert "Prices are in cents" in agent.reads(source)
