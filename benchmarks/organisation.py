"""What an organisation costs the lens, recall and the inbox, against one project that holds the same facts."""

import json
from collections.abc import Callable, Iterator

from benchmarks import speed, synthetic
from benchmarks.harness import OWNER, Client, Row, Stack, medians, ratio, timed
from benchmarks.visitor import Visitor

KEY = "example.com/bench/*"
PROJECTS = [f"example.com/bench/service-{number}" for number in range(200)]
PEOPLE, RULES, OWN_FACTS, PROPOSALS = 50, 500, 1000, 20
# The other side, which is another account on the same server.
SOLO, SOLO_PROJECT = "solo", "example.com/solo/service"
INBOX_ROUNDS = 50

_ACCOUNTS = f"""
from django.contrib.auth.models import User
from ledger.actions import organisations, teams
from ledger.actors import Person
owner = User.objects.get(username={OWNER!r})
User.objects.create(username={SOLO!r}, password=owner.password)
secret = teams.invite(Person(owner), organisations.create(Person(owner), {KEY!r}), "member")
for number in range({PEOPLE} - 1):
    teams.join(Person(User.objects.create(username=f"member-{{number}}")), secret)
"""
# The inbox would otherwise open with a notice of each step of this set-up.
_DISMISS = "from ledger.models import ShellChange; ShellChange.objects.all().delete()"


def measure(stack: Stack) -> Iterator[Row]:
    """Each proposal challenges a rule. In the organisation each comes from another project."""
    stack.run("manage", "shell", "--no-imports", "--command", _ACCOUNTS)
    solo = Client(stack.port, stack.manage("issue_token", SOLO).split()[-1])
    rules = [
        {"content": sample.content, "key": f"rule.{number}", "level": "confirmed" if number % 10 else "locked"}
        for number, sample in enumerate(synthetic.samples(RULES, OWN_FACTS))
    ]
    own = [
        {"content": sample.content, "key": sample.key, "level": "observed"} for sample in synthetic.samples(OWN_FACTS)
    ]
    others = [{"content": f"{key} is deployed on Fridays", "project": key} for key in PROJECTS[1:]]
    stack.import_facts(
        [*(one | {"project": KEY} for one in rules), *(one | {"project": PROJECTS[0]} for one in own), *others]
    )
    path = stack.folder / "solo.jsonl"
    path.write_text("".join(json.dumps(one | {"project": SOLO_PROJECT}) + "\n" for one in [*rules, *own]))
    stack.manage("import_ledger", SOLO, str(path))
    for number in range(PROPOSALS):
        for client, project in ((stack.client, PROJECTS[number]), (solo, SOLO_PROJECT)):
            client.remember(project, f"Service {number} listens on port {9000 + number}", key=f"rule.{number}")
    stack.run("manage", "shell", "--no-imports", "--command", _DISMISS)
    stack.settle()

    def asking(client: Client, route: str, project: str) -> Callable[[str], float]:
        return timed(lambda query: client.get(f"/api/v1/{route}", project=project, q=query))

    def visiting(name: str) -> Callable[[object], float]:
        visitor = Visitor(stack.url)
        visitor.log_in(name, stack.password)
        if (cards := visitor.send("GET", "/review").text.count('class="card"')) != PROPOSALS:
            raise RuntimeError(f"{name} has {cards} cards.")
        return timed(lambda _round: visitor.send("GET", "/review"))

    size = f"{len(PROJECTS)} projects, {PEOPLE} people and {RULES} organisation rules over one project"
    for route in ("lens", "recall"):
        sides = [asking(stack.client, route, PROJECTS[0]), asking(solo, route, SOLO_PROJECT)]
        yield ratio(f"{route.capitalize()} p50 with {size}", *medians(sides, speed.questions()), at_most=1.2)
    yield ratio(f"Inbox p50 with {size}", *medians([visiting(OWNER), visiting(SOLO)], range(INBOX_ROUNDS)), at_most=1.2)
