"""The benchmark's recording and grading."""

import json

from benchmarks import reading
from benchmarks.recording import Recording
from tests.dreaming.support import completion

ROW = {
    "turns": [{"role": "user", "text": "use yarn"}],
    "expected": [{"must_contain": ["yarn"]}, {"must_contain": ["UTC"]}],
}
NOTES = ["Tests pass.", "Use yarn."]


def batch(*rules):
    return json.dumps({"items": [{"number": number, "rule": rule} for number, rule in enumerate(rules, 1)]})


def test_a_batch_is_replayed_however_its_items_are_grouped(tmp_path):
    reply = json.dumps({"answers": [{"number": 1, "about": "a"}, {"number": 2, "about": "b"}]})
    Recording(tmp_path, lambda *_: reply).answer("Guards?", batch("a", "b"))

    replay = Recording(tmp_path)

    assert json.loads(replay.answer("Guards?", batch("c", "b"))) == {"answers": [{"number": 2, "about": "b"}]}
    assert replay.unanswered == 1


def figures(judge):
    grades = reading.Grades(judge)
    grades.add(ROW, NOTES)
    return [(row.result, row.met) for row in grades.rows("", has_reader=True)]


def test_an_endpoints_grades_are_counted_and_can_be_replayed_without_it(tmp_path, chat):
    grades = [{"note": 1, "grade": "junk", "teaches": []}, {"note": 2, "grade": "good", "teaches": [1, 7]}]
    chat.answer = lambda _: completion(json.dumps({"grades": grades}))

    live = figures(Recording(tmp_path, reading.judge(chat.settings["FLAREMO_LLM_URL"], "mock")))

    assert live == [("50% (1 of 2)", False), ("0% (0 of 2)", None), ("50% (1 of 2)", None), ("50% (1 of 2)", False)]
    assert figures(Recording(tmp_path)) == live


def test_notes_with_no_grade_yet_give_no_figure(tmp_path):
    assert figures(Recording(tmp_path)) == [("2 of 2", False)]
