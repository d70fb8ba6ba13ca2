"""Routes by which a clone learns which branches hold facts, and reports what git says became of them."""

from collections import defaultdict
from typing import TypedDict

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from flaremo_common import limits
from ledger.actions import branches as actions
from ledger.api.base import AgentView
from ledger.api.inputs import BoundedList, InProject, Moment, Text, optional_text
from ledger.api.schema import reply
from ledger.claims import clean_label
from ledger.errors import Invalid
from ledger.models import BranchCopy, Evidence, State
from ledger.reads import branches
from ledger.reads.paths import file_of

MAX_FILES = 5000


class BranchIn(InProject):
    name = Text()
    outcome = serializers.ChoiceField(["open", "merged", "gone", "moved"])
    clone = optional_text("Tells this clone from others.", max_length=64, default="")
    commit = optional_text("For `open`: the branch's tip.", max_length=64, default="")
    default_commit = optional_text("For `open`: the default branch's tip.", max_length=64, default="")
    into = optional_text("For `moved`: the side branch that has its work now.", default="")
    missing_files = BoundedList(
        Text(), MAX_FILES, default=list, help_text="For `gone`: `files` that the default lacks."
    )
    before = Moment(required=False, help_text="Only what was observed before then: the name was used again.")


class CopyOut(TypedDict):
    clone: str
    commit: str
    default_commit: str


class BranchOut(TypedDict):
    name: str
    facts: int
    # The files that its facts cite.
    files: list[str]
    copies: list[CopyOut]


class BranchesOut(TypedDict):
    branches: list[BranchOut]


class Settled(TypedDict):
    changed: int


class Branches(AgentView):
    @extend_schema(operation_id="list_branches", parameters=[InProject], responses=reply(BranchesOut))
    def get(self, request: Request) -> Response:
        """The unmerged branches that have written or forgotten facts."""
        ids = [scope.pk for scope in self.stack(self.query(InProject)).own_projects]
        files, copies = defaultdict(set), defaultdict(list)
        cited = Evidence.objects.filter(fact__scope_id__in=ids, fact__state=State.ACTIVE, kind=Evidence.Kind.FILE)
        for name, ref in cited.exclude(fact__side_branch="").values_list("fact__side_branch", "ref"):
            files[name].add(file_of(ref))
        for copy in BranchCopy.objects.filter(scope_id__in=ids).order_by("pk"):
            copies[copy.branch].append(
                CopyOut(clone=copy.clone, commit=copy.commit, default_commit=copy.default_commit)
            )
        found = [
            BranchOut(name=name, facts=count, files=sorted(files[name])[:MAX_FILES], copies=copies[name])
            for name, count in sorted(branches.open_in(ids).items())
        ]
        return Response(BranchesOut(branches=found))

    @extend_schema(operation_id="settle_branch", request=BranchIn, responses=reply(Settled))
    def post(self, request: Request) -> Response:
        """Report that a branch is open in this clone, merged, gone unmerged, or moved. Sending it twice acts once."""
        sent = self.body(BranchIn)
        agent, stack, outcome = self.agent(sent), self.stack(sent), sent["outcome"]
        name, into = (clean_label(sent[field], "The branch", limits.KEY_CHARS) for field in ("name", "into"))
        if not name or (outcome == "moved" and into in ("", name)):
            raise Invalid("Name the branch, and for `moved` another one that it went `into`.")
        if not stack.project:
            return Response(Settled(changed=0))
        branch, changed = actions.Branch(stack, name, sent.get("before")), 0
        if outcome == "open":
            actions.note_copy(branch, sent["clone"], sent["commit"], sent["default_commit"])
        elif outcome == "merged":
            changed = actions.merge(agent, branch).changed
        elif outcome == "gone":
            changed = actions.drop(agent, branch, clone=sent["clone"], missing_files=set(sent["missing_files"]))
        else:
            changed = actions.move(agent, branch, into)
        return Response(Settled(changed=changed))
