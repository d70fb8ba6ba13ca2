"""Our entries among the hooks in a JSON settings file."""

import json
from pathlib import Path

from flaremo_cli.errors import LeftAlone
from flaremo_cli.harnesses.json_text import JsonText, Steps
from flaremo_cli.hooks.payload import as_list, as_object
from flaremo_cli.install.edits import Edit
from flaremo_cli.install.hook_commands import does_the_same, is_our_command
from flaremo_cli.local import files
from flaremo_cli.terminal.messages import tr


class JsonHooks(Edit):
    """The object at `place` lists entries by event. An entry is a handler, or a group: {"hooks": [handlers]}.

    `switch` is the place of a flag without which the harness runs no hook. `values` are other settings that we
    need: a list's items are added to the list that is there, and anything else is set if it is missing.
    """

    keeps_working_commands = False  # Whether an older command stays, where changing it would cost an approval.

    def __init__(
        self,
        path: Path,
        place: Steps,
        entries: dict[str, dict],
        switch: Steps = (),
        values: dict[Steps, object] | None = None,
    ) -> None:
        self.path = path
        self.place = place
        self.entries = entries
        self.switch = switch
        self.values = values or {}

    def add(self, text: str | None, notes: dict) -> str:
        if text is None or not text.strip():
            notes["blank"] = text
        document = _parse(text)
        had_hooks = bool(document.get(self.place))
        for event, entry in self.entries.items():
            self._add_entry(document, (*self.place, event), entry, notes)
        # Turning the flag on beside other hooks would start those too, which is the person's decision.
        if self.switch and document.source(self.switch) is None and not had_hooks:
            document.append(self.switch[:-1], True, str(self.switch[-1]))
            notes["switched_on"] = True
        for place, value in self.values.items():
            _add_value(document, place, value, notes)
        return document.text

    def remove(self, text: str, notes: dict) -> str | None:
        document = _parse(text)
        places = [(*self.place, event) for event in as_object(document.get(self.place))]
        places = [place for place in places if _our_handlers(document.get(place))]
        if not places:
            return text
        for place in places:
            for steps in reversed(_our_handlers(document.get(place))):
                _delete_handler(document, place, steps)
            _tidy(document, place, notes)
        if notes.get("switched_on") and not document.get(self.place) and document.get(self.switch):
            document.delete(self.switch)
        for place in self.values:
            _remove_value(document, place, notes, has_hooks=bool(document.get(self.place)))
        for depth in range(len(self.place), -1, -1):
            _tidy(document, self.place[:depth], notes)
        return notes["blank"] if "blank" in notes and not document.get(()) else document.text

    def is_current(self, text: str) -> bool:
        document = _parse(text)
        for event, entry in self.entries.items():
            place = (*self.place, event)
            ours = _our_handlers(document.get(place))
            if not ours or _needs_matcher(document.get((*place, ours[0][0], "matcher")), entry):
                return False
        return True

    def positions(self) -> dict[str, str]:
        """Where our handler stands under each event, as `group:handler`."""
        events: object = files.read_json(self.path)
        for step in self.place:
            events = as_object(events).get(step)
        found = {event: _our_handlers(entries) for event, entries in as_object(events).items()}
        return {event: f"{ours[0][0]}:{ours[0][-1]}" for event, ours in found.items() if ours}

    def _add_entry(self, document: JsonText, place: Steps, entry: dict, notes: dict) -> None:
        for depth in range(len(place) + 1):
            _make_container(document, place[:depth], [] if depth == len(place) else {}, notes)
        ours = _our_handlers(document.get(place))
        if not ours:
            document.append(place, entry)
            return
        for steps in reversed(ours[1:]):
            _delete_handler(document, place, steps)
        # The entry is changed where it stands: Codex ties approval to the position, and a time-out may be tuned.
        matcher = (*place, ours[0][0], "matcher")
        if _needs_matcher(document.get(matcher), entry):
            if len(as_list(document.get((*place, ours[0][0], "hooks")))) > 1:  # Other hooks share the matcher.
                _delete_handler(document, place, ours[0])
                document.append(place, entry)
                return
            document.replace(matcher, json.dumps(entry["matcher"]))
        command, wanted = (*place, *ours[0], "command"), entry.get("hooks", [entry])[0]["command"]
        if not does_the_same(str(document.get(command)), wanted, or_less=self.keeps_working_commands):
            document.replace(command, json.dumps(wanted, ensure_ascii=False))


