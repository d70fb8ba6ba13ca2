"""`flaremo serve`: the database, the web server and the worker, from one command."""

import argparse
import contextlib
import errno
import fcntl
import http.client
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import psutil

from flaremo_site import folder, logs, postgres, release
from flaremo_site.supervisor import Child, Supervisor
from ledger.runtime import environment
from ledger.runtime.environment import StartupError

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_PYTHON = (sys.executable, "-P", "-m")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.format_usage()}{self.prog}: {message}\n")


def main(argv: list[str]) -> int:
    parser = _Parser(prog="flaremo serve", description="Run the database, the web server and the worker.")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8787, help="default: %(default)s")
    parser.add_argument("--only", choices=["web", "worker"], help="run one role, when scaling out")
    options = parser.parse_args(argv)
    if not 0 <= options.port <= 65535:
        parser.error("--port must be between 0 and 65535")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores it on purpose.
            signal.signal(number, lambda *_: stopping.set())
    try:
        return _serve(options, stopping)
    except StartupError as error:
        print(error, file=sys.stderr)
        return 1


def _serve(options: argparse.Namespace, stopping: threading.Event) -> int:
    release.check_folder()
    postgres.check_major_version()
    roles = [options.only] if options.only else ["web", "worker"]
    with contextlib.ExitStack() as stack:
        for role in roles:
            stack.enter_context(_exclusive(role))
            Supervisor(_record(role)).clear_leftovers()
        supervisor = Supervisor(_record(roles[0]))
        listener = stack.enter_context(_listen(options.host, options.port)) if "web" in roles else None
        _prepare_environment(options.host)
        stack.enter_context(postgres.running())
        stack.callback(supervisor.stop)
        prepared = supervisor.run([*_PYTHON, "flaremo_site.prepare"])
        if prepared.returncode:
            return 1  # It has printed the reason.

        supervisor.children = _children(listener, worker="worker" in roles)
        announced = False
        while not stopping.is_set():
            supervisor.tend()
            _tend_database()
            if own_log := os.environ.get("FLAREMO_SERVICE_LOG"):  # launchd never rotates it.
                logs.trim(Path(own_log))
            if not announced and (announced := not listener or _answers(listener)):
                _announce(listener, setup_secret=prepared.stdout.strip())
            elif not announced and supervisor.children[0].failures >= 3:
                raise StartupError("The web server did not start; the lines above say why.")
            stopping.wait(0.5 if announced else 0.05)
    print("FlareMo has stopped.", flush=True)
    return 0


def _record(role: str) -> Path:
    return folder.ensure() / f"{role}.pids"


@contextlib.contextmanager
def _exclusive(role: str) -> Iterator[None]:
    """The kernel drops the lock however we end, so there is never a stale one."""
    with open(folder.ensure() / f"{role}.lock", "a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise StartupError(
                f"FlareMo is already running on {folder.data_dir()} (process {lock.read()}). "
                "Stop it first, or set FLAREMO_DATA_DIR to another folder."
            ) from None
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        yield


def _listen(host: str, port: int) -> socket.socket:
    """We hold the socket, so a busy port is found at once, and requests wait while the web server restarts."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartupError(
                f"Port {port} is already in use. Stop what uses it, or choose another with --port."
            ) from None
        raise StartupError(f"Can't listen on {host}:{port}: {error.strerror}.") from None


def _prepare_environment(host: str) -> None:
    """Settings that the children inherit."""
    names = [host]
    if host in _EVERY_ADDRESS:
        internet = (socket.AF_INET, socket.AF_INET6)
        addresses = [a.address for each in psutil.net_if_addrs().values() for a in each if a.family in internet]
        names = [socket.gethostname(), f"{socket.gethostname()}.local", *addresses]
    hosts = [*environment.items("FLAREMO_ALLOWED_HOSTS"), *map(_in_url, names)]
    os.environ["FLAREMO_ALLOWED_HOSTS"] = ",".join(hosts)
    os.environ["FLAREMO_DATA_DIR"] = str(folder.data_dir())
    # -P keeps the working folder, which may be anyone's repository, off the children's path; we are on it by this.
    ours = str(Path(__file__).resolve().parents[1])
    if not Path(ours).is_relative_to(sys.prefix):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [ours, os.environ.get("PYTHONPATH")]))
    # With an arena per thread, glibc keeps far more memory than is in use.
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")
    # NumPy's threads would only spin: our products are small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # On macOS a forked worker is otherwise killed when it first uses a system framework.
    os.environ.setdefault("OBJC_DISABLE_INITIALIZE_FORK_SAFETY", "YES")
    # Celery's warning about root concerns pickled messages, and ours are JSON.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    os.environ.setdefault("PYTHONWARNINGS", "ignore:You're running the worker with superuser")


def _children(listener: socket.socket | None, *, worker: bool) -> list[Child]:
    children = []
    if listener:
        fd = listener.fileno()
        command = [*_PYTHON, "gunicorn", "--config=python:flaremo_site.gunicorn_conf", f"--bind=fd://{fd}"]
        children.append(Child("web server", command, (fd,)))
    if worker:
        threads = environment.number("FLAREMO_WORKER_THREADS", 3, least=1)
        idle = environment.number("FLAREMO_WORKER_IDLE", 20)
        children.append(Child("worker", [*_PYTHON, "flaremo_site.celery_worker", str(threads), str(idle)]))
    return children


def _tend_database() -> None:
    if not postgres.in_use():
        return
    try:
        postgres.socket_dir()  # It may be a link in the temp folder, which the system cleans.
        logs.trim(postgres.log_path())
        if not postgres.postmaster():
            print("PostgreSQL stopped; restarting it.", file=sys.stderr)
            postgres.start()
    except (StartupError, OSError) as error:
        print(error, file=sys.stderr)


def _reachable_at(listener: socket.socket) -> tuple[str, int]:
    host, port = listener.getsockname()[:2]
    return _EVERY_ADDRESS.get(host, host), port


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _answers(listener: socket.socket) -> bool:
    with contextlib.closing(http.client.HTTPConnection(*_reachable_at(listener), timeout=1)) as web:
        try:
            web.request("GET", "/healthz")
            return bool(web.getresponse().status)
        except (OSError, http.client.HTTPException):
            return False


def _announce(listener: socket.socket | None, *, setup_secret: str) -> None:
    if not listener:
        print("FlareMo's worker is running. Ctrl-C stops it.", flush=True)
        return
    host, port = _reachable_at(listener)
    url = environment.url("FLAREMO_PUBLIC_URL") or f"http://{_in_url(host)}:{port}"
    lines = [f"FlareMo is running at {url}", f"Its data is in {folder.data_dir()}. Ctrl-C stops it."]
    if setup_secret:
        lines += ["", "Open this one-time link to create the owner's account:", f"  {url}/setup/{setup_secret}"]
        command = environment.own_command()
        lines += ["", "Then, in a repository, connect your coding agents:", f"  {command} connect --url {url}"]
        lines += ["", f"To have it start whenever you log in: {command} service install"]
    print("\n" + "\n".join(lines) + "\n", flush=True)
