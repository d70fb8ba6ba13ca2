"""What every reader needs."""

import hashlib
import json
from functools import lru_cache
from uuid import UUID

from django.utils.translation import gettext as _

from flaremo_common.credentials import find_credential_in
from flaremo_common.text import fingerprint
from ledger.actions.importing.records import FactRecord, ImportBundle
from ledger.errors import Invalid
from ledger.scopes.access import ProjectRef
from ledger.vocabulary import Level


def derived_id(*parts: object) -> UUID:
    """An id for a row that has none of ours. The same row gets the same id, so a second import knows it."""
    return UUID(bytes=hashlib.sha256(json.dumps(parts, default=str).encode()).digest()[:16], version=4)


@lru_cache(maxsize=1024)
def project_key(given: str) -> str:
    return ProjectRef.of(given).key


def holds_credential(bundle: ImportBundle, line: int, *values: object) -> bool:
    """If so, the row is reported as skipped."""
    if kind := find_credential_in([value for value in values if value]):
        bundle.report.remark("credential", line, kind)
    return bool(kind)


def admit(bundle: ImportBundle, fact: FactRecord) -> None:
    """Add a fact to the bundle, unless it holds a credential. Evidence that holds one is left out alone."""
    if fact.guards and fact.level == Level.OBSERVED:
        raise Invalid(_("Only a locked or confirmed fact can have guards."))
    labels = (
        fact.project,
        fact.key,
        fact.tags,
        fact.paths,
        fact.error_text,
        fact.guards,
        fact.agent,
        [fact.branch, fact.side_branch, *(span.branch for span in fact.withdrawals)],
        fact.teammate,
        fact.attributes,
    )
    if holds_credential(bundle, fact.line, fact.content, fact.verdict_note, fact.decided_by_teammate, *labels):
        bundle.gaps[fact.id] = fact.superseded_by
        return
    fact.evidence = [e for e in fact.evidence if not holds_credential(bundle, fact.line, e.ref, e.excerpt, e.commit)]
    fact.fingerprint = fact.fingerprint or fingerprint(fact.content)
    bundle.facts.append(fact)
