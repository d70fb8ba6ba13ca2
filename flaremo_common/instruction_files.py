"""Where coding agents keep a repository's instructions, and how one such file imports another."""

import posixpath
import re

README = r"(?:^|/)readme(?![a-z])[^/]*$"
# Each holds for the folder that it, or its dot-folder, stands in. Files that stand together are read in this order.
FILES = (
    "AGENTS.md",
    "AGENT.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "GEMINI.md",
    "QWEN.md",
    ".github/copilot-instructions.md",
    ".junie/guidelines.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
)
# Every Markdown file under one of these is a rule file, whose front matter may narrow it.
FOLDERS = (
    ".claude/rules",
    ".cursor/rules",
    ".github/instructions",
    ".agent/rules",
    ".agents/rules",
    ".windsurf/rules",
    ".clinerules",
    ".roo/rules",
    ".trae/rules",
    ".kiro/steering",
)
# Claude Code follows this many imports in a row.
DEEPEST_IMPORT = 5

_CODE_OR_COMMENT = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|<!--.*?(?:-->|\Z)|`[^`\n]*`"
_IMPORT = r"(?<![^\s(*_：，（])@((?:\\ |[^\s，。；：、（）])+)"


def locate(name: str) -> tuple[str, int] | None:
    """For an instruction file, the folder that it holds for ("" is the root) and its rank among the files there."""
    path = f"/{name}"
    for rank, folder in enumerate(FOLDERS, len(FILES)):
        if f"/{folder}/" in path and path.endswith((".md", ".mdc")):
            return path.partition(f"/{folder}/")[0][1:], rank
    for file in sorted(FILES, key=len, reverse=True):
        # Below the root the case matters: docs/agents.md is a page about agents.
        if path.endswith(f"/{file}") or name.lower() == file.lower():
            return name[: -len(file)].rstrip("/"), FILES.index(file)
    return None


def leads_to_instructions(folder: str) -> bool:
    """Whether this is a folder such as .cursor, .cursor/rules, or one inside that."""
    name = posixpath.basename(folder)
    is_agents_own = any(known.partition("/")[0] == name for known in (*FOLDERS, *FILES))
    return is_agents_own or any(f"/{known}/" in f"/{folder}/" for known in FOLDERS)


def imports(name: str, text: str) -> list[tuple[str, str]]:
    """The two files that each `@path` may mean: Claude Code counts from the importing file, Cursor from the root."""
    written = re.findall(_IMPORT, re.sub(_CODE_OR_COMMENT, " ", text)) if "@" in text else []
    paths = dict.fromkeys(path.replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)*") for path in written)
    folder = posixpath.dirname(name)
    return [(posixpath.normpath(posixpath.join(folder, path)), posixpath.normpath(path)) for path in paths]


def is_readme(name: str) -> bool:
    return bool(re.search(README, name.lower()))
