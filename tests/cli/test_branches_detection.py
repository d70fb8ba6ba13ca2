"""What the command tells the server about real git repositories. The server here only records it."""

import json
import shutil

import pytest

from flaremo_cli import branches
from flaremo_cli.remote.client import Client
from flaremo_cli.repo.project import detect
from tests.cli.branching import Clone
from tests.cli.support import Relay


class Reports:
    """Lists every branch that was reported open, until it is reported ended."""

    def __init__(self):
        self.copies, self.sent, self.files = {}, [], []

    def __call__(self, request):
        if request.command == "POST":
            self.sent.append(body := json.loads(request.body))
            copies = self.copies.setdefault(body["name"], {})
            if body["outcome"] == "open":
                copies[body["clone"]] = body
            else:
                del self.copies[body["name"]]
        listed = [{"name": name, "files": self.files, "copies": [*each.values()]} for name, each in self.copies.items()]
        request.answer(200, json.dumps({"branches": listed}).encode())

    def look(self, clone, writing=False):
        """The endings that a command run there reports."""
        count = len(self.sent)
        branches.catch_up(Client(), detect("shop", cwd=clone.folder), writing=writing)
        ended = [body for body in self.sent[count:] if body["outcome"] != "open"]
        return [" ".join(filter(None, [body["name"], body["outcome"], body.get("into")])) for body in ended]

    def write(self, clone):
        return self.look(clone, writing=True)


@pytest.fixture
def server(monkeypatch, tmp_path):
    with Relay() as relay:
        relay.behaviour = reports = Reports()
        reports.relay = relay
        settings = {"FLAREMO_URL": relay.url, "FLAREMO_PAT": "flaremo_pat_" + "k7" * 20, "HOME": tmp_path}
        for name, value in (settings | {"FLAREMO_HOME": tmp_path / "flaremo"}).items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setattr(branches, "INLINE_SECONDS", 60)
        yield reports


@pytest.fixture
def repo(tmp_path):
    return Clone.new(tmp_path / "shop")


@pytest.fixture
def spike(repo, server):
    """On `spike`, which has two commits and a fact."""
    repo.run("switch -c spike")
    repo.commit("a.py")
    repo.commit("b.py")
    assert server.write(repo) == []
    return repo


MERGES = {
    "merge commit": ["merge --no-ff spike"],
    "squash": ["merge --squash spike", "commit --message=Squashed"],
    "rebase on the forge": ["cherry-pick main..spike"],
    "rebase and fast-forward": ["rebase main spike", "switch main", "merge --ff-only spike"],
}


@pytest.mark.parametrize("deleted", [False, True], ids=["kept", "deleted"])
@pytest.mark.parametrize("written", ["before its commits", "after them"])
@pytest.mark.parametrize("way", MERGES)
def test_a_merge_is_reported_once(repo, server, monkeypatch, way, written, deleted):
    monkeypatch.setattr(Clone, "frozen", True)  # A script does all this within one second.
    repo.run("switch -c spike")
    assert server.look(repo, writing=written == "before its commits") == []
    repo.commit("a.py")
    repo.commit("图.png", b"\0\1\2")
    if written == "after them":
        assert server.write(repo) == []
    repo.run("switch main")
    repo.commit("other.py")
    repo.run(*MERGES[way], *["branch -D spike"] * deleted, "pack-refs --all")
    assert server.look(repo) == ["spike merged"]
    repo.commit("other.py")
    assert server.look(repo) == []


def test_a_branch_without_commits_is_never_merged(repo, server):
    repo.run("switch -c idea")
    server.write(repo)
    repo.run("switch main")
    repo.commit("other.py")
    assert server.look(repo) == []
    for catching_up in ("merge main", "rebase main", "reset --hard main"):
        repo.run("switch idea", catching_up)
        assert server.look(repo) == []
        repo.run("switch main")
        repo.commit("other.py")
    repo.run("branch -d idea")
    assert server.look(repo) == ["idea gone"]


def test_a_deleted_branch_is_gone_with_the_files_that_only_it_had(spike, server):
    server.files = ["README", "a.py"]
    spike.run("switch main")
    assert server.look(spike) == []
    spike.run("branch -D spike")
    assert server.look(spike) == ["spike gone"]
    assert server.sent[-1]["missing_files"] == ["a.py"]


@pytest.mark.parametrize(
    "steps",
    [["reset --hard main", "switch main"], ["switch main", "cherry-pick spike~1"]],
    ids=["its commits were thrown away", "one commit of two was taken"],
)
def test_work_that_did_not_arrive_is_not_merged(spike, server, steps):
    spike.run(*steps)
    assert server.look(spike) == []
    spike.run("branch -D spike")
    assert server.look(spike) == ["spike gone"]


