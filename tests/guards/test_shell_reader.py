"""The shell reader against tree-sitter-bash on generated scripts, and against noise."""

import random
import shlex
from contextlib import suppress

import pytest
import tree_sitter
import tree_sitter_bash

from flaremo_common.guards import shell
from flaremo_common.guards.edits import patch_edits
from flaremo_common.guards.matching import Call, matches, touched_files
from flaremo_common.guards.spec import BadGuard, clean
from flaremo_common.guards.words import describe

PARSER = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
# `@` stands for a script, `%` for a simple command, and `?` for a word.
SCRIPTS = (
    *("%", "%", "%", "@ && @", "@ || @", "@; @", "@\n@", "% | %", "% |\n %", "% & %", "! %", "( @ )", "{ @; }"),
    *("if @; then @; else @; fi", "while @; do @; done", "until @\ndo\n@\ndone", "for v in ? ?; do @; done"),
    *("case ? in a|b) @;; (c) @\n;; *) @;; esac", "fn() { @; }", "function fn { @; }", "v=$( @ )", "v=(? ?)"),
    *("# it's; data $(data)\n@", "[[ a < b && ( c || d ) ]] && %", "(( 1 << 2 )) || %", "% > out 2>&1", "% <<< ?"),
    "{ % <<'END'\ndata $(data) it's\nEND\n}",
    '{ % <<END\ndata "$(%)" it\'s\nEND\n}',
)
WORDS = (
    *("a", "-f", "--b=c", "a#b", "if", "done", "'a; data'", '"a && data"', "'$(data)'", '"it\'s"', "a\\;b", "a\\ b"),
    *('"\\"; data"', "'a'\"b\"c", "''", '"a\n) data"', "$v", '"${v:-a b}"', "$((1 + 2))", "{a}", "中文"),
    *("$(%)", "$( @ )", '"a $( @ ) b"', "<( @ )"),
)


def generate(rng, template, depth):
    """Each command gets a name of its own, so that the two readings can be compared command by command."""
    parts = []
    for character in template:
        if character == "@":
            parts.append(generate(rng, rng.choice(SCRIPTS) if depth else "%", max(depth - 1, 0)))
        elif character == "%":
            name = rng.choice(("", "", "V=1 ")) + f"run{rng.getrandbits(40)}"
            parts.append(name + generate(rng, rng.choice(("", " ?", " ? ?", " ? \\\n ?")), depth))
        elif character == "?":
            parts.append(generate(rng, rng.choice(WORDS if depth else WORDS[:-4]), max(depth - 1, 0)))
        else:
            parts.append(character)
    return "".join(parts)


def their_commands(node):
    """Each command's name, with its arguments where none needs expanding."""
    if node.type == "command":
        arguments = " ".join(child.text.decode() for child in node.children_by_field_name("argument"))
        is_literal = "$" not in arguments and "<(" not in arguments
        yield node.child_by_field_name("name").text.decode(), shlex.split(arguments) if is_literal else None
    for child in node.children:
        yield from their_commands(child)


def our_commands(script):
    for command in shell.read(script, shell.Context(steps=10**6)):
        words = [word for word in command.words if not word.startswith(("V=", "v="))]
        if words and words[0] not in ("for", "[["):
            yield words[0], words[1:]


def test_generated_scripts_are_read_as_a_real_parser_reads_them():
    rng, compared = random.Random(1), 0
    for _ in range(1500):
        script = generate(rng, "@", depth=3)
        tree = PARSER.parse(script.encode()).root_node
        if tree.has_error:
            continue
        theirs, ours = dict(their_commands(tree)), dict(our_commands(script))
        assert set(ours) == set(theirs), script
        assert all(ours[name] == words for name, words in theirs.items() if words is not None), script
        compared += 1
    assert compared > 1200


NOISE = (
    *" \t\n\r\0;&|()<>{}[]'\"`\\$#=*-~!/.,:中\ud800",
    *("$(", "${", "$'", "((", "<<", "<<-", "<<<", "E\n", ";;", "[[ ", " ]]", " -- ", " -c ", " -m", " -C ", " -i "),
    *(f" {word} " for word in ("git", "push", "-f", "checkout", "worktree add", "cd", "popd", "case", "esac", "in")),
    *(f" {word} " for word in ("for", "function", "bash", "eval", "xargs", "parallel", ":::", "find", "-exec", "uv")),
    *(f" {word} " for word in ("sed", "s", "cp", "rm", "python", "timeout", "echo", "printf", "cat", "patch", "run")),
    *("\n--- ", "\n+++ ", "\n@@", "\n*** Add File:", "\nrename to "),
)


def test_no_text_breaks_the_matcher_or_the_checks():
    rng, fired, accepted = random.Random(2), 0, 0
    guards = [{"command": "git", "unless": "-f", "branch": "main"}, {"edit": "**", "adds": "s", "unless": "a"}]
    for _ in range(2000):
        text = "".join(rng.choices(NOISE, k=rng.randint(1, 16)))
        call = Call(text, [(text, text), *patch_edits(text)], "/repo", "/repo", lambda folder: "main")
        fired += bool(matches([{"guards": guards}], call))
        assert not any(path.startswith(("/", "../")) for path in touched_files(call))
        for field in ("command", "edit"):
            with suppress(BadGuard):
                guard = clean({field: text[:20], "unless": text[20:30]})
                assert describe(guard, "en")
                matches([{"guards": [guard]}], call)
                accepted += 1
    assert fired > 50
    assert accepted > 50


@pytest.mark.parametrize(
    ("start", "repeated", "end"),
    [
        ("", "git status; ", ""),
        ("", "echo 'a; git push -f' && ", "ls"),
        ("echo ", "word ", ""),
        ('echo "', '\\"; git push -f; ', '"'),
        ("cat <<'EOF'\n", "git push -f\n", "EOF"),
        ("cat <<EOF\n", "`date`; git push -f\n", "EOF"),
        ("", "(", ""),
        ("", "$(", ""),
    ],
)
def test_a_megabyte_of_script_hides_no_command_and_invents_none(start, repeated, end):
    rules = [{"guards": [{"command": "git push -f"}]}]
    script = start + repeated * (1_000_000 // len(repeated)) + end
    assert not matches(rules, Call(script))
    assert matches(rules, Call(f"{script}\nsudo git push -f\nls"))
