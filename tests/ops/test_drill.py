import json

from benchmarks import drill
from ledger.actions import person
from ledger.actors import Agent
from tests.transfer.helpers import dump


def test_the_drills_audit_notices_a_lost_write_a_repeated_one_and_a_changed_rule(account):
    def export():
        return [json.loads(line) for line in dump(account).splitlines()]

    account.agent = Agent(account.user, "agent-1")
    rule = account.locks("We use Postgres")
    rules = [record for record in export() if record["record"] == "fact"]
    for text in ("Once", "Twice", "Twice"):
        account.remembers(text)
    person.unlock(account.person, [rule.pk])
    journal = drill.Journal(agents={"Once": drill.ACKNOWLEDGED, "Twice": drill.QUEUED, "Lost": drill.QUEUED})

    results = {row.measure: row.result for row in drill.audit(export(), journal, rules)}

    assert results["Writes lost"] == "1 (such as “Lost”)"
    assert results["Writes applied twice"] == "1 (such as “Twice”)"
    assert results["Human facts changed"] == "1 (such as “We use Postgres”)"
