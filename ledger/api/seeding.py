"""Routes that seed a project from documents, and report on the run. Credentials are masked rather than refused."""

from functools import partial
from typing import TypedDict
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common.instruction_files import is_readme
from ledger.api.base import AgentView
from ledger.api.inputs import BoundedList, InProject, Moment, Text
from ledger.api.schema import reply
from ledger.dreaming import intake, overview, seeding
from ledger.dreaming.documents import readings
from ledger.dreaming.documents.readings import Reading
from ledger.dreaming.intake import Document
from ledger.dreaming.models import Run, Source, Statement
from ledger.errors import NotFound
from ledger.gate.orders import is_order
from ledger.scopes import access
from ledger.vocabulary import Origin

MAX_DOCUMENTS = 500
COUNTED = ("added", "proposed", "known", "unchanged", "skipped", "archived")


class DocumentIn(serializers.Serializer):
    name = Text()
    text = Text(allow_blank=True, trim_whitespace=False)
    observed_at = Moment(required=False, help_text="When the file last changed.")


class SeedIn(InProject):
    kind = serializers.ChoiceField(["seed", "import"], default="seed", help_text="`import`: an agent's memory files.")
    documents = BoundedList(DocumentIn(), MAX_DOCUMENTS, min_length=1)
    dry_run = serializers.BooleanField(default=False, help_text="Report the statements and store nothing.")
    commit = serializers.RegexField(r"\A[0-9a-f]{40,64}\Z", required=False, help_text="The one they were read at.")


class FindingOut(TypedDict):
    outcome: str
    reason: str
    text: str
    fact: str | None
    document: str
    line: int | None
    paths: list[str]
    on_request: bool


class RunOut(TypedDict):
    id: str | None
    batch: str | None
    finished: bool
    counts: dict[str, int]
    failed: list[str]
    findings: list[FindingOut]


class SeededOut(TypedDict):
    documents: list[str]
    readings: list[Reading]


class Seed(AgentView):
    @extend_schema(operation_id="list_seeded", parameters=[InProject], responses=reply(SeededOut))
    def get(self, request: Request) -> Response:
        """The names of the documents whose statements this project holds, and when each was last read."""
        project = self.stack(self.query(InProject)).project
        statements = Statement.objects.filter(scope=project, removed_by=None, added_by__kind=Run.Kind.SEED)
        documents = sorted(statements.values_list("document", flat=True).distinct())
        return Response(SeededOut(documents=documents, readings=readings.of(project)))

    @extend_schema(
        operation_id="seed", request=SeedIn, responses={202: reply(RunOut), 200: reply(RunOut, "A dry run.")}
    )
    def post(self, request: Request) -> Response:
        """Queue several documents as one run. Its proposals reach the inbox as one batch."""
        sent = self.body(SeedIn, masked=True)
        documents, imported = [Document(**document) for document in sent["documents"]], sent["kind"] == "import"
        if sent["dry_run"]:
            return Response(_preview(documents, imported=imported))
        run = intake.add_documents(
            self.agent(sent), self.address(sent), documents, imported=imported, branch=sent.get("branch", "")
        )
        if not imported:
            readings.record(run, sent.get("commit", ""))
        return Response(_report(run), status=202)


class OneRun(AgentView):
    @extend_schema(operation_id="get_run", responses=reply(RunOut))
    def get(self, request: Request, id: UUID) -> Response:
        """A run's progress and, once it has finished, what came of each statement."""
        agent = self.grant.agent()
        run = Run.objects.filter(pk=id, user=agent.user, scope__in=access.scopes_of(agent).values("pk")).first()
        if run is None:
            raise NotFound("No run has this id.")
        return Response(_report(run))


def _report(run: Run) -> RunOut:
    [summary] = overview.summarise([run])
    findings = [
        FindingOut(
            outcome=finding.outcome,
            reason=finding.reason,
            text=finding.fact.content if finding.fact else finding.text,
            fact=str(finding.fact_id) if finding.fact_id else None,
            document=finding.source.name if finding.source else "",
            line=finding.line,
            paths=finding.fact.paths if finding.fact else [],
            on_request=bool(finding.fact and finding.fact.origin == Origin.ON_REQUEST),
        )
        for finding in (overview.findings(run.user, run) if run.finished_at else ())
    ]
    return RunOut(
        id=str(run.pk),
        batch=str(run.batch_id) if run.batch_id else None,
        finished=run.finished_at is not None,
        counts={name: getattr(summary, name) for name in COUNTED},
        failed=list(run.sources.filter(state=Source.State.FAILED).values_list("name", flat=True)),
        findings=findings,
    )


def _preview(documents: list[Document], *, imported: bool) -> RunOut:
    findings = []
    documents = [intake.safe_document(document) for document in documents]
    importers = {document.name: document.text for document in documents if "@" in document.text}
    for document in documents:
        found = seeding.read(document.name, document.text, imported=imported, others=importers)
        facts_only = is_readme(document.name) and not imported
        finding = partial(FindingOut, fact=None, document=document.name, paths=[], on_request=False)
        for one in found.candidates:
            # Without the model, for speed. The seed itself may judge a few statements differently.
            outcome, reason = ("skipped", "readme_rule") if facts_only and is_order(one.content) else ("found", "")
            line, on_request = one.lines[0] if one.lines else None, one.origin == Origin.ON_REQUEST
            findings.append(
                finding(
                    outcome=outcome,
                    reason=reason,
                    text=one.content,
                    line=line,
                    paths=list(one.paths),
                    on_request=on_request,
                )
            )
        findings += [
            finding(outcome="skipped", reason=one.reason, text=one.text, line=one.line) for one in found.skipped
        ]
    return RunOut(id=None, batch=None, finished=True, counts=dict.fromkeys(COUNTED, 0), failed=[], findings=findings)
