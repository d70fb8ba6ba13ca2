"""Settings files as people have them: our entries go in, and coming out leaves the very same bytes."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from flaremo_cli.errors import LeftAlone
from flaremo_cli.harnesses.json_hooks import JsonHooks
from flaremo_cli.harnesses.yaml_hooks import YamlHooks
from flaremo_cli.install.hook_commands import is_our_command

COMMAND = "'/home/张 三/a very long folder name/that makes writers fold lines/.flaremo/bin/flaremo' hook hermes stop"
GROUP = {"hooks": [{"type": "command", "command": COMMAND, "timeout": 10}]}
THEIRS = {"matcher": "", "hooks": [{"type": "command", "command": "notify-send done"}]}
JSON_HOOKS = JsonHooks(Path("settings.json"), ("hooks",), {"Stop": GROUP, "SessionStart": GROUP})
YAML_HOOKS = YamlHooks(Path("config.yaml"), {"pre_llm_call": COMMAND, "pre_verify": COMMAND}, 10)


def round_trip(edit, before):
    notes = {}
    after = edit.add(before, notes)
    assert edit.add(after, notes) == after
    assert edit.remove(after, notes) == before
    return after


def check_json(before):
    expected = json.loads((before or "").strip() or "{}")
    hooks = expected["hooks"] = expected.get("hooks") or {}
    for event in ("Stop", "SessionStart"):
        hooks[event] = [*(hooks.get(event) or []), GROUP]
    assert json.loads(round_trip(JSON_HOOKS, before)) == expected


def check_yaml(before):
    expected = yaml.safe_load(before or "") or {}
    hooks = expected["hooks"] = expected.get("hooks") or {}
    for event in ("pre_llm_call", "pre_verify"):
        hooks[event] = [*(hooks.get(event) or []), {"command": COMMAND, "timeout": 10}]
    assert yaml.safe_load(round_trip(YAML_HOOKS, before)) == expected


@pytest.mark.parametrize(
    "before",
    [
        None,
        "",
        "\n",
        "{}",
        "{ }\n",
        '{"hooks":null}',
        '{"hooks": {\n}, "n": 1.50, "s": "\\u4e2d}\\""}',
        '{"hooks": {"Stop": [ ], "Other": []}}',
        '{"hooks": 1, "hooks": {"Stop": []}}',
        json.dumps({"model": "大", "hooks": {"Stop": [THEIRS]}}, indent=4, ensure_ascii=False),
        json.dumps({"hooks": {"Stop": [THEIRS]}, "env": {}}, indent="\t").replace("\n", "\r\n") + "\r\n",
        json.dumps({"hooks": {"Stop": [THEIRS, THEIRS]}}, separators=(",", ":")),
    ],
)
def test_json_gains_only_our_entries_and_gets_its_bytes_back(before):
    check_json(before)


@pytest.mark.parametrize(
    "before",
    [
        None,
        "",
        "# Only a comment",
        "model: m",
        "---\nmodel: m\n...\n",
        "model: m  # mine\r\nhooks: {}  # none yet\r\nhooks_auto_accept: false\r\n",
        "hooks:\n# nothing\nmodel: m\n",
        "hooks: null\n",
        "'hooks':\n    pre_verify: []\n    output_spill: {max_chars: 9000}\n\n# 模型\nmodel: m\n",
        "hooks:\n  pre_llm_call:\n  - command: theirs\n    timeout: 5\n  # - command: old\nx: [1,\n  2]\n",
        "hooks:\n  pre_llm_call:\n      - {command: 'a: b'}  # why\n      -\n        command: c\n",
        "prompt: |\n  hooks:\n    it's: [not yaml\n\n  # nor a comment\nagent:\n  hooks: 3\n  url: http://a:1/#b\n",
        'base: &base\n  a: "two\n    lines"\nother:\n  <<: *base\n  b:\n    on the next line\n  c: {u: http://a/b}\n',
    ],
)
def test_yaml_gains_only_our_entries_and_gets_its_bytes_back(before):
    check_yaml(before)


TEXT = st.text("ab 中:#'\"-[{,\n\\|", max_size=12) | st.just("long words " * 12)
VALUES = st.recursive(
    TEXT | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab :#'", min_size=1, max_size=4), inner),
    max_leaves=8,
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(VALUES, VALUES, st.sampled_from([2, 4]), st.booleans())
def test_whatever_else_a_file_holds_is_kept(first, last, indent, unicode):
    document = {"a": first, "hooks": {"Stop": [first], "pre_verify": [last]}, "z": last}

    check_json(json.dumps(document, indent=indent, ensure_ascii=not unicode))
    check_yaml(yaml.safe_dump(document, indent=indent, allow_unicode=unicode))


@pytest.mark.parametrize("options", [{}, {"allow_unicode": True}, {"width": 30, "allow_unicode": True}])
def test_our_entries_are_still_known_after_hermes_has_saved_the_file(options):
    saved = yaml.safe_dump(yaml.safe_load(YAML_HOOKS.add("model: m\n", {})), **options)

    assert YAML_HOOKS.add(saved, {}) == saved
    assert YAML_HOOKS.remove(saved, {}) == "model: m\n"


def test_an_entry_from_another_folder_is_updated_where_it_stands_and_its_neighbours_stay():
    shared = {"hooks": [{"command": "/old/flaremo hook codex stop", "timeout": 99}, {"command": "theirs"}]}
    after = JSON_HOOKS.add(json.dumps({"hooks": {"Stop": [shared, THEIRS, GROUP]}}), {})

    updated = {"hooks": [{"command": COMMAND, "timeout": 99}, {"command": "theirs"}]}
    assert json.loads(after)["hooks"]["Stop"] == [updated, THEIRS]
    assert json.loads(JSON_HOOKS.remove(after, {})) == {"hooks": {"Stop": [{"hooks": [{"command": "theirs"}]}, THEIRS]}}


@pytest.mark.parametrize(
    "command", ["echo flaremo hook codex stop", "flaremo hook codex stop && say", "not-flaremo hook codex stop", None]
)
def test_a_command_that_only_mentions_us_is_not_ours(command):
    assert not is_our_command(command)


@pytest.mark.parametrize(
    ("edit", "text", "cause"),
    [
        (JSON_HOOKS, '{\n  "a": 1,\n}', "line [23]"),
        (JSON_HOOKS, "// mine\n{}", "line 1"),
        (JSON_HOOKS, "[1]", "top level"),
        (JSON_HOOKS, "null", "top level"),
        (JSON_HOOKS, "[" * 5000, "valid JSON"),
        (JSON_HOOKS, '{"hooks": []}', "hooks should be"),
        (JSON_HOOKS, '{"hooks": {"Stop": "x"}}', "hooks.Stop should be"),
        (YAML_HOOKS, "model: [a, b\nx: 1\n", "line 1"),
        (YAML_HOOKS, 'a: 1\nb: "open\n', "line 2"),
        (YAML_HOOKS, "a:\n\tb: 1\n", "line 2"),
        (YAML_HOOKS, "a:\n    b: 1\n  c: 2\n", "line 3"),
        (YAML_HOOKS, "a: b: c\n", "line 1"),
        (YAML_HOOKS, "a: 1\n<<<<<<< HEAD\n", "line 2"),
        (YAML_HOOKS, "a: 1\n---\nb: 2\n", "line 2"),
        (YAML_HOOKS, "a: 1\rhooks:\r", "CR"),
        (YAML_HOOKS, "- a list\n", "line 1"),
        (YAML_HOOKS, "hooks: {pre_llm_call: [{command: x}]}\n", "indented"),
        (YAML_HOOKS, "hooks:\n  pre_verify:\n    command: x\n", "hooks.pre_verify"),
    ],
)
def test_a_file_that_cannot_be_changed_safely_is_refused_with_the_place(edit, text, cause, monkeypatch):
    monkeypatch.setenv("FLAREMO_LANG", "en")
    with pytest.raises(LeftAlone, match=cause):
        edit.add(text, {})
