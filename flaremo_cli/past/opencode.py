"""OpenCode's conversations, from its SQLite database. Versions 1 and 2 have different tables."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path

from flaremo_cli.past.transcript import TOOL, Message, Transcript, UnknownFormat, Unreadable, seconds

# Each gives a message's id, role and time, and then the type and text of one of its parts. SQLite picks these out,
# so that a tool's output is never loaded.
_PARTS = {
    "session_v2": """
        SELECT m.id, m.type, m.time_created, coalesce(json_extract(p.value, '$.type'), 'text'),
            coalesce(json_extract(p.value, '$.text'), json_extract(m.data, '$.text'))
        FROM session_message m LEFT JOIN json_each(m.data, '$.content') p
        WHERE m.session_id = ? AND m.type IN ('user', 'assistant') ORDER BY m.seq, p.key
    """,
    "session": """
        SELECT m.id, json_extract(m.data, '$.role'), m.time_created, json_extract(p.data, '$.type'),
            json_extract(p.data, '$.text')
        FROM message m JOIN part p ON p.message_id = m.id
        WHERE m.session_id = ? AND json_extract(m.data, '$.summary') IS NOT 1
            AND json_extract(p.data, '$.synthetic') IS NOT 1 AND json_extract(p.data, '$.ignored') IS NOT 1
        ORDER BY m.time_created, m.id, p.id
    """,
}
# `opencode run` has nobody to ask, and forbids the tool for that.
_NO_QUESTIONS = '{"permission":"question","pattern":"*","action":"deny"}'


def find() -> Iterator[Transcript | Unreadable]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    for path in sorted(data.absolute().glob("opencode/opencode*.db")):
        try:
            yield from _sessions(path)
        except (sqlite3.Error, UnknownFormat) as error:
            yield Unreadable(path, error)


def _sessions(path: Path) -> list[Transcript]:
    found: dict[str, Transcript] = {}
    with closing(_connect(path)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        if tables.isdisjoint(_PARTS):
            raise UnknownFormat
        # An upgraded database may have a conversation in both forms.
        for table in (table for table in _PARTS if table in tables):
            for row in map(dict, database.execute(f"SELECT * FROM {table} WHERE parent_id IS NULL ORDER BY id DESC")):
                session, folder = str(row.get("id")), str(row.get("directory"))
                messages = partial(_messages, path, _PARTS[table], session)
                is_headless = _NO_QUESTIONS in str(row.get("permission"))
                found.setdefault(session, Transcript("opencode", path, session, folder, messages, is_headless))
    return list(found.values())


def _messages(path: Path, statement: str, session: str) -> Iterator[Message]:
    with closing(_connect(path)) as database:
        for (_, role, at), rows in groupby(database.execute(statement, [session]), lambda row: tuple(row[:3])):
            parts = [(kind, text) for *_, kind, text in rows]
            if any(kind == "tool" for kind, _ in parts):
                yield Message(TOOL)
            elif role in ("user", "assistant"):
                yield Message(
                    role, "\n".join(str(text) for kind, text in parts if kind == "text" and text), seconds(at)
                )


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
    database.row_factory = sqlite3.Row
    database.text_factory = partial(bytes.decode, errors="replace")
    return database
