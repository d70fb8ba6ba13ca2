"""The real command with a throwaway home, and a loopback relay that misbehaves on request."""

import http.client
import json
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.stack import FLAREMO, clean_environment

OPENING = "【FlareMo 记忆】"
PROPOSED = "💡 已作为提案递交至审核箱 (需人类确认)"
OFFLINE = "⚠️ [离线模式] 记忆服务不可达，已降级使用缓存快照"
NO_MEMORY = "⚠️ 本次未取到记忆（记忆服务不可达），按通用最佳实践处理。"


class Command:
    """Keyword arguments are environment variables; None unsets one."""

    def __init__(self, folder, **settings):
        self.home = folder / "home" / ".flaremo"
        self.work = folder / "work"
        self.work.mkdir(parents=True)
        # Bytecode is cached outside the checkout, so that hundreds of runs don't each compile the package.
        cache = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder.parent / "cli-bytecode"}
        self.settings = {"HOME": folder / "home", "FLAREMO_HOME": self.home, "FLAREMO_LANG": "en", **cache, **settings}

    def start(self, *arguments, cwd=None, command=FLAREMO, **settings):
        settings = self.settings | settings
        env = {name: value for name, value in clean_environment().items() if not name.lower().endswith("_proxy")}
        env = {name: str(value) for name, value in (env | settings).items() if value is not None}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*command, *arguments], env=env, cwd=cwd or self.work, encoding="utf-8", **pipes)

    def __call__(self, *arguments, exits=0, input="", **options):
        return finish(self.start(*arguments, **options), exits, input)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def queued(self, shelf="pending"):
        return sorted((self.home / "outbox" / shelf).glob("*.json"))

    def stored_bytes(self):
        chunks = []
        for path in self.home.rglob("*"):
            with suppress(IsADirectoryError, FileNotFoundError):
                chunks.append(path.read_bytes())
        return b"\n".join(chunks)


def finish(process, exits=0, input=""):
    stdout, stderr = process.communicate(input, timeout=90)
    assert "Traceback" not in stderr, stderr
    assert process.returncode == exits, stdout + stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    isolated = clean_environment(GIT_CONFIG_GLOBAL="/dev/null", GIT_CONFIG_NOSYSTEM=1)
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=isolated, check=True, capture_output=True, text=True).stdout.strip()


def repository(folder, remote=None):
    git(folder, "init", "--initial-branch=main")
    git(folder, "commit", "--allow-empty", "--message=Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


class Relay(ThreadingHTTPServer):
    """Hands each request to `behaviour`, which by default forwards it to the server at `upstream`."""

    def __init__(self, upstream=None, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.upstream = upstream
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.behaviour = forward
        self.requests = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def go_down(self):
        self.behaviour = hang_up

    def come_back(self):
        self.behaviour = forward

    def seen(self, route):
        return [request for request in self.requests if route in request.path]


class Exchange(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.behaviour(self)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *_):
        pass

    def ask_upstream(self):
        target = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        connection = http.client.HTTPConnection(urlsplit(self.server.upstream).netloc, timeout=60)
        connection.request(self.command, target, self.body or None, headers)
        with connection.getresponse() as reply:
            ours = {name: value for name, value in reply.getheaders() if name.lower() == "x-flaremo-account"}
            answer = reply.status, reply.read(), ours
        connection.close()
        return answer

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def forward(request):
    request.answer(*request.ask_upstream())


def hang_up(request):
    """The connection closes with no reply."""


def never_answer(request):
    request.server.closing.wait()


def lose_reply(request):
    request.ask_upstream()


def trickle(request):
    request.answer(200, b"", {"Content-Length": 10**9})
    while not request.server.closing.wait(0.05):
        request.wfile.write(b" ")


def answering(status, body, **headers):
    return lambda request: request.answer(status, body.encode(), headers)


def failing(status, code, message="Something went wrong."):
    return answering(status, json.dumps({"error": {"code": code, "message": message}}))


def only_when(condition, behaviour):
    return lambda request: (behaviour if condition(request) else forward)(request)


def on_writes(behaviour):
    return only_when(lambda request: request.command == "POST", behaviour)
