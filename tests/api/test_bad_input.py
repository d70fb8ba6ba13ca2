import json

import pytest

from ledger.models import Fact
from tests.support.ledger import PROJECT, Account

JUNK = ["a\0b", "\ud800", 7, 1e400, True, None, [], [[]], [None], {}, {"a": {}}, "", " ", "x" * 5000, "\ufdfa" * 250]
BODIES = {
    "facts": {"content": "x", "project": "p", "key": "k", "tags": ["t"], "evidence": [{"ref": "r"}], "guess": False}
    | {"observed_at": "2026-01-01", "agent": "a", "branch": "b", "project_path": "/p"},
    "checkpoints": {"summary": "s", "project": "p", "items": [{"content": "x"}], "observed_at": "2026-01-01"},
    "forget": {"id": "abcdef", "key": "k", "reason": "r"},
    "evidence/checks": {"changed": [], "intact": []},
    "device": {"name": "n"},
    "device/token": {"device_code": "c"},
}
QUERY_FIELDS = [
    *("q", "project", "project_path", "agent", "from_scope", "as_of", "tz"),
    *("key", "limit", "cursor", "state", "tag", "max_chars", "since"),
]


def message(response):
    return response.json()["error"]["message"]


@pytest.mark.parametrize("route", BODIES)
def test_no_value_in_any_field_of_a_body_gives_a_500(account, route):
    body = BODIES[route]
    for sent in [*JUNK, *({**body, field: value} for field in body for value in [*JUNK, *([j] for j in JUNK[:5])])]:
        response = account.post(f"/api/v1/{route}", json.dumps(sent))
        assert response.status_code == 200 or (response.status_code < 500 and message(response)), sent


@pytest.mark.parametrize("route", ["facts", "recall", "lens", "history", "snapshot", "evidence", "status"])
def test_no_value_in_any_parameter_gives_a_500(account, route):
    for field in QUERY_FIELDS:
        for value in ["%00", "%ED%A0%80", "-1", "9" * 30, "x" * 5000, "../..", "9999-12-31", "http://["]:
            response = account.api.get(f"/api/v1/{route}?q=a&key=k&as_of=2026-01-01&{field}={value}")
            assert response.status_code == 200 or (response.status_code < 500 and message(response)), (field, value)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"content": "x" * 4001}, "4,000"),
        ({"content": "x", "tags": ["t"] * 33}, "32"),
        ({"content": "x", "evidence": ["e"] * 21}, "20"),
        ({"content": "a\0b"}, "NUL"),
        ({"content": 7}, "content"),
        ({"content": "\u200b"}, "empty"),
        ("[" * 33 + "]" * 33, "32"),
        ("[" * 100_000, "32"),
        ("{", "not JSON"),
        (b"\xff\xfe", "UTF-8"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_refusal_names_its_cause(account, body, named):
    response = account.post("/api/v1/facts", body)
    assert response.status_code == 400
    assert named in message(response)
    assert not Fact.objects.exists()


def test_the_real_server_takes_a_long_chinese_query_and_names_its_limits(live):
    token = Account().token
    assert live.get("/api/v1/recall", token, q="库" * 1000, project=PROJECT).status == 200
    too_long = live.get("/api/v1/recall", token, q="库" * 1001)
    assert too_long.status == 400
    assert "1,000" in too_long.json["error"]["message"]
    too_large = live.post("/api/v1/facts", token, {"content": "x" * 8_000_000})
    assert too_large.status == 413
    assert "1 MiB" in too_large.json["error"]["message"]
