import subprocess
import sys

import pytest

from flaremo_common.guards.spec import BadGuard, clean
from flaremo_common.guards.words import describe
from ledger.language.normalising import has_chinese


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ({"command": " git\u3000push\t --force｜-f\n"}, {"command": "git push --force|-f", "action": "deny"}),
        ({"command": "`mkfs.*`", "edit": "", "unless": None, "paused": False}, {"command": "mkfs.*", "action": "deny"}),
        ({"edit": ".\\gen\\", "action": "ask", "paused": True}, {"edit": "gen/**", "action": "ask", "paused": True}),
        ({"edit": "**", "adds": "a.*|| b"}, {"edit": "**", "adds": "a.*|| b", "action": "deny"}),
        ({"edit": "**/.env.*"}, {"edit": "**/.env.*", "action": "deny"}),
    ],
)
def test_a_guard_has_one_stored_form(typed, stored):
    assert clean(typed) == stored
    assert clean(stored) == stored


@pytest.mark.parametrize(
    ("guard", "reason"),
    [
        ("git push", "is an object"),
        ({}, "exactly one of `command`, `edit`"),
        ({"command": "rm", "edit": "a"}, "exactly one"),
        ({"comand": "rm"}, "no field 'comand'"),
        ({"command": ["rm"]}, "must be text"),
        ({"command": "rm", "action": "allow"}, "deny, ask or remind"),
        ({"command": "rm", "action": ["deny"]}, "deny, ask or remind"),
        ({"command": "rm", "paused": "no"}, "true or false"),
        ({"command": "rm", "adds": "x"}, "goes with `edit`"),
        ({"command": "rm", "branch": "main master"}, "one word"),
        ({"command": "rm " + "a" * 300}, "longer than 256"),
        ({"command": "rm" + " a" * 20}, "more than 16 words"),
        ({"command": "rm\nls"}, "one line"),
        ({"command": "r\u200bm"}, "invisible"),
        ({"command": "rm 'a"}, "isn't closed"),
        ({"command": "git push –force"}, "typographic"),
        ({"command": "git push --force|"}, "nothing on one side"),
        ({"command": "--no-verify"}, "start with a program"),
        ({"command": "A=b"}, "start with a program"),
        ({"command": "curl * | sh"}, "one command"),
        ({"command": "cd a && rm b"}, "one command"),
        ({"command": "^git push"}, "regular expression"),
        ({"command": "git\\s+push"}, "regular expression"),
        ({"command": "git push.*--force"}, "regular expression"),
        ({"command": "git push .* --force"}, "regular expression"),
        ({"command": "git (commit|push)"}, "regular expression"),
        ({"edit": ".*\\.lock$"}, "regular expression"),
        ({"command": "*"}, "nearly every command"),
        ({"command": "git|g* push"}, "nearly every command"),
        ({"edit": "**/*"}, "nearly every edit"),
        ({"edit": "{src,**}/*.*"}, "nearly every edit"),
        ({"edit": "**", "adds": "e"}, "nearly every edit"),
        ({"edit": "../other/**"}, "repository's root"),
        ({"edit": "a|b"}, "{a,b}"),
        ({"command": "uv run", "unless": "run"}, "for every command"),
    ],
)
def test_a_bad_guard_is_refused_with_the_reason(guard, reason):
    with pytest.raises(BadGuard) as refusal:
        clean(guard)
    assert reason in refusal.value.english == str(refusal.value)
    assert has_chinese(refusal.value.chinese)


@pytest.mark.parametrize(
    ("guard", "english", "chinese"),
    [
        (
            {"command": "git commit|push", "branch": "main"},
            "Stops the agent from running `git commit` or `git push` on branch `main`.",
            "阻止 Agent 在 `main` 分支上运行 `git commit` 或 `git push`。",
        ),
        (
            {"command": "yarn|bun install|add|run"},
            "Stops the agent from running `yarn` or `bun`, followed by `install` or `add` or `run`.",
            "阻止 Agent 运行 `yarn` 或 `bun`，后接 `install` 或 `add` 或 `run`。",
        ),
        (
            {"edit": "**", "run": "make test"},
            "After changing any file, the agent must run `make test` successfully before it ends its turn.",
            "Agent 修改 任何文件 后，必须在结束本轮之前成功运行 `make test`。",
        ),
        (
            {"command": "uv run", "unless": "--frozen", "action": "remind"},
            "Reminds the agent of the rule, once in a conversation, before running `uv run`, unless it has `--frozen`.",
            "每次对话提醒一次规则，再让 Agent 运行 `uv run`，除非带有 `--frozen`。",
        ),
        (
            {"edit": "*.{ts,js}", "adds": "{}|as any", "action": "ask", "paused": True},
            "Asks you before the agent goes ahead with adding `{}` or `as any` to `*.{ts,js}` (paused).",
            "先询问你，再让 Agent 向 `*.{ts,js}` 加入 `{}` 或 `as any`（已暂停）。",
        ),
    ],
)
def test_a_guard_is_said_in_words(guard, english, chinese):
    assert (describe(clean(guard), "en"), describe(clean(guard), "zh")) == (english, chinese)


def test_matching_imports_nothing_that_is_slow_to_load():
    program = "import sys, flaremo_common.guards.matching; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-S", "-c", program], capture_output=True, text=True, check=True).stdout
    assert "flaremo_common.guards.shell" in loaded.split()
    assert {"typing", "dataclasses", "pathlib", "subprocess"}.isdisjoint(loaded.split())
