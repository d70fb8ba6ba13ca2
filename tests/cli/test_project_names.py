"""One repository is one project under any of its names, and lookalikes stay apart."""

import shutil

import pytest

from flaremo_cli.repo.project import detect
from flaremo_cli.repo.ssh import without_alias
from tests.cli.support import git, repository

SHOP, MOVED = "github.com/acme/shop", "github.com/newco/store"
RULE = "Prices are in cents"


@pytest.fixture
def flaremo(flaremo):
    flaremo.settings["FLAREMO_PROJECT"] = None
    return flaremo


def test_a_renamed_remote_keeps_its_rules_guards_snapshot_and_queued_writes(flaremo, owner, relay):
    owner.locks("Never force-push", project=SHOP, guards=({"command": "git push --force"},))
    repository(flaremo.work, f"https://{SHOP}")
    flaremo("lens")
    flaremo("guard")

    git(flaremo.work, "remote", "set-url", "origin", "git@github.com:newco/store.git")

    relay.go_down()
    assert "Never force-push" in flaremo("lens").stdout
    assert flaremo.json("guard", "test", "git push --force")["action"] == "deny"
    flaremo("remember", RULE, exits=3)
    relay.come_back()
    text = flaremo("lens").stdout
    assert "Never force-push" in text
    assert RULE in text
    assert "unknown project" not in text
    # Clients that send only the key, on any machine, now find it too.
    assert owner.lens(MOVED) == owner.lens(SHOP)


def test_a_fork_and_an_ssh_alias_are_the_same_project(flaremo, owner, tmp_path):
    owner.locks(RULE, project=SHOP)
    fork = repository(tmp_path / "fork", "https://github.com/me/shop")
    git(fork, "remote", "add", "upstream", f"https://{SHOP}.git")
    (ssh := tmp_path / "home" / ".ssh").mkdir(parents=True)
    (ssh / "config").write_text("Host work\n  HostName github.com\n")

    for folder in (fork, repository(tmp_path / "aliased", "git@work:acme/shop.git")):
        assert RULE in flaremo("lens", cwd=folder).stdout
        assert flaremo.json("remember", f"The {folder.name} clone builds", cwd=folder)["fact"]["project"] == SHOP


def test_a_submodule_sees_its_own_memory_and_the_superprojects(flaremo, owner, relay, tmp_path):
    outer, library = repository(tmp_path / "outer", f"https://{SHOP}"), repository(tmp_path / "library")
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor")
    owner.locks("Vendored headers are generated", project=SHOP, guards=({"edit": "vendor/*.h"}, {"edit": "src/**"}))
    inner = outer / "vendor"

    assert flaremo.json("remember", "The library is C99", cwd=inner)["fact"]["project"] == str(library)

    flaremo("lens", cwd=inner)
    verdicts = [flaremo.json("guard", "test", "--edit", name, cwd=inner)["action"] for name in ("a.h", "src/a.c")]
    assert verdicts == ["deny", None]
    relay.go_down()
    text = flaremo("lens", cwd=inner).stdout
    assert "Vendored headers" in text
    assert "C99" in text
    assert "C99" not in owner.lens(SHOP)
    assert not detect(cwd=repository(outer / "unrelated")).within


def test_a_subfolder_without_git_sees_the_folder_above_but_not_the_home_folder(flaremo, owner, tmp_path):
    notes = tmp_path / "home" / "notes"
    (notes / "2026").mkdir(parents=True)
    for folder, text in ((notes, RULE), (notes.parent, "The home folder is tidy"), (tmp_path, "All is above")):
        owner.locks(text, project=str(folder))

    text = flaremo("lens", cwd=notes / "2026").stdout

    assert text.count("- 📌") == 1
    assert RULE in text
    assert "unknown project" not in text


