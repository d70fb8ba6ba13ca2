import json
from datetime import UTC, datetime

from ledger.actions.importing import bundles
from ledger.models import Fact
from ledger.reads import in_force as reads
from ledger.reads import queries
from ledger.transfer import exporting, integrity
from ledger.transfer.formats import files
from tests.support.ledger import PROJECT


def lines(*rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def here(content, **fields):
    return {"content": content, "project": PROJECT, **fields}


def load(account, data, **options):
    """Import, and check that the whole database is still sound."""
    report = bundles.run(account.person, files.read(data), **options)
    assert integrity.breaches() == []
    return report


def dump(account, project=None):
    return b"".join(exporting.ledger_file(account.person, project))


def facts_of(account):
    return Fact.objects.filter(scope__owner=account.user)


def in_force(account, as_of=None, project=PROJECT):
    if isinstance(as_of, str):
        as_of = datetime.fromisoformat(as_of).replace(tzinfo=UTC)
    view = account.view(project)
    facts = reads.in_force(view, as_of).facts
    return sorted((fact.content, fact.level_then) for fact in facts)


def history(account, key, project=PROJECT):
    return [(fact.content, fact.state) for fact in queries.key_history(account.view(project), key)]


def remarks(report):
    return {remark.code: [place.line for place in remark.places] for remark in report.remarks}


def fake_token():
    return "ghp_" + "a1B2c3D4e5F6" * 3
