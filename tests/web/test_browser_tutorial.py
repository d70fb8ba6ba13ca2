"""Follows docs/tutorial.md, whose blocks are both the steps and what they must print.

`$ ` opens a command, `> ` a prompt and `● Bash(...)` the agent's call. `…` stands for any text, and <kbd> is a key
pressed in the inbox. The agent is its installed hooks, and the reader is a stand-in for `claude`.
"""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ledger.dreaming.models import Source
from tests.hooks.machine import Machine
from tests.hooks.payloads import ClaudeCode
from tests.support.ledger import PASSWORD, database_of
from tests.support.stack import ROOT, Stack, wait_for

pytestmark = pytest.mark.browser
TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
ADDRESS, CLONE = "http://127.0.0.1:8787", "/path/to/flaremo"
QUESTION = r"\[[Yy]/[Nn]\] "
RULE = {"content": "Never force-push.", "quote": "never force-push", "guards": [{"command": "git push --force|-f"}]}


def steps(text):
    """Each step's mark, its own line, and what the page shows under it."""
    for block, key in re.findall(r"(?ms)^```\w*\n(.*?)^```|<kbd>(\w)</kbd>", text):
        if key:
            yield "key", key, ""
        before, *parts = re.split(r"(?m)^([$>●]) (.*)\n", block)
        assert before == "", "A block must open with a step."
        yield from zip(parts[::3], parts[1::3], parts[2::3], strict=True)


