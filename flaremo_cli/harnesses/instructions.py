"""Which of a repository's instruction files a harness reads by itself, so that the lens need not repeat them."""

import contextlib
import math
import os
import re
from pathlib import Path

_MAX_RULE_FILES = 100
_FRONT_MATTER_CHARS = 4000


class Instructions:
    """In each folder the harness reads the first of `names` that is there, and all of `also`.

    It reads `last_resort` only if no folder has any of those. `globs` are read from the root, and so are the files of
    the glob in `rule_files` whose front matter has its pattern. A file that may be cut short doesn't count as read:
    one over `max_bytes`, or any if they are over `max_total_bytes`.
    """

    def __init__(
        self,
        *names: str,
        also: tuple[str, ...] = (),
        last_resort: str = "",
        globs: tuple[str, ...] = (),
        rule_files: tuple[str, str] | None = None,
        reads_parents: bool = True,
        follows_imports: bool = False,
        max_bytes: int = 1024 * 1024,
        max_total_bytes: float = math.inf,
    ) -> None:
        self.names = names
        self.also = also
        self.last_resort = last_resort
        self.globs = globs
        self.rule_files = rule_files
        self.reads_parents = reads_parents
        self.follows_imports = follows_imports
        self.max_bytes = max_bytes
        self.max_total_bytes = max_total_bytes

    def loaded(self, root: Path, cwd: Path) -> list[str]:
        """Globs from `root`, for a conversation that starts in `cwd`."""
        paths = [path for path in self._found(cwd) + self._rules(root) if path.is_relative_to(root)]
        if sum(path.stat().st_size for path in paths) > self.max_total_bytes:
            paths = []
        paths = [path for path in paths if path.stat().st_size <= self.max_bytes]
        # CLAUDE.md is often a link to AGENTS.md.
        paths += [Path(os.path.realpath(path)) for path in paths]
        names = list(dict.fromkeys(path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)))
        if self.follows_imports:
            from flaremo_cli.documents.imports import imported_files

            names += imported_files(root, names)
        return [*names, *self.globs]

    def _found(self, cwd: Path) -> list[Path]:
        folders = (cwd, *cwd.parents) if self.reads_parents else (cwd,)
        paths: list[Path] = []
        for folder in folders:
            paths += [folder / name for name in self.names if os.path.isfile(folder / name)][:1]
            paths += [folder / name for name in self.also if os.path.isfile(folder / name)]
        if self.last_resort and not paths:
            return [folder / self.last_resort for folder in folders if os.path.isfile(folder / self.last_resort)]
        return paths

    def _rules(self, root: Path) -> list[Path]:
        if self.rule_files is None:
            return []
        glob, pattern = self.rule_files
        paths = sorted(filter(os.path.isfile, root.glob(glob)))[:_MAX_RULE_FILES]
        return [path for path in paths if re.search(f"(?m)^{pattern}", _front_matter(path))]


def _front_matter(path: Path) -> str:
    with contextlib.suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        before, *parts = file.read(_FRONT_MATTER_CHARS).split("---")
        return parts[0] if len(parts) > 1 and not before else ""
    return ""
