"""This machine's on-off settings that can differ by project."""

import os
from pathlib import Path

from flaremo_cli.local import config, files
from flaremo_cli.repo.project import Project


def memory_is_on(project: Project | None = None) -> bool:
    """Off, hooks give the model nothing and capture nothing. Guards stay, since an agent can turn this off too."""
    return not memory_is_off_by_environment() and is_on("memory", project)


def memory_is_off_by_environment() -> bool:
    return os.environ.get("FLAREMO_OFF", "").strip().lower() not in ("", "0", "false", "no")


def path(name: str) -> Path:
    return config.home() / f"{name}.json"


def is_on(name: str, project: Project | None = None) -> bool:
    """For one project, or by default. A settings file that can't be read counts as off."""
    if not path(name).exists():
        return True
    default, choices = _read(name)
    return next((choices[key] for key in _names(project) if key in choices), default) is True


def turn(name: str, on: bool, project: Project | None = None) -> None:
    """Turning it off everywhere also ends the projects' exceptions; turning it on leaves them."""
    default, choices = _read(name) if path(name).exists() else (True, {})
    if project:
        choices |= dict.fromkeys(filter(None, [project.key, project.path]), on)
    else:
        default, choices = on, {key: chosen for key, chosen in choices.items() if on or not chosen}
    files.write_json(path(name), {"default": default, "projects": choices}, durable=True)


def _read(name: str) -> tuple[bool, dict]:
    settings = files.read_json(path(name))
    choices = settings.get("projects")
    return settings.get("default") is True, choices if isinstance(choices, dict) else {}


def _names(project: Project | None) -> list[str]:
    """Its keys, then the folders from the project's upwards: a choice made for a folder covers what is in it."""
    if project is None:
        return []
    folders = (project.path or "").split("/")
    return [project.key, *project.also, *("/".join(folders[:depth]) for depth in range(len(folders), 0, -1))]