def assert_shows(shown, printed):
    """White space aside, `printed` is all of `shown` and no more."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
    assert re.fullmatch(pattern, " ".join(printed.split())), f"The page shows:\n{shown}\nThe product prints:\n{printed}"


class InstalledHooks(ClaudeCode):
    def send(self, event, payload):
        installed = json.loads((self.machine.home / ".claude/settings.json").read_text())["hooks"]
        commands = (hook["command"] for groups in installed.values() for group in groups for hook in group["hooks"])
        done = self.machine.run(next(one for one in commands if f" {event}" in one), json.dumps(payload).encode())
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "null")


class Newcomer:
    def __init__(self, machine, server, browse, has_reader):
        self.machine, self.server, self.browse, self.has_reader = machine, server, browse, has_reader
        self.exports, self.agent = [], None

    def follows(self, mark, line, shown):
        if mark == "key":
            self.presses(line)
        elif mark == ">":
            self.says(line)
        elif mark == "●":
            decision, reason = self.agent.runs(re.fullmatch(r"Bash\((.*)\)", line)[1])
            assert decision == "deny"
            assert_shows(shown, reason)
            assert RULE["content"] in reason.splitlines()[0]  # Claude Code shows the person no more.
        elif line.startswith("make "):
            assert_shows(shown, self.starts_the_server(line))
        elif line.startswith("export "):
            self.exports.append(line)
        elif not (self.has_reader and line.startswith("flaremo remember")):  # The reader must do without it.
            if not self.has_reader:
                shown = re.sub(rf"(read\? {QUESTION})y", r"\1n", shown)
            assert_shows(shown, self.types(line, answers=re.findall(rf"{QUESTION}(\w+)", shown)))

    def starts_the_server(self, command):
        self.server.command = shlex.split(command)
        self.server.start()
        link = re.search(r"\S+/setup/\w+", self.server.log)[0]
        self.page = self.browse(self.server, None, link)
        self.page.get_by_label("Username").fill("dev")
        self.page.get_by_label("Password", exact=True).fill(PASSWORD)
        self.page.get_by_label("Password again").fill(PASSWORD)
        self.page.get_by_role("button", name="Create the account").click()
        expect(self.page.get_by_text(f"flaremo connect --url {self.server.url}")).to_be_visible()
        return self.server.log.partition(link)[0] + link

    def types(self, command, answers):
        """Runs it in a terminal, answering its questions and approving its log-in. Returns the screen."""
        keyboard, terminal = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        script, machine = "\n".join([*self.exports, command]), self.machine
        process = subprocess.Popen(script, shell=True, cwd=machine.repository, env=machine.environment, **streams)
        os.close(terminal)
        screen, is_approved = b"", False
        # Closing the keyboard ends a command that still waits for an answer.
        with process, open(keyboard, "r+b", buffering=0) as person:
            while chunk := read(person):
                screen += chunk
                text = screen.decode(errors="replace")
                if not is_approved and (link := re.search(r"(\S+/device\S+)\s", text)):
                    self.page.goto(link[1])
                    self.page.get_by_role("button", name="Approve").click()
                    is_approved = True
                if re.search(rf"{QUESTION}\Z", text):
                    assert answers, f"The page doesn't answer this:\n{text}"
                    person.write(f"{answers.pop(0)}\n".encode())
        assert process.returncode == 0, screen.decode()
        return screen.decode()

    def says(self, prompt):
        if prompt == "/exit":
            self.agent.reply("Understood.")
            self.agent.event("session-end")
            self.agent = None
            with database_of(self.server):
                wait_for(Source.objects.filter(kind="conversation", state="done").exists, "Dreaming")
            return
        if not self.agent:
            self.agent = InstalledHooks(self.machine)
            self.lens = self.agent.start()
        self.agent.prompt(prompt)

    def presses(self, key):
        self.page.goto("/review")
        card = self.page.locator("[id^=item-]", has_text=re.compile("never force-push", re.I))
        expect(card).to_be_focused()
        expect(card).to_contain_text("Stops the agent from running git push --force")
        self.page.keyboard.press(key.lower())
        expect(self.page.locator("#toasts")).to_contain_text("Accepted and locked.")


def read(terminal):
    try:
        return terminal.read(4096)
    except OSError:  # How Linux says that the other end has closed.
        return b""


@pytest.fixture
def server(tmp_path):
    """Not yet started, in a clone that `make` finds installed."""
    server = Stack(tmp_path / "flaremo", MAKEFLAGS="", MAKELEVEL="")
    server.env["ARGS"] = f"--port {server.port}"
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, server.folder)
    (server.folder / ".venv").mkdir()
    (server.folder / ".venv/bin").symlink_to(Path(sys.executable).parent)
    (server.folder / ".venv/installed").touch()
    yield server
    server.stop()


@pytest.fixture
def machine(tmp_path):
    """It has Claude Code, and a repository with instructions and a commit that explains itself."""
    machine = Machine(tmp_path)
    stand_in = (ROOT / "tests/dreaming/fake_agent.py").read_text()
    machine.write("bin/claude", f"#!{sys.executable} -IS\n{stand_in}").chmod(0o755)
    machine.environment["PATH"] += f":{machine.home / 'bin'}"
    machine.write("mood", "")
    answers = [{"number": number, "kind": "order", "guards": []} for number in (1, 2)]
    machine.write("reply", json.dumps({"facts": [RULE], "answers": answers}))
    (machine.repository / "AGENTS.md").write_text("- Always write prices as whole cents.\n")
    message = "Keep prices in cents\n\nFloats lost a cent on large orders, because each line was rounded by itself."
    commit = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-m", message]
    for command in (["git", "add", "."], commit):
        assert machine.run(command).returncode == 0
    return machine


@pytest.mark.parametrize("has_reader", [True, False], ids=["with a reader", "without"])
def test_the_tutorial_leads_to_a_stopped_mistake(machine, server, browse, django_db_blocker, has_reader):
    newcomer = Newcomer(machine, server, browse, has_reader)
    here = list(steps(TUTORIAL.replace(ADDRESS, server.url).replace(CLONE, str(server.folder))))

    with django_db_blocker.unblock():
        for step in here:
            newcomer.follows(*step)

    assert "●" in [mark for mark, _, _ in here]
    assert f"📌 {RULE['content']}" in newcomer.lens
    assert (machine.home / "calls").exists() == has_reader
