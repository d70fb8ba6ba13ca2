"""The user service that keeps `flaremo serve` running: systemd's on Linux, launchd's on macOS."""

import os
import plistlib
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from flaremo_cli.errors import CliError
from flaremo_cli.local import config
from flaremo_cli.terminal.messages import tr

_LABEL = "app.flaremo.server"
# The server's settings, and what it needs to find the model and an agent for Dreaming.
_PASSED_ON = ("FLAREMO_", "HF_", "DATABASE_URL", "REDIS_URL", "XDG_DATA_HOME", "PATH", "LANG")
# How it reaches the model's host and a team's chat. Programs read these in either case.
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_STOP_SECONDS = 90
_CLIENTS_OWN = ("FLAREMO_PAT", "FLAREMO_URL", "FLAREMO_PROJECT", "FLAREMO_AGENT", "FLAREMO_OFF")


class Service(NamedTuple):
    path: Path
    start: list[list[str]]
    stop: list[str]
    check: list[str]
    logs: str


def on_this_system() -> Service:
    if sys.platform == "darwin":
        path, domain = Path.home() / "Library/LaunchAgents" / f"{_LABEL}.plist", f"gui/{os.getuid()}"
        start = [["launchctl", "bootstrap", domain, str(path)]]
        stop, check = (["launchctl", verb, f"{domain}/{_LABEL}"] for verb in ("bootout", "print"))
        return Service(path, start, stop, check, str(_log_path()))
    if sys.platform == "linux":
        units = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")
        control = ["systemctl", "--user"]
        start = [[*control, "daemon-reload"], [*control, "enable", "--now", "flaremo"]]
        stop, check = [*control, "disable", "--now", "flaremo"], [*control, "is-active", "flaremo"]
        return Service(units / "flaremo.service", start, stop, check, "journalctl --user -u flaremo")
    raise CliError(tr("The server runs only on Linux and macOS.", "服务端只能在 Linux 和 macOS 上运行。"))


def definition(arguments: list[str], variables: dict[str, str]) -> bytes:
    """The service's file, which runs this very Python with `variables`."""
    command = [sys.executable, "-m", "flaremo_cli", "serve", *arguments]
    variables = variables | {"PYTHONUNBUFFERED": "1"}
    if sys.platform == "darwin":
        log = str(_log_path())
        variables["FLAREMO_SERVICE_LOG"] = log
        job = {"Label": _LABEL, "ProgramArguments": command, "EnvironmentVariables": variables}
        running = {"RunAtLoad": True, "KeepAlive": {"SuccessfulExit": False}, "ExitTimeOut": _STOP_SECONDS}
        return plistlib.dumps(job | running | {"StandardOutPath": log, "StandardErrorPath": log})
    lines = [
        *("[Unit]", "Description=FlareMo, long-term memory for coding agents", "", "[Service]"),
        "ExecStart=" + " ".join([_quoted(command[0]), *(_quoted(word).replace("$", "$$") for word in command[1:])]),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in sorted(variables.items())),
        *("Restart=on-failure", "RestartSec=10"),
        # `serve` stops its children in order, the database last.
        *("KillMode=mixed", "OOMPolicy=continue", f"TimeoutStopSec={_STOP_SECONDS}"),
        *("", "[Install]", "WantedBy=default.target", ""),
    ]
    return "\n".join(lines).encode("utf-8", "surrogateescape")


def variables() -> dict[str, str]:
    """The server's variables as this shell has them. A service is given none of a shell's."""
    passed_on = (*_PASSED_ON, *_CERTIFICATES, "SSL_CERT_DIR")
    found = {
        name: value for name, value in os.environ.items() if name.startswith(passed_on) or name.upper() in _PROXIES
    }
    for name in found:
        if name.endswith(("_DIR", *_CERTIFICATES)) and found[name]:
            found[name] = str(Path(found[name]).expanduser().absolute())
    return {name: value for name, value in found.items() if name not in _CLIENTS_OWN}


def stop(service: Service) -> bool:
    """Whether it is stopped now. launchd's `bootout` returns early, and a start fails until the server is gone."""
    was_refused = failure_of(service.stop)
    # launchd answers "in progress" for a server that is still stopping.
    waits = not was_refused or "in progress" in was_refused
    deadline = time.monotonic() + (_STOP_SECONDS + 10 if waits else 0)
    while not failure_of(service.check):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.2)
    return True


def failure_of(command: list[str]) -> str:
    """Run the service manager. Empty if it succeeded."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.strip() or done.stdout.strip() or str(done.returncode)) if done.returncode else ""


def _quoted(word: str) -> str:
    """For a systemd unit, where % starts a specifier even inside quotes."""
    return '"' + word.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n", ord("%"): "%%"}) + '"'


def _log_path() -> Path:
    return config.home() / "service.log"
