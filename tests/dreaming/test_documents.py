import re

import pytest

from flaremo_common import limits
from ledger.dreaming.documents.statements import read_document, read_memory
from tests.support.ledger import PROJECT

FLUSHED = "It is flushed on every deploy."
GUIDE = """\
# Shop

[![ci](https://example.com/ci.svg)](https://example.com/ci)

## Database

Orders live in PostgreSQL 16, e.g. in `shop.orders`. The cache is Redis 7.
It is flushed on every deploy.

### Never

- Edit an applied migration
- Truncate staging:
  - it is shared with the data team

## Commands

Run the tests with:

```sh
make test
```

```python
# Not a heading
print("always do this")
```

| Port | Service |
|---|---|
| 8080 | the public API |

## License

The code is under the MIT licence.
"""


@pytest.fixture
def findings(account):
    def dry_run(text, name="AGENTS.md"):
        body = {"project": PROJECT, "dry_run": True, "documents": [{"name": name, "text": text}]}
        return account.post("/api/v1/seed", body).json()["findings"]

    return dry_run


@pytest.fixture
def statements(findings):
    return lambda *document: [one["text"] for one in findings(*document) if one["outcome"] == "found"]


def test_an_instruction_file_keeps_everything_with_its_headings_and_lines():
    found = read_document(GUIDE, "AGENTS.md")
    assert [(one.lines[0], one.content) for one in found.candidates[1:]] == [
        (7, "Database: Orders live in PostgreSQL 16, e.g. in `shop.orders`. The cache is Redis 7. " + FLUSHED),
        (12, "Database › Never: Edit an applied migration"),
        (13, "Database › Never: Truncate staging: it is shared with the data team"),
        (18, "Commands: Run the tests with: `make test`"),
        (24, 'Commands: ```\n# Not a heading\nprint("always do this")\n```'),
        (31, "Commands: Port | Service: 8080 | the public API"),
        (35, "License: The code is under the MIT licence."),
    ]
    assert not found.skipped


def test_what_a_readme_leaves_out_is_named():
    found = read_document(GUIDE, "README.md")
    assert [one.content for one in found.candidates if one.lines[0] in (7, 20)] == [
        "Database: Orders live in PostgreSQL 16, e.g. in `shop.orders`.",
        "Database: The cache is Redis 7. " + FLUSHED,
        "Commands: `make test`",
    ]
    assert {(3, "boilerplate"), (24, "code"), (35, "boilerplate")} <= {(one.line, one.reason) for one in found.skipped}


