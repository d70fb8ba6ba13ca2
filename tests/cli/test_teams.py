"""The real command in a team's repositories: organisations, stacked branches, jj workspaces and aliases."""

import pytest

from flaremo_cli.repo.project import detect
from ledger.actions import organisations, shared_rules, teams
from ledger.claims import Claim
from tests.cli.branching import Clone
from tests.cli.support import git, repository
from tests.support.ledger import ORGANISATION, PROJECT, Account

BLOG = "example.com/acme/blog"
ON_MAIN, ON_DEVELOP, ON_FEATURE = (f"The timeout is {seconds} seconds" for seconds in (30, 60, 90))


@pytest.fixture
def home(tmp_path, monkeypatch):
    """For `detect` in this process."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("FLAREMO_HOME", str(tmp_path / ".flaremo"))
    monkeypatch.delenv("FLAREMO_PROJECT", raising=False)
    return tmp_path


def project_check(flaremo, project):
    process = flaremo.start("doctor", "--project", project)
    return process.communicate(timeout=90)[0]


def test_remember_org_writes_for_every_repository_and_reaches_the_snapshot(flaremo, owner, relay):
    assert "no organisation" in flaremo("remember", "Staging is in Frankfurt", "--org", exits=1).stderr
    organisations.create(owner.person, ORGANISATION)

    written = flaremo.json("remember", "Staging is in Frankfurt", "--org")

    assert (written["fact"]["project"], written["fact"]["level"]) == (ORGANISATION, "observed")
    assert "unknown project" not in flaremo("lens", "--project", BLOG).stdout
    assert "Frankfurt" in flaremo("recall", "staging", "--project", ORGANISATION).stdout
    relay.go_down()
    assert "Frankfurt" in flaremo("lens", "--project", BLOG).stdout


def test_a_machine_keeps_an_organisations_guards_once_and_applies_them_wherever_they_hold(flaremo, owner, relay, home):
    acme = organisations.create(owner.person, ORGANISATION)
    rule = owner.locks("Never force-push", project=ORGANISATION, guards=({"command": "git push --force"},))
    shared_rules.grant_exception(owner.person, rule.pk, owner.scope(BLOG), Claim("Force-pushing drafts is fine"))
    owner.locks("Never publish", guards=({"command": "npm publish"},))
    owner.scope("example.com/acme/plain")
    owner.scope("example.com/bob/new")
    fork = repository(home / "fork", "https://example.com/bob/new")
    git(fork, "remote", "add", "upstream", "https://example.com/acme/new")
    flaremo("guard")
    relay.go_down()

    def action(project):
        return flaremo.json("guard", "test", "git push --force", "--project", project)["action"]

    assert acme.projects.count() == 3
    assert [action(key) for key in (PROJECT, "example.com/acme/plain", "example.com/acme/new", fork)] == ["deny"] * 4
    assert [action(key) for key in (BLOG, "example.com/bob/new")] == [None, None]
    assert flaremo.stored_bytes().count(b"Never force-push") == 1


def test_an_uninvited_colleague_is_told_whom_to_ask_and_nothing_of_strangers(flaremo, owner):
    lead, stranger = Account("lead"), Account("stranger")
    stranger.locks("Never force-push", project=BLOG)
    teams.join(owner.person, teams.invite(lead.person, lead.scope(), "member"))

    assert f"{lead.username} can invite them" in flaremo("lens", "--project", BLOG).stdout
    owner.remembers("The blog is built with Hugo", project=BLOG)
    report = project_check(flaremo, BLOG)

    assert f"{lead.username} can invite them" in flaremo("lens", "--project", BLOG).stdout
    assert f"! project  {BLOG} has none of your team's memory" in report
    assert f"Ask {lead.username} to invite you" in report
    assert stranger.username not in report


def test_a_guest_of_one_project_is_told_that_its_organisations_rules_are_missing(flaremo, owner):
    lead = Account("lead")
    organisations.create(lead.person, ORGANISATION, [lead.scope()])
    teams.join(owner.person, teams.invite(lead.person, lead.scope(), "member"))

    assert f"not given here. {lead.username} can invite" in flaremo("lens", "--project", PROJECT).stdout
    assert f"Ask {lead.username} to invite you to the organisation" in project_check(flaremo, PROJECT)
    assert "not given here" not in lead.lens()


def test_doctor_says_what_keeps_a_members_own_projects_from_the_team(flaremo, owner, relay):
    lead, earlier = Account("lead"), owner.scope()
    owner.scope(BLOG)
    acme = organisations.create(lead.person, ORGANISATION, [lead.scope()])
    teams.join(owner.person, teams.invite(lead.person, acme, "member"))

    assert f"Merge the two at {relay.url}/projects/{earlier.pk}/manage#merge" in project_check(flaremo, PROJECT)
    assert f"! project  {BLOG} is not shared with {ORGANISATION}" in project_check(flaremo, BLOG)
    assert f"✓ project  example.com/acme/new, in {ORGANISATION}" in project_check(flaremo, "example.com/acme/new")


def test_a_branch_sees_the_facts_of_the_one_it_was_cut_from_offline_too(flaremo, relay):
    flaremo.settings["FLAREMO_PROJECT"] = None
    repo = Clone.new(flaremo.work)
    repo.run(f"remote add origin https://{PROJECT}")
    flaremo("remember", ON_MAIN, "--key", "timeout")
    repo.run("switch --create develop")
    repo.commit("client.py")
    flaremo("remember", ON_DEVELOP, "--key", "timeout")

    def timeouts():
        return [line.partition("] ")[2] for line in flaremo("lens").stdout.splitlines() if "timeout" in line]

    repo.run("switch --create feature/x")
    assert timeouts() == [ON_DEVELOP]
    flaremo("remember", ON_FEATURE, "--key", "timeout")
    assert timeouts() == [ON_FEATURE]
    relay.go_down()
    repo.run("switch --create feature/x2")
    assert timeouts() == [ON_FEATURE]
    repo.run("switch --create feature/y develop")
    assert timeouts() == [ON_DEVELOP]
    repo.run("switch --create hotfix main")
    assert timeouts() == [ON_MAIN]


@pytest.mark.parametrize(
    ("commands", "lineage"),
    [
        (["switch --create x"], ["x", "base"]),
        (["branch x", "switch x"], ["x", "base"]),
        (["switch --create x", "switch --create y"], ["y", "x", "base"]),
        (["switch --create x", "switch base"], ["base"]),
        (["switch --create x main"], ["x"]),
        (["switch --create x", "commit --allow-empty -m X", "rebase --onto main base x"], ["x"]),
        (["switch --create x main", "commit --allow-empty -m X", "rebase base"], ["x", "base"]),
        (["switch --create x", "commit --allow-empty -m X", "branch --move base renamed"], ["x", "renamed"]),
    ],
)
def test_which_branches_a_branch_was_cut_from(home, commands, lineage):
    repo = Clone.new(home / "repo")
    repo.run("switch --create base")
    repo.commit("base.py")

    repo.run(*commands)

    assert detect(cwd=repo.folder).lineage == lineage


def test_a_teammates_clone_knows_it_too_though_develop_has_moved_on(home):
    repo = Clone.new(home / "repo")
    for branch, start in (("develop", "main"), ("feature/x", "develop"), ("feature/y", "develop")):
        repo.run(f"switch --create {branch} {start}")
        repo.commit(branch.replace("/", "-"))
    repo.run("switch develop", "commit --allow-empty -m Later", "switch main")
    theirs = repo.clone("theirs")

    theirs.run("switch feature/x")

    assert detect(cwd=theirs.folder).lineage == ["feature/x", "develop"]


def jj_repository(folder, git_target):
    """Laid out as jj 0.40 does it, with a second workspace beside it."""
    (store := folder / ".jj" / "repo" / "store").mkdir(parents=True)
    (store / "git_target").write_text(git_target)
    (second := folder.with_name("second") / ".jj").mkdir(parents=True)
    (second / "repo").write_text(f"../../{folder.name}/.jj/repo")
    return second.parent


def test_a_jj_workspace_without_git_is_its_remotes_project(home):
    second = jj_repository(home / "shop", "git")
    git(store := home / "shop/.jj/repo/store/git", "init", "--bare")
    git(store, "remote", "add", "origin", f"https://{PROJECT}.git")
    (home / "shop" / "src").mkdir()

    for folder in (home / "shop" / "src", second):
        here = detect(cwd=folder)
        assert (here.key, here.path, here.side_branch) == (PROJECT, str(home / "shop"), "")


def test_a_colocated_jj_repository_is_on_no_side_branch(home):
    shop = repository(home / "shop", f"https://{PROJECT}")
    second = jj_repository(shop, "../../../.git")
    git(shop, "switch", "--detach")
    git(shop, "commit", "--allow-empty", "--message=Work")

    for folder in (shop, second):
        here = detect(cwd=folder)
        assert (here.key, here.root, here.side_branch) == (PROJECT, folder, "")


@pytest.mark.parametrize("alias", ["g:", "gh:", "gh://", "gh/"])
def test_an_instead_of_alias_is_resolved(home, alias):
    (home / ".gitconfig").write_text(f'[url "https://example.com/"]\n\tinsteadOf = {alias}\n')

    assert detect(cwd=repository(home / "shop", f"{alias}acme/shop")).key == PROJECT
