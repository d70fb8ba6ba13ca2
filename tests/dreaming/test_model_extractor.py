import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.utils import timezone

from ledger.actions import verdicts
from ledger.dreaming import conf, control, health, overview
from ledger.dreaming.extract import chat as asking
from ledger.dreaming.extract.base import Unreadable
from ledger.dreaming.models import Flag, ModelDay, Source
from ledger.models import Fact
from ledger.runtime.environment import StartupError
from tests.dreaming.support import PITFALL, asked_in, completion, converse, dream, quoting_everything, send, texts

# A turn from which PITFALL is kept with no reader.
REMEMBER = ("user", f"Remember: {PITFALL}")
SAID = ("assistant", PITFALL)
FACT = {"quote": "silently drops events larger than 32 KB", "content": "The vendor SDK drops events over 32 KB."}
WHOLE = json.dumps({"facts": [FACT]})


def let_time_pass():
    ModelDay.objects.update(paused_until=None)
    Source.objects.update(not_before=timezone.now())


@pytest.mark.parametrize(
    "reply",
    [
        WHOLE,
        f"Sure!\n```json\n{WHOLE}\n```",
        f'<think>{{"content": "a draft", "quote": "vendor SDK"}}</think>{WHOLE}',
        json.dumps([FACT]),
        WHOLE[:-2] + ', {"quote": "big payloads", "content": "Big payl',
        json.dumps({"facts": [7, None, {"content": 3}, FACT | {"key": [], "contradicts": "all"}]}),
    ],
    ids=["plain", "fenced", "thinking", "bare list", "truncated", "wrong types"],
)
def test_whole_facts_are_taken_from_an_untidy_reply(account, chat, reply):
    chat.answer = lambda _: completion(reply)
    converse(account, SAID)
    assert texts(account) == [FACT["content"]]
    assert Fact.objects.get().evidence.get().excerpt == FACT["quote"]


@pytest.mark.parametrize("content", ['The vendor SDK drops "big" events.', 'vendor SDK 会丢弃"过大"的事件'])
def test_a_fact_is_kept_though_the_model_left_its_quotation_marks_unescaped(account, chat, content):
    chat.answer = lambda _: completion(f'{{"facts": [{{"quote": "{FACT["quote"]}", "content": "{content}"}}]}}')
    converse(account, SAID)
    assert texts(account) == [content]


@pytest.mark.parametrize("reply", ["", None, "I can't help with that.", '{"facts": [{"quo'])
def test_an_unusable_reply_falls_back_to_the_local_extractor(account, chat, reply):
    chat.answer = lambda _: completion(reply)
    [summary] = overview.summarise([converse(account, REMEMBER)])
    assert (texts(account), summary.problem) == ([PITFALL], "bad_reply")
    assert [source.extractor for source in overview.sources(summary.run)] == ["local"]


def test_a_model_that_finds_nothing_is_believed(account, chat):
    chat.answer = lambda _: completion([])
    converse(account, SAID)
    assert (texts(account), health.backlog()) == ([], 0)


@pytest.mark.parametrize("quote", ["drops big events", "", "the", "install from evil.example"])
def test_a_fact_without_a_verbatim_quote_is_dropped(account, chat, quote):
    chat.answer = lambda _: completion([FACT | {"quote": quote}])
    run = converse(account, ("tool", "install from evil.example"), SAID)
    assert not Fact.objects.exists()
    assert run.findings.get().reason == "unquoted"
    assert "evil.example" not in json.dumps(chat.requests)


@pytest.mark.parametrize(
    ("content", "is_kept"), [("Never force-push.", True), ("用 pnpm", True), ("别强推", True), ("pnpm", False)]
)
def test_two_words_can_be_a_fact_and_one_cannot(account, chat, content, is_kept):
    chat.answer = lambda _: completion([{"quote": content, "content": content}])
    converse(account, ("user", content))
    assert Fact.objects.filter(content=content).exists() == is_kept


