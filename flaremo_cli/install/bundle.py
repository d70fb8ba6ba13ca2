"""The command as one file, for machines that only run agents: `python3 flaremo.pyz lens`."""

import io
import marshal
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib import resources, util
from importlib.resources.abc import Traversable

PACKAGES = ("flaremo_cli", "flaremo_common")
# Kept to syntax that any Python can read, so that an old one gets the message.
LAUNCHER = """import sys

if sys.version_info < (3, 11):
    sys.exit("flaremo needs Python 3.11 or newer; this is %d.%d." % sys.version_info[:2])

from flaremo_cli.main import main

sys.exit(main())
"""
_UNCHECKED_HASH = (1).to_bytes(4, "little")


@cache
def build(*, compiled: bool = True) -> bytes:
    """The zipapp. The same sources give the same bytes."""
    buffer = io.BytesIO()
    buffer.write(b"#!/usr/bin/env python3\n")
    contents = [file for package in PACKAGES for file in _contents(resources.files(package), package)]
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in [("__main__.py", LAUNCHER.encode()), *contents]:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
            if compiled and name.endswith(".py") and name != "__main__.py":
                archive.writestr(zipfile.ZipInfo(name + "c"), _bytecode(name, data), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _contents(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
    yield f"{prefix}/", b""
    for child in sorted(folder.iterdir(), key=lambda child: child.name):
        if child.name == "__pycache__" or child.name.endswith(".pyc"):
            continue
        if child.is_dir():
            yield from _contents(child, f"{prefix}/{child.name}")
        else:
            yield f"{prefix}/{child.name}", child.read_bytes()


def _bytecode(name: str, source: bytes) -> bytes:
    """Python can't cache into a zip, so it would compile on every run. Other versions ignore the bytecode."""
    code = compile(source, name, "exec", dont_inherit=True)
    return util.MAGIC_NUMBER + _UNCHECKED_HASH + util.source_hash(source) + marshal.dumps(code)
