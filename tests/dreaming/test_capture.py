import secrets
from datetime import UTC, datetime, timedelta

import pytest
from django.core import serializers
from django.utils import timezone

from ledger.actions import erasure, projects, verdicts
from ledger.dreaming import control, conversations, health, overview, upkeep, worker
from ledger.dreaming.extract.local import LocalExtractor
from ledger.dreaming.models import Finding, Run, Source
from ledger.errors import Invalid, NotFound
from ledger.models import Evidence, Fact
from tests.dreaming.support import PITFALL, RULE, converse, dream, send, texts
from tests.support.ledger import PROJECT, Account

# A turn from which PITFALL is kept with no reader.
REMEMBER = ("user", f"Remember: {PITFALL}")


def stored():
    return "".join(
        serializers.serialize("json", model.objects.all()) for model in (Source, Finding, Run, Fact, Evidence)
    )


def test_a_fact_keeps_its_time_and_cites_its_conversation(account):
    turns = [("assistant", "running tests now"), ("user", "From now on, maybe run them less."), REMEMBER]
    run = converse(account, *turns, observed_at="2026-03-01T10:00:00Z", agent="codex", session="s1")

    fact = Fact.objects.get()
    assert (fact.content, fact.level, fact.agent) == (PITFALL, "observed", "dreaming")
    assert fact.observed_at == datetime(2026, 3, 1, 10, tzinfo=UTC)
    assert list(fact.evidence.values_list("kind", "ref", "excerpt")) == [("conversation", "codex s1", REMEMBER[1])]
    [summary] = overview.summarise([run])
    assert (summary.added, summary.skipped, health.backlog()) == (1, 1, 0)
    assert [source.extractor for source in overview.sources(summary.run)] == ["local"]


def test_an_order_waits_in_the_inbox(account):
    converse(account, ("user", RULE))
    assert list(Fact.objects.values_list("state", "reason")) == [("pending", "directive")]


def test_our_own_output_ten_times_adds_nothing_and_raises_nothing(account):
    account.locks(RULE)
    account.remembers(PITFALL)
    before = list(Fact.objects.order_by("pk").values())
    recalled = f"【FlareMo 召回】\n- 👀 {PITFALL}\n  evidence: {PITFALL}\n【FlareMo 召回结束】"
    for number in range(10):
        converse(account, ("user", account.lens()), ("assistant", recalled), session=f"a{number}")
        converse(
            account,
            ("assistant", "Note that the vendor SDK silently drops events larger than 32 KB."),
            session=f"b{number}",
        )
    assert list(Fact.objects.order_by("pk").values()) == before


def test_a_rejected_proposal_does_not_come_back(account):
    converse(account, ("user", RULE), session="one")
    verdicts.reject(account.person, [Fact.objects.get().pk])
    run = converse(account, ("user", f"Again: {RULE}"), session="two")
    assert texts(account, "pending") == []
    assert run.findings.get().reason == "rejected_before"


def test_credentials_and_tool_output_are_never_stored(account):
    secret = "ghp_" + secrets.token_hex(18)
    converse(account, ("user", f"export API_TOKEN={secret}\n{RULE}"), ("tool", "tool-output"), session=secret)
    assert secret not in stored()
    assert "tool-output" not in stored()
    assert texts(account, "pending") == [RULE]


def test_a_resent_source_is_read_once(account):
    assert converse(account, ("user", RULE)) == converse(account, ("user", RULE))
    assert (Source.objects.count(), Fact.objects.get().seen_count) == (1, 1)


@pytest.mark.parametrize(
    "said",
    ["<private>We never use the flamingo vendor.</private>", "Off the record, don't save this: we never use flamingo."],
)
def test_private_text_and_the_reply_to_it_are_neither_stored_nor_shown_to_a_model(account, chat, said):
    converse(account, ("user", said), ("assistant", "Understood, no flamingo."), ("user", RULE))
    assert "flamingo" not in stored() + str(chat.requests)
    assert texts(account, "pending") == [RULE]


def test_pieces_of_a_session_are_one_run(account):
    first = converse(account, ("user", "Some events are missing."), session="s")
    assert converse(account, REMEMBER, session="s") == first


@pytest.mark.parametrize(("said", "archived"), [("Scratch that.", [PITFALL]), ("Never mind, carry on", [])])
def test_only_an_express_withdrawal_in_the_next_piece_archives_a_fact(account, said, archived):
    converse(account, REMEMBER, session="s")
    converse(account, ("user", said), session="s")
    assert texts(account, "archived") == archived


def test_a_long_conversation_is_read_to_its_end(account):
    filler = [("assistant", "Running the tests again. " * 100)] * 12
    converse(account, *filler, REMEMBER)
    assert texts(account) == [PITFALL]


def test_a_checkpoint_is_learned_from_but_not_its_own_items(account):
    item = "Gradle keeps the old JAVA_HOME until its daemon is stopped, so upgrades silently have no effect."
    account.post(
        "/api/v1/checkpoints", {"project": PROJECT, "summary": f"Fixed it.\n\n{PITFALL}\n\n{item}", "items": [item]}
    )
    dream()
    assert list(Fact.objects.order_by("created_at").values_list("content", "seen_count")) == [(item, 1), (PITFALL, 1)]
    assert Fact.objects.get(content=PITFALL).evidence.get().episode is not None


