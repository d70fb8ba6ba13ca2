"""Each part of a call is judged by the repository that it acts on."""

import json
import subprocess

import pytest

from ledger.actions import projects
from tests.hooks.machine import Machine
from tests.hooks.payloads import ClaudeCode, Codex, Cursor, tool
from tests.support.ledger import database_of

GUARDS = ({"command": "git push -f"}, {"command": "git commit|push", "branch": "main"}, {"edit": "migrations/**"})
SCRIPTS = {"ship": "make ship", "prepack": "git push -f", "pack": "true", "lint": "npx eslint", "loop": "npm run loop"}
TASKFILE = """version: '3'
includes:
  ops: ./tools
vars:
  FLAG: -f
tasks:
  default: task --list
  lint:
    desc: git push -f is not run here
    cmds: [echo one, echo two]
  upload:
    - cmd: |
        echo "Uploading: now"
        git push {{.FLAG}}
  ship:
    deps: [lint]
    cmds:
      - task: upload
  launch:
    deps:
      - "ops:force"
"""
TEAMS_OWN = {
    "Taskfile.yml": TASKFILE,
    "tools/Taskfile.yml": "version: '3'\r\ntasks:\r\n  force: 'git push -f'\r\n",
    "tools/release.mk": "force:\n\tgit push -f\n",
    "tools/long.sh": "echo 'a long script'\n" * 6000 + "git push -f\n",
    "apps/web/package.json": json.dumps({"name": "@shop/web", "scripts": {"up": "git push -f", "all": "run-s a u*"}}),
    "apps/api/package.json": json.dumps({"name": "@shop/api", "scripts": {"up": "true"}}),
    "package.json": "\ufeff" + json.dumps({"scripts": SCRIPTS}),
    "Makefile": (
        "GIT := git\r\n.PHONY: all\r\nall: check\r\n\r\ncheck: ; go test ./...\r\nunit:\r\n\tgo test\r\n"
        "schema:\r\n\trm -rf migrations\r\nship: check upload # Not schema\r\n"
        "upload:\r\n\t@$(GIT) push \\\r\n\t  -f\r\n-include $(CURDIR)/tools/*.mk Makefile\r\n"
    ),
    "justfile": 'flag := "-f"\n\nlist:\n  just --list\n\nship to="origin": list\n  git push {{flag}} {{to}}\n',
    "tools/ship.py": "import subprocess\nsubprocess.run(['git', 'push', '-f'])\n",
}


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
        hosted = ({"command": "gh pr merge"}, {"tool": "github/merge_pull_request"})
        person.locks("People merge", project=machine.project, guards=hosted)
        person.locks("Test with `make check`", project=machine.project, guards=({"command": "go test"},))
        person.locks("Delete with care", project=machine.project, guards=({"command": "rm -rf"},))
        person.locks("We use pnpm", project=machine.project, guards=({"command": "npx"},))
        projects.create(person.person, f"{machine.project}-wiki")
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
    for name, text in TEAMS_OWN.items():
        machine.write(f"work/shop/{name}", text)
    git(shop, "add", "release.sh", *TEAMS_OWN)
    git(shop, "config", "alias.up", "push origin")
    git(shop, "config", "alias.ship", "!git add -A && git push -f")
    git(shop, "commit", "-m", "Start", "--allow-empty")
    git(shop, "worktree", "add", ".claude/worktrees/x")
    git(shop, "branch", "release-1.x")
    git(shop, "worktree", "add", "--track", "-b", "tracking", "../trees/tracking", "main")
    for name, value in {"push.default": "upstream", "branch.tracking.remote": "origin"}.items():
        git(shop, "config", name, value)
    git(work / "trees", "clone", shop, "copy")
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
        ("shop", "git worktree add ../new && cd ../new/migrations && rm 1.sql", "deny"),
        ("shop", "git worktree add .trees/new && cd .trees/new && touch notes.md", None),
        ("shop", "echo a > mig/1.sql", "deny"),
        ("shop", "git restore migrations/1.sql", "deny"),
        ("shop", "git up -f", "deny"),
        ("shop", "git up HEAD:topic", None),
        ("shop", "git ship", "deny"),
        ("shop", "bash try.sh", "deny"),
        ("shop", "git checkout Makefile && git commit -am a", "deny"),
        ("shop", "git checkout release-1.x && git commit -am a", None),
        ("shop", "rm -r {dist,migrations}", "deny"),
        ("shop", "ls migrations/*.sql | xargs rm", "deny"),
        ("shop", "find migrations -type f | xargs sed -i s/a/b/", "deny"),
        ("shop", "rsync -a . /tmp/copy --exclude migrations", None),
        ("shop", 'top=$(realpath .); cd migrations; touch "$top/a"', None),
        ("trees/copy", "rm migrations/1.sql", "deny"),
        ("trees/tracking", "git push", "deny"),
        ("trees/tracking", "git push origin HEAD", None),
        ("", "ls | xargs -I{} git -C {} push -f", "deny"),
        ("", "cat list | while read d; do git -C $d push -f; done", "deny"),
        ("", "find . -name .git -execdir git push -f ';'", "deny"),
        ("", "cd $(mktemp -d) && git init && git commit -m a", None),
        ("wiki", "export GIT_DIR=../shop/.git; git push -f", "deny"),
        ("wiki", 'R=~/work/shop; rm "${R:?}/migrations/1.sql"', "deny"),
        ("wiki", 'cd "$(dirname "$PWD")/shop" && git push -f', "deny"),
        ("wiki", "go test ../shop/...", "deny"),
        ("wiki", "npx prettier --config ../shop/.prettierrc a.md", None),
        ("wiki", 'rm "$(git -C ../shop rev-parse --show-toplevel)/migrations/1.sql"', "deny"),
        ("shop", "find . -name migrations -prune -o -name '*.bak' -print | xargs rm", None),
        ("shop", "find . ! -name migrations -name '*.bak' -delete", None),
        ("wiki", '"$SHOP/deploy.sh" deploy', "deny"),
        ("wiki", "python -c \"import subprocess; subprocess.run(['git', 'push', '-f'], cwd='../shop')\"", "deny"),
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


