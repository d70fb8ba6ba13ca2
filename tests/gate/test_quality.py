"""Floors on the labelled sets, none of which the probes were trained on."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import mean

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ledger.gate import probe
from ledger.gate.contradiction import compare
from ledger.gate.orders import is_order
from ledger.gate.repeats import is_repeat
from ledger.language.normalising import plain
from training import corpus, digest

DATA = Path(__file__).parents[2] / "benchmarks" / "data"
SETS = ["", "heldout_"]


def rows(name):
    return [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("prefix", SETS)
def test_orders_are_held_and_plain_facts_pass(prefix, either):
    held = defaultdict(list)
    for row in rows(f"{prefix}directives"):
        held[row["directive"]].append(is_order(row["text"], either))
    assert mean(held[True]) >= (0.92 if either else 0.88)
    assert mean(held[False]) <= 0.08


@pytest.mark.parametrize("prefix", SETS)
def test_contradictions_are_held_and_other_statements_pass(prefix, either):
    held = defaultdict(list)
    for row in rows(f"{prefix}conflicts"):
        held[row["label"]].append(compare(row["candidate"], [row["rule"]], either)[0].contradicts)
    assert mean(held["conflict"]) >= (0.75 if either else 0.60)
    assert mean(held["related"]) <= 0.20
    assert not any(held["unrelated"])


def test_a_ledger_full_of_rules_holds_few_ordinary_facts():
    rules = list(dict.fromkeys(row["rule"] for row in rows("conflicts")))
    facts = [row["text"] for row in rows("recall_facts")]
    assert mean(any(relation.contradicts for relation in compare(fact, rules)) for fact in facts) <= 0.12


def test_no_contradiction_in_the_training_text_is_taken_for_a_repeat():
    pairs = [
        (rule, statement)
        for topic in corpus.topics()
        for texts in topic.contradicting
        for rule, statement in zip(topic.rule, texts, strict=True)
    ]
    assert len(pairs) > 500
    assert [pair for pair in pairs if is_repeat(*pair)] == []


@pytest.mark.parametrize("path", sorted(probe.FOLDER.iterdir()), ids=lambda path: path.stem)
def test_the_weights_were_trained_on_the_features_as_they_are_now(path):
    task = path.stem.split("_")[0]
    shipped = probe.load(task, with_model=path.stem.endswith("with_model"))
    assert shipped.digest == digest.current(task), f"run `python -m training --task {task}`"


def test_the_training_text_holds_no_test_sentence():
    trained = {plain(text) for line in corpus.lines("*.txt") for text in line.lstrip("=-+").split("|")}
    tested = {plain(row["text"]) for prefix in SETS for row in rows(f"{prefix}directives")}
    tested |= {
        plain(row[side]) for prefix in SETS for row in rows(f"{prefix}conflicts") for side in ("rule", "candidate")
    }
    assert trained & tested == set()


FRAGMENTS = st.sampled_from(
    [*"不别每万半点个天一十零，。：:.-*`\"'%İﬃ㍿²٣ \n\u200b", "not ", "un", "v1.2.3", "9" * 30, "a "]
)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(FRAGMENTS | st.text(max_size=3), max_size=20).map("".join))
@example("\ud800 half")
@example("1." * 200)
def test_any_text_gets_an_answer(model, text):
    for encoder in (model, None):
        assert is_order(text, encoder) in (True, False)
        assert 0 <= compare(text, ["最多保留 3 天", text + " 2"], encoder)[0].score <= 1
    assert not is_repeat(text + " 7 rows", text + " 8 rows")
