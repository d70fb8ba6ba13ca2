import json
import os
from types import SimpleNamespace

import pytest

from flaremo_cli.main import main
from tests.cli.support import git
from tests.support.ledger import PROJECT, Account


class Checkout:
    """A repository, and the command run there in this process. It starts with no commit and no log-in."""

    def __init__(self, root, monkeypatch, capsys):
        self.root, self._monkeypatch, self._capsys = root, monkeypatch, capsys

    def git(self, *arguments):
        return git(self.root, *arguments)

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, message, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def rules(self, *guards, **fields):
        """Writes the rules file, with a rule for each guard. Their keys are r1, r2 and so on."""
        rules = [{"key": f"r{n}", "content": f"Rule {n}", "guards": [g]} | fields for n, g in enumerate(guards, 1)]
        self.write({".flaremo-rules.json": json.dumps({"format": 1, "rules": rules})})

    def clone(self, name, *options):
        git(self.root.parent, "clone", *options, self.root.as_uri(), name)
        return Checkout(self.root.parent / name, self._monkeypatch, self._capsys)

    def __call__(self, *arguments, exits=0, folder=""):
        self._monkeypatch.chdir(self.root / folder)
        self._capsys.readouterr()
        code = main(list(arguments))
        out, err = self._capsys.readouterr()
        assert code == exits, out + err
        return SimpleNamespace(out=out, err=err)

    def broken(self, *arguments, exits=2, fields=("path", "line")):
        found = json.loads(self("check", "--format=json", *arguments, exits=exits).out)["violations"]
        return [tuple(violation[name] for name in fields) for violation in found]


@pytest.fixture
def repo(tmp_path, monkeypatch, capsys):
    for name in [name for name in os.environ if name.startswith("GIT_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings = {"FLAREMO_HOME": tmp_path / "home", "FLAREMO_LANG": "en", "GIT_CONFIG_GLOBAL": os.devnull}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    git(tmp_path / "shop", "init", "--initial-branch=main")
    return Checkout((tmp_path / "shop").resolve(), monkeypatch, capsys)


@pytest.fixture
def owner(live, monkeypatch, repo):
    """An account that the command is logged in as, working in PROJECT."""
    account = Account()
    for name, value in {"FLAREMO_URL": live.url, "FLAREMO_PAT": account.token, "FLAREMO_PROJECT": PROJECT}.items():
        monkeypatch.setenv(name, value)
    return account
