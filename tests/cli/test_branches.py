"""Real repositories, the real command and a real server, from a branch's first write to its end."""

import pytest

from tests.cli.branching import Clone
from tests.support.ledger import PROJECT

OLD, NEW = "The timeout is 30 seconds", "The timeout is 120 seconds"


@pytest.fixture
def repo(flaremo):
    flaremo.settings["FLAREMO_PROJECT"] = None
    clone = Clone.new(flaremo.work, "trunk")
    clone.run(f"remote add origin https://{PROJECT}")
    flaremo("remember", OLD, "--key", "timeout")
    return clone


@pytest.mark.parametrize(
    ("ending", "value"),
    [((), OLD), (("merge --squash spike", "commit --message=Squashed"), NEW), (("merge --no-ff spike",), NEW)],
)
def test_a_value_reaches_the_default_branch_only_by_a_merge(flaremo, repo, ending, value):
    repo.run("switch --create spike")
    repo.commit("client.py")
    flaremo("remember", NEW, "--key", "timeout")
    flaremo("remember", "The linter hangs on symlinks")
    repo.run("switch trunk")
    assert OLD in flaremo("lens").stdout
    assert "from branch spike" in flaremo("recall", "linter").stdout

    repo.run(*ending, "branch -D spike")

    lens = flaremo("lens").stdout
    assert value in lens
    assert lens.count("The timeout") == 1
    assert ("symlinks (from branch spike)" in lens) == (value == OLD)
    assert "symlinks" in lens


def test_the_snapshot_keeps_branches_apart(flaremo, repo, relay):
    tree = repo.work_tree("spike", "-b spike")
    flaremo("remember", NEW, "--key", "timeout", cwd=tree.folder)
    flaremo("remember", "The linter hangs on symlinks", cwd=tree.folder)
    online = [flaremo("lens", cwd=one.folder).stdout for one in (repo, tree)]

    relay.go_down()

    for one, block, value in zip((repo, tree), online, (OLD, NEW), strict=True):
        assert value in block
        assert block in flaremo("lens", cwd=one.folder).stdout
        assert [hit["content"] for hit in flaremo.json("recall", "timeout", cwd=one.folder)["results"]] == [value]
    assert "from branch spike" in flaremo("recall", "linter").stdout


def test_seeding_a_release_branch_leaves_the_default_branch_alone(flaremo, repo, owner):
    shared, new, old = "The cache is Redis.", "The server needs Python 3.12.", "The 1.x line is built with setuptools."
    repo.commit("AGENTS.md", f"- {shared}\n- {new}\n")
    flaremo("seed")
    before = flaremo("lens").stdout
    tree = repo.work_tree("v1", "-b v1.x")
    tree.commit("AGENTS.md", f"- {shared}\n- {old}\n")

    flaremo("seed", cwd=tree.folder)

    there = flaremo("lens", cwd=tree.folder).stdout
    assert shared in there
    assert old in there
    assert new not in there
    assert new in before
    assert flaremo("lens").stdout == before
    tree.commit("AGENTS.md", f"- {shared}\n- {new}\n")
    flaremo("seed", cwd=tree.folder)
    assert flaremo("lens", cwd=tree.folder).stdout == before
