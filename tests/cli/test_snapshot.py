import json
import os
import sys
import time

import pytest

from flaremo_cli.remote.snapshot.search import search
from ledger.actions import erasure, person
from tests.cli.support import NO_MEMORY, OFFLINE, failing, finish, forward, never_answer, only_when
from tests.support.ledger import PROJECT, Account
from tests.support.stack import wait_for

OTHER = "example.com/acme/Billing"


def snapshot_file(flaremo):
    [path] = flaremo.home.glob("snapshots/*/*.jsonl")
    return path


def is_snapshot(request):
    return "/snapshot" in request.path


def test_offline_reads_answer_from_the_snapshot_and_show_its_age(flaremo, owner, relay):
    owner.locks("主库是 PostgreSQL", "db.engine")
    owner.confirms("The default port is 80", "port", project="")
    owner.confirms("The port is 8080", "port")
    owner.remembers("数据库迁移脚本放在 migrations 目录")
    online = flaremo("lens")
    os.utime(snapshot_file(flaremo), (time.time() - 7300,) * 2)
    relay.go_down()

    lens, recall, status = flaremo("lens"), flaremo("recall", "数据库迁移规范"), flaremo("status")

    assert online.stderr == ""
    assert lens.stdout == online.stdout
    assert "default port" not in lens.stdout
    assert "👀 数据库迁移脚本放在 migrations 目录" in recall.stdout
    assert "📌 locked 1" in status.stdout
    assert all(done.stderr.startswith(OFFLINE) and "2 hours ago" in done.stderr for done in (lens, recall, status))
    assert flaremo.json("lens")["offline"] is True


def test_the_snapshot_holds_facts_that_the_lens_left_out_and_ones_just_written(flaremo, owner, relay):
    owner.remembers("The nightly export is slow because " + "of many joins, " * 40)
    assert "nightly" not in flaremo("lens", "--max-chars", "500").stdout
    flaremo("remember", "The cache is Redis")
    relay.go_down()

    printed = flaremo("recall", "nightly", "redis").stdout

    assert "nightly export" in printed
    assert "The cache is Redis" in printed


def test_what_the_snapshot_cannot_answer_exits_3(flaremo, owner, relay):
    owner.confirms("Invoices are numbered by year", project=OTHER)
    flaremo("lens")
    flaremo("lens", "--project", OTHER)
    relay.go_down()

    assert "numbered by year" in flaremo("recall", "invoice", "--from-scope", "billing").stdout
    for command in ("recall x --as-of 2026-09-01", "recall x --from-scope web", "history k", "lens --project web"):
        done = flaremo(*command.split(), exits=3)
        assert NO_MEMORY in done.stderr
        assert OFFLINE not in done.stderr


def test_a_snapshot_serves_only_its_own_server_and_account(flaremo, owner, relay, mock):
    owner.locks("A private rule")
    stranger = Account().token
    flaremo("lens")
    flaremo("status", FLAREMO_PAT=stranger)
    relay.go_down()

    for elsewhere in ({"FLAREMO_PAT": stranger}, {"FLAREMO_PAT": "never-seen"}, {"FLAREMO_URL": mock.url}):
        assert flaremo("lens", exits=3, **elsewhere).stdout == ""


def test_only_changes_are_fetched(flaremo, owner, relay):
    owner.confirms("The first rule")
    flaremo("lens")
    flaremo("lens")
    assert len(relay.seen("/snapshot")) == 1

    owner.confirms("The second rule")
    flaremo("lens")

    _, delta, _ = relay.seen("/snapshot")[1].ask_upstream()
    assert [fact["content"] for fact in json.loads(delta)["facts"]] == ["The second rule"]
    assert b"The first rule" in flaremo.stored_bytes()
    assert b"The second rule" in flaremo.stored_bytes()


def test_deleted_and_erased_text_leaves_every_snapshot(flaremo, owner):
    deleted, erased = owner.confirms("A passing remark"), owner.confirms("A home address", project="")
    flaremo("lens")
    flaremo("lens", "--project", OTHER)
    assert flaremo.stored_bytes().count(b"A home address") == 2

    person.delete(owner.person, [deleted.pk])
    erasure.erase(owner.person, [erased.pk])
    flaremo("lens")

    assert b"A passing remark" not in flaremo.stored_bytes()
    wait_for(lambda: b"A home address" not in flaremo.stored_bytes(), "the other project's snapshot to be swept")