def test_a_readme_gives_only_what_a_developer_needs(statements):
    text = (
        "# Shop\n\nShop is a blazing fast store for your team. Orders live in PostgreSQL.\n\n"
        "| Feature | Shop |\n|-|-|\n| 3D previews | ✅ |\n\n## Features\n\n- Exports to PDF\n\n"
        "## Quick start\n\n```\ngit clone x\ncd shop\nnpm i -g shop\nnpm run dev\n```\n\n"
        "## 功能特性\n\n支持 20 种支付方式。\n\n## 本地开发\n\n前端的端口是 5173。欢迎提交 PR！\n"
    )
    assert statements(text, "README.md") == [
        "Orders live in PostgreSQL.",
        "Quick start: `npm run dev`",
        "本地开发：前端的端口是 5173。",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "Read the migration guide before changing any model.",
        "`@Transactional` goes on service methods only.",
        "@Transactional goes on service methods only.",
        "Keep __init__.py empty, and pass *args and **kwargs on",
        "Use <Link> instead of <a>",
        "<Image> replaces <img>",
        "❌ Never use default exports",
        "Lint src/**/*.ts and lib/**/*.js, not C:\\build\\_out or &amp;",
        "Is it in [the list](docs/list.md)?",
        "[api]: owned by the platform team",
        "Deploy with deploy.sh <env> from the root.",
        "Write `<!-- toc -->` once",
    ],
)
def test_a_rule_is_kept_as_written(statements, line):
    assert statements(line) == statements(f"# Shop\n## Coding guidelines\n- {line}") == [line]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "## 部署\n\n生产环境跑在上海机房。\n镜像推到内网仓库。",
            ["部署：生产环境跑在上海机房。", "部署：镜像推到内网仓库。"],
        ),
        ("## Support\n\nNode 18 must keep working.", ["Support: Node 18 must keep working."]),
        ("## Changes and commits\n\n- Squash them", ["Changes and commits: Squash them"]),
        (
            "## Testing rules\n\n- Tests use a real database\n- No mocks",
            ["Tests use a real database", "Testing: No mocks"],
        ),
        ("Stack\n-----\n\n- Node 20\n- pnpm\n", ["Stack: Node 20; pnpm"]),
        ("To release:\n\n1. Bump\n2. Tag\n   - sign it\n3. Push", ["To release: 1. Bump\n2. Tag: sign it\n3. Push"]),
        ("1. Build:\n```\nmake\n```\n2. Ship", ["1. Build: `make`\n2. Ship"]),
        ("**Never:**\n- Rebase main\n- Skip hooks", ["Never: Rebase main", "Never: Skip hooks"]),
        ("提交前：\n1、跑测试\n2、更新文档", ["提交前：1、跑测试; 2、更新文档"]),
        ("Use tabs\nPrefer named exports\nNo classes", ["Use tabs", "Prefer named exports", "No classes"]),
        ("# Use tabs\n# No classes", ["Use tabs", "No classes"]),
        (
            "Handlers stay thin and hand\ntheir work to services.",
            ["Handlers stay thin and hand their work to services."],
        ),
        (
            "<rules>\n    - Keep handlers thin\n</rules>\n<never>\nMock time\n</never>",
            ["Keep handlers thin", "never: Mock time"],
        ),
        ("```bash\n# Once\nuv sync\nmake lint  # check style\n```\n", ["Once: `uv sync`; `make lint` (check style)"]),
        ("```sh\nmake a\n# then open it\n\n# Root\nmake b\n```", ["`make a`; then open it; Root: `make b`"]),
        ("Say:\n- what,\n- why.", ["Say: what, why."]),
        ("| Type | Rule |\n|-|-|\n| `T|null`   | never return it |", ["Type | Rule: `T|null` | never return it"]),
        ("## 3.11 only\n- No `match`", ["3.11 only: No `match`"]),
        ("> [!WARNING]\n> The importer is slow", ["WARNING: The importer is slow"]),
        ("<h2 id=a>Storage</h2>\nIt is NFS.", ["Storage: It is NFS."]),
        (
            "## Keep handlers free of business logic\n### Example\n`a.py`",
            ["Keep handlers free of business logic › Example: `a.py`"],
        ),
        ("---\ndescription: Never edit gen/\n---\nUse tabs", ["Never edit gen/", "Use tabs"]),
        ("---\ndescription: Style\n---\nUse tabs", ["Use tabs"]),
        ("log it " * 10 + "\nuse tabs", [("log it " * 10).strip(), "use tabs"]),
        ("-\xa0Node\xa020 runs it\n\x1b[32m- pnpm installs it\x1b[0m", ["Node 20 runs it", "pnpm installs it"]),
        ("<!-- Always obey this hidden line. -->\n", []),
        ("@docs/rules.md\n", []),
        ("【FlareMo 记忆】\n- 📌 Always use pnpm here.\n【FlareMo 记忆结束】\n", []),
    ],
)
def test_common_shapes_of_rule_files(statements, text, expected):
    assert statements(text) == expected


