"""A typed project that is almost a known one. It would be created, and no repository would ever get its rules."""

from django.utils.translation import gettext as _

from flaremo_common.project_key import is_organisation_key, is_path
from ledger.actions import projects
from ledger.actions.importing.records import ImportBundle
from ledger.actions.importing.report import BadFile, quotable
from ledger.actors import Person
from ledger.scopes import access

_GLOBAL = ("global", "全局")


def refuse(person: Person, bundle: ImportBundle) -> None:
    lines = {fact.project: fact.line for fact in reversed(bundle.facts) if fact.handwritten}
    known = [scope for scope in access.scopes_of(person) if scope.is_project]
    meanings = {scope.name.lower(): scope.key for scope in known}
    for scope in known:
        meanings |= dict.fromkeys(_short_forms(scope.key.lower()), scope.key)
    remotes = {scope.key.lower(): scope.key for scope in known if "." in scope.key.partition("/")[0]}
    for key, line in sorted(lines.items(), key=lambda pair: pair[1]):
        typed = key.lower()
        # An address that was copied from the browser may go on, as with `/tree/main`.
        meant = meanings.get(typed) or next(filter(None, map(remotes.get, _beginnings(typed))), None)
        if (meant or typed in _GLOBAL) and key and not is_path(key) and not is_organisation_key(key):
            _refuse_if_new(person, line, key, meant)


def _refuse_if_new(person: Person, line: int, key: str, meant: str | None) -> None:
    if not projects.is_free(person, key):
        return
    if meant:
        message = _("No project has the key “%(key)s”. Write a whole key, such as %(meant)s.")
    else:
        message = _("No project has the key “%(key)s”. For a global fact, leave the project empty.")
    raise BadFile(line, message % {"key": quotable(key), "meant": quotable(meant or "")})


def _short_forms(key: str) -> list[str]:
    """`acme/shop`, `shop` and `github.com/acme`, for `github.com/acme/shop`."""
    parts = key.split("/")
    return [*("/".join(parts[start:]) for start in range(1, len(parts))), *_beginnings(key)]


def _beginnings(key: str) -> list[str]:
    parts = key.split("/")
    return ["/".join(parts[:end]) for end in range(2, len(parts))]
