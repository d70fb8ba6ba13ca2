"""`flaremo verify` on the files that facts name, and what it spares a large work tree."""

import shutil

import pytest

from flaremo_cli.memory import searches, verification
from ledger.actions import organisations
from tests.cli.support import git, repository
from tests.support.ledger import ORGANISATION
from tests.web.support import Visitor

MARK = "its evidence is gone"


@pytest.fixture
def tree(flaremo):
    root = repository(flaremo.work)
    for name in ("src/auth_mw.py", "src/cart.py", "legacy/a.php", "web/app.ts"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(f"The only line of the file that is called {name}\n")
    return root


def test_a_fact_is_marked_while_the_file_that_it_names_is_gone(flaremo, owner, tree):
    flaremo("remember", "Tokens are checked in src/auth_mw.py")
    (tree / "src/auth_mw.py").unlink()

    assert "src/auth_mw.py: ⚠️ no longer in the work tree" in flaremo("verify").stdout
    assert MARK in owner.lens()

    (tree / "src/auth_mw.py").write_text("Back again\n")
    flaremo("verify", "--quiet")
    assert MARK not in owner.lens()


def test_only_what_was_here_can_be_gone_and_paths_only_when_all_are(flaremo, owner, tree):
    git(tree, "add", ".")
    git(tree, "commit", "-m", "Add the sources")
    named = owner.remembers("The session is read in auth_mw.py").fact
    all_gone = owner.remembers("Old pages are served by PHP", paths=("legacy/**/*.php",)).fact
    owner.remembers("Pages are rendered on the server", paths=("legacy/**", "web/**"))
    owner.remembers("Next.js will read its flags from src/flags.py", paths=("mobile/**",))
    git(tree, "rm", "src/auth_mw.py")
    git(tree, "commit", "-m", "Drop the middleware")
    shutil.rmtree(tree / "legacy")

    gone = {one["fact_id"]: one["ref"] for one in flaremo.json("verify")["gone"]}

    assert gone == {str(named.pk): "auth_mw.py", str(all_gone.pk): "legacy/**/*.php"}


def test_an_organisations_table_names_the_project_that_lost_a_rules_file(flaremo, owner, tree):
    acme = organisations.create(owner.person, ORGANISATION, [owner.scope()])
    owner.locks("Change src/cart.py only with a review", project=ORGANISATION)
    owner.locks("Sign mobile builds", project=ORGANISATION, paths=("mobile/**",))
    web, page = Visitor(owner), f"/projects/{acme.pk}"
    flaremo("verify")
    (tree / "src/cart.py").unlink()

    flaremo("verify")
    assert "review No 0 0 Never used Gone shop" in web.read(page)
    assert "builds No 0 0 Never used No loss reported" in web.read(page)
    assert MARK not in owner.lens("example.com/acme/blog")

    (tree / "src/cart.py").write_text("Back again\n")
    flaremo("verify")
    assert "Gone" not in web.read(page)


@pytest.mark.parametrize("found_in", [None, "web/app.ts"])
def test_the_work_tree_is_searched_once_for_an_excerpt(tree, tmp_path, monkeypatch, found_in):
    monkeypatch.setenv("FLAREMO_HOME", str(tmp_path / "home"))
    piece = {"id": "1", "ref": "src/old.py", "excerpt": f"The only line of the file that is called {found_in}"}

    def verify():
        made = searches.Searches(tree)
        [check] = verification.check_all([piece], made)
        made.save()
        return check.found_in, "files" in vars(made)

    assert verify() == (found_in, True)
    assert verify() == (found_in, False)


@pytest.mark.parametrize(
    ("name", "statement"),
    [
        ("scripts/deploy", "Releases go out through scripts/deploy."),
        ("docs/Design Notes.md", "The design is in `docs/Design Notes.md`"),
        ("部署/run.sh", "启动脚本是 部署/run.sh"),
        ("config/app.yaml", "Settings are in {root}/config/app.yaml"),
    ],
)
def test_a_file_may_be_named_in_a_less_usual_way(flaremo, owner, tree, name, statement):
    (tree / name).parent.mkdir()
    (tree / name).write_text("A line\n")
    git(tree, "add", ".")
    git(tree, "commit", "-m", "Add the sources")
    fact = owner.remembers(statement.format(root=tree)).fact
    owner.remembers(f"The proxy's settings and/or keys are in /etc/shop/{name}")
    assert flaremo.json("verify")["gone"] == []

    git(tree, "rm", name)
    git(tree, "commit", "-m", "Drop it")

    assert {one["fact_id"] for one in flaremo.json("verify")["gone"]} == {str(fact.pk)}
