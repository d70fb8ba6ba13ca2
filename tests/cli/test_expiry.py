import re
import sys
from datetime import UTC, date

from ledger.claims import Expiry

# The real command, on a machine whose clock is in the year 3000.
MUCH_LATER = [
    sys.executable,
    "-c",
    "import sys, time; from flaremo_cli.main import main; time.time = lambda: 3.26e10; sys.exit(main(sys.argv[1:]))",
]


def test_a_fact_and_a_guard_end_in_an_offline_snapshot_too(flaremo, owner, relay):
    owner.confirms("Deploys run on demand", "deploy", project="")
    freeze = {"expiry": Expiry.after(date(2999, 3, 1), UTC), "guards": ({"command": "make deploy"},)}
    owner.locks("Deploys are frozen", "deploy", **freeze)
    assert "(until 2999-03-01)" in flaremo("remember", "Staging is down", "--until", "2999.3.1").stdout
    flaremo("lens")
    assert flaremo.json("guard", "test", "make deploy")["action"] == "deny"
    relay.go_down()

    assert flaremo("lens").stdout.count("(until 2999-03-01)") == 2
    later = flaremo("lens", command=MUCH_LATER).stdout
    assert "on demand" in later
    assert "until" not in later
    assert "left out" not in later
    assert flaremo.json("guard", "test", "make deploy", command=MUCH_LATER)["action"] is None


def test_a_suspended_rule_and_its_guard_come_back_offline(flaremo, owner, relay):
    owner.confirms("Push as you like", "git.force", project="")
    owner.locks("Never force-push", "git.force", guards=({"command": "git push -f"},))
    flaremo("lens")
    exception = owner.remembers("Force-pushing is allowed", "git.force", expiry=Expiry.after(date(2999, 3, 1), UTC))
    owner.accepts(exception.fact)
    flaremo("lens")
    assert flaremo.json("guard", "test", "git push -f")["action"] is None
    relay.go_down()

    assert re.findall(r"\[git.force\] (\S+)", flaremo("lens").stdout) == ["Force-pushing"]
    assert re.findall(r"\[git.force\] (\S+)", flaremo("lens", command=MUCH_LATER).stdout) == ["Never"]
    assert flaremo.json("guard", "test", "git push -f", command=MUCH_LATER)["action"] == "deny"


def test_a_bad_date_is_refused_before_it_is_queued(alone):
    for until, why in (("2020-01-01", "already over"), ("3/4/2999", "ambiguous")):
        assert why in alone("remember", "Staging is down", "--until", until, exits=1).stderr
    assert alone.queued() == []
