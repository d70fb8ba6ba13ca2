import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from markdown_it import MarkdownIt

from ledger.actions import accounts, verdicts
from ledger.errors import Invalid
from ledger.models import Membership
from ledger.transfer import exporting, rules
from tests.support.ledger import PROJECT, Account
from tests.transfer.helpers import dump, facts_of, here, lines, load


def team_up(owner, role="member"):
    member = Account("teammate")
    Membership.objects.create(scope=owner.scope(), user=member.user, role=role)
    return member


def contents(data):
    return {row["content"] for row in map(json.loads, data.splitlines()) if row["record"] == "fact"}


def test_a_limited_token_exports_only_what_it_can_read(account):
    for project in (PROJECT, "secret-project", ""):
        account.locks(f"In {project or 'all'}", project=project)
    secret = accounts.issue_token(account.person, "ci", read_only=True, projects=[account.scope()])[1]
    headers = {"Authorization": f"Bearer {secret}"}

    data = account.api.get("/api/v1/export", headers=headers).getvalue()

    assert contents(data) == {f"In {PROJECT}", "In all"}
    assert b"secret-project" not in data + account.api.get("/api/v1/export?format=markdown", headers=headers).content
    assert account.api.get("/api/v1/export?project=secret-project", headers=headers).status_code == 403


def test_no_token_route_imports(account):
    for path in ("/api/v1/export", "/api/v1/import", "/data/import"):
        assert account.post(path, here("Mine now", level="locked")).status_code in (401, 404, 405)

    assert not facts_of(account).exists()


def test_a_teammates_export_holds_the_shared_project_and_nothing_private(account):
    member = team_up(account)
    account.locks("I work at night", "hours", project="")
    account.locks("My side project", project="private")
    account.accepts(account.remembers("The shop works by day", "hours").fact, project_only=True)
    verdicts.reject(account.person, [member.remembers("Maybe Redis", guess=True).fact.pk])

    data = dump(member)

    assert contents(data) == {"The shop works by day", "Maybe Redis"}
    assert b"night" not in data
    assert b"private" not in data
    load(outsider := Account(), data)
    assert facts_of(outsider).get(state="active").attributes == {"author": account.username}


def test_a_member_cannot_import_rules_into_the_teams_project(account):
    member = team_up(account)
    account.locks("Ours")

    assert load(member, dump(member)).added == 0
    with pytest.raises(Invalid, match=r"Line 1: Only the owner and maintainers"):
        load(member, lines(here("Mine", level="locked")))


def test_an_export_is_one_snapshot_however_long_it_takes_to_read(live):
    account = Account()
    account.locks("We use MySQL", "db.engine")
    pieces = exporting.ledger_file(account.person)
    header = next(pieces)

    with ThreadPoolExecutor(1) as elsewhere:
        elsewhere.submit(account.locks, "We use Postgres", "db.engine").result()
        elsewhere.submit(lambda: connection.close()).result()
    data = header + b"".join(pieces)

    assert contents(data) == {"We use MySQL"}
    assert b"superseded" not in data


def test_markdown_holds_the_projects_rules_and_no_private_ones(account):
    account.confirms("Indent with tabs", "indent", project="")
    account.confirms("Answer in Chinese", project="")
    account.locks("Indent with `<space>` four times", "indent")
    account.remembers("The port is 81")

    assert rules.markdown(account.person, account.view()) == (
        "## Rules for shop\n\n### Locked: always follow these\n\n- `indent`: Indent with `<space>` four times\n"
    )
    assert "The port is 81" in rules.markdown(account.person, account.view(), observed=True)
    assert "Chinese" not in rules.markdown(account.person, account.view("example.com/acme/unknown"))


def test_markdown_holds_no_other_branchs_values(account):
    account.remembers("The port is 81", "port")
    account.remembers("The port is 82", "port", on="spike")
    account.remembers("The spike has a queue", on="spike")

    for stack in (account.view(), None):
        text = rules.markdown(account.person, stack, observed=True)
        assert [line for line in text.splitlines() if line.startswith("-")] == ["- `port`: The port is 81"]


def test_no_text_can_add_structure_to_the_markdown(account):
    texts = ["# Heading", "1. First", "a\n\n## Locked", "<!-- hide", "![x](http://a.test)", "``` sh", "- - -", "*a* \\"]
    for text in texts:
        account.confirms(text)

    tokens = MarkdownIt().parse(rules.markdown(account.person, account.view()))

    items = [token.children for token in tokens if token.type == "inline"][2:]
    assert [[(child.type, child.content) for child in item] for item in items] == [
        [("text", " ".join(text.split()))] for text in texts
    ]


def test_the_command_line_exports_both_formats_and_overwrites_nothing_unasked(live, tmp_path):
    account = Account()
    account.locks("数据库用 PostgreSQL \x9b31m", "db.engine")
    (tmp_path / "AGENTS.md").write_text("Mine")

    def export(*arguments):
        return live.cli("export", *arguments, token=account.token, home=tmp_path)

    printed = export().stdout
    assert contents(printed) == {"数据库用 PostgreSQL \x9b31m"}
    assert "\x9b" not in printed
    assert export("-o", "AGENTS.md", "--project", PROJECT).returncode == 1
    assert (tmp_path / "AGENTS.md").read_text() == "Mine"
    assert export("-o", "AGENTS.md", "--project", PROJECT, "--force").returncode == 0
    assert "- `db.engine`: 数据库用 PostgreSQL" in (tmp_path / "AGENTS.md").read_text()
