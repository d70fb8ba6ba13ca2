"""A sample project, written in the person's language through the same actions as a real one. It adds nothing global."""

from dataclasses import replace

from django.utils.translation import gettext as _

from ledger.actions import agent, person, projects
from ledger.actors import Agent, Person
from ledger.claims import Citation, Claim
from ledger.models import Evidence, Fact, Scope
from ledger.scopes.access import ProjectRef
from review.requests import DEMO_KEY

_ADDRESS = ProjectRef.of(DEMO_KEY)
# How many facts `load` writes.
_FACTS = 18


def load(owner: Person) -> Scope:
    scope = projects.create(owner, DEMO_KEY)
    projects.rename(owner, scope, _("Sample shop"))
    claude, codex = Agent(owner.user, "claude-code"), Agent(owner.user, "codex")
    _findings(claude, codex)
    release_rule = _rules(owner, scope)
    _proposals(claude, codex, release_rule)
    _seed(claude)
    return scope


def is_only_a_sample(scope: Scope) -> bool:
    """Whether nothing has been added to it. Verdicts on its cards don't count."""
    others = [scope.episodes.all()[1:], scope.dreaming_runs.exclude(kind="upkeep")[1:], scope.memberships.all()[1:]]
    return scope.facts.count() <= _FACTS and not any(rows.exists() for rows in (*others, scope.absorbed.all()))


def _claim(content: str, key: str = "", *evidence: Citation, guess: bool = False) -> Claim:
    return Claim(content, key, (_("sample"),), evidence, guess)


def _file(ref: str, excerpt: str) -> Citation:
    return Citation(Evidence.Kind.FILE, ref, excerpt)


def _findings(claude: Agent, codex: Agent) -> None:
    agent.remember(codex, _ADDRESS, _claim(_("Carts are cached in Redis for 15 minutes."), "cart.cache"))
    setting = _file("shop/settings.py:88", "CART_CACHE_SECONDS = 30 * 60")
    agent.remember(claude, _ADDRESS, _claim(_("Carts are cached in Redis for 30 minutes."), "cart.cache", setting))
    agent.remember(codex, _ADDRESS, _claim(_("Product images are resized by a background job."), "images.resize"))
    items = [
        _claim(_("The payment provider sends a webhook twice when our reply takes over 5 seconds."), "pay.webhook"),
        _claim(_("Orders are deduplicated by the provider's event id.")),
    ]
    agent.checkpoint(claude, _ADDRESS, _("Fixed duplicate orders at checkout."), items, branch="fix/duplicate-orders")


def _rules(owner: Person, scope: Scope) -> Fact:
    engine = _claim(_("The primary database is PostgreSQL 16, with one read replica."), "db.primary_engine")
    person.add(owner, scope, engine, lock=True)
    person.add(owner, scope, _claim(_("Money is stored as whole cents, never as floats."), "money.format"), lock=True)
    person.add(owner, scope, _claim(_("API requests time out after 10 seconds."), "api.timeout"))
    return person.add(owner, scope, _claim(_("Releases go out on Tuesday mornings."), "release.day")).facts[0]


def _proposals(claude: Agent, codex: Agent, release_rule: Fact) -> None:
    compose = _file("compose.yaml:12-13", "db:\n  image: postgres:18")
    engine = _claim(_("The primary database is PostgreSQL 18, with two read replicas."), "db.primary_engine", compose)
    for sender in (claude, codex, claude):
        agent.remember(sender, _ADDRESS, engine)
    release = agent.check_claims([_claim(_("Releases go out on Thursday afternoons."))])
    agent.ingest(codex, _ADDRESS, release, contradicts={0: [release_rule.pk]})
    agent.remember(claude, _ADDRESS, _claim(_("API requests time out after 30 seconds."), "api.timeout"))
    agent.remember(codex, _ADDRESS, _claim(_("API requests time out after 20 seconds."), "api.timeout"))
    said = Citation(Evidence.Kind.CONVERSATION, excerpt=_("You edited an applied migration again. Don't do that."))
    order = _claim(_("Never edit a migration that has been merged."), "db.migrations", said)
    agent.remember(claude, _ADDRESS, replace(order, guards=({"edit": "shop/migrations/**", "action": "ask"},)))
    agent.remember(codex, _ADDRESS, _claim(_("The flaky search test may depend on the time zone."), guess=True))


def _seed(seeder: Agent) -> None:
    orders = [
        _("Always run the linter before committing."),
        _("Never push directly to the main branch."),
        _("Every new endpoint must have a test."),
    ]
    claims = [
        _claim(order, "", Citation(Evidence.Kind.DOCUMENT, f"AGENTS.md:{line}", order))
        for line, order in enumerate(orders, start=7)
    ]
    batch = agent.open_batch(seeder, _ADDRESS, kind="seed", label="AGENTS.md")
    agent.ingest(seeder, _ADDRESS, agent.check_claims(claims), batch=batch)
