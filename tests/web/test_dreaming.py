import re

from ledger.dreaming import overview
from ledger.dreaming.models import Run
from tests.dreaming.support import RULE, send
from tests.web.support import Visitor, furnish, standing, teammate, words


def test_a_run_lists_what_it_read_added_and_skipped(account, web):
    run = furnish(account, "mark").run
    assert re.search("Seed ?Added 1 ?Skipped 1", web.read("/dreaming"))

    page = web.read(f"/dreaming/{run.pk}", outcome="skipped")

    assert "mark.md" in page
    assert "skipped mark" in page
    assert "Progress or a one-off" in page
    assert "20 entries" not in page


def test_a_flagged_pair_goes_when_one_is_deleted_or_both_are_called_true(account, web):
    things = furnish(account, "mark")
    assert "seem to contradict" in web.read("/dreaming")

    deleted = web.act("delete", things.flag.first)
    assert "seem to contradict" not in web.read("/dreaming")
    web.undo(deleted)
    web.send(f"/dreaming/flags/{things.flag.pk}/dismiss")

    assert "seem to contradict" not in web.read("/dreaming")
    assert standing(things.flag.first)[0] == "active"


def test_a_member_sees_no_teammates_run(account):
    things = furnish(account, "mark")
    member = Visitor(things.guest)
    assert member.get(f"/dreaming/{things.run.pk}").status_code == 404
    assert member.send(f"/dreaming/{things.run.pk}/undo").status_code == 404


def test_dream_now_queues_upkeep(account, web):
    account.remembers("A finding.")
    web.send("/dreaming/now")
    assert Run.objects.filter(scope=account.scope(), kind="upkeep").exists()


def test_a_members_dream_now_claims_only_what_it_starts(account, web):
    account.remembers("A finding.")
    member = teammate(account, "member")
    send(account, ("user", RULE), session="the owner's")
    assert "Nothing of yours is waiting" in words(Visitor(member).send("/dreaming/now", project=account.scope().pk))
    assert "Waiting for the conversation to end" in web.read("/dreaming")

    send(member, ("user", RULE), session="their own")
    assert "has started" in words(Visitor(member).send("/dreaming/now", project=account.scope().pk))


def test_a_note_goes_only_to_a_project_that_the_person_chose(account, web):
    assert re.search(r'<select name="project"[^>]* required><option value="">', web.get("/dreaming").text)
    assert "Choose the project" in words(web.send("/dreaming/note", text=RULE))
    assert not Run.objects.exists()
    web.send("/dreaming/note", text=RULE, project=account.scope().pk)
    assert Run.objects.get().scope == account.scope()


def test_model_use_is_shown_against_its_caps(web, monkeypatch):
    assert "You have no reader" in web.read("/dreaming")
    monkeypatch.setattr(
        overview, "model_usage", lambda: overview.ModelUsage("tiny", 3, 3, 1200, 9000, 2, None, "cap_reached")
    )
    page = web.read("/dreaming")
    for expected in ("3 of 3 calls", "1,200 of 9,000 tokens", "cap on the model is reached", "Failed calls: 2"):
        assert expected in page
