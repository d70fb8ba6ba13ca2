import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from tests.web.support import Visitor, addresses, furnish, words

HOSTILE = ["a\x00b", "x" * 5000, "9" * 30, "-²", "9999-12-31", "%s{0}\u202e\n"]
# A form that each route acts on. Every field of it is spoiled in turn.
QUERIES = {
    "inbox": "project batch card page",
    "decided": "project before",
    "memory": "q project level state tag agent as_of after",
    "erase": "ids",
    "lens": "project",
    "project": "after",
    "dreaming": "project page",
    "run": "outcome page",
    "export": "project format",
    "device": "code",
}


def forms_for(account, things):
    project, fact, verdict = things.scope.pk, things.fact.pk, {"seen": account.card(things.proposal).seen}
    statement = {"content": "Text.", "key": "k", "tags": "t", "project": project}
    return [
        ("decide", verdict | {"verdict": "accept", "content": "Text."}),
        ("decide", verdict | {"verdict": "both", "key": "k"}),
        ("decide", {"verdict": "snooze", "days": "", "until": ""}),
        ("decide_together", {"verdict": "reject", "ids": things.proposal.pk, "note": "", "batch": "", "size": ""}),
        ("add", statement | {"next": ""}),
        ("revise", statement | {"shown": ""}),
        ("act", {"action": "move", "ids": fact, "project": account.scope("").pk}),
        ("erase", {"ids": fact}),
        ("undo", {"ids": fact}),
        ("create_project", {"key": "example.com/new"}),
        ("rename_project", {"name": "New"}),
        ("merge_project", {"target": project, "sure": "on"}),
        ("remove_project", {"name": ""}),
        ("team", {"role": "member"}),
        ("set_role", {"role": "member"}),
        ("add_note", {"text": "A note.", "project": project}),
        ("dream_now", {"project": project}),
        ("tokens", {"name": "New", "days": "", "projects": project}),
        ("preferences", {"language": "", "time_zone": "", "theme": ""}),
        ("language", {"language": ""}),
        ("device", {"code": "", "answer": "approve"}),
        ("import", {"file": ""}),
    ]


def test_no_query_gives_a_server_error(account, web):
    paths = addresses(furnish(account, "mark"))
    for name, fields in QUERIES.items():
        for field in fields.split():
            for value in HOSTILE:
                assert web.get(paths[name], {field: value}).status_code in (200, 400, 404), (name, field, value[:20])


def test_no_form_gives_a_server_error(account, web):
    things = furnish(account, "mark")
    paths = addresses(things)
    for name, form in forms_for(account, things):
        for field in form:
            for value in HOSTILE:
                with transaction.atomic():
                    assert web.post(paths[name], form | {field: value}).status_code < 500, (name, field, value[:20])
                    transaction.set_rollback(True)


@pytest.mark.parametrize("value", HOSTILE[:2])
def test_the_doors_survive_hostile_names_and_cookies(account, value):
    link = f"/join/{furnish(account, 'mark').secret}"
    visitor = Visitor(headers={"User-Agent": "x" * 5000})
    for cookie in ("flaremo_zone", "flaremo_language", "flaremo_theme", "messages"):
        visitor.cookies[cookie] = '"><%00../x'
    assert visitor.post("/login", {"username": value, "password": value}).status_code == 200
    assert visitor.post(link, {"username": value, "password1": value, "password2": value}).status_code == 200


@pytest.mark.parametrize("path", ["/projects/" + "9" * 30, "/memory/nonsense", "/join/%ff", "/setup/%E4%B8"])
def test_a_bad_id_is_not_found(web, path):
    assert web.get(path).status_code == 404


def test_a_refusal_names_its_cause(account, web):
    project = account.scope().pk
    assert "the limit is 4,000" in words(web.send("/memory/add", project=project, content="x" * 4001))
    assert "Null characters" in words(web.send("/memory/add", project=project, content="a\x00"))
    assert "the limit is 1 MiB" in words(web.send("/memory/add", project=project, content="x" * 2**20))
    file = SimpleUploadedFile("notes.jsonl", b'{"content": "Fine."}\n{"content": ')
    assert "Line 2" in words(web.post("/data/import", {"file": file}))
