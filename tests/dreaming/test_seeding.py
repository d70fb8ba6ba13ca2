from ledger.actions import person
from ledger.dreaming import control, worker
from ledger.dreaming.models import Run
from ledger.models import Fact
from tests.dreaming.support import dream, texts
from tests.support.ledger import PROJECT

ORDERS, CACHE, NEW_CACHE = "Orders live in PostgreSQL.", "The cache is Redis 7.", "The cache is Valkey 8."


def queue(account, **files):
    documents = [{"name": name, "text": "\n\n".join(lines)} for name, lines in files.items()]
    return account.post("/api/v1/seed", {"project": PROJECT, "documents": documents}).json()["id"]


def seed(account, **files):
    run_id = queue(account, **files)
    dream()
    return account.api.get(f"/api/v1/runs/{run_id}").json()


def test_a_document_source_cites_its_file_and_line(account):
    account.post("/api/v1/sources", {"project": PROJECT, "kind": "document", "name": "a.md", "text": f"\n\n{ORDERS}"})
    dream()
    assert list(Fact.objects.get().evidence.values_list("ref", "excerpt")) == [("a.md:3", ORDERS)]


def test_seeding_again_changes_nothing(account):
    seed(account, README=[ORDERS, CACHE])
    before = list(Fact.objects.order_by("pk").values())
    assert seed(account, README=[CACHE, ORDERS])["counts"]["unchanged"] == 2
    assert list(Fact.objects.order_by("pk").values()) == before


def test_an_edit_updates_only_what_changed_and_can_be_undone(account):
    seed(account, README=[ORDERS, CACHE])
    report = seed(account, README=[ORDERS, NEW_CACHE])
    assert [(one["outcome"], one["text"]) for one in report["findings"]] == [("added", NEW_CACHE), ("archived", CACHE)]
    control.undo_run(account.user, Run.objects.get(pk=report["id"]))
    assert texts(account) == [ORDERS, CACHE]
    seed(account, README=[ORDERS, NEW_CACHE])
    assert texts(account) == [ORDERS, NEW_CACHE]


def test_a_removed_statement_stays_if_a_person_an_agent_or_another_file_stands_behind_it(account):
    lines = [ORDERS, CACHE, "Images are served by the CDN."]
    account.remembers(lines[2])
    seed(account, README=lines, AGENTS=[CACHE])
    person.confirm(account.person, [Fact.objects.get(content=ORDERS).pk])
    assert seed(account, README=[])["counts"]["archived"] == 0
    assert texts(account) == sorted(lines)


def test_a_seed_larger_than_the_inbox_arrives_whole_as_one_batch_even_if_interrupted(account):
    queue(account, AGENTS=[f"Never touch module {number}." for number in range(205)])
    assert worker.work(0) and 0 < Fact.objects.count() < 205
    dream()
    assert set(Fact.objects.values_list("state", "batch", "seen_count")) == {("pending", Run.objects.get().batch_id, 1)}
    assert Fact.objects.count() == 205


def test_a_dry_run_stores_nothing(account):
    body = {"project": PROJECT, "dry_run": True, "documents": [{"name": "a.md", "text": ORDERS}]}
    assert [one["text"] for one in account.post("/api/v1/seed", body).json()["findings"]] == [ORDERS]
    assert not Run.objects.exists()
