"""A real `flaremo serve`, run as users run it."""

import fcntl
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from email.message import Message
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FLAREMO = [sys.executable, "-m", "flaremo_cli"]
# The headless shell opens a tab for a fraction of what the whole browser takes.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition", seconds=90):
    """Poll until `condition()` is truthy, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.05)
    return value


def clean_environment(**settings):
    """This process's environment without anything that configures FlareMo, plus `settings`."""
    ours = ("FLAREMO_", "DJANGO_", "DATABASE_URL", "REDIS_URL")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"PYTHONPATH": str(ROOT)} | {name: str(value) for name, value in settings.items()}


@cache
def _schema_digest():
    """Changes with whatever decides what a migrated database holds."""
    inputs = [*sorted(ROOT.glob("[lr]*/**/migrations/*.py")), ROOT / "requirements.txt"]
    inputs += [ROOT / "flaremo_site" / name for name in ("postgres.py", "settings.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:16]


def copy_migrated_database(data_dir):
    """Making and migrating a database takes longer than most tests, so one is kept between runs."""
    template = Path(tempfile.gettempdir(), f"flaremo-test-databases-{os.getuid()}", _schema_digest())
    template.parent.mkdir(exist_ok=True)
    with open(template.with_suffix(".lock"), "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not (template / "complete").exists():
            shutil.rmtree(template, ignore_errors=True)
            env = clean_environment(FLAREMO_DATA_DIR=template, FLAREMO_EMBEDDINGS="off")
            subprocess.run([*FLAREMO, "manage", "migrate"], env=env, check=True, capture_output=True)
            (template / "complete").touch()
    data_dir.mkdir(mode=0o700, exist_ok=True)
    shutil.copytree(template / "postgres", data_dir / "postgres")


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def request(method, url, *, token=None, body=None, headers=None, **query):
    headers = {"Content-Type": "application/json", **(headers or {})}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    url += f"?{urllib.parse.urlencode(query)}" if query else ""
    try:
        response = _direct.open(urllib.request.Request(url, data, headers, method=method), timeout=60)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Reply(response.status, response.headers, response.read())


class Stack:
    """Keyword arguments are environment variables. Embeddings are off unless FLAREMO_EMBEDDINGS="" is given."""

    def __init__(self, folder, *arguments, first_start=False, **settings):
        self.first_start = first_start
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [*FLAREMO, "serve", "--port", str(self.port), *arguments]
        defaults = {
            "FLAREMO_DATA_DIR": self.data_dir,
            "FLAREMO_MODEL_DIR": os.environ["FLAREMO_MODEL_DIR"],
            "FLAREMO_EMBEDDINGS": "off",
        }
        self.env = clean_environment(**defaults | settings)
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return (self.folder / "serve.log").read_text()

    def start(self):
        if not (self.first_start or "DATABASE_URL" in self.env or self.data_dir.exists()):
            copy_migrated_database(self.data_dir)
        with open(self.folder / "serve.log", "w") as log:
            self.process = subprocess.Popen(self.command, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        try:
            wait_for(lambda: "is running" in self.log or self.process.poll() is not None, "serve to start", 180)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self, number=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(number)
        return self.process and self.process.wait(90)

    def manage(self, *arguments, check=True):
        command = [*FLAREMO, "manage", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def get(self, path, token=None, **options):
        return request("GET", self.url + path, token=token, **options)

    def post(self, path, token=None, body=None, **options):
        return request("POST", self.url + path, token=token, body=body, **options)

    def cli(self, *arguments, token=None, home, cwd=None, input=None, **settings):
        """Run the real command line against this server, with `home` as both HOME and FLAREMO_HOME's parent."""
        defaults = {"FLAREMO_URL": self.url, "HOME": home, "FLAREMO_HOME": Path(home, ".flaremo"), "FLAREMO_LANG": "en"}
        env = clean_environment(**defaults | ({"FLAREMO_PAT": token} if token else {}) | settings)
        command = [*FLAREMO, *map(str, arguments)]
        return subprocess.run(
            command, env=env, cwd=cwd or home, input=input or "", capture_output=True, encoding="utf-8"
        )
