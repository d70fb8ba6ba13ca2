"""The commands that agents are taught, as they type them."""

import shlex
from datetime import UTC, datetime

from ledger.actions import person
from ledger.models import Fact
from tests.cli.support import OPENING, PROPOSED

DEPLOY = "Worker 生产部署统一使用 wrangler.jsonc 并固定 account_id"
ITEMS = ["D1 支持 partial unique 避免提案与生效记忆冲突", "CLI 支持退出码 3 与本地快照降级"]


def test_every_playbook_example_runs_and_its_facts_go_live_as_observed(flaremo, owner):
    owner.confirms("数据库迁移要先备份")
    owner.confirms("认证机制基于 JWT", project="github.com/acme/FlareMo")

    def typed(line):
        return flaremo(*shlex.split(line)[1:]).stdout

    assert typed("flaremo lens").startswith(OPENING)
    assert "✅ 数据库迁移要先备份" in typed('flaremo recall "数据库迁移规范"')
    assert "认证机制基于 JWT" in typed('flaremo recall "认证机制" --from-scope "FlareMo"')
    typed('flaremo recall "数据库驱动" --as-of 2026-09-01')
    typed(f'flaremo remember "{DEPLOY}" --key "deploy.wrangler_config" --tags "cloudflare,deploy"')
    typed(f'flaremo checkpoint "完成 Memory Ledger v2 契约与领域模型升级" --item "{ITEMS[0]}" --item "{ITEMS[1]}"')

    lens = typed("flaremo lens")
    assert f"👀 [deploy.wrangler_config] {DEPLOY}" in lens
    assert all(f"👀 {item}" in lens for item in ITEMS)
    assert "«完成 Memory Ledger v2 契约与领域模型升级»" in lens.splitlines()[-2]
    assert "#cloudflare #deploy" in typed("flaremo recall wrangler")


def test_a_write_against_a_locked_key_is_a_proposal_until_the_person_accepts(flaremo, owner):
    owner.locks("The primary database is PostgreSQL", "db.primary_engine")
    before = flaremo("lens").stdout

    told = flaremo("remember", "The primary database is MySQL", "--key", "db.primary-engine").stdout

    assert told.startswith(PROPOSED)
    assert "📌 [db.primary_engine] The primary database is PostgreSQL" in told
    *rules, waiting, end = flaremo("lens").stdout.splitlines()
    assert [*rules, end] == before.splitlines()
    assert "review: 1" in waiting
    assert "awaiting review, not in force" in flaremo("recall", "MySQL", "--include-inferred").stdout

    earlier = datetime.now(UTC).isoformat()
    owner.accepts(Fact.objects.get(user=owner.user, state="pending"))

    assert "MySQL" in flaremo("lens").stdout
    then = flaremo("recall", "primary database", "--as-of", earlier).stdout
    assert "PostgreSQL" in then
    assert "MySQL" not in then


def test_a_key_keeps_one_current_fact_and_its_whole_history(flaremo):
    for agent, engine in [("codex", "MySQL"), ("pi", "Postgres 15"), ("claude", "Postgres 16")]:
        told = flaremo("remember", f"The database is {engine}", "--key", "db.engine", "--agent", agent).stdout

    assert "It replaces" in told
    assert "Already known" in flaremo("remember", "The  database is Postgres 16 ").stdout
    assert [hit["content"] for hit in flaremo.json("recall", "--key", "DB.Engine")["results"]] == [
        "The database is Postgres 16"
    ]
    lines = flaremo("history", "db.engine").stdout.splitlines()
    assert [line.split(" is ")[1] for line in lines[::2]] == ["MySQL", "Postgres 15", "Postgres 16"]
    assert "superseded" in lines[1]
    assert "codex" in lines[1]
    assert "in force" in lines[5]


def test_a_write_is_told_of_keys_it_could_reuse(flaremo, owner):
    owner.remembers("The primary database is MySQL", "db.primary_engine")

    told = flaremo("remember", "Reports are read from a replica", "--key", "db.primary_engines").stdout

    assert "Similar keys: db.primary_engine." in told