def test_a_copy_of_a_template_stays_apart_until_it_is_linked_by_hand(flaremo, owner, tmp_path):
    owner.locks(RULE, project=SHOP)
    store = repository(tmp_path / "store", f"https://{SHOP}")
    flaremo("lens", cwd=store)
    git(store, "remote", "set-url", "origin", f"https://{MOVED}")
    flaremo("remember", "The store opens at nine", cwd=store)

    apart = flaremo("lens", cwd=store).stdout
    assert RULE not in apart
    assert f"`flaremo link {SHOP}`" in apart

    flaremo("link", "shop", cwd=store)
    linked = flaremo("lens", cwd=store).stdout
    assert RULE in linked
    assert "opens at nine" in linked
    assert "flaremo link" not in linked
    assert flaremo.json("remember", "The cache is Redis", cwd=store)["fact"]["project"] == SHOP

    flaremo("link", "--undo", cwd=store)
    assert RULE not in flaremo("lens", cwd=store).stdout
    assert "No project" in flaremo("link", "nowhere", cwd=store, exits=1).stderr


def test_a_fresh_clone_is_told_of_its_likely_project_and_a_namesake_is_not(flaremo, owner, tmp_path):
    owner.locks(RULE, project=SHOP)
    flaremo("lens", cwd=repository(tmp_path / "old", f"https://{SHOP}"))
    git(tmp_path, "clone", "old", "new")
    git(tmp_path / "new", "remote", "set-url", "origin", f"https://{MOVED}")
    namesake = repository(tmp_path / "namesake", "https://github.com/stranger/shop")
    git(namesake, "commit", "--amend", "--allow-empty", "--message=Another start")

    assert flaremo.json("lens", cwd=tmp_path / "new")["likely_projects"] == [SHOP]
    assert flaremo.json("lens", cwd=namesake)["likely_projects"] == []


def test_all_projects_are_searched_online_and_offline(flaremo, owner, relay):
    for key, size in ((SHOP, 5), (MOVED, 9)):
        owner.remembers(f"The connection pool holds {size}", "pool", project=key)
        flaremo("lens", "--project", key)
    for switch in (relay.come_back, relay.go_down):
        switch()
        hits = flaremo.json("recall", "connection pool", "--all-projects")["results"]
        assert sorted(hit["project"] for hit in hits) == [SHOP, MOVED]


def test_earlier_remotes_belong_to_one_clone(tmp_path):
    folder = repository(tmp_path / "code", f"https://{SHOP}")
    detect(cwd=folder).read_params()
    git(folder, "remote", "remove", "origin")
    detect(cwd=folder).read_params()
    git(folder, "remote", "add", "origin", f"https://{MOVED}")
    assert detect(cwd=folder).read_params()["project_also"] == SHOP

    shutil.rmtree(folder)
    git(repository(folder, "https://github.com/me/blog"), "remote", "add", "upstream", "https://github.com/x/starter")
    params = detect(cwd=folder).read_params()
    assert "project_also" not in params
    assert params["project_near"] == "github.com/x/starter"


@pytest.mark.parametrize(
    ("url", "resolved"),
    [
        ("work:acme/shop", "git@github.com:acme/shop"),
        ("ssh://git@work:22/acme/shop", "ssh://github.com:22/acme/shop"),
        ("git@lab-1:acme/shop", "git@lab-1.example.com:acme/shop"),
        ("git@lab-2:acme/shop", "git@lab-2:acme/shop"),
        ("https://work/acme/shop", "https://work/acme/shop"),
    ],
)
def test_an_ssh_alias_is_read_as_ssh_reads_it(tmp_path, monkeypatch, url, resolved):
    monkeypatch.setenv("HOME", str(tmp_path))
    (more := tmp_path / ".ssh" / "more").mkdir(parents=True)
    (more / "work").write_bytes(b'\xef\xbb\xbfHOST home work # both\r\n\thostname="github.com"\r\n')
    (tmp_path / ".ssh" / "config").write_text("Include more/*\nHost lab-* !lab-2 work\n HostName %h.example.com\n")

    assert without_alias(url) == resolved