@pytest.mark.parametrize(
    ("folder", "command", "script"),
    [
        ("shop", "bash release.sh", "release.sh"),
        ("shop", "python3 tools/ship.py", "ship.py"),
        ("shop/tools", "npm run ship", "npm run ship"),
        ("wiki", "pnpm -C ../shop pack", "pnpm pack"),
        ("wiki", "make -j 4 -C ../shop ship", "make ship"),
        ("shop", "make unit", "make unit"),
        ("shop", "make force", "make force"),
        ("shop/tools", "just ship", "just ship"),
        ("shop", "sh tools/long.sh", "long.sh"),
        ("shop", "pnpm -r up", "pnpm up"),
        ("shop/apps/api", "pnpm --filter web run up", "pnpm up"),
        ("shop", "pnpm -F './apps/*' up", "pnpm up"),
        ("shop", "npm run up -w apps/web", "npm run up"),
        ("shop", "npm run up -ws", "npm run up"),
        ("shop", "yarn workspace @shop/web up", "yarn up"),
        ("shop", "pnpm turbo run lint up", "turbo up"),
        ("shop/apps/web", "npm run all", "npm run all"),
        ("shop/apps", "task lint ship", "task ship"),
        ("wiki", "task -d ../shop launch", "task launch"),
    ],
)
def test_a_teams_script_that_runs_a_guarded_command_is_stopped_once(work, folder, command, script):
    agent = agent_in(work, folder)

    assert f"`{script}` can run" in agent.runs(command)[1]
    assert agent.runs(command)[0] is None


@pytest.mark.parametrize(
    "command",
    [
        *("make", "make check", "make schema", "make -n ship", "npm run lint", "npm run loop", "just"),
        *("pnpm --filter api up", "npm run up --workspace=apps/api", "pnpm up", "task", "task lint", "task --dry ship"),
    ],
)
def test_a_teams_script_may_be_the_way_that_a_rule_names_and_use_any_tool_and_file(work, command):
    assert agent_in(work, "shop").runs(command)[0] is None