def test_a_pasted_note_yields_plain_facts_too(account):
    control.add_note(
        account.user, account.scope(), "Staging runs on Postgres 16. 构建缓存放在 /var/cache。Running tests now."
    )
    dream()
    assert texts(account) == ["Staging runs on Postgres 16.", "构建缓存放在 /var/cache。"]
    with pytest.raises(Invalid, match="empty"):
        control.add_note(account.user, account.scope(), " ")
    with pytest.raises(Invalid, match="private"):
        control.add_note(account.user, account.scope(), "<private>Staging is in Ohio.</private>")


def test_of_meeting_notes_only_what_lasts_is_kept(account):
    lasting = ["Invoices are generated by the billing service.", "The staging database is reset every Sunday."]
    note = f"""# Payments sync, 9 June
Attendees: Ida, Joon, Marta

- {lasting[0]}
- Joon is on holiday tomorrow.
[10:04] Marta: {lasting[1]}
[10:06] lol ok
"""
    control.add_note(account.user, account.scope(), note)
    dream()
    assert texts(account) == lasting


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"kind": "video"}, "kind"),
        ({"kind": "conversation"}, "turns"),
        ({"kind": "conversation", "turns": [{"role": "user"}]}, "text"),
        ({"kind": "conversation", "turns": ["hello"]}, "turns"),
        ({"kind": "document", "text": "x"}, "name"),
    ],
)
def test_a_malformed_source_is_refused_with_its_cause(account, body, cause):
    reply = account.post("/api/v1/sources", {"project": PROJECT, **body})
    assert reply.status_code == 400
    assert cause in reply.json()["error"]["message"]


def test_a_source_that_keeps_failing_is_set_aside_and_dream_now_retries_it(account, monkeypatch):
    run = send(account, REMEMBER)
    with monkeypatch.context() as broken:
        broken.setattr(LocalExtractor, "extract", lambda *_: 1 / 0)
        for _ in range(worker.MAX_ATTEMPTS + 1):
            Source.objects.update(not_before=timezone.now())
            dream()
    [summary] = overview.summarise([run])
    assert (summary.failed, summary.problem, health.backlog()) == (1, "crashed", 0)
    control.dream_now(account.user)
    dream()
    assert texts(account) == [PITFALL]


def test_undo_archives_what_a_run_made_and_spares_what_was_confirmed(account):
    run = converse(account, REMEMBER, ("user", RULE))
    account.accepts(Fact.objects.get(content=RULE))
    assert control.undo_run(account.user, run) == control.Undone(reverted=1, spared=1)
    assert (texts(account), texts(account, "archived")) == ([RULE], [PITFALL])
    assert control.undo_run(account.user, run) == control.Undone(0, 0)


def test_undo_spares_a_fact_that_an_agent_has_since_stated(account):
    run = converse(account, REMEMBER, ("user", RULE))
    account.remembers(PITFALL)
    assert control.undo_run(account.user, run) == control.Undone(reverted=1, spared=1)
    assert (texts(account), texts(account, "archived")) == ([PITFALL], [RULE])


def test_a_run_undone_while_it_is_being_read_writes_nothing(account, monkeypatch):
    run = send(account, REMEMBER)
    vet = conversations.vetting.vet
    monkeypatch.setattr(
        conversations.vetting, "vet", lambda *given: control.undo_run(account.user, run) and vet(*given)
    )
    dream()
    assert (Fact.objects.count(), Source.objects.get().state) == (0, "cancelled")


def test_a_stranger_can_neither_see_nor_undo_a_run(account):
    run, stranger = converse(account, REMEMBER), Account()
    assert not overview.runs(stranger.user)
    assert stranger.api.get(f"/api/v1/runs/{run.pk}").status_code == 404
    with pytest.raises(NotFound):
        control.undo_run(stranger.user, run)


def test_erasure_reaches_sources_and_run_records(account):
    converse(account, ("user", f"Also, remember: **{PITFALL}**"), session="origin")
    converse(account, REMEMBER, session="echo")
    send(account, ("user", f"Hm.\n{PITFALL}"), session="waiting")
    erasure.erase(account.person, [Fact.objects.get().pk])
    dream()
    assert "32 KB" not in stored()


def test_raw_sources_expire_and_cited_excerpts_stay(account):
    converse(account, ("assistant", "Running the flamingo suite now."), REMEMBER)
    upkeep.expire_sources()
    assert "flamingo" in stored()
    Source.objects.update(created_at=timezone.now() - timedelta(days=31))
    upkeep.expire_sources()
    assert "flamingo" not in stored()
    assert Evidence.objects.get().excerpt == REMEMBER[1]


def test_waiting_sources_follow_a_merge_and_go_with_their_project(account):
    send(account, REMEMBER)
    target = account.scope("example.com/acme/other")
    projects.merge(account.person, account.scope(), target)
    dream()
    assert Fact.objects.get().scope == target
    projects.remove(account.person, target)
    assert not Source.objects.exists()
