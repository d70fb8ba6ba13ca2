import os

import pytest

from flaremo_cli.repo.project import detect
from tests.cli.support import git, repository

SHOP = "github.com/acme/shop"


def test_same_named_folders_and_chinese_folders_are_four_projects(flaremo, tmp_path):
    folders = [
        repository(tmp_path / "office" / "app", "https://github.com/work/app.git"),
        repository(tmp_path / "personal" / "app", "https://github.com/me/app.git"),
        repository(tmp_path / "项目甲"),
        repository(tmp_path / "项目乙"),
    ]
    for number, folder in enumerate(folders):
        flaremo("remember", f"The port is 800{number}", "--key", "port", cwd=folder, FLAREMO_PROJECT=None)

    for number, folder in enumerate(folders):
        lens = flaremo("lens", cwd=folder, FLAREMO_PROJECT=None).stdout
        assert f"800{number}" in lens
        assert lens.count("The port is") == 1


def test_a_worktree_a_subfolder_and_an_ssh_clone_are_one_project(flaremo, tmp_path):
    main = repository(tmp_path / "shop", "https://github.com/acme/shop.git")
    git(main, "worktree", "add", "-b", "feature/cart", tmp_path / "linked")
    (main / "src").mkdir()
    clone = repository(tmp_path / "elsewhere", "git@github.com:acme/shop.git")

    fact = flaremo.json("remember", "Prices are in cents", cwd=tmp_path / "linked", FLAREMO_PROJECT=None)["fact"]

    assert (fact["project"], fact["branch"]) == (SHOP, "feature/cart")
    for folder in (main / "src", clone):
        assert "Prices are in cents" in flaremo("lens", cwd=folder, FLAREMO_PROJECT=None).stdout


def test_adding_a_remote_hides_nothing_online_or_offline(flaremo, relay):
    repository(flaremo.work)
    flaremo.settings["FLAREMO_PROJECT"] = None
    flaremo("remember", "Prices are in cents")
    flaremo("lens")

    git(flaremo.work, "remote", "add", "origin", "git@github.com:acme/shop.git")

    relay.go_down()
    assert "Prices are in cents" in flaremo("lens").stdout
    relay.come_back()
    lens = flaremo.json("lens")
    assert lens["project"] == SHOP
    assert "Prices are in cents" in lens["text"]


def test_origin_comes_first_and_its_credentials_are_dropped(tmp_path):
    git(repository(tmp_path), "remote", "add", "fork", "https://github.com/me/shop")
    assert detect(cwd=tmp_path).key == "github.com/me/shop"

    git(tmp_path, "remote", "add", "origin", f"https://me:{'s3' * 8}@github.com/acme/shop.git")
    assert detect(cwd=tmp_path).key == SHOP


@pytest.mark.parametrize(
    "config",
    [
        '[Remote "origin"]\r\n\tURL=git@github.com:acme/shop.git\r\n',
        '[remote "origin"]\n\turl = "git@github.com:acme/shop.git" ; moved here\n',
        "[include]\n\tpath = more\n",
        '[url "https://github.com/"]\n\tinsteadOf = gh:\n[remote "origin"]\n\turl = gh:acme/shop\n',
    ],
)
def test_the_remote_is_found_however_the_config_is_written(tmp_path, config):
    repository(tmp_path)
    (tmp_path / ".git" / "more").write_text('[remote "origin"]\nurl = https://github.com/acme/shop\n')
    with open(tmp_path / ".git" / "config", "a") as file:
        file.write(config)

    assert detect(cwd=tmp_path).key == SHOP


def test_an_ordinary_repository_needs_no_git_program(tmp_path, monkeypatch):
    repository(tmp_path, "git@github.com:acme/shop.git")
    monkeypatch.setenv("PATH", "")

    branches = {"branch": "main", "default_branch": "main"}
    assert detect(cwd=tmp_path).write_fields() == {"project": SHOP, "project_path": str(tmp_path), **branches}


def test_worktrees_and_links_share_a_project_that_has_no_remote(tmp_path):
    main = repository(tmp_path / "main")
    git(main, "worktree", "add", "--detach", tmp_path / "linked")
    (tmp_path / "shortcut").symlink_to(main)

    assert detect(cwd=tmp_path / "linked").key == detect(cwd=tmp_path / "shortcut").key == str(main)


def test_a_submodule_has_its_own_key(tmp_path):
    outer, library = repository(tmp_path / "outer", f"https://{SHOP}"), repository(tmp_path / "library")
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor")

    assert detect(cwd=outer / "vendor").key == str(library)


def test_a_dotfiles_repository_does_not_claim_the_folders_below_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(repository(tmp_path, "git@github.com:me/dotfiles.git")))
    (tmp_path / "notes").mkdir()

    assert detect(cwd=tmp_path / "notes").key == str(tmp_path / "notes")
    assert detect(cwd=tmp_path).key == "github.com/me/dotfiles"


def test_a_project_can_be_given_by_folder_address_or_name(tmp_path):
    repository(tmp_path / "shop", f"https://{SHOP}")

    assert detect("./shop", tmp_path).key == detect("git@github.com:acme/shop.git", tmp_path).key == SHOP
    assert detect("shop", tmp_path).read_params() == {"project": "shop"}


def test_folders_whose_names_are_not_utf8_stay_apart(tmp_path):
    folders = [tmp_path / os.fsdecode(name.encode("gbk")) for name in ("甲", "乙")]
    for folder in folders:
        folder.mkdir()

    assert len({detect(cwd=folder).key.encode() for folder in folders}) == 2
