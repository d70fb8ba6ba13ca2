"""`flaremo seed` and `flaremo import`, against a real server and worker."""

import hashlib
import json
import re
import secrets

import pytest

from ledger.dreaming.models import Source
from ledger.models import Fact
from tests.cli.support import git
from tests.dreaming.support import texts
from tests.support.ledger import Account
from tests.support.stack import wait_for

README = "# 商店\n\n## 部署\n\n生产环境跑在上海机房的三台机器上。\n"


@pytest.fixture
def user(live, tmp_path):
    account = Account()
    account.home = tmp_path.resolve()
    account.repo = account.home / "shop"
    account.repo.mkdir()
    account.run = lambda *words: live.cli(*words, token=account.token, home=account.home, cwd=account.repo)
    return account


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def test_seed_reads_the_usual_files_and_reports_each_outcome(user):
    secret = "ghp_" + secrets.token_hex(18)
    write(user.repo / "README.md", f"{README}\nThe deploy token is {secret} for everyone.\n")
    write(user.repo / "AGENTS.md", "## Git\n\n- Never push directly to main.\n")
    (user.repo / "CLAUDE.md").symlink_to("AGENTS.md")
    write(user.repo / ".cursor/rules/db.mdc", "---\nalwaysApply: true\n---\nOrders live in PostgreSQL.\n")

    done = user.run("seed")
    assert done.returncode == 0, done.stderr
    assert "👀 部署：生产环境跑在上海机房的三台机器上。 (README.md:5)" in done.stdout
    assert "💡 Git: Never push directly to main. (AGENTS.md:3)" in done.stdout
    assert "2 went live, 1 await review" in done.stdout
    assert "1 holding a credential" in done.stdout
    assert secret not in done.stdout + str(list(Source.objects.values()))
    assert "0 went live, 0 await review, 3 already known" in user.run("seed").stdout


def test_a_seed_that_is_not_waited_for_lands_and_is_exported_in_its_documents_order(user):
    services = ("mail", "audit", "search", "billing", "cart", "export", "tax")
    lines = [f"The {name} service owns its own queue." for name in services]
    write(user.repo / "AGENTS.md", "\n\n".join(lines))

    assert "Queued" in user.run("seed", "--no-wait").stdout

    wait_for(lambda: Fact.objects.filter(scope__memberships__user=user.user).exists(), "the worker")
    exported = user.run("export", "--markdown", "--observed").stdout
    assert re.findall("^- (.+)", exported, re.MULTILINE) == lines


def test_seed_reads_every_encoding_alike(user):
    encodings = ["gbk", "utf-16", "utf-8-sig"]
    for encoding in encodings:
        (user.repo / f"{encoding}.md").write_bytes(README.replace("\n", "\r\n").encode(encoding))
    [report] = json.loads(user.run("seed", ".", "--dry-run", "--json").stdout)["runs"]
    assert [(one["text"], one["line"]) for one in report["findings"]] == [
        ("部署：生产环境跑在上海机房的三台机器上。", 5)
    ] * 3


def test_a_dry_run_shows_legacy_text_scope_and_a_readmes_warning(user):
    rules = {"AGENTS.md": ("배포 전에 테스트를 실행한다", "euc-kr"), "web/AGENTS.md": ("Запускайте тесты", "cp1251")}
    (user.repo / "web").mkdir()
    for name, (text, encoding) in rules.items():
        (user.repo / name).write_bytes(text.encode(encoding))
    write(user.repo / "README.rst", "Shop\n====\n\n.. warning:: Never run the importer against production.\n")

    assert user.run("seed", "--dry-run").stdout.splitlines()[1:4] == [
        "· 배포 전에 테스트를 실행한다 (AGENTS.md:1)",
        "· Запускайте тесты (web/AGENTS.md:1, in web/**)",
        "× Warning: Never run the importer against production. (README.rst:4, worded as a rule in a README)",
    ]


