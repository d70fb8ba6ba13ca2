"""What hooks do about the reader: start it, or mention it once."""

import contextlib

from flaremo_cli.local import background
from flaremo_cli.reader import settings
from flaremo_cli.terminal.messages import tr


def start(*, mid_conversation: bool = False) -> bool:
    """Returns whether it is on and has started. It sends the outbox first."""
    flags = ["--background", *["--mid-conversation"] * mid_conversation]
    return bool(settings.load().program) and background.start("reader", "run", *flags)


def first_notice() -> str:
    """A line for a person who has an agent that could read, and has never been asked."""
    if settings.was_offered():
        return ""
    from flaremo_common import headless

    for name in headless.installed()[:1]:
        with contextlib.suppress(OSError):  # A notice that can't be noted would come back in every conversation.
            settings.load().save()
            return tr(
                f"FlareMo learns far more if your own agent reads finished conversations, on your quota (at most "
                f"{settings.DEFAULT_CAP} calls a day). `flaremo reader {name}` turns that on.",
                f"让你自己的 Agent 阅读已结束的对话，FlareMo 能学到的会多得多（消耗你的额度，每天最多 "
                f"{settings.DEFAULT_CAP} 次）。可用 `flaremo reader {name}` 开启。",
            )
    return ""
