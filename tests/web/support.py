"""A logged-in visitor, a ledger with one of everything, and a walk over the URLconf."""

import html
import re
from types import SimpleNamespace

from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from flaremo_common.project_key import organisation_key_for
from ledger.actions import accounts, agent, firings, misses, organisations, shared_rules, teams, verdicts
from ledger.actors import Agent
from ledger.claims import Citation, Claim
from ledger.delivery import lens, usage
from ledger.dreaming.models import Finding, Flag, Run, Source
from ledger.models import Batch, Miss, Webhook
from ledger.scopes.access import ProjectRef
from ledger.transfer import uploads
from tests.support.ledger import PROJECT, Account


class Visitor(Client):
    """Django's test client, logged in."""

    def __init__(self, account=None, **options):
        super().__init__(SERVER_NAME="localhost", **options)
        self.account = account
        if account:
            self.force_login(account.user, "django.contrib.auth.backends.ModelBackend")

    def read(self, path, **query):
        response = self.get(path, query or None)
        assert response.status_code == 200, words(response)
        return words(response)

    def send(self, path, **fields):
        """Post a form as HTMX does."""
        return self.post(path, fields, headers={"HX-Request": "true"})

    def decide(self, proposal, verdict, **fields):
        fields.setdefault("seen", self.account.card(proposal).seen)
        return self.send(f"/review/{proposal.pk}", verdict=verdict, **fields)

    def act(self, action, *facts, **fields):
        return self.send("/memory/act", action=action, ids=[fact.pk for fact in facts], **fields)

    def undo(self, response):
        return self.send("/undo", ids=re.findall(r'name="ids" value="(\w+)"', response.text))

    def listed(self, path="/memory", **query):
        """The ids of a page's rows or cards, in order."""
        return re.findall(r'<article id="item-([0-9a-f-]{36})"', self.get(path, query or None).text)


def words(response):
    """What a person reads on a page."""
    text = re.sub(r"(?s)<(dialog|template|textarea|select)\b.*?</\1>", "", response.text)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", text)).split())


def ids(*facts):
    return [str(fact.pk) for fact in facts]


def standing(fact):
    fact.refresh_from_db()
    return fact.state, fact.level


def teammate(owner, role, project=PROJECT):
    account = Account(role)
    teams.join(account.person, teams.invite(owner.person, owner.scope(project), role))
    return account


def batch_of(account, *texts, project=PROJECT, label="AGENTS.md"):
    batch = Batch.objects.create(scope=account.scope(project), kind="seed", label=label)
    claims = agent.check_claims(text if isinstance(text, Claim) else Claim(text, guess=True) for text in texts)
    return batch, [result.fact for result in agent.ingest(account.agent, ProjectRef.of(project), claims, batch=batch)]


def furnish(account, mark, project=PROJECT):
    """One of everything that a page can show, with `mark` in each field that holds someone's text."""
    writer, address, scope = Agent(account.user, f"agent {mark}"), ProjectRef.of(project), account.scope(project)
    scope.name = f"name {mark}"
    scope.save(update_fields=["name"])
    evidence = (
        Citation("file", f"src/{mark}.py:1", f"excerpt {mark}", commit=mark[:60]),
        Citation("url", f"javascript:{mark}", f"page {mark}"),
        Citation("url", f"https://example.com/{mark}"),
    )

    def claim(text, key="", **fields):
        return Claim(f"{text} {mark}", key and f"{key} {mark}", (mark[:60],), evidence, branch=mark, **fields)

    def write(text, key="", **fields):
        return agent.remember(writer, address, claim(text, key, **fields)).fact

    write("The cache holds 10 entries", "cache")
    agent.remember(writer, address.on(mark, "main"), claim("The spike keeps 30 entries until next Friday"))
    fact, other = write("The cache holds 20 entries", "cache"), write("Logs rotate daily")
    agent.checkpoint(writer, address, f"Summary {mark}", [claim("Builds take a minute")], branch=mark)
    guard = {"edit": "*.conf", "adds": mark.replace("\u202e", ""), "branch": "main", "action": "deny"}
    rule = account.locks(f"The port is 80 {mark}", f"port {mark}", project, guards=(guard,), paths=(f"etc/{mark}",))
    firings.record(writer, account.view(project), rule.pk, guard=guard, action="deny", call=f"serve {mark}")
    account.confirms(f"禁止 `git stash` {mark}", project=project)
    proposal = write("The port is 81", "port", guards=(guard,))
    write("The port is 82", "port")
    agent.propose_guards(writer, address, [{"command": "serve --port"}], reference=str(rule.pk))
    verdicts.reject(account.person, [write("Perhaps tabs", guess=True).pk], note=f"reason {mark}")
    far_ahead = rule.created_at.replace(year=rule.created_at.year + 4)
    verdicts.snooze(account.person, [write("Perhaps spaces", guess=True).pk], until=far_ahead)
    batch, _ = batch_of(account, claim("One", guess=True), claim("Two", guess=True), project=project, label=mark)
    usage.note_lens(account.view(project), writer.name, lens.for_hook(account.view(project)))
    usage.note_pitfall(account.view(project))
    misses.note_empty_search(account.view(project), f"search {mark}")
    for correction in (f"No! The port is 80 {mark}", *[f"不对，金额一律不要向上取整 {mark[:12]}"] * 2):
        misses.note_correction(account.view(project), correction)
    failing = {"service": "json", "url": "https://chat.example/hook", "is_on": True, "failures": 2, "problem": mark}
    Webhook.objects.update_or_create(scope=scope, defaults=failing | {"not_before": far_ahead})

    run = Run.objects.create(
        scope=scope, user=account.user, kind="seed", agent=writer.name, finished_at=fact.created_at
    )
    read = {"kind": "document", "chars": 9, "state": "done", "observed_at": fact.created_at}
    source = Source.objects.create(run=run, name=f"{mark}.md", **read)
    Finding.objects.create(run=run, source=source, outcome="added", fact=fact, line=1)
    Finding.objects.create(run=run, source=source, outcome="skipped", reason="passing", text=f"skipped {mark}")
    guest = teammate(account, "member", project)
    secret = teams.invite(account.person, scope, "member")
    organisation = organisations.create(account.person, organisation_key_for(project), [scope])
    wide_rule = account.locks(f"Sign releases {mark}", "", organisation.key)
    shared_rules.grant_exception(account.person, wide_rule.pk, scope, Claim(f"Unsigned previews {mark}"))
    return SimpleNamespace(
        organisation=organisation,
        wide_rule=wide_rule,
        exception=scope.exceptions.last(),
        scope=scope,
        fact=fact,
        rule=rule,
        proposal=proposal,
        batch=batch,
        run=run,
        flag=Flag.objects.create(run=run, first=fact, second=other),
        miss=Miss.objects.filter(scope=scope).first(),
        guest=guest,
        secret=secret,
        invitation=scope.invitations.get(),
        token=accounts.issue_token(account.person, f"token {mark}", projects=[scope])[0],
        upload=uploads.receive(account.person, f"{mark}.jsonl", b'{"content": "Imported."}'),
    )