@pytest.mark.parametrize(("folder", "named", "decision"), [("wiki", "", "deny"), ("shop", "-wiki", None)])
def test_a_call_to_a_code_host_is_judged_by_the_repository_that_it_names(work, folder, named, decision):
    agent, (_, owner, repo) = agent_in(work, folder), f"{work.project}{named}".split("/")
    merging = tool("mcp__github__merge_pull_request", owner=owner, repo=repo)

    assert agent.runs(f"gh pr merge 1 --repo {owner}/{repo}")[0] == decision
    assert agent.decision(agent.event("pre-tool", **merging))[0] == decision


@pytest.mark.parametrize(
    ("folder", "command", "decision"),
    [
        ("wiki", "git clone --depth 1 https://SHOP.git /tmp/c && cd /tmp/c && git push -f origin topic", "deny"),
        ("wiki", "cd $(mktemp -d) && git clone git@HOST:OWNER/NAME.git && cd NAME && git commit -am a", "deny"),
        ("wiki", "gh repo clone OWNER/NAME ../new && rm ../new/migrations/1.sql", "deny"),
        ("wiki", "git clone -b topic https://SHOP ../new && git -C ../new commit -am a", None),
        ("wiki", "git clone https://SHOP ../new && cd ../new && git switch -c topic && git commit -am a", None),
        ("wiki", "git clone https://SHOP ../new && git push -f", None),
        ("", "git clone shop new && cd new && git push -f", "deny"),
        ("shop", "git clone https://SHOP-wiki.git /tmp/c && cd /tmp/c && git push -f", None),
        ("shop", "git clone https://git.example/other/x /tmp/x && cd /tmp/x && git push -f", None),
        ("shop", "git clone https://git.example/other/x /tmp/x && rm /tmp/x/2026/drafts/a.md", "deny"),
        ("shop", "git clone https://git.example/other/x /tmp/x && cd /tmp/x && flaremo uninstall", "deny"),
        ("wiki", "git push -f git@HOST:OWNER/NAME.git topic", "deny"),
        ("wiki", "git push https://SHOP.git HEAD", "deny"),
        ("wiki", "git push ../shop HEAD:main", "deny"),
        ("wiki", "git push https://SHOP.git HEAD:topic", None),
        ("wiki", "git push -f origin HEAD:team/main", None),
    ],
)
def test_a_clone_or_a_push_is_judged_by_the_repository_at_its_address(work, folder, command, decision):
    for name, value in zip(("SHOP", "HOST", "OWNER", "NAME"), (work.project, *work.project.split("/")), strict=True):
        command = command.replace(name, value)

    assert agent_in(work, folder).runs(command)[0] == decision


@pytest.mark.parametrize(("folder", "named"), [("shop", "-wiki"), ("wiki", "")])
def test_naming_a_project_in_the_environment_adds_its_guards_to_the_repositorys(work, monkeypatch, folder, named):
    monkeypatch.setitem(work.environment, "FLAREMO_PROJECT", f"{work.project}{named}")

    assert agent_in(work, folder).runs("git push -f")[0] == "deny"


@pytest.mark.parametrize("roots", [("wiki", "shop"), ("shop", "wiki")])
def test_cursor_with_two_roots_keeps_each_ones_rules(work, roots):
    agent, shop, wiki = Cursor(work), work.home / "work/shop", work.home / "work/wiki"

    def answer(event="pre-tool", **fields):
        return agent.event(event, workspace_roots=[str(work.home / "work" / root) for root in roots], **fields)

    def pushing_in(folder):
        return answer(hook_event_name="beforeShellExecution", command="git push -f", cwd=str(folder))

    given = [answer("session-start"), answer("post-tool", **agent.read(str(shop / "Makefile")))]

    assert "Prices are in cents" in str(given)
    assert pushing_in(shop)["permission"] == "deny"
    assert pushing_in(wiki) == {}
    assert answer(**agent.edit(str(shop / "migrations/2.sql"), "", "a"))["permission"] == "deny"
    assert answer(**agent.edit(str(wiki / "migrations/2.sql"), "", "a")) == {}
    assert answer(hook_event_name="beforeMCPExecution", **tool("merge_pull_request"))["permission"] == "deny"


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
