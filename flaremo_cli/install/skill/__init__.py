"""The skill that teaches an agent when to recall and what to remember, in English and in Chinese."""

from pathlib import Path

from flaremo_cli.install import launcher
from flaremo_cli.install.edits import SIGNATURE, OwnFile, packaged_text
from flaremo_cli.terminal.messages import language

LANGUAGES = ("en", "zh")


def text(language_code: str) -> str:
    body = packaged_text(__name__, f"SKILL.{language_code}.md").replace("{launcher}", launcher.command())
    return f"{body}\n<!-- {SIGNATURE} -->\n"


def edit(skills_folder: Path) -> OwnFile:
    return OwnFile(skills_folder / "flaremo" / "SKILL.md", text(language()))
