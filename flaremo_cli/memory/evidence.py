"""Turns `--evidence PATH[:LINES]` or a URL into what is stored with a fact."""

import os
import re
from pathlib import Path

from flaremo_cli.decoding import read_text
from flaremo_cli.errors import CliError
from flaremo_cli.remote import outbox
from flaremo_cli.repo.git import find_repository
from flaremo_cli.terminal.messages import tr, warn
from flaremo_common.text import strip_markers
from flaremo_common.textfile import NotText

MAX_EXCERPT = 4000
_GIT_SECONDS = 30
_LINES = r"(?s)(.+?)(?:[:：]L?|#L)([0-9]{1,9})(?::[0-9]+|[-–]L?([0-9]{1,9}))?"


def collect(references: list[str], root: Path) -> list[dict]:
    outbox.refuse_credentials(references)  # The messages below quote them.
    pieces = [_piece(reference, root) for reference in dict.fromkeys(references)]
    repository = find_repository(root) if any(piece["kind"] == "file" for piece in pieces) else None
    if commit := repository and repository.commit():
        return [piece | {"commit": commit} if piece["kind"] == "file" else piece for piece in pieces]
    return pieces


def split_reference(reference: str) -> tuple[str, tuple[int, int] | None]:
    """`src/a.py:10-24`, `src/a.py:10`, a compiler's `src/a.py:10:5` or GitHub's `src/a.py#L10-L24`."""
    if match := re.fullmatch(_LINES, reference):
        return match[1], (int(match[2]), int(match[3] or match[2]))
    return reference, None


def inside(root: Path, path: Path) -> Path | None:
    """The real file, unless `..` or a link leads out of the work tree or into git's own folder."""
    try:
        real = Path(os.path.realpath(path))
        parts = real.relative_to(root).parts
    except ValueError:
        return None
    return None if ".git" in map(str.lower, parts) else real


def _piece(reference: str, root: Path) -> dict:
    if re.match(r"(?i)https?://", reference):
        return {"kind": "url", "ref": reference}
    name, span = (reference, None) if os.path.isfile(reference) else split_reference(reference)
    path = _find(name, root)
    try:
        text = read_text(path)
    except (OSError, NotText) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise _bad(name, tr(f"can't be read ({cause})", f"无法读取（{cause}）")) from None
    lines = text.removesuffix("\n").split("\n")
    first, last = span or (1, len(lines))
    if not 1 <= first <= min(last, len(lines)):
        raise _bad(reference, tr(f"the file has lines 1 to {len(lines)}", f"该文件只有第 1 到 {len(lines)} 行"))
    excerpt = _excerpt(lines[first - 1 : last], name)
    if not excerpt.strip():
        raise _bad(reference, tr("there is no text there", "该处没有内容"))
    ref = path.relative_to(root).as_posix()
    if span or excerpt != "\n".join(lines):
        last = first + excerpt.count("\n")
        ref += f":{first}" if first == last else f":{first}-{last}"
    return {"kind": "file", "ref": ref, "excerpt": excerpt}


def _find(name: str, root: Path) -> Path:
    """Paths count from the current folder, else from the top of the repository."""
    spellings = [os.path.expanduser(name), name.replace("\\", "/")]
    candidates = [base / spelling for base in (Path.cwd(), root) for spelling in spellings]
    found = next((candidate for candidate in candidates if os.path.exists(candidate)), None)
    if found is None:
        raise _bad(name, tr("no such file. Give PATH, PATH:10-24 or a URL", "找不到文件。请写 路径、路径:10-24 或网址"))
    if (path := inside(root, found)) is None:
        raise _bad(name, tr(f"it is outside the work tree {root}", f"不在工作区 {root} 之内"))
    _refuse_if_private(name, path, root)
    return path


def _refuse_if_private(name: str, path: Path, root: Path) -> None:
    """Agents run `remember` unasked, so it uploads only what belongs to the project in which they are working."""
    cwd, repository = Path.cwd(), find_repository(root)
    if not (cwd.is_relative_to(root) or (repository and root.is_relative_to(cwd))):
        raise _bad(name, tr(f"run this inside {root} to cite its files", f"要引用其中的文件，请在 {root} 里运行"))
    relative = path.relative_to(root)
    if repository and repository.ask("check-ignore", "--", f"./{relative.as_posix()}", timeout=_GIT_SECONDS):
        raise _bad(name, tr("git ignores it, so it may be private", "git 忽略了这个文件，它可能含有私密内容"))
    # A dotfiles repository in the home folder has every other file there as untracked.
    is_tracked = repository and repository.ask("ls-files", "--", f":(literal){relative.as_posix()}")
    if Path.home().resolve().is_relative_to(root) and not is_tracked:
        raise _bad(name, tr(f"{root} is not a project's folder", f"{root} 不是项目目录"))
    if not repository and any(part.startswith(".") for part in relative.parts):
        raise _bad(name, tr("it is hidden, so it may be private", "它是隐藏文件，可能含有私密内容"))


def _excerpt(lines: list[str], name: str) -> str:
    text = "\n".join(lines)
    if len(text) <= MAX_EXCERPT:
        return text
    excerpt = text[: MAX_EXCERPT + 1].rpartition("\n")[0]
    if not excerpt.strip():
        outbox.refuse_credentials(text[: 2 * MAX_EXCERPT])  # Half a credential would pass the credential filter.
        excerpt = text[:MAX_EXCERPT]
    warn(
        tr(
            f"Only the first {len(excerpt):,} characters of {strip_markers(name)} are kept. "
            "Name the lines that matter, as in PATH:10-24.",
            f"{strip_markers(name)} 只保留了前 {len(excerpt):,} 个字符。可以指明关键的几行：路径:10-24。",
        )
    )
    return excerpt


def _bad(name: str, problem: str) -> CliError:
    return CliError(
        tr(f"--evidence {strip_markers(name)}: {problem}.", f"--evidence {strip_markers(name)}：{problem}。")
    )
