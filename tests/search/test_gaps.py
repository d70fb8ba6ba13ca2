"""With the model, the gaps that a project's page lists. `tests/web/test_usefulness.py` has the page."""

import pytest

from ledger.models import Miss
from tests.support.ledger import PROJECT


@pytest.fixture
def rules(account, semantic):
    for text in ("Never force-push", "Use pnpm, never npm", "用中文回答", "Tests must not mock the database"):
        account.confirms(text)
    return account


@pytest.mark.parametrize(
    ("query", "strong"),
    [("kubernetes ingress", []), ("force push", ["Never force-push"]), ("回答用什么语言", ["用中文回答"])],
)
def test_a_rule_of_a_few_words_is_a_strong_hit_only_on_its_own_subject(rules, query, strong):
    hits = rules.api.get("/api/v1/recall", {"project": PROJECT, "q": query}).json()["results"]

    assert [hit["content"] for hit in hits if not hit["weak"]] == strong
    assert Miss.objects.filter(text=query).exists() == (not strong)


@pytest.mark.parametrize(
    ("correction", "stored"),
    [
        ("I told you, reply in Chinese", "用中文回答"),
        ("不对，我说过不要用 npm，要用 pnpm", "Use pnpm, never npm"),
        ("Stop, don't refactor the tests", None),
        ("I told you, never run git stash", None),
    ],
)
def test_a_correction_is_set_beside_only_a_fact_that_is_close(rules, correction, stored):
    rules.post("/api/v1/cue", {"project": PROJECT, "moment": "prompt", "text": correction, "correction": True})

    assert Miss.objects.values_list("fact__content", flat=True).get() == stored
