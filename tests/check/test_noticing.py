"""A change to a seeded instruction file is noticed unasked. `upkeep` is what a conversation's first hook starts."""

import json

import pytest

from ledger.models import Fact, SeededDocument, State
from tests.cli.support import Command
from tests.support.ledger import PROJECT
from tests.support.stack import wait_for

PUSH = "- Never force-push to a shared branch.\n"
SIZE = "- Always keep pull requests under 400 lines.\n"


@pytest.fixture
def seeded(repo, owner):
    repo.commit("Start", {"AGENTS.md": PUSH + SIZE})
    repo("seed")
    for proposal in cards(owner):
        owner.accepts(proposal)
    repo("guard", str(rule(owner, "force-push").pk), "--command", "git push --force")
    owner.accepts(*cards(owner))
    return repo


def cards(owner):
    return list(Fact.objects.filter(user=owner.user, state=State.PENDING))


def rule(owner, words):
    return Fact.objects.get(user=owner.user, state=State.ACTIVE, content__contains=words)


def noticed(checkout):
    return json.loads(checkout("upkeep", "--json").out)["seeded"]


def test_a_conversations_start_notices_a_deleted_rule_and_its_stop_says_so(seeded, owner, tmp_path, live):
    seeded.commit("Allow it", {"AGENTS.md": SIZE})
    machine = Command(tmp_path / "machine", FLAREMO_URL=live.url, FLAREMO_PAT=owner.token, FLAREMO_PROJECT=PROJECT)
    payload = {"session_id": "one", "cwd": str(seeded.root), "source": "startup"}
    machine("hook", "claude-code", "session-start", input=json.dumps(payload), cwd=seeded.root)
    wait_for(lambda: cards(owner), "the card")
    assert [list(card.challenges.all()) for card in cards(owner)] == [[rule(owner, "force-push")]]
    assert "AGENTS.md no longer says this" in seeded("guard", "test", "git push --force").out


def test_a_reworded_line_is_one_card_about_its_rule_and_is_sent_once(seeded, owner):
    seeded.commit("Raise it", {"AGENTS.md": PUSH + SIZE.replace("400", "600")})
    assert noticed(seeded) == ["AGENTS.md"]
    assert noticed(seeded) == []
    assert [list(card.challenges.all()) for card in cards(owner)] == [[rule(owner, "400")]]
    assert "no longer says" not in seeded("guard").out


def test_only_later_commits_on_the_default_branch_count(seeded, owner):
    behind = seeded.clone("behind")
    seeded.git("switch", "--create", "topic")
    seeded.commit("Try", {"AGENTS.md": SIZE})
    assert noticed(seeded) == []
    seeded.git("branch", "--force", "main")
    assert noticed(seeded) == ["AGENTS.md"]
    assert noticed(behind) == []


def test_a_rule_that_moves_to_a_new_or_imported_file_needs_no_card(seeded, owner):
    (seeded.root / "AGENTS.md").unlink()
    seeded.commit("Move", {"CLAUDE.md": PUSH + "\n@docs/size.md\n", "docs/size.md": SIZE})
    assert sorted(noticed(seeded)) == ["AGENTS.md", "CLAUDE.md", "docs/size.md"]
    assert cards(owner) == []


def test_a_document_seeded_with_no_commit_on_record_goes_by_dates(seeded, owner, monkeypatch):
    SeededDocument.objects.filter(scope=owner.scope()).delete()
    assert noticed(seeded) == []
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z")
    seeded.commit("Allow it", {"AGENTS.md": SIZE})
    assert noticed(seeded) == ["AGENTS.md"]


def test_a_repository_that_was_never_seeded_is_left_alone(repo, owner):
    owner.confirms("Indent with tabs")
    repo.commit("Start", {"AGENTS.md": PUSH})
    assert noticed(repo) == []


def test_sync_leaves_seeded_rules_out_of_the_block(repo, owner):
    repo.write({"AGENTS.md": "## Testing\n\n### Forbidden\n\n- mocks of the **database**\n"})
    repo("seed")
    owner.accepts(*cards(owner))
    repo("sync")
    assert "flaremo:begin" not in (repo.root / "AGENTS.md").read_text()
