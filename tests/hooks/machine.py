"""A person's machine for tests: a throwaway home, one repository, and the real `flaremo` command."""

import json
import os
import subprocess
from shlex import join, quote

from ledger.dreaming.models import Source
from tests.support.ledger import Account
from tests.support.stack import FLAREMO, ROOT, wait_for


class Machine:
    def __init__(self, folder, home="Ann O'Neil 的家"):
        self.home = folder / home
        self.repository = self.home / "shop app"
        self.repository.mkdir(parents=True)
        self.project = f"git.example/team/shop-{os.urandom(4).hex()}"
        self.environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.environment["FLAREMO_HOOK_SECONDS"] = "9"  # A loaded machine must not look like an outage.
        for arguments in (["init", "-q"], ["remote", "add", "origin", f"https://{self.project}.git"]):
            subprocess.run(["git", *arguments], cwd=self.repository, env=self.environment, check=True)

    def connect(self, url, token):
        self.write(".flaremo/credentials", json.dumps({"url": url, "pat": token}))

    def sign_in(self, stack):
        """Connect as a new person. Returns their account."""
        self.account = Account()
        self.connect(stack.url, self.account.token)
        return self.account

    def captured(self):
        """The turns of each source that the server holds, once the outbox is empty."""
        wait_for(lambda: not list(self.home.glob(".flaremo/outbox/pending/*.json")), "the outbox")
        sources = Source.objects.filter(run__user=self.account.user, kind="conversation")
        return [[(turn["role"], turn["text"]) for turn in source.turns] for source in sources]

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def run(self, command, stdin=b"", cwd=None, **variables):
        """A list is run as it is, a string by the shell."""
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=stdin,
            cwd=cwd or self.repository,
            env=self.environment | variables,
            capture_output=True,
            timeout=120,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done

    def flaremo(self, *arguments, **options):
        python, *module = FLAREMO
        quickly = ["-S"] if arguments[:1] == ("hook",) else []  # As the launcher runs hooks.
        return self.run([python, *quickly, *module, *arguments], PYTHONPATH=str(ROOT), **options)

    def install_command(self):
        """Put `flaremo` on the PATH of the shell commands that an agent runs."""
        script = self.write(
            "bin/flaremo", f'#!/bin/sh\nPYTHONPATH={quote(str(ROOT))} exec {join(map(str, FLAREMO))} "$@"\n'
        )
        script.chmod(0o755)
        self.environment["PATH"] += f":{script.parent}"

    def files(self):
        """Everything in the home folder but FlareMo's own folder and the repository."""
        tops = [path for path in self.home.iterdir() if path.name not in (".flaremo", self.repository.name)]
        paths = [*tops, *(path for top in tops for path in top.rglob("*"))]
        return {str(path.relative_to(self.home)): path.is_file() and path.read_bytes() for path in paths}

    def own_files(self):
        """All that FlareMo keeps on this machine, as text."""
        texts = []
        for path in (self.home / ".flaremo").rglob("[!.]*"):
            try:
                texts.append(path.read_text(errors="replace"))
            except OSError:  # A folder, or a write that has just been delivered.
                continue
        return "\n".join(texts)
