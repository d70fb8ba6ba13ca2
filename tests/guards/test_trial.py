import pytest

from flaremo_common.guards.spec import clean
from flaremo_common.guards.trial import try_call


@pytest.mark.parametrize(
    ("guard", "typed", "is_stopped"),
    [
        ({"edit": "docs/**"}, "docs/Design Notes/a.md", True),
        ({"edit": "docs/**"}, "./docs/Design Notes/a.md", True),
        ({"edit": "scripts/**"}, "./scripts/lint.sh docs/a.md", False),
        ({"edit": "scripts/**"}, "./scripts/deploy staging", False),
        ({"edit": "*.md"}, "Design Notes/a.md", True),
        ({"edit": "my notes/**"}, "my notes/a.md", True),
        ({"edit": "docs/**"}, "/home/ann/shop/docs/a.md", True),
        ({"edit": "docs/**"}, "/home/ann/another name/docs/a.md", True),
        ({"edit": "docs/**"}, "C:\\code\\shop\\docs\\a.md", True),
        ({"edit": "docs/**"}, "rm /home/ann/shop/docs/a.md", True),
        ({"edit": "docs/**"}, "/home/ann/docs/shop/a.md", False),
        ({"edit": "*.md"}, "cat docs/a.md", False),
        ({"read": ".env"}, ".env", True),
        ({"tool": "github/merge_*"}, "github/merge_pull_request", True),
        ({"tool": "github/merge_*"}, "mcp__github__merge_pull_request", True),
        ({"message": "^fix: "}, "Mend the git commit hook", True),
        ({"message": "^fix: "}, "git add . && git commit -m 'fix: a'", False),
        ({"message": "^fix: "}, "git status", False),
        ({"message": "^fix: "}, "Don't crash", True),
        ({"message": "^fix: "}, "fix: don't crash", False),
        ({"command": "git push -f"}, "git push --force", True),
    ],
)
def test_a_typed_line_gets_the_hooks_answer(guard, typed, is_stopped):
    assert bool(try_call({"guards": [clean(guard)]}, typed, project_name="shop")) is is_stopped
