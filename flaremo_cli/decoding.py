"""Reads files and standard input as text. Unicode is read here; for any other encoding the server is asked its name."""

from pathlib import Path

from flaremo_cli.errors import CliError
from flaremo_cli.remote.client import Client
from flaremo_cli.terminal.messages import tr
from flaremo_common.textfile import NotText, decode_text

MAX_BYTES = 16 * 1024 * 1024


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """Raises `NotText` or `OSError`."""
    return decode(read_bytes(path, max_bytes))


def read_bytes(path: Path, max_bytes: int) -> bytes:
    size = path.stat().st_size
    if not path.is_file():  # Opening a pipe would hang.
        raise NotText("not a regular file")
    if size > max_bytes:
        raise NotText(f"larger than {max_bytes:,} bytes")
    return path.read_bytes()


def decode(data: bytes) -> str:
    return decode_text(data, _ask_server)


def _ask_server(sample: bytes) -> str:
    # Imported here because few commands come this far, and start-up is timed.
    from base64 import b64encode

    from flaremo_common.credentials import mask_credentials

    # Tokens and passwords are ASCII in every encoding, so they can be masked before the rest is understood.
    masked = mask_credentials(sample.decode("ascii", "surrogateescape")).encode("ascii", "surrogateescape")
    try:
        reply = Client().post("/api/v1/encoding", {"sample": b64encode(masked).decode()}, expect=("encoding",))
        b"?".decode(reply["encoding"], "replace")  # This machine's Python may lack the codec.
    except (CliError, LookupError) as error:
        raise NotText(
            tr(
                f"it isn't UTF-8, and the server couldn't name its encoding. Save it as UTF-8, or try again. {error}",
                f"它不是 UTF-8，服务器也未能识别其编码。请另存为 UTF-8，或稍后重试。{error}",
            ).rstrip(".。")
        ) from None
    return reply["encoding"]
