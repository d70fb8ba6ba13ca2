"""How a model is taught to write guards, and which of those that it writes are kept."""

from contextlib import suppress
from typing import Any

from flaremo_common.credentials import MASK, find_credential_in
from flaremo_common.guards import kinds, spec
from ledger.dreaming.extract.replies import as_list

LANGUAGE = """\
A guard stops an agent's tool call that breaks a rule. The person sees it before it acts. It is one of these objects:
{"command": "git push --force|-f"}: a program, then subcommands and arguments in order, and flags in any order. \
Further words in the call don't matter. In one word, a|b is either and * is any text, slashes included. No regular \
expressions, pipes or &&. It also matches after && or cd, and behind sudo, env, npx, "uv run" and "python -m".
{"command": "rspec", "unless": "bundle exec"}: "unless" lifts it when all its words are in the call. Use it whenever \
the way that the rule recommends would match too.
{"command": "git commit|push", "branch": "main"}: only on, or pushing to, that branch. Any guard takes "branch".
{"edit": "vendor/**", "unless": "vendor/README.md"}: creating, changing or deleting files, by tool or shell. Globs \
start at the repository's root; begin with **/ if you don't know the folder, and write alternatives as {a,b}.
{"edit": "db/migrations/**", "change": "modify|delete"}: only these of create, modify and delete.
{"edit": "**/*.py", "adds": "print("}: only if it adds this text. Or "matches": a simple regular expression on one \
added line.
{"edit": "src/**/*.go", "run": "make test"}: after such an edit, the command must succeed before the turn ends.
{"edit": "packages/**", "also": ".changeset/*.md"}: a change to those files must touch one of these too. With "run" \
or "also", "before": "git commit" makes it due at that command as well. "Run X before committing" is a "run" guard; \
never stop the commit itself. For generated files, give a "remind" guard on them and a "run" guard for the generator.
{"message": "^(feat|fix): "}: a regular expression that a commit's first line must match.
{"read": ".env*", "unless": ".env.example"}: files that may not be read.
{"tool": "github/merge_pull_request"}: an MCP tool, as server/name.
Add "action": "ask" if the rule allows it with the person's leave, or "remind" if it has exceptions that the agent \
must judge. Otherwise the call is denied.
Cover each usual way to break the rule, with a guard for each: every tool or file that it names, their other \
spellings, and the usual rivals of a tool that it prescribes. Stop nothing that the rule allows or recommends. Don't \
guard a whole file when the rule is about one thing in it. A rule of judgement or design, which no command, path or \
added text gives away, gets no guards."""

SCHEMA = {
    "type": "array",
    "items": {"type": "object", "properties": {name: {"type": "string"} for name in (*kinds.TEXT_FIELDS, "action")}},
}

# Fields with which a model explains a guard. Any other unknown field may have narrowed it, so it spoils the guard.
_REMARKS = ("reason", "description", "note", "comment", "why")


def usable(written: object) -> list[dict[str, Any]]:
    """The valid guards among those that a model wrote. The rest are dropped."""
    guards: list[dict[str, Any]] = []
    for guard in as_list(written)[: 2 * spec.MAX_GUARDS]:
        if isinstance(guard, dict):
            guard = {name: value for name, value in guard.items() if name not in _REMARKS}
        with suppress(spec.BadGuard):
            cleaned = spec.clean_new(guard)
            is_secret = MASK in str(cleaned) or find_credential_in([cleaned])
            if not (is_secret or "paused" in cleaned or cleaned in guards):
                guards.append(cleaned)
    return guards[: spec.MAX_GUARDS]