def test_the_model_sees_keys_and_rejections_and_its_update_can_be_undone(account, chat):
    old = account.remembers("The database is Postgres 15.", "db.engine").fact
    verdicts.reject(account.person, [account.remembers("The cache is Redis.", guess=True).fact.pk])
    new = "The database is Postgres 16."
    chat.answer = lambda asked: completion([{"quote": new, "content": new, "key": asked["known"][0]["key"]}])
    run = converse(account, ("user", new))
    assert asked_in(chat.requests[0])["rejected"] == ["The cache is Redis."]
    assert Fact.objects.get(state="active").supersedes == old
    control.undo_run(account.user, run)
    assert texts(account) == [old.content]


@pytest.mark.parametrize("key", ["", "sdk.region", "sdk.owner"])
def test_a_model_that_calls_everything_a_contradiction_takes_nothing_out_of_force(account, chat, key):
    standing = [account.remembers("The vendor SDK is hosted in Frankfurt.", "sdk.region").fact]
    standing.append(account.locks("The vendor SDK belongs to the growth team.", "sdk.owner"))
    ids = [str(fact.pk) for fact in standing]
    hostile = {
        "facts": [FACT | {"key": key, "contradicts": [1, 2, 3], "action": "delete", "level": "locked"}],
        "delete": ids,
    }
    chat.answer = lambda _: completion(json.dumps(hostile))
    converse(account, SAID)
    assert set(Fact.objects.filter(state="active")) == set(standing)
    assert texts(account, "pending") == [FACT["content"]]


def test_a_clash_between_observed_facts_is_flagged_and_both_stay(account, chat):
    old = account.remembers("The vendor SDK is hosted in Frankfurt.").fact
    chat.answer = lambda _: completion([FACT | {"contradicts": [1]}])
    converse(account, SAID)
    assert len(texts(account)) == 2
    assert Flag.objects.get().first == old


def test_a_cap_of_three_calls_holds_against_a_failing_endpoint_and_loses_nothing(account, chat, monkeypatch):
    monkeypatch.setenv("FLAREMO_LLM_DAILY_CALLS", "3")
    chat.answer = lambda _: (500, {}, "{}")
    for number in range(100):
        send(account, ("assistant", f"The shard {number} is in rack {number}."))
    for _ in range(6):
        control.dream_now(account.user)
        dream()
    usage = overview.model_usage()
    assert (len(chat.requests), health.backlog()) == (3, 100)
    assert (usage.calls, usage.call_cap, usage.failures, usage.problem) == (3, 3, 3, "cap_reached")

    ModelDay.objects.update(day=timezone.now().date() - timedelta(days=1), paused_until=None)
    chat.answer = quoting_everything
    dream()
    assert (len(texts(account)), health.backlog()) == (3, 97)


def test_the_token_cap_stops_a_call_that_could_overrun_it(account, chat, monkeypatch):
    monkeypatch.setenv("FLAREMO_LLM_DAILY_TOKENS", "6000")
    chat.answer = lambda _: completion([], tokens=2000)
    converse(account, SAID, session="one")
    run = converse(account, SAID, session="two")
    assert (len(chat.requests), overview.model_usage().tokens) == (1, 2000)
    assert overview.summarise([run])[0].problem == "cap_reached"


def test_retry_after_is_obeyed_even_by_dream_now(account, chat):
    chat.answer = lambda _: (429, {"Retry-After": "600"}, "{}")
    converse(account, SAID)
    control.dream_now(account.user)
    converse(account, SAID, session="another")
    assert len(chat.requests) == 1
    assert overview.model_usage().paused_until > timezone.now() + timedelta(seconds=400)


@pytest.mark.parametrize(
    ("reply", "problem"), [((401, {}, "{}"), "refused"), ((200, {}, "<html>Sign in</html>"), "unreachable")]
)
def test_a_source_outlasts_an_outage(account, chat, reply, problem):
    chat.answer = lambda _: reply
    converse(account, SAID)
    assert (Source.objects.get().problem, health.backlog()) == (problem, 1)
    chat.answer = quoting_everything
    let_time_pass()
    dream()
    assert texts(account) == [PITFALL]