@pytest.mark.parametrize("fault", [never_answer, failing(500, "server_error")], ids=["hangs", "fails"])
def test_a_snapshot_that_cannot_be_fetched_costs_the_lens_nothing(flaremo, owner, relay, fault):
    owner.locks("Releases are cut on Tuesdays")
    relay.behaviour = only_when(is_snapshot, fault)

    online = flaremo("lens")
    relay.go_down()

    assert online.stderr == ""
    assert "Tuesdays" in online.stdout
    assert flaremo("lens").stdout == online.stdout


def test_an_unwritable_home_costs_the_lens_nothing_and_a_lost_write_is_not_called_queued(flaremo, relay):
    (flaremo.work / "file").touch()
    flaremo.settings["FLAREMO_HOME"] = flaremo.work / "file" / "home"

    assert flaremo("lens").stderr == ""
    flaremo("remember", "The cache is Redis")
    relay.go_down()
    assert "Not saved" in flaremo("remember", "The queue is Kafka", exits=1).stderr


def test_a_large_snapshot_downloads_behind_the_lens(flaremo, owner, relay):
    owner.remembers("The cache is Redis")
    one_is_large = (
        "import runpy, flaremo_cli.remote.snapshot.sync as s; s.INLINE_FACTS = 0; runpy.run_module('flaremo_cli')"
    )
    lens_has_returned = []
    relay.behaviour = only_when(is_snapshot, lambda request: wait_for(lambda: lens_has_returned) and forward(request))

    lens_has_returned.append(flaremo("lens", command=[sys.executable, "-c", one_is_large]))

    wait_for(lambda: b'"in_force": 1' in flaremo.stored_bytes(), "the download")
    assert len(relay.seen("/snapshot")) == 1
    relay.go_down()
    assert "The cache is Redis" in flaremo("recall", "cache").stdout


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: data.replace(b'["', b"{{"), lambda data: data.replace(b't": 2', b't": 9')],
    ids=["cut short", "garbled", "a newer format"],
)
def test_an_unusable_snapshot_is_never_served_and_is_replaced(flaremo, owner, relay, damage):
    owner.locks("Releases are cut on Tuesdays")
    flaremo("lens")
    path = snapshot_file(flaremo)
    whole = path.read_bytes()
    path.write_bytes(damage(whole))

    relay.go_down()
    flaremo("lens", exits=3)
    relay.come_back()
    flaremo("lens")

    assert path.read_bytes() == whole


def test_concurrent_lenses_leave_one_whole_snapshot(flaremo, owner, relay):
    owner.locks("Releases are cut on Tuesdays")

    printed = {finish(process).stdout for process in [flaremo.start("lens") for _ in range(6)]}

    relay.go_down()
    assert printed == {flaremo("lens").stdout}


def test_snapshots_can_be_listed_and_cleared(flaremo, owner):
    owner.locks("Releases are cut on Tuesdays")

    assert f"{PROJECT}: 1 fact," in flaremo("snapshot", "refresh").stdout
    assert "No snapshots" in flaremo("snapshot", "clear").stdout
    assert b"Tuesdays" not in flaremo.stored_bytes()


FACTS = [
    {"id": str(number), "content": content, "key": key, "level": level, "project": PROJECT, "tags": tags}
    for number, (content, key, level, tags) in enumerate(
        [
            ("用户身份校验走网关，重跑gen-api后db才更新", None, "observed", []),
            ("Feedback is collected by getUserById", None, "observed", ["survey"]),
            ("The engine is written in C++ and covered 100%", "core.main_language", "observed", []),
            ("Migrations are run by the deploy job", None, "observed", []),
            ("Ｒｅｄｉｓ 锁 has a lease", None, "observed", []),
            ("The other lock has a lease", None, "locked", []),
        ]
    )
]


@pytest.mark.parametrize(
    ("queries", "ids"),
    [
        (["用户", "用户身份", "gen-api", "db", "怎么校验用户身份", "GEN_API"], "0"),
        (["getUserById", "user", "survey"], "1"),
        (["C++", "100%", "%", "Core.Main-Language"], "2"),
        (["how do we migrate?", "deploying", "deployment"], "3"),
        (["redis", "锁"], "4"),
        (["lease"], "54"),
        (["what's the plan?", "foo:*", "\\", '"open', "a & (b", "10", "天气"], ""),
    ],
)
def test_offline_search_handles_chinese_identifiers_stems_and_punctuation(queries, ids):
    for query in queries:
        assert "".join(hit["id"] for hit in search(FACTS, query, key=None, limit=8)) == ids, query


def test_offline_search_calls_a_passing_overlap_weak():
    [passing] = search(FACTS, "kubernetes ingress timeout during rollout of the job on staging", key=None, limit=8)
    [close] = search(FACTS, "deploy job", key=None, limit=8)

    assert passing["weak"]
    assert not close["weak"]