def _needs_matcher(present: object, entry: dict) -> bool:
    """An entry that already runs for every tool is left so."""
    return "matcher" in entry and present not in (None, "", "*", entry["matcher"])


def _parse(text: str | None) -> JsonText:
    if text is None or not text.strip():
        return JsonText("{}\n")
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        raise LeftAlone(
            tr(
                f"it isn't valid JSON at line {error.lineno}, column {error.colno} ({error.msg})",
                f"第 {error.lineno} 行第 {error.colno} 列不是合法的 JSON（{error.msg}）",
            )
        ) from None
    except (ValueError, RecursionError):
        raise LeftAlone(tr("it isn't valid JSON", "它不是合法的 JSON")) from None
    return JsonText(text)


def _make_container(document: JsonText, place: Steps, empty: list | dict, notes: dict) -> None:
    source, value = document.source(place), document.get(place)
    if source is None:
        document.append(place[:-1], empty, str(place[-1]))
        notes.setdefault("made", []).append(_name(place))
    elif value == empty or (value is None and place):
        if _name(place) not in notes.get("made", []):
            notes.setdefault("empty", {})[_name(place)] = source
        document.replace(place, json.dumps(empty))
    elif type(value) is not type(empty):
        name, kind = _name(place) or tr("the top level", "最外层"), "[…]" if empty == [] else "{…}"
        raise LeftAlone(tr(f"{name} should be {kind}", f"{name} 应为 {kind}"))


def _add_value(document: JsonText, place: Steps, value: object, notes: dict) -> None:
    added = notes.setdefault("added", {}).setdefault(_name(place), [])
    if not isinstance(value, list):
        if document.source(place) is None:
            document.append(place[:-1], value, str(place[-1]))
            added.append(value)
        return
    for depth in range(1, len(place) + 1):
        _make_container(document, place[:depth], [] if depth == len(place) else {}, notes)
    for item in value:
        if item not in as_list(document.get(place)):
            document.append(place, item)
            added.append(item)


def _remove_value(document: JsonText, place: Steps, notes: dict, *, has_hooks: bool) -> None:
    """Only what we added goes. The person may have had the same setting before."""
    added, value = notes.get("added", {}).get(_name(place), []), document.get(place)
    if isinstance(value, list):
        for index in reversed(range(len(value))):
            if value[index] in added:
                document.delete((*place, index))
        for depth in range(len(place), 0, -1):
            _tidy(document, place[:depth], notes)
    elif value in added and not has_hooks:  # Other hooks in the file need it too.
        document.delete(place)


def _tidy(document: JsonText, place: Steps, notes: dict) -> None:
    """A container that held only our entries goes, unless it was there, empty, before them."""
    if document.get(place) not in ([], {}):
        return
    if source := notes.get("empty", {}).get(_name(place)):
        document.replace(place, source)
    elif place:
        document.delete(place)


def _our_handlers(entries: object) -> list[Steps]:
    found: list[Steps] = []
    for index, entry in enumerate(map(as_object, as_list(entries))):
        if is_our_command(entry.get("command")):
            found.append((index,))
        for inner, handler in enumerate(map(as_object, as_list(entry.get("hooks")))):
            if is_our_command(handler.get("command")):
                found.append((index, "hooks", inner))
    return found


def _delete_handler(document: JsonText, place: Steps, steps: Steps) -> None:
    shares_group = len(as_list(document.get((*place, steps[0], "hooks")))) > 1
    document.delete((*place, *steps) if shares_group else (*place, steps[0]))


def _name(place: Steps) -> str:
    return ".".join(map(str, place))