def pages_of(things):
    """Every page behind the log-in, in each of its main forms."""
    project = f"/projects/{things.scope.pk}"
    return [
        *("/review", "/review/snoozed", "/review/decided", f"/review?batch={things.batch.pk}"),
        *("/memory", "/memory?state=any", "/memory?q=cache", "/memory?as_of=2999-01-01"),
        *(f"/memory/{things.fact.pk}", f"/memory/{things.rule.pk}", f"/memory/erase?ids={things.fact.pk}"),
        *("/guards", "/guards/in-force"),
        *("/lens", "/projects", project, f"{project}/team", f"{project}/manage"),
        *(f"/projects/{things.organisation.pk}{tab}" for tab in ("", "/projects")),
        *(f"{project}/organisation", f"/memory/{things.wide_rule.pk}"),
        *("/dreaming", f"/dreaming/{things.run.pk}", "/settings", "/settings/account", "/connect", "/data", "/device"),
    ]


def routes(patterns=None, namespace=""):
    """(name, the names of its arguments) for every route, however deep."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, f"{entry.namespace}:" if entry.namespace else namespace)
        elif entry.name:
            yield namespace + entry.name, list(entry.pattern.regex.groupindex)


def addresses(things):
    """The address of each of the app's routes, aimed at `things`. A new route with a new kind of id fails here."""
    subjects = {
        "decide": things.proposal,
        **dict.fromkeys(["fact", "revise", "keep_in_lens"], things.fact),
        **dict.fromkeys(["change_guards", "try_guards", "pause_guards"], things.rule),
        "judge_stop": things.rule.firings.get(),
        **dict.fromkeys(["run", "undo_run"], things.run),
        **dict.fromkeys(["confirm_import", "discard_import"], things.upload),
        **dict.fromkeys(["project", "manage_project", "rename_project", "merge_project"], things.scope),
        **dict.fromkeys(["project_alias", "settle_branch", "mend", "dismiss_miss", "change_digest"], things.scope),
        **dict.fromkeys(["remove_project", "team", "set_role", "remove_teammate", "withdraw"], things.scope),
        **dict.fromkeys(["found_organisation", "take_out"], things.scope),
        **dict.fromkeys(["grant_exception", "end_exception"], things.wide_rule),
        "organisation_projects": things.organisation,
        "dismiss_flag": things.flag,
        "revoke_token": things.token,
    }
    others = {
        "exception": things.exception.pk,
        "user": things.guest.user.pk,
        "invitation": things.invitation.pk,
        "miss": things.miss.pk,
    }
    others |= {"secret": "wrong", "change": things.rule.events.first().change}
    found = {}
    for route, arguments in routes():
        if route.startswith("review:"):
            name = route.removeprefix("review:")
            found[name] = reverse(route, kwargs={a: subjects[name].pk if a == "pk" else others[a] for a in arguments})
    return found


def plausible_fields(things):
    """A form that most routes would act on, if its sender were allowed."""
    return {
        "verdict": "reject",
        "action": "delete",
        "ids": [things.fact.pk, things.proposal.pk],
        "project": things.scope.pk,
        "projects": things.scope.pk,
        "target": things.scope.pk,
        "content": "Overwritten.",
        "text": "Overwritten.",
        "name": things.scope.name,
        "role": "maintainer",
        "sure": "on",
        "change": "remove",
        "number": 0,
        "call": "a.conf",
    }