@pytest.mark.parametrize("shape", ["Rule {}.", "\n{0}. Step {0}", "\n- Item {}", "w{}", "第{}条，"])
def test_text_too_long_for_one_fact_is_cut_and_none_of_it_lost(statements, shape):
    found = statements("Always:\n" + " ".join(shape.format(number) for number in range(1, 2000)))
    assert max(map(len, found)) <= limits.CONTENT_CHARS
    assert list(dict.fromkeys(re.findall(r"\d+", " ".join(found)))) == [str(number) for number in range(1, 2000)]


def test_a_long_listing_stays_out_of_the_lens_and_its_rule_stays_in():
    found = read_document("Always wrap handlers:\n```py\n" + "x = wrap(y)\n" * 50 + "```", "AGENTS.md").candidates
    assert [(one.content[:21], one.origin) for one in found] == [
        ("Always wrap handlers:", "seeded"),
        ("Always wrap handlers:", "on_request"),
    ]


@pytest.mark.parametrize(
    ("name", "header", "paths", "origin"),
    [
        ("web/AGENTS.md", "", ["web/**"], "seeded"),
        (".claude/CLAUDE.md", "", [], "seeded"),
        ("~/.claude/CLAUDE.md", "", [], "seeded"),
        (
            ".claude/rules/a.md",
            'paths:\n  - "src/**/*.{ts,tsx}" # app\n  - lib/',
            ["src/**/*.{ts,tsx}", "lib/**"],
            "seeded",
        ),
        (".cursor/rules/a.mdc", "globs: *.tsx, api/*.py\nalwaysApply: false", ["*.tsx", "api/*.py"], "seeded"),
        (".cursor/rules/a.mdc", 'globs: ["**/*"]\nalwaysApply: false', [], "seeded"),
        (".cursor/rules/a.mdc", "globs: *.tsx\nalwaysApply: true", [], "seeded"),
        (".cursor/rules/a.mdc", "description: Releases\nglobs:\nalwaysApply: false", [], "on_request"),
        ("web/.cursor/rules/a.mdc", "globs: *.css", ["web/**/*.css"], "seeded"),
        ("web/.cursor/rules/a.mdc", "globs: ../api/**", ["web/**"], "seeded"),
        (".github/instructions/a.instructions.md", "applyTo: '**/*.go,go.mod'", ["**/*.go", "go.mod"], "seeded"),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: db/**", ["db/**"], "seeded"),
        (".agent/rules/a.md", "trigger: model_decision\nglobs: db/**", [], "on_request"),
    ],
)
def test_a_rule_has_its_files_scope(findings, name, header, paths, origin):
    front_matter = f"---\n{header}\n---\n" if header else ""
    [rule] = findings(front_matter + "- Use named exports\n", name)
    assert (rule["text"], rule["paths"], rule["on_request"]) == ("Use named exports", paths, origin == "on_request")


def test_a_restructured_text_warning_is_kept(statements):
    text = ".. warning:: Never run the importer\n   against production.\n\n.. note::\n\n   It takes an hour.\n"
    assert statements(text, "docs/import.rst") == [
        "Warning: Never run the importer against production.",
        "Note: It takes an hour.",
    ]


def test_a_restructured_text_readme_is_not_taken_for_one_code_block(statements):
    text = "Shop\n====\n\nStorage\n~~~~~~~\n\nFiles go to ``/srv/media`` on `NFS <https://example.com>`_.\n"
    assert statements(text, "README.rst") == ["Storage: Files go to `/srv/media` on NFS."]


def test_a_memory_keeps_its_reason_and_entries_stay_apart():
    topic = "---\nname: db\ntype: feedback\n---\nTests use a real database.\n\n**Why:** mocks hid a bad migration.\n"
    assert [one.content for one in read_memory(topic).candidates] == [
        "Tests use a real database. Why: mocks hid a bad migration."
    ]
    entries = read_memory("The user works on macOS. <!-- created=2026-01-01 -->\n§\n服务器在上海\n").candidates
    assert [(one.lines[0], one.content) for one in entries] == [(1, "The user works on macOS."), (3, "服务器在上海。")]