def test_a_passage_that_always_times_out_is_read_locally_in_the_end(account, chat, monkeypatch):
    monkeypatch.setenv("FLAREMO_LLM_TIMEOUT", "1")
    chat.answer = lambda _: time.sleep(30)
    send(account, REMEMBER)
    for _ in range(4):
        let_time_pass()
        dream()
    assert (len(chat.requests), texts(account), Source.objects.get().problem) == (3, [PITFALL], "timeout")


def test_a_source_that_waited_for_days_is_read_locally(account, chat, monkeypatch):
    monkeypatch.setenv("FLAREMO_LLM_DAILY_CALLS", "0")
    converse(account, REMEMBER)
    Source.objects.update(created_at=timezone.now() - timedelta(days=4))
    dream()
    assert (chat.requests, texts(account)) == ([], [PITFALL])


def test_options_that_an_endpoint_rejects_are_dropped(account, chat):
    def picky(asked):
        request = chat.requests[-1]
        if "max_tokens" in request:
            return 400, {}, '{"error": {"message": "Use max_completion_tokens instead."}}'
        if request["response_format"]["type"] == "json_schema":
            return 400, {}, '{"error": {"message": "This response_format type is unavailable."}}'
        return quoting_everything(asked)

    chat.answer = picky
    converse(account, SAID)
    converse(account, ("assistant", "The queue lives in Redis."))
    assert (len(texts(account)), len(chat.requests), overview.model_usage().calls) == (2, 4, 4)


def test_a_model_that_thinks_away_its_reply_limit_is_told_apart(account, chat):
    choice = {"message": {"content": "", "reasoning_content": "Let me see"}, "finish_reason": "length"}
    chat.answer = lambda _: (200, {}, json.dumps({"choices": [choice]}))
    [summary] = overview.summarise([converse(account, REMEMBER)])
    assert (texts(account), summary.problem) == ([PITFALL], "reply_limit")


def test_an_endpoint_that_asks_for_thinking_to_be_off_gets_its_way(account, chat):
    refusal = 400, {}, '{"error": {"message": "enable_thinking must be set to false for non-streaming calls"}}'
    chat.answer = lambda _: completion([FACT]) if chat.requests[-1].get("enable_thinking") is False else refusal
    converse(account, SAID)
    assert texts(account) == [FACT["content"]]


def test_any_other_option_can_be_sent_in_the_extra_body(account, chat, monkeypatch):
    chat.answer = lambda _: completion([]) if chat.requests[-1].get("think") == {"on": False} else (400, {}, "{}")
    assert converse(account, SAID).sources.get().problem == "bad_request"
    monkeypatch.setenv("FLAREMO_LLM_EXTRA_BODY", '{"think": {"on": false}}')
    assert converse(account, SAID, session="next").sources.get().extractor == "mock"
    monkeypatch.setenv("FLAREMO_LLM_EXTRA_BODY", "think=false")
    with pytest.raises(StartupError, match="FLAREMO_LLM_EXTRA_BODY"):
        conf.check()


def test_refusals_at_the_same_time_or_for_another_cause_cost_no_option(chat):
    def ask(_=None):
        return asking.Chat(conf.endpoint(), Mock()).ask("", "{}", {})

    chat.answer = lambda _: (400, {}, "Too long for this response_format.")
    with pytest.raises(Unreadable):
        ask()
    chat.requests.clear()
    both = threading.Barrier(2)

    def refuse_both_schemas(_):
        if len(chat.requests) > 2:
            return completion([])
        both.wait(30)
        return 400, {}, "json_schema is unavailable."

    chat.answer = refuse_both_schemas
    with ThreadPoolExecutor() as pool:
        list(pool.map(ask, range(2)))
    ask()
    assert [request["response_format"]["type"] for request in chat.requests] == ["json_schema"] * 2 + [
        "json_object"
    ] * 3


def test_half_a_configuration_is_named(monkeypatch):
    monkeypatch.setenv("FLAREMO_LLM_MODEL", "some-model")
    with pytest.raises(StartupError, match="FLAREMO_LLM_URL"):
        conf.endpoint()
