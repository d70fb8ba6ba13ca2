import json

import pytest

from ledger.errors import Invalid
from ledger.models import Episode
from ledger.transfer.formats import files
from tests.support.ledger import PROJECT, Account
from tests.transfer.helpers import dump, facts_of, fake_token, history, in_force, load, remarks

JAN, FEB, MAR, APR = (f"2025-0{month}-01T08:00:00.000Z" for month in range(1, 5))


def memory(name, content=None, **fields):
    """A row with only the fields that are never missing."""
    return {
        "name": f"memories/{name}",
        "content": content or f"Fact {name}",
        "type": "semantic",
        "kind": "fact",
        "scope_type": "project",
        "scope_key": PROJECT,
        "verification": "observed",
        "status": "active",
        "needs_review": False,
        "created_by_type": "agent",
        "source_agent": "codex",
        "valid_from": JAN,
    } | fields


def about(name, **fields):
    return {"memory_id": f"memories/{name}", **fields}


def bundle(*memories, version=6, **arrays):
    document = {"version": version, "exported_at": APR, "memos": [], "memories": memories}
    return json.dumps(document | {f"memory_{name}": rows for name, rows in arrays.items()}, indent=1).encode()


@pytest.mark.parametrize("version", [4, 5, 6])
def test_a_chain_arrives_with_its_levels_dates_and_evidence(account, version):
    data = bundle(
        memory(
            "m1",
            "测试库使用 SQLite",
            fact_key="db.test-engine",
            status="superseded",
            valid_to=FEB,
            superseded_by_id="memories/m2",
        ),
        memory(
            "m2",
            "测试库使用 PostgreSQL",
            fact_key="db.test-engine",
            verification="locked",
            created_by_type="user",
            valid_from=FEB,
        ),
        version=version,
        evidence=[about("m1", source_type="session", source_id="s-42", excerpt=None)],
        resource_links=[about("m2", resource_type="github", resource_ref="https://example.org/adr/7")],
        events=[about("m1", event_type="superseded", actor_type="user", created_at=FEB)],
    )

    load(account, data)

    old, new = facts_of(account).order_by("valid_from")
    assert history(account, "db.test_engine") == [
        ("测试库使用 SQLite", "superseded"),
        ("测试库使用 PostgreSQL", "active"),
    ]
    assert in_force(account, "2025-01-15") == [("测试库使用 SQLite", "observed")]
    assert (old.agent, old.superseded_by, new.agent, new.supersedes, new.level) == ("codex", new, "", old, "locked")
    assert [(e.kind, e.ref) for fact in (old, new) for e in fact.evidence.all()] == [
        ("conversation", "s-42"),
        ("url", "https://example.org/adr/7"),
    ]
    assert load(account, data).added == 0
    load(other := Account(), dump(account))
    assert other.lens() == account.lens()


@pytest.mark.parametrize(
    ("fields", "state", "level"),
    [
        ({"verification": "locked"}, "active", "locked"),
        ({"verification": "confirmed", "needs_review": True}, "active", "confirmed"),
        ({"needs_review": True, "review_reason": "evidence_stale"}, "pending", "inferred"),
        ({"verification": "inferred"}, "pending", "inferred"),
        ({"status": "disputed"}, "pending", "inferred"),
        ({"status": "archived", "needs_review": True}, "archived", "observed"),
        ({"status": "archived", "verification": "inferred", "rejected_at": FEB}, "rejected", "inferred"),
        ({"status": "deleted"}, "deleted", "observed"),
        ({"status": "superseded"}, "archived", "observed"),
        ({"status": "superseded", "superseded_by_id": "memories/gone"}, "archived", "observed"),
        ({"status": "superseded", "superseded_by_id": "memories/m"}, "archived", "observed"),
        ({"status": "archived", "valid_from": MAR, "valid_to": JAN}, "archived", "observed"),
        ({"expires_at": FEB}, "archived", "observed"),
        ({"expires_at": "2999-01-01"}, "active", "observed"),
        ({"valid_from": "2999-01-01"}, "pending", "inferred"),
        ({"valid_from": "soon", "valid_to": 12, "created_at": "2025-01-01"}, "active", "observed"),
        ({"valid_from": None, "tags": None, "fact_key": None}, "active", "observed"),
    ],
    ids=str,
)
def test_every_odd_row_gets_a_sound_standing(account, fields, state, level):
    load(account, bundle(memory("m", **fields)))

    assert list(facts_of(account).values_list("state", "level")) == [(state, level)]


