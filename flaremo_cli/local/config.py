"""Where the server is and who we are: the environment first, then the file that `flaremo login` wrote."""

import contextlib
import os
from pathlib import Path
from urllib.parse import urlsplit

from flaremo_cli.errors import CliError
from flaremo_cli.local import files
from flaremo_cli.terminal.messages import tr

DEFAULT_URL = "http://127.0.0.1:8787"
DEFAULT_AGENT = "cli"
DEFAULT_PORTS = {"http": 80, "https": 443}


class Config:
    """A server and a token for it. Not a dataclass: its repr must not show the token."""

    def __init__(self, url: str, token: str = "") -> None:
        self.url = normalise_url(url)
        self.token = token.strip()

    @property
    def token_digest(self) -> str:
        return files.digest(self.url, self.token)

    def known_account(self) -> str | None:
        """The account that this token belonged to when the server last answered it."""
        return account_of(self.token_digest)

    def note_account(self, account: str) -> None:
        if account != self.known_account():
            with contextlib.suppress(OSError):  # With a read-only home, only the offline features are lost.
                files.write_json(home() / "accounts" / self.token_digest, {"account": account})


def home() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("FLAREMO_HOME") or "~/.flaremo")))


def credentials_path() -> Path:
    return home() / "credentials"


def load() -> Config:
    saved = files.read_json(credentials_path())
    saved_url = str(saved.get("url") or DEFAULT_URL)
    url = normalise_url(os.environ.get("FLAREMO_URL") or saved_url)
    token = os.environ.get("FLAREMO_PAT", "").strip()
    # A saved token goes only to the server that issued it.
    if not token and saved.get("pat") and normalise_url(saved_url) == url:
        token = str(saved["pat"])
    return Config(url, token)


def save(config: Config) -> None:
    files.write_json(credentials_path(), {"url": config.url, "pat": config.token}, durable=True)


def account_of(token_digest: str) -> str | None:
    return files.read_json(home() / "accounts" / token_digest).get("account")


def machine_key(*, create: bool = False) -> str | None:
    """Tells this machine from others with the same token. A host's name wouldn't do, as it can follow the network."""
    path = home() / "machine.json"
    if create and not files.read_json(path):
        with contextlib.suppress(OSError):
            files.write_json(path, {"key": os.urandom(8).hex()})
    return files.read_json(path).get("key")


def agent_name(given: str | None = None) -> str:
    return given or os.environ.get("FLAREMO_AGENT") or DEFAULT_AGENT


def is_loopback(host: str) -> bool:
    if host in ("localhost", "::1", "0.0.0.0") or host.endswith(".localhost"):
        return True
    return host.startswith("127.") and host.replace(".", "").isdigit()


def normalise_url(url: str) -> str:
    """One spelling for each server, because snapshots and queued writes are filed under it."""
    url = url.strip()
    try:
        if "://" not in url:
            url = ("http://" if is_loopback(urlsplit("//" + url).hostname or "") else "https://") + url
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        raise _bad_url() from None
    if parts.scheme not in DEFAULT_PORTS or not host or parts.username or " " in url or not url.isprintable():
        raise _bad_url()
    authority = f"[{host}]" if ":" in host else host
    if port not in (None, DEFAULT_PORTS[parts.scheme]):
        authority += f":{port}"
    return f"{parts.scheme}://{authority}{parts.path.rstrip('/')}"


def _bad_url() -> CliError:
    # The value isn't shown: it may hold a password, or be a token set in the wrong variable.
    return CliError(
        tr(
            f"The server address (FLAREMO_URL or --url) must look like {DEFAULT_URL}, with no user name or password.",
            f"服务地址（FLAREMO_URL 或 --url）应形如 {DEFAULT_URL}，且不能带用户名或密码。",
        )
    )
