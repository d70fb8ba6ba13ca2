"""`flaremo login`: get a token by approval in the browser, or take a pasted one, and save it."""

import argparse
import contextlib
import getpass
import os
import socket
import sys
import threading
import time
from urllib.parse import urljoin, urlsplit

from flaremo_cli.errors import EXIT_OK, AuthError, CliError, Unreachable
from flaremo_cli.local import config
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.terminal import browser
from flaremo_cli.terminal.messages import tr, warn
from flaremo_common.text import strip_markers
from flaremo_common.textfile import NotText, decode_text

PIPE_SECONDS = 1.0
MAX_TOKEN_BYTES = 4096


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr("examples:", "示例：") + (
        "\n  flaremo login --url https://memory.example.com\n  flaremo login --paste < token.txt"
    )
    add = parser.add_argument
    add("--url", help=tr(f"the server (default: {config.DEFAULT_URL})", f"服务地址（默认 {config.DEFAULT_URL}）"))
    add("--name", help=tr("the new token's name (default: this machine's)", "新令牌的名称（默认：本机名）"))
    add("--no-browser", action="store_true", help=tr("only print the address to open", "只显示要打开的网址"))
    source = parser.add_mutually_exclusive_group().add_argument
    source("--paste", action="store_true", help=tr("paste or pipe in a token", "粘贴令牌，或从管道读入"))
    source(
        "--from-env",
        action="store_true",
        help=tr("save FLAREMO_URL and FLAREMO_PAT", "保存 FLAREMO_URL 和 FLAREMO_PAT"),
    )


def run(args: argparse.Namespace) -> int:
    log_in(args)
    print(tr("Next: `flaremo init` connects your coding agents.", "下一步：运行 `flaremo init` 接入你的编程 Agent。"))
    return EXIT_OK


def log_in(args: argparse.Namespace) -> None:
    url = config.normalise_url(args.url) if args.url else config.load().url
    if url.startswith("http:") and not config.is_loopback(urlsplit(url).hostname or ""):
        warn(tr(f"⚠️ {url} isn't HTTPS: the token will travel unencrypted.", f"⚠️ {url} 不是 HTTPS，令牌将以明文传输。"))
    settings = config.Config(url, _given_token(args) or _approved_token(url, args))
    client = Client(settings)
    name = strip_markers(client.get("/api/v1/status", expect=("account",))["account"]["name"])
    config.save(settings)
    path = config.credentials_path()
    print(
        tr(
            f"Logged in to {url} as {name}. The token is in {path}.",
            f"已以 {name} 的身份登录 {url}，令牌保存在 {path}。",
        )
    )
    _warn_if_overridden(settings)
    outbox.catch_up(client)


def _given_token(args: argparse.Namespace) -> str:
    if args.from_env:
        token = os.environ.get("FLAREMO_PAT", "").strip()
    elif sys.stdin is not None and not sys.stdin.isatty():
        token = _piped_token(None if args.paste else PIPE_SECONDS)
    else:
        token = _prompted_token() if args.paste else ""
    if not token and (args.from_env or args.paste):
        raise CliError(tr("No token was given.", "没有收到令牌。"), "unauthenticated")
    return token


def _prompted_token() -> str:
    try:
        return getpass.getpass(tr("Token (hidden as you paste): ", "令牌（粘贴时不显示）：")).strip()
    except EOFError:
        return ""


def _piped_token(patience: float | None) -> str:
    """The last word piped in, as `issue_token` prints the token last. An agent's pipe may stay open and silent."""
    chunks: list[bytes] = []

    def read() -> None:
        with contextlib.suppress(OSError):
            while sum(map(len, chunks)) < MAX_TOKEN_BYTES and (chunk := os.read(sys.stdin.fileno(), MAX_TOKEN_BYTES)):
                chunks.append(chunk)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(patience)
    try:
        words = decode_text(b"".join(chunks)).split()
    except NotText:
        raise CliError(tr("Standard input isn't a token.", "标准输入不是令牌。")) from None
    return words[-1].strip("\"'") if words else ""


def _approved_token(url: str, args: argparse.Namespace) -> str:
    client = Client(config.Config(url), anonymous=True)
    fields = ("device_code", "user_code", "verification_url", "interval", "expires_in")
    grant = client.post("/api/v1/device", {"name": args.name or socket.gethostname()}, expect=fields)
    page, code = strip_markers(urljoin(url + "/", grant["verification_url"])), strip_markers(grant["user_code"])
    print(tr(f"Open {page}\nand approve the code {code}", f"请打开 {page}\n并批准验证码 {code}"))
    print(
        tr(
            "Waiting… (with a token at hand: `flaremo login --paste`)",
            "等待批准……（已有令牌可用 `flaremo login --paste`）",
        )
    )
    sys.stdout.flush()
    if not args.no_browser:
        browser.open_page(page)
    give_up_at = time.monotonic() + grant["expires_in"]
    while time.monotonic() < give_up_at:
        time.sleep(max(grant["interval"], 0.2))
        try:
            answer = client.post("/api/v1/device/token", {"device_code": grant["device_code"]}, expect=("status",))
        except Unreachable:
            continue  # A hiccup shouldn't cost the person their approval.
        if answer["status"] == "approved":
            return answer["token"]
        if answer["status"] == "denied":
            raise AuthError(tr("The log-in was denied.", "登录请求被拒绝。"))
        if answer["status"] == "expired":
            break
    raise AuthError(tr("The code expired. Run `flaremo login` again.", "验证码已过期，请重新运行 `flaremo login`。"))


def _warn_if_overridden(saved: config.Config) -> None:
    in_use = config.load()
    if (in_use.url, in_use.token) != (saved.url, saved.token):
        name = "FLAREMO_URL" if in_use.url != saved.url else "FLAREMO_PAT"
        warn(
            tr(f"⚠️ {name} is set and overrides this log-in. Unset it.", f"⚠️ 环境变量 {name} 会盖过这次登录，请取消它。")
        )
