"""kombu's filesystem transport, made to survive a half-written message and a removed folder."""

from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual

from flaremo_site import folder


class Channel(filesystem.Channel):
    # With one queue there is no need for its routing files, which a kill or a full disk can leave unreadable for good.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    @property
    def data_folder_in(self) -> str:
        return str(folder.ensure("broker/queue"))

    data_folder_out = data_folder_in

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        try:
            return super()._get(queue)
        except ValueError:
            # It was taken before its sender had written it. The task's schedule makes up for it.
            raise Empty from None


class Transport(filesystem.Transport):
    Channel = Channel
    polling_interval = 0.3
