"""Projects that may be this repository under another key. Only a person can tell, so they are just named."""

from flaremo_common.project_key import project_name
from ledger.actors import Actor
from ledger.models import Scope
from ledger.runtime import sql
from ledger.scopes import access
from ledger.scopes.access import ScopeStack
from ledger.vocabulary import HUMAN_LEVELS

MAX_NAMED = 3

_IN_FORCE = """
    SELECT DISTINCT scope_id FROM ledger_tally
    WHERE scope_id = ANY(%s::bigint[]) AND state = 'active' AND count > 0 AND level = ANY(%s::text[])
"""


def likely(actor: Actor, stack: ScopeStack) -> list[str]:
    """Their keys, the likeliest first. None once the repository has rules of its own."""
    address = stack.address
    if not (stack.project_unknown or address.root_commit or address.near):
        return []
    if _holding(stack.own_projects, HUMAN_LEVELS):
        return []
    signs = {scope: _signs(stack, scope) for scope in access.scopes_of(actor) if scope not in stack.scopes}
    alike = [scope for scope in signs if any(signs[scope])]
    # A project that has begun to fill is interrupted only for a person's rules.
    filled = _holding(alike, (*HUMAN_LEVELS, "observed") if stack.project_unknown else HUMAN_LEVELS) if alike else set()
    ranked = sorted((s for s in alike if s.pk in filled), key=lambda s: (signs[s], s.revision), reverse=True)
    return list(dict.fromkeys(scope.key for scope in ranked))[:MAX_NAMED]


def _signs(stack: ScopeStack, scope: Scope) -> tuple[bool, bool, bool]:
    address = stack.address
    roots_known = bool(address.root_commit and scope.root_commit)
    same_root = roots_known and address.root_commit == scope.root_commit
    same_name = project_name(address.key).lower() in (project_name(key).lower() for key in [scope.key, *scope.aliases])
    name_counts = same_root or not (roots_known or stack.enclosing)
    return scope.answers_to(*address.near), same_root, same_name and name_counts


def _holding(scopes: list[Scope], levels: tuple[str, ...]) -> set[int]:
    return {pk for (pk,) in sql.rows(_IN_FORCE, [sql.array(scope.pk for scope in scopes), sql.array(levels)])}
