"""Saves this release's stored formats for later releases to open: python -m tests.ops.make_fixtures

Run it when a release changes a format. Keep the older fixtures: opening them is the point.
"""

import os
import tempfile
from pathlib import Path

TESTS = Path(__file__).parents[1]


def fill(user):
    from ledger import inbox
    from ledger.actions import agent, erasure, person, projects, verdicts
    from ledger.actors import Agent, Person
    from ledger.claims import Citation, Claim
    from ledger.scopes.access import ProjectRef

    owner, codex, address = Person(user), Agent(user, "codex"), ProjectRef("example.com/acme/shop")
    evidence = (Citation("file", "compose.yaml:3", "image: mysql:8"),)
    agent.remember(codex, address, Claim("The database is MySQL 8", "db.engine", ("db",), evidence))
    person.add(
        owner, projects.create(owner, address.key), Claim("The database is PostgreSQL 18", "db.engine"), lock=True
    )
    challenge = agent.remember(codex, address, Claim("The database is SQLite", "db.engine")).fact
    verdicts.reject(owner, [challenge.pk], note="Not even in tests")
    guess = agent.remember(codex, address, Claim("Images are served from a CDN", guess=True)).fact
    verdicts.accept(owner, guess.pk, seen=inbox.cards(user, [guess])[0].seen)
    agent.remember(codex, address, Claim("Never deploy on a Friday"))
    agent.checkpoint(codex, address, "迁移了测试库", [Claim("测试库每晚重建")])
    everywhere = projects.create(owner, "")
    person.add(owner, everywhere, Claim("提交信息用中文", "git.language"))
    erasure.erase(owner, [person.add(owner, everywhere, Claim("To be erased")).facts[0].pk])


def main(data_dir):
    for name in ("DATABASE_URL", "REDIS_URL", "DJANGO_SUPERUSER_USERNAME"):
        os.environ.pop(name, None)
    os.environ.update(
        DJANGO_SETTINGS_MODULE="flaremo_site.settings", FLAREMO_DATA_DIR=data_dir, FLAREMO_EMBEDDINGS="off"
    )
    from flaremo_common import __version__
    from flaremo_site import backup, manage

    with backup.opened():
        from django.contrib.auth.models import User

        from ledger.actions.importing import records
        from ledger.actors import Person
        from ledger.transfer import exporting

        manage.prepare_database()
        fill(user := User.objects.create_superuser("owner"))
        ledger_file = TESTS / "transfer" / "fixtures" / f"ledger-v{records.VERSION}.jsonl"
        if not ledger_file.exists():
            ledger_file.write_bytes(b"".join(exporting.ledger_file(Person(user))))
        if not (database := TESTS / "ops" / "fixtures" / f"database-{__version__.rpartition('.')[0]}.dump").exists():
            backup.create(database).chmod(0o644)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(folder)
