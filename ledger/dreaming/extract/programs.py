"""Asks a coding agent on the server one question, which is first counted against the daily caps."""

from collections.abc import Mapping
from typing import Any

from flaremo_common.headless import PROGRAMS
from flaremo_common.headless.base import USAGE_LIMIT_PAUSE, Failed
from ledger.dreaming.conf import Program
from ledger.dreaming.extract.base import Meter, Postponed, Reply, reserve


class InstalledAgent:
    def __init__(self, settings: Program, meter: Meter) -> None:
        self.settings = settings
        self.meter = meter
        self.name = settings.name

    def ask(self, instructions: str, message: str, schema: Mapping[str, Any]) -> Reply:
        """The schema is not sent, since these programs would enforce it with a tool."""
        reserve(self.meter, self.settings, instructions + message)
        program = PROGRAMS[self.settings.program](self.settings.model, self.settings.timeout)
        try:
            answer = program.ask(instructions, message)
        except Failed as failure:
            seconds = USAGE_LIMIT_PAUSE if failure.problem == "usage_limit" else None
            self.meter.fail(failure.problem, seconds)
            raise Postponed(failure.problem, seconds) from None
        self.meter.settle(answer.tokens or None)
        return Reply(answer.text)
