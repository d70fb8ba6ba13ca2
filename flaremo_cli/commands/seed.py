"""`flaremo seed`: give a new project's memory a start from the documents that it already has."""

import argparse
import os
from datetime import UTC, datetime
from pathlib import Path

from flaremo_cli import branches
from flaremo_cli.checking import trials
from flaremo_cli.documents import finding, upload
from flaremo_cli.documents.report import describe
from flaremo_cli.documents.upload import Document, DocumentReader
from flaremo_cli.errors import EXIT_ERROR, EXIT_OK, CliError
from flaremo_cli.memory.evidence import inside
from flaremo_cli.reader import starting
from flaremo_cli.remote import outbox
from flaremo_cli.remote.client import Client
from flaremo_cli.repo import project
from flaremo_cli.repo.project import Project
from flaremo_cli.terminal import options
from flaremo_cli.terminal.messages import print_json, tr, warn
from flaremo_common.instruction_files import locate
from flaremo_common.text import strip_markers


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help=tr(
            "Markdown files or folders (default: every agent's instruction files, and the README)",
            "Markdown 文件或目录（默认：各 Agent 的指令文件和 README）",
        ),
    )
    parser.add_argument(
        "--dry-run", action="store_true", help=tr("show the statements, store nothing", "只列出陈述，不写入")
    )
    parser.add_argument("--no-wait", action="store_true", help=tr("don't wait for the outcome", "不等待结果"))
    parser.add_argument(
        "--verbose", action="store_true", help=tr("list everything, skipped text too", "逐条列出，包括跳过的内容")
    )
    options.add_common(parser)


def run(args: argparse.Namespace) -> int:
    client, here = Client(), project.detect(args.project)
    reader = DocumentReader(here.root)
    paths = finding.with_imports(here.root, _given(args.files)) if args.files else _usual(here.root, reader)
    # CLAUDE.md is often a link to AGENTS.md. The name that says most about the file is kept.
    ranked = sorted(paths, key=lambda path: (not locate(reader.name_of(path)), path.is_symlink()))
    distinct = set({os.path.realpath(path): path for path in reversed(ranked)}.values())
    documents = [document for path in paths if path in distinct and (document := reader.read(path))]
    emptied = [] if args.files or args.dry_run else _deleted(client, here)
    if not documents and not emptied:
        raise CliError("\n".join(reader.problems) or _nothing_found(here.root, given=bool(args.files)))
    for problem in reader.problems:
        warn(f"⚠️ {problem}")

    outbox.catch_up(client)
    branches.catch_up(client, here, writing=not args.dry_run)
    fields = here.write_fields() | {"agent": args.agent or "seed", "dry_run": args.dry_run}
    fields |= {"commit": commit} if (commit := here.repository and here.repository.commit()) else {}
    reports = upload.send(client, fields, [*documents, *emptied], wait=not args.no_wait)
    if not args.dry_run and any(report["counts"]["proposed"] for report in reports):
        trials.try_if_possible(here)
    if not args.dry_run:
        starting.start()  # So that the rules have their guards by the time the person looks.
    if args.json:
        print_json(
            {"project": here.key, "files": [d.name for d in documents], "unread": reader.problems, "runs": reports}
        )
    else:
        names = strip_markers(", ".join(document.name for document in documents))
        print(tr(f"Read {names}", f"已读取 {names}"))
        for report in reports:
            print("\n".join(describe(report, client.config.url, verbose=args.verbose)))
    return EXIT_ERROR if reader.problems or any(report["failed"] for report in reports) else EXIT_OK


def _given(names: list[str]) -> list[Path]:
    paths = []
    for path in (Path(name).expanduser().absolute() for name in names):
        if path.is_dir():
            paths += [file for file in finding.documents_in(path) if inside(Path(os.path.realpath(path)), file)]
        else:
            paths.append(path)
    return list(dict.fromkeys(paths))


def _usual(root: Path, reader: DocumentReader) -> list[Path]:
    paths = []
    for path in finding.usual_documents(root):
        if inside(root, path):
            paths.append(path)
        else:
            # A cloned repository must not be able to have any file on this machine uploaded.
            reader.complain(path, tr("it links outside the work tree", "它链接到工作区之外"))
    return paths


def _deleted(client: Client, here: Project) -> list[Document]:
    """Files that were seeded before and have since been deleted, as empty ones, so that their statements retire."""
    seeded = client.get("/api/v1/seed", here.read_params(), expect=("documents",))["documents"]
    return [Document(name, "", datetime.now(UTC).isoformat()) for name in finding.deleted(here.root, seeded)]


def _nothing_found(root: Path, *, given: bool) -> str:
    if given:
        return tr("There is no Markdown file there.", "其中没有 Markdown 文件。")
    folder = strip_markers(str(root))
    return tr(
        f"{folder} has no README, AGENTS.md, CLAUDE.md or rule files. Name the files: flaremo seed FILE…",
        f"{folder} 中没有 README、AGENTS.md、CLAUDE.md 或规则文件。请指定文件：flaremo seed FILE…",
    )