def test_seed_finds_nested_imported_and_deleted_files(user):
    git(user.repo, "init", "-q")
    write(user.home / "diary.md", "The key is under the mat.")
    files = {
        ".gitignore": "build/",
        "CLAUDE.md": "@docs/rules.md\n@../diary.md\n@package.json",
        "docs/rules.md": "Orders live in PostgreSQL.",
        ".github/copilot-instructions.md": "Logs are in Loki.",
        "web/AGENTS.md": "Pages are built by Vite.",
        **dict.fromkeys(
            ["build/AGENTS.md", "node_modules/x/AGENTS.md", "docs/agents.md", "package.json"], "It is odd."
        ),
    }
    for name, text in files.items():
        write(user.repo / name, text)
    git(user.repo, "add", "web")
    git(user.repo, "commit", "-qm", "Start")

    assert user.run("seed").returncode == 0
    assert dict(Fact.objects.filter(user=user.user).values_list("content", "paths")) == {
        "Orders live in PostgreSQL.": [],
        "Logs are in Loki.": [],
        "Pages are built by Vite.": ["web/**"],
    }
    (user.repo / "web/AGENTS.md").unlink()
    assert "1 archived" in user.run("seed").stdout


def test_seed_names_what_it_cannot_read_and_keeps_the_rest(user):
    assert "has no README" in user.run("seed").stderr
    write(user.home / "private.md", "My diary is kept in the attic.")
    (user.repo / "README.md").symlink_to(user.home / "private.md")
    (user.repo / "CLAUDE.md").write_bytes(bytes(range(256)))
    write(user.repo / "AGENTS.md", "Orders live in PostgreSQL.")
    done = user.run("seed")
    assert done.returncode == 1
    assert "links outside" in done.stderr
    assert "binary" in done.stderr
    assert texts(user) == ["Orders live in PostgreSQL."]


def test_import_files_each_agents_memory_under_the_right_project(user):
    home, repo, other = user.home, user.repo, user.home / "other"
    other.mkdir()
    claude = {path: home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(path)) for path in (repo, other)}
    write(claude[repo] / "memory/MEMORY.md", "# Index\n- [Queue](queue.md) — which broker the jobs go through\n")
    write(claude[repo] / "memory/queue.md", "---\nname: queue\ntype: project\n---\nJobs go through RabbitMQ.\n")
    write(claude[other] / "memory/site.md", "The blog is built with Hugo.\n")
    write(claude[other] / "session.jsonl", json.dumps({"cwd": str(other)}))
    group = "# Task Group: {0}\napplies_to: cwd={0}; reuse_rule=any\n## Task 1: x\n- scratch work in progress\n"
    group += "## Reusable knowledge\n- {1} [Task 1]\n"
    groups = [(repo, "Invoices are PDF files."), ("/gone", "Logs are in Loki."), (repo, "Prices exclude VAT.")]
    groups.append(("billing-service checkouts", "Refunds take a week."))
    write(home / ".codex/memories/MEMORY.md", "".join(group.format(*one) for one in groups))
    write(home / ".codex/memories/memory_summary.md", "## User Profile\nThe user is a backend developer.\n")
    zcode = "shop-" + hashlib.sha256(str(repo).encode()).hexdigest()[:16]
    write(home / ".zcode/cli/memories/projects" / zcode / "memory/a.md", "图片存在 MinIO 里。\n")
    write(home / ".pi/agent/projects-memory/shop/MEMORY.md", "Search runs on Meilisearch.\n")
    write(home / ".hermes/memories/USER.md", "The user lives in Taipei.\n§\nThe user's shell is fish.\n")

    def imported():
        return set(Fact.objects.filter(user=user.user).values_list("scope__name", "agent", "content"))

    preview = user.run("import", "--dry-run").stdout
    assert "Jobs go through RabbitMQ." in preview
    assert "Hugo" not in preview
    assert "other projects" in preview
    assert "cwd=billing-service checkouts" in preview
    assert not imported()

    assert user.run("import").returncode == 0
    expected = {
        ("shop", "claude-code", "Jobs go through RabbitMQ."),
        ("shop", "codex", "Invoices are PDF files."),
        ("shop", "codex", "Prices exclude VAT."),
        ("shop", "zcode", "图片存在 MinIO 里。"),
        ("shop", "pi", "Search runs on Meilisearch."),
        ("", "codex", "The user is a backend developer."),
        ("", "hermes", "The user lives in Taipei."),
        ("", "hermes", "The user's shell is fish."),
    }
    assert imported() == expected
    user.run("import", "claude-code", "--all-projects")
    assert imported() == expected | {("other", "claude-code", "The blog is built with Hugo.")}


def test_import_names_the_agents_it_knows(user):
    done = user.run("import", "ledger.jsonl")
    assert done.returncode == 1
    assert "hermes" in done.stderr
    assert "import_ledger" in done.stderr
