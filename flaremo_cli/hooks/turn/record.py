"""What one conversation's hooks keep about its work trees, from a prompt to the end of the turn and beyond."""

from flaremo_cli.hooks import state
from flaremo_cli.local import files


class Record:
    """Each attribute is saved under its own name. Work trees are named by their roots, and files from there."""

    def __init__(self, harness: str, session: str) -> None:
        self.began = 0.0  # When this turn began.
        self.is_open = False  # True until the turn's end is judged. An interrupted turn stays open.
        self.sent_back = False
        self.waits_for_prompt = False  # The agent couldn't be sent back, so it is told with the next prompt.
        self.untold = ""  # For the person, where no hook can show a message.
        self.dirty: dict[str, dict[str, str]] = {}  # The versions of the files that were changed before this turn.
        self.moves: dict[str, int] = {}  # How long HEAD's reflog was then.
        self.stashes: dict[str, list[str]] = {}  # The stashes that existed then.
        self.has_baseline = False  # Whether those three have been noted.
        # For each file that earlier turns changed: `Written`'s origin, at and left.
        self.changed: dict[str, dict[str, list]] = {}
        self.changed_now: dict[str, dict[str, list]] = {}  # The same with this turn's, as last judged.
        path = state.path_for(harness, session).with_suffix(".turn")
        files.load_attributes(self, files.read_json(path))
        self._path = path

    def save(self) -> None:
        files.write_json(self._path, {name: value for name, value in vars(self).items() if name != "_path"})
