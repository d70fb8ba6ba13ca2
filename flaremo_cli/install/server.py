"""Imports the server's modules, with a clear error in the single-file client, which lacks them."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from flaremo_cli.errors import CliError
from flaremo_cli.terminal.messages import tr


def server_module(name: str) -> ModuleType:
    require_server(name)
    return import_module(f"flaremo_site.{name}")


def require_server(name: str) -> None:
    if find_spec("flaremo_site") is None or find_spec("django") is None:
        raise CliError(
            tr(
                f"This copy of flaremo is only the client. `flaremo {name}` needs the full package: "
                "run `pip install .` in a FlareMo checkout.",
                f"这份 flaremo 只是客户端。`flaremo {name}` 需要完整安装：请在 FlareMo 源码目录运行 `pip install .`。",
            )
        )