def test_another_value_on_the_same_line_is_not_a_merge(repo, server):
    repo.commit("settings.py", "TIMEOUT = 30\n")
    repo.run("switch -c spike")
    repo.commit("settings.py", "TIMEOUT = 120\n")
    server.write(repo)
    repo.run("switch main", "branch -D spike")
    repo.commit("settings.py", "TIMEOUT = 60\n")
    assert server.look(repo) == ["spike gone"]


def test_a_squash_counts_after_a_conflict_was_resolved(spike, server):
    spike.run("switch main", "merge --squash spike")
    spike.commit("a.py", (spike.folder / "a.py").read_text().replace("line", "resolved", 1))
    assert server.look(spike) == ["spike merged"]


@pytest.mark.parametrize("frozen", [False, True])
def test_a_backport_is_not_a_merge(repo, server, monkeypatch, frozen):
    monkeypatch.setattr(Clone, "frozen", frozen)
    repo.run("branch customer")
    repo.commit("other.py")
    repo.commit("fix.py")
    repo.run("switch customer", "cherry-pick main")
    assert server.write(repo) == []


def test_a_release_branch_keeps_its_facts_when_merged_forward(repo, server):
    for name in ("v1.x", "release/2.0", "release-notes"):
        repo.run(f"switch -c {name}")
        repo.commit("fix.py")
        server.write(repo)
        repo.run("switch main", f"merge --no-ff {name}")
    assert server.look(repo) == ["release-notes merged"]
    repo.run("branch -d release/2.0")
    assert server.look(repo) == ["release/2.0 merged"]


@pytest.mark.parametrize("way", ["merge commit", "squash"])
def test_work_that_goes_on_after_a_merge_waits_for_the_next(spike, server, way):
    spike.run("switch main", *MERGES[way], "switch spike")
    assert server.write(spike) == ["spike merged"]
    spike.commit("a.py", lines=1)
    server.write(spike)
    assert [body for body in server.sent if body["outcome"] == "merged" and "before" not in body][1:] == []
    spike.run("switch main", "checkout spike -- a.py", "commit --message=Again")
    server.look(spike)
    assert [body["name"] for body in server.sent if body["outcome"] == "merged" and "before" not in body] == [
        "spike"
    ] * 2


def test_what_is_written_after_the_merge_follows_when_the_branch_is_deleted(spike, server):
    spike.run("switch main", "merge spike", "switch spike")
    server.write(spike)
    server.write(spike)
    spike.run("switch main", "branch -d spike")
    server.look(spike)
    assert (server.sent[-1]["outcome"], server.sent[-1].get("before")) == ("merged", None)


@pytest.mark.parametrize("again", [["branch -D spike", "switch -c spike"], ["switch -C spike main"]], ids=["-D", "-C"])
@pytest.mark.parametrize(("steps", "outcome"), [([], "gone"), (MERGES["squash"], "merged")])
def test_a_reused_name_ends_the_earlier_branch_alone(spike, server, again, steps, outcome):
    spike.run("switch main", *steps, *again)
    spike.commit("c.py")
    assert server.write(spike) == [f"spike {outcome}"]
    ending, opening = server.sent[-2:]
    assert ending["before"]
    assert (opening["outcome"], opening["commit"]) == ("open", spike.run("rev-parse HEAD"))


@pytest.mark.parametrize(
    "steps",
    [
        ["branch -m cart"],
        ["switch -c cart", "branch -D spike"],
        ["switch -c cart main", "merge --squash spike", "commit --message=Squashed", "branch -D spike"],
    ],
    ids=["renamed", "continued", "squashed"],
)
def test_facts_follow_the_work_to_another_side_branch(spike, server, steps):
    spike.run(*steps)
    assert server.look(spike) == ["spike moved cart"]
    spike.run("switch main", "merge cart")
    assert server.look(spike) == ["cart merged"]


@pytest.mark.parametrize("merge", ["merge --no-ff spike", "merge --ff-only spike"])
def test_a_removed_work_tree_whose_commits_were_never_seen(repo, server, merge):
    tree = repo.work_tree("tree", "-b spike")
    server.write(tree)
    tree.commit("a.py")
    repo.run(merge, f"worktree remove {tree.folder}", "branch -d spike")
    assert server.look(repo) == ["spike merged"]


def test_a_merge_on_the_remote_is_seen_after_a_fetch(repo, server):
    mine = repo.clone("mine")
    mine.run("switch -c spike")
    mine.commit("a.py")
    server.write(mine)
    mine.run("push origin spike", "switch main", "branch -D spike")
    assert server.look(mine) == []  # It lives on at the remote.
    repo.run(*MERGES["squash"], "branch -D spike")
    mine.run("fetch --prune")
    assert server.look(mine) == ["spike merged"]


