"""Pi has no command hooks, so a small extension relays its events in the shared protocol."""

from flaremo_cli.harnesses.base import Harness
from flaremo_cli.harnesses.instructions import Instructions
from flaremo_cli.install.edits import Edit, OwnFile


class Pi(Harness):
    name = "pi"
    title = "Pi"
    programs = ()  # A program called `pi` may be something else.
    folder = ".pi/agent"
    folder_variable = "PI_CODING_AGENT_DIR"
    instructions = Instructions("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")

    def edits(self) -> list[Edit]:
        return [OwnFile(self.root / "extensions" / "flaremo.js", self.extension("pi_extension.js"))]


HARNESS = Pi()