def test_orders_and_guesses_wait_for_the_person(flaremo):
    for arguments in (["永远不要直接改生产库"], ["The cache may be the bottleneck", "--guess"]):
        assert flaremo("remember", *arguments).stdout.startswith(PROPOSED)
    assert flaremo.json("status")["counts"] == {"locked": 0, "confirmed": 0, "observed": 0, "pending": 2}


def test_a_checkpoint_names_a_refused_item_saves_the_rest_and_exits_1(flaremo, owner):
    person.delete(owner.person, [owner.remembers("The staging host is called tern").fact.pk], note="it was renamed")

    items = ["--item", "Jobs go through Redis", "--key", "jobs.broker", "--item", "The staging host is called tern"]
    done = flaremo("checkpoint", "Moved the queue off cron", *items, exits=1)

    assert "Item 2 was refused" in done.stderr
    assert "it was renamed" in done.stderr
    assert "👀 [jobs.broker] Jobs go through Redis" in owner.lens()
    assert "- (report) Moved the queue off cron" in flaremo("recall", "cron").stdout


def test_forget_archives_an_agents_fact_and_only_proposes_for_a_persons(flaremo, owner):
    owner.remembers("The build takes nine minutes")
    owner.locks("Releases are cut on Tuesdays", "release.day")
    short_id = flaremo("recall", "build").stdout.split("id ")[1].split()[0]

    assert flaremo("forget", short_id).stdout.startswith("Archived")
    assert flaremo("forget", "--key", "release.day").stdout.startswith(PROPOSED)
    assert "nine minutes" not in owner.lens()
    assert "Tuesdays" in owner.lens()
    flaremo("forget", "--key", "no.such.key", exits=1)


def test_from_scope_warns_of_an_unknown_name_and_refuses_an_ambiguous_one(flaremo, owner):
    owner.confirms("Invoices are numbered by year")
    for key in ("example.com/work/app", "example.com/personal/app"):
        owner.confirms("It has its own invoices", project=key)

    unknown = flaremo("recall", "invoices", "--from-scope", "nowhere")
    ambiguous = flaremo("recall", "invoices", "--from-scope", "APP", exits=1)

    assert "nowhere" in unknown.stderr
    assert "numbered by year" in unknown.stdout
    assert "example.com/work/app" in ambiguous.stderr
    assert "example.com/personal/app" in ambiguous.stderr


def test_a_bare_date_is_the_end_of_that_day_in_the_callers_zone(flaremo, relay):
    flaremo("recall", "driver", "--as-of", "2026年9月1日", TZ="CST-8")

    assert "as_of=2026-09-01T23%3A59%3A59.999999%2B08%3A00" in relay.seen("/recall")[0].path
    assert "ambiguous" in flaremo("recall", "driver", "--as-of", "01/02/2026", exits=1).stderr


def test_punctuation_in_a_query_is_searched_for_and_breaks_nothing(flaremo, owner):
    owner.confirms("The engine is written in C++")
    owner.confirms("Coverage stays at 100%")

    for query in ("what's the plan?", "a & (b", "foo:*", '"open', "\\"):
        flaremo("recall", query)
    for query, found, other in (("C++", "engine", "Coverage"), ("100%", "Coverage", "engine")):
        printed = flaremo("recall", query).stdout
        assert found in printed
        assert other not in printed


def test_the_originals_flags_are_accepted(flaremo, owner):
    theirs = [
        "--scope",
        "example.com/acme/other",
        "--type",
        "semantic",
        "--kind",
        "fact",
        "--idempotency-key",
        "种子:" * 99,
    ]
    first = flaremo.json("remember", "Dates are stored in UTC", "--scope-type", "global", *theirs)
    again = flaremo.json("remember", "Dates are kept in UTC", "--scope-type", "global", *theirs)

    assert first["fact"]["project"] is None
    assert again["fact"]["id"] == first["fact"]["id"]
    assert "Dates are stored in UTC" in flaremo("bootstrap").stdout


def test_status_names_the_account_and_project_in_either_language(flaremo, owner):
    owner.locks("Releases are cut on Tuesdays")

    english, chinese = flaremo("status").stdout, flaremo("status", FLAREMO_LANG=None, LC_ALL="zh_CN.UTF-8").stdout

    assert owner.username in english
    assert "example.com/acme/shop" in english
    assert "📌 locked 1" in english
    assert "📌 我拍板的 1" in chinese