def test_another_clone_reports_only_a_merge_that_it_can_prove(spike, server):
    spike.run("switch -c idea main")
    server.write(spike)
    spike.run("switch main")
    other = spike.clone("other", "--single-branch")
    other.run("switch -c spike")  # Another branch of the same name.
    other.commit("c.py")
    assert server.look(other) == []
    other.run("switch main", "branch -D spike")
    assert server.look(other) == []
    spike.run("merge --no-ff spike")
    other.run("pull")
    assert server.look(other) == ["spike merged"]


def test_a_clone_made_afresh_in_the_same_folder_knows_no_branch(repo, server):
    mine = repo.clone("mine")
    mine.run("switch -c spike")
    server.write(mine)
    shutil.rmtree(mine.folder)
    assert server.look(repo.clone("mine")) == []


def test_a_shallow_clone_waits_until_it_can_tell(repo, server):
    mine = repo.clone("mine", "--depth=1")
    mine.run("switch -c spike")
    mine.commit("a.py")
    server.write(mine)
    repo.run(f"fetch {mine.folder} spike:spike", *MERGES["squash"])
    repo.commit("other.py")
    mine.run("fetch --depth=1", "switch main", "branch -D spike")
    assert server.look(mine) == []
    mine.run("fetch --unshallow")
    assert server.look(mine) == ["spike merged"]


def test_a_clone_of_one_side_branch_does_not_take_it_for_the_default(spike, server):
    spike.run("switch main")
    mine = spike.clone("mine", "--depth=1 --branch=spike")
    assert detect(cwd=mine.folder).branches == {"branch": "spike", "default_branch": "main"}
    assert server.write(mine) == []
    assert len(server.copies["spike"]) == 2


def test_a_detached_head_is_a_side_branch_unless_it_is_at_the_default(repo, server):
    repo.commit("other.py")
    repo.run("switch --detach main")
    assert detect(cwd=repo.folder).branches == {"branch": "main", "default_branch": "main"}
    repo.run("switch --detach main~1")
    name = detect(cwd=repo.folder).side_branch
    server.write(repo)
    repo.commit("a.py")
    assert detect(cwd=repo.folder).side_branch == name != ""
    repo.run("switch main")
    assert server.look(repo) == [f"{name} gone"]


@pytest.mark.parametrize("commits", [0, 1])
def test_detached_work_follows_the_branch_made_for_it(repo, server, commits):
    repo.commit("other.py")
    tree = repo.work_tree("tree", "--detach main~1")
    name = detect(cwd=tree.folder).side_branch
    server.write(tree)
    for _ in range(commits):
        tree.commit("a.py")
    assert server.look(repo) == []
    tree.run("switch -c kept")
    assert server.look(tree) == [f"{name} moved kept"]


def test_detached_work_can_be_merged(repo, server):
    tree = repo.work_tree("tree", "--detach")
    tree.commit("a.py")
    name = detect(cwd=tree.folder).side_branch
    server.write(tree)
    tree.commit("b.py")
    repo.run(f"merge {tree.run('rev-parse HEAD')}")
    assert server.look(repo) == [f"{name} merged"]


def test_a_rebase_that_has_stopped_is_still_on_its_branch(spike, server):
    spike.run("switch main")
    spike.commit("a.py")
    spike.run("rebase main spike", check=False)
    assert spike.run("branch --show-current") == ""
    assert detect(cwd=spike.folder).side_branch == "spike"
    assert server.look(spike) == []


@pytest.mark.parametrize("default", ["master", "develop", "生产"])
def test_the_default_branch_need_not_be_main(tmp_path, server, default):
    repo = Clone.new(tmp_path / "shop", default)
    assert detect(cwd=repo.folder).side_branch == ""
    copy, bare = repo.clone("copy"), repo.clone("bare", "--bare")
    copy.run("branch main")
    for each in (repo, copy, bare.work_tree("tree", default)):
        each.run("switch -c spike")
        assert detect(cwd=each.folder).branches == {"branch": "spike", "default_branch": default}


def test_naming_the_default_branch_by_hand_merges_what_was_written_on_it(spike, server):
    spike.run("config flaremo.defaultBranch spike")
    assert detect(cwd=spike.folder).side_branch == ""
    assert server.look(spike) == ["spike merged"]


def test_nothing_is_asked_while_nothing_moves(spike, server):
    asked = len(server.relay.requests)
    server.write(spike)
    spike.run("switch main", "tag v1")
    server.look(spike)
    assert len(server.relay.requests) == asked


def test_an_ending_is_kept_while_the_server_is_away(spike, server):
    server.relay.go_down()
    spike.run("switch main", *MERGES["squash"], "branch -D spike")
    assert server.look(spike) == []
    server.relay.behaviour = server
    assert server.look(spike) == ["spike merged"]