def test_scopes_never_widen(account):
    report = load(
        account,
        bundle(
            memory("g", scope_type="global"),
            memory("p", scope_key=None),
            memory("a", scope_type="agent", scope_key="agent:codex"),
        ),
    )

    assert report.projects == {"": 1, "unfiled": 1, "agent:codex": 1}
    assert in_force(account) == [("Fact g", "observed")]


def test_a_superseded_row_without_an_end_gives_way_to_the_next_holder_of_its_key(account):
    load(
        account,
        bundle(
            memory("new", fact_key="deploy_Target", valid_from=MAR),
            memory("old", fact_key="deploy-target", status="superseded", updated_at=APR),
        ),
    )

    assert history(account, "deploy target") == [("Fact old", "superseded"), ("Fact new", "active")]
    assert in_force(account, "2025-02-15") == [("Fact old", "observed")]
    assert in_force(account, "2025-03-15") == [("Fact new", "observed")]


def test_two_spellings_of_a_key_never_cost_a_persons_rule(account):
    rows = memory("rule", fact_key="a-b", verification="locked"), memory("later", fact_key="a_b", valid_from=FEB)

    report = load(account, bundle(*rows))

    assert in_force(account) == [("Fact rule", "locked")]
    assert (report.pending, list(remarks(report))) == (1, ["conflict"])


def test_edits_become_versions_and_events_give_the_level_at_each_time(account):
    load(
        account,
        bundle(
            memory("m", "Port 82", fact_key="port", verification="locked"),
            revisions=[
                about("m", content="Port 81", metadata_snapshot={"milestone": True}, created_at=MAR),
                about("m", content="Port 80", metadata_snapshot={"verification": "observed"}, created_at=FEB),
            ],
            events=[
                about("m", event_type="locked", created_at=APR),
                about("m", event_type="confirmed", created_at=FEB),
            ],
        ),
    )

    assert [in_force(account, f"2025-0{month}-15") for month in range(1, 5)] == [
        [("Port 80", "observed")],
        [("Port 81", "confirmed")],
        [("Port 82", "confirmed")],
        [("Port 82", "locked")],
    ]


def test_a_proposal_still_challenges_its_rule_and_a_rejection_still_binds(account):
    load(
        account,
        bundle(
            memory("rule", verification="locked"),
            memory("doubt", verification="inferred", needs_review=True, review_reason="contradicts"),
            memory("no", status="archived", review_reason="rejected", rejected_at="2999-01-01"),
            relations=[about("doubt", related_memory_id="memories/rule", type="contradicts")],
        ),
    )

    assert [rule.content for rule in account.card(facts_of(account).get(state="pending")).retires] == ["Fact rule"]
    assert account.remembers("Fact no").reason == "rejected_before"


def test_a_checkpoints_summary_becomes_an_episode_that_its_items_cite(account):
    rows = memory("e", "Moved the queue", type="episodic", kind="event"), memory("item")

    load(account, bundle(*rows, evidence=[about("item", source_type="session", source_id="memories/e")]))

    assert in_force(account) == [("Fact item", "observed")]
    assert Episode.objects.get(citations__fact__content="Fact item").summary == "Moved the queue"


def test_secrets_that_its_gate_missed_are_left_out_and_the_chain_closes_over_them(account):
    data = bundle(
        memory("a", status="superseded", superseded_by_id="memories/b"),
        memory("b", f"The token is {fake_token()}", status="superseded", superseded_by_id="memories/c"),
        memory("c", valid_from=MAR),
        evidence=[about("c", source_id="s", excerpt=fake_token()), about("nobody", source_id="s")],
    )

    report = load(account, data)

    assert facts_of(account).get(content="Fact a").superseded_by.content == "Fact c"
    assert fake_token().encode() not in dump(account)
    assert b'"memories/b"' in data.splitlines()[remarks(report)["credential"][0]]
    assert (len(remarks(report)["credential"]), len(remarks(report)["orphan"])) == (2, 1)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (bundle(version=8), "Line 2: This bundle has version 8"),
        (json.dumps({"version": 7, "exported_at": APR, "memos": [{"content": "A memo"}]}).encode(), "no memories"),
        (bundle(version=2), "no memories"),
        (bundle(memory("m", verification="sacred")), "Line 6: “verification” is “sacred”"),
        (bundle(memory("m", "x" * 4001)), "Line 6: memories/m: The content has 4,001"),
        (bundle(memory("m"), memory("m", "Another")), "Two memories are named"),
        (bundle(memory("m"))[:-3], "the file ends too soon"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_bundle_is_refused_at_its_line(data, complaint):
    with pytest.raises(Invalid, match=complaint):
        files.read(data)
