"""`flaremo import`: bring in what coding agents have already remembered by themselves. Their files stay as they are."""

import argparse
import re
from dataclasses import dataclass, field
from pathlib import Path

from flaremo_cli.documents import upload
from flaremo_cli.documents.agent_memories import FINDERS, Memory
from flaremo_cli.documents.report import describe
from flaremo_cli.documents.upload import Document, DocumentReader
from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal import display, options
from flaremo_cli.terminal.messages import print_json, tr, warn
from flaremo_common.text import strip_markers


@dataclass
class MemoryGroup:
    """One agent's memory of one project, or (with no project) of everything."""

    harness: str
    target: Project | None
    documents: dict[str, Document] = field(default_factory=dict)
    runs: list[dict] = field(default_factory=list)

    def add(self, document: Document) -> None:
        """Parts of one file are blank where the others have text, so they can be laid over each other."""
        if earlier := self.documents.get(document.name):
            lines = earlier.text.rstrip().split("\n")
            text = "\n".join([*lines, *document.text.split("\n")[len(lines) :]])
            document = Document(document.name, text, document.observed_at)
        self.documents[document.name] = document


def configure(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(FINDERS)
    parser.add_argument(
        "harnesses", nargs="*", metavar="AGENT", help=tr(f"{names} (default: all)", f"{names}（默认：全部）")
    )
    parser.add_argument("--all-projects", action="store_true", help=tr("not only this project's", "不限于当前项目"))
    parser.add_argument(
        "--dry-run", action="store_true", help=tr("show what was found, send nothing", "只列出找到的内容，不发送")
    )
    parser.add_argument("--no-wait", action="store_true", help=tr("don't wait for the outcome", "不等待结果"))
    parser.add_argument(
        "--verbose", action="store_true", help=tr("list everything, skipped text too", "逐条列出，包括跳过的内容")
    )
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    here, reader = project.detect(args.project), DocumentReader()
    found = [
        (harness, memory)
        for harness in _chosen(args.harnesses)
        for memory in FINDERS[harness](reader, here.root)
        if _entries(memory.document)
    ]
    groups, left_out = _by_project(found, here, all_projects=args.all_projects)
    elsewhere = list(dict.fromkeys(memory.document.name for memory in left_out))
    for problem in reader.problems:
        warn(f"⚠️ {problem}")
    url = ""
    if groups and not args.dry_run:
        client = Client()
        url = client.config.url
        for group in groups:
            fields = (group.target.address() if group.target else {}) | {
                "agent": group.harness,
                "kind": "import",
            }
            group.runs = upload.send(client, fields, list(group.documents.values()), wait=not args.no_wait)

    if args.json:
        imports = [_as_json(group) for group in groups]
        print_json(
            {"dry_run": args.dry_run, "imports": imports, "other_projects": elsewhere, "unread": reader.problems}
        )
    else:
        print(
            "\n".join(
                [
                    *(line for group in groups for line in _lines(group, url, args)),
                    *_closing(groups, left_out, args),
                ]
            )
        )
    failed = any(report["failed"] for group in groups for report in group.runs)
    return EXIT_ERROR if reader.problems or failed else EXIT_OK


def _chosen(given: list[str]) -> list[str]:
    names = [name.strip().lower().replace("_", "-") for listing in given for name in listing.split(",")]
    names = [name for name in names if name != "all"]
    if unknown := [name for name in names if name not in FINDERS]:
        name, known = strip_markers(unknown[0]), ", ".join(FINDERS)
        raise CliError(
            tr(
                f"“{name}” is not one of {known}. For a Markdown file use `flaremo seed FILE`; for a ledger, "
                "a CSV file or another tool's export, the web pages or `flaremo manage import_ledger`.",
                f"“{name}”不在 {known} 之列。Markdown 文件请用 `flaremo seed FILE`；"
                "账本、CSV 或其他工具的导出文件请在网页导入，或用 `flaremo manage import_ledger`。",
            )
        )
    return list(dict.fromkeys(names)) or list(FINDERS)


def _by_project(
    found: list[tuple[str, Memory]], here: Project, *, all_projects: bool
) -> tuple[list[MemoryGroup], list[Memory]]:
    """The memories by project, and those that are about some other project."""
    projects = dict.fromkeys((here.root, Path(here.path or here.root)), here)
    if all_projects:
        for _, memory in found:
            for folder in memory.folders:
                if folder not in projects and memory.is_about and memory.is_about(folder) and folder.is_dir():
                    projects[folder] = project.detect(str(folder))
    groups: dict[tuple[str, str], MemoryGroup] = {}
    elsewhere = []
    for harness, memory in found:
        targets = {one.key: one for folder, one in projects.items() if memory.is_about and memory.is_about(folder)}
        if memory.is_about is None:
            groups.setdefault((harness, ""), MemoryGroup(harness, None)).add(memory.document)
        elif not targets:
            elsewhere.append(memory)
        for key, target in targets.items():
            groups.setdefault((harness, key), MemoryGroup(harness, target)).add(memory.document)
    return list(groups.values()), elsewhere


def _entries(document: Document) -> list[str]:
    """Its lines of prose, for a preview. The server's Markdown parser decides what becomes a fact."""
    body = re.sub(r"\A---\n.*?\n---$|<!--.*?-->", "", document.text, flags=re.S | re.M)
    return [line.strip(" -*\t") for line in body.split("\n") if re.search(r"\w", line) and not line.startswith("#")]


def _as_json(group: MemoryGroup) -> dict:
    files = [{"name": name, "lines": _entries(document)} for name, document in group.documents.items()]
    return {
        "agent": group.harness,
        "project": group.target and group.target.key,
        "files": files,
        "runs": group.runs,
    }


def _lines(group: MemoryGroup, url: str, args: argparse.Namespace) -> list[str]:
    lines = [f"{group.harness} → " + (strip_markers(group.target.key) if group.target else tr("all projects", "全局"))]
    for name, document in group.documents.items() if args.dry_run else ():
        lines += [f"  {strip_markers(name)}", *(f"    {display.clip(entry, 200)}" for entry in _entries(document))]
    return [*lines, *(f"  {line}" for report in group.runs for line in describe(report, url, verbose=args.verbose))]


def _closing(groups: list[MemoryGroup], elsewhere: list[Memory], args: argparse.Namespace) -> list[str]:
    lines = [] if groups else [tr("No agent has memories to import here.", "没有可导入的 Agent 记忆。")]
    if elsewhere:
        advice = "" if args.all_projects else tr(", or add --all-projects", "，或加上 --all-projects")
        lines.append(
            tr(
                f"Left out, as they are about other projects (run `flaremo import` in each{advice}):",
                f"以下文件属于其他项目，未导入（请在各项目中运行 `flaremo import`{advice}）：",
            )
        )
        places = (
            f"{one.document.name}: {one.subject}" if one.subject else one.document.name.rpartition("/")[0]
            for one in elsewhere
        )
        lines += [f"  {display.clip(place, 300)}" for place in dict.fromkeys(places)]
    if args.dry_run and groups:
        lines.append(tr("Dry run: nothing was sent.", "试运行：未发送任何内容。"))
    return lines
