"""Django admin. Facts and events are read-only here; every change goes through `ledger.actions`, as the admin."""

from collections.abc import Callable
from typing import Any, cast
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.text import Truncator

from flaremo_common.text import visible
from ledger.actions import accounts, erasure, organisations, person, projects, teams, verdicts, webhooks
from ledger.actions.ruling import Done
from ledger.actors import Person
from ledger.errors import Invalid, LedgerError, Undecided
from ledger.models import (
    Event,
    Evidence,
    Fact,
    Membership,
    Organisation,
    Profile,
    Role,
    Scope,
    Token,
    Webhook,
)
from ledger.reads.withheld import HAS_WITHHELD_NOTE
from ledger.scopes import access
from ledger.vocabulary import ScopeKind

admin.site.site_header = admin.site.site_title = "FlareMo admin"


def _person(request: HttpRequest) -> Person:
    return Person(cast(User, request.user))


def _ids(ticked: list[str]) -> list[UUID]:
    try:
        return list(map(UUID, ticked))
    except ValueError:
        raise Invalid("One of the ticked boxes has no valid id.") from None


class ReadOnly:
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ProfileInline(admin.StackedInline):
    model = Profile
    can_delete = False
    readonly_fields = ["language", "time_zone"]


admin.site.unregister(User)


class AccountForm(UserChangeForm):
    def clean(self) -> dict[str, Any] | None:
        rights = dict.fromkeys(("is_active", "is_staff", "is_superuser"), True)
        admins = list(User.objects.select_for_update().filter(**rights).order_by("pk"))
        if admins == [self.instance] and not all(self.cleaned_data.get(right) for right in rights):
            raise forms.ValidationError("This is the server's last admin. Make another account an admin first.")
        return super().clean()


@admin.register(User)
class AccountAdmin(UserAdmin):
    form = AccountForm
    list_display = ["username", "is_active", "is_staff", "last_login"]

    def save_model(self, request: HttpRequest, obj: User, form: forms.ModelForm, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if not obj.is_active:
            teams.withdraw_all(obj)

    def get_inlines(self, request: HttpRequest, obj: User | None = None) -> list[Any]:
        return [ProfileInline] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """The audit log names its actors, so an account is made inactive instead. That stops its tokens too."""
        return False


class MembershipInline(ReadOnly, admin.TabularInline):
    model = Membership


class OrganisationProjectInline(ReadOnly, admin.TabularInline):
    model = Scope
    fk_name = "organisation"
    fields = ["key", "name", "owner"]
    verbose_name_plural = "its projects"
    show_change_link = True


class ProjectForm(forms.ModelForm):
    def clean_name(self) -> str:
        try:
            return projects.clean_name(self.cleaned_data["name"])
        except LedgerError as error:
            raise forms.ValidationError(error.message) from None


@admin.register(Scope)
class ProjectAdmin(ReadOnly, admin.ModelAdmin):
    form = ProjectForm
    actions = ["pass_on"]
    list_display = ["__str__", "name", "kind", "organisation", "owner", "created_at"]
    list_filter = ["kind"]
    list_select_related = ["owner", "organisation"]
    search_fields = ["key", "name", "owner__username"]
    fields = ["key", "name", "kind", "organisation", "owner", "aliases", "created_at"]
    readonly_fields = ["key", "kind", "organisation", "owner", "aliases", "created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Scope]:
        return Scope.objects.filter(merged_into=None)

    def get_inlines(self, request: HttpRequest, obj: Scope | None) -> list[Any]:
        return [MembershipInline, *([OrganisationProjectInline] if obj.is_organisation else [])] if obj else []

    def has_change_permission(self, request: HttpRequest, obj: Scope | None = None) -> bool:
        mine = obj is None or (obj.owner_id == request.user.pk and not obj.is_global)
        return mine and admin.ModelAdmin.has_change_permission(self, request, obj)

    def save_model(self, request: HttpRequest, obj: Scope, form: forms.ModelForm, change: bool) -> None:
        projects.rename(_person(request), obj, obj.name)

    @admin.action(description="Pass on from a deactivated owner to the senior teammate")
    def pass_on(self, request: HttpRequest, scopes: QuerySet[Scope]) -> None:
        for scope in scopes:
            others = scope.memberships.filter(user__is_active=True).exclude(role=Role.OWNER)
            # "maintainer" sorts before "member".
            if scope.owner.is_active or not (heir := others.order_by("role", "created_at").first()):
                self.message_user(request, f"{scope}: its owner is active, or nobody else is in it.", messages.ERROR)
                continue
            try:
                teams.hand_over(_person(request), scope, heir.user)
            except LedgerError as error:
                self.message_user(request, error.message, messages.ERROR)
            else:
                self.message_user(request, f"{scope} now belongs to {heir.user}.")


class NewOrganisationForm(forms.ModelForm):
    key = forms.CharField(help_text="Such as github.com/acme/*. You become its owner.")

    def clean_key(self) -> str:
        try:
            return organisations.clean_key(self.cleaned_data["key"])
        except LedgerError as error:
            raise forms.ValidationError(error.message) from None


@admin.register(Organisation)
class OrganisationAdmin(ProjectAdmin):
    list_display = ["key", "name", "owner", "created_at"]
    list_filter = []

    def get_queryset(self, request: HttpRequest) -> QuerySet[Scope]:
        return super().get_queryset(request).filter(kind=ScopeKind.ORGANISATION)

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return admin.ModelAdmin.has_add_permission(self, request)

    def get_form(self, request: HttpRequest, obj: Scope | None = None, change: bool = False, **options: Any) -> Any:
        return super().get_form(request, obj, change, **options, form=ProjectForm if obj else NewOrganisationForm)

    def get_fields(self, request: HttpRequest, obj: Scope | None = None) -> Any:
        return super().get_fields(request, obj) if obj else ["key"]

    def get_readonly_fields(self, request: HttpRequest, obj: Scope | None = None) -> Any:
        return super().get_readonly_fields(request, obj) if obj else []

    def save_model(self, request: HttpRequest, obj: Scope, form: forms.ModelForm, change: bool) -> None:
        if change:
            super().save_model(request, obj, form, change)
        else:
            obj.pk = organisations.create(_person(request), obj.key).pk


@admin.register(Token)
class TokenAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["name", "user", "read_only", "limited", "last_used_at", "expires_at", "revoked_at"]
    list_filter = ["read_only", ("revoked_at", admin.EmptyFieldListFilter)]
    list_select_related = ["user"]
    search_fields = ["name", "user__username"]
    exclude = ["digest"]
    actions = ["revoke"]

    def has_revoke_permission(self, request: HttpRequest) -> bool:
        return cast(User, request.user).has_perm("ledger.change_token")

    @admin.action(description="Revoke", permissions=["revoke"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        count = accounts.revoke_tokens(tokens)
        self.message_user(request, f"Revoked: {count}.")


class WebhookForm(forms.ModelForm):
    scope = forms.ModelChoiceField(
        Scope.objects.filter(merged_into=None).exclude(kind=ScopeKind.PERSON), label="Project"
    )
    # Django's URLField refuses a host without a dot, as on a container's network.
    url = forms.RegexField(
        r"^https?://[\w.:@%\[\]-]+(?:[/?][!-~]*)?$",
        label="Address",
        max_length=1000,
        strip=True,
        widget=forms.TextInput({"size": 80}),
        error_messages={"invalid": "Paste the whole address, which starts with https:// or http://."},
    )


@admin.register(Webhook)
class WebhookAdmin(admin.ModelAdmin):
    form = WebhookForm
    list_display = ["scope", "service", "is_on", "sent_at", "problem"]
    readonly_fields = ["is_on", "sent_at", "problem"]

    def save_model(self, request: HttpRequest, obj: Webhook, form: forms.ModelForm, change: bool) -> None:
        obj.site = request.build_absolute_uri("/").rstrip("/")
        webhooks.save(_person(request), obj, is_redirected=not {"scope", "url"}.isdisjoint(form.changed_data))
        if not obj.is_on:
            text = "It stays off until the project's owner or a maintainer turns it on, on the Team tab."
            self.message_user(request, text, messages.WARNING)


def _ledger_action(name: str, description: str, act: Callable[[Person, list[UUID]], Done]) -> Any:
    def run(model_admin: admin.ModelAdmin, request: HttpRequest, facts: QuerySet[Fact]) -> None:
        try:
            done = act(_person(request), list(facts.values_list("pk", flat=True)))
        except Undecided as error:
            text = f"{error.message} Nothing was changed. Do this on the fact's own page, which asks."
            model_admin.message_user(request, text, messages.ERROR)
        except LedgerError as error:
            model_admin.message_user(request, error.message, messages.ERROR)
        else:
            model_admin.message_user(request, f"Changed: {len(done.facts)}. Left as they were: {len(done.skipped)}.")

    run.__name__ = name
    return admin.action(run, description=description, permissions=["rule"])


class EvidenceInline(ReadOnly, admin.TabularInline):
    model = Evidence
    fields = ["kind", "ref", "excerpt", "commit", "changed_at"]


class EventInline(ReadOnly, admin.TabularInline):
    model = Event
    fields = ["at", "kind", "user", "agent", "note"]
    ordering = ["pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).exclude(HAS_WITHHELD_NOTE)


class InOwnScopes(ReadOnly, admin.ModelAdmin):
    """Limits an admin to their own scopes: being an admin doesn't let them read or change other people's memory."""

    list_select_related = ["scope", "user"]
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(scope__in=access.scopes_of(_person(request)).values("pk"))


@admin.register(Fact)
class FactAdmin(InOwnScopes):
    list_display = ["text", "key", "paths", "until", "guards", "level", "state", "scope", "agent", "created_at"]
    list_filter = ["level", "state", "reason"]
    search_fields = ["content", "key", "scope__key"]
    ordering = ["-created_at"]
    exclude = ["normalised_key", "weight", "challenges"]
    inlines = [EvidenceInline, EventInline]
    actions = [
        _ledger_action("lock", "Lock", person.lock),
        _ledger_action("unlock", "Unlock", person.unlock),
        _ledger_action("confirm", "Confirm", person.confirm),
        _ledger_action("accept", "Accept (skips proposals that challenge a rule)", verdicts.accept_together),
        _ledger_action("reject", "Reject", verdicts.reject),
        _ledger_action("delete", "Delete (can be restored)", person.delete),
        _ledger_action("restore", "Restore", person.restore),
        "erase",
    ]

    def has_rule_permission(self, request: HttpRequest) -> bool:
        return cast(User, request.user).has_perm("ledger.change_fact")

    @admin.display(ordering="content")
    def text(self, fact: Fact) -> str:
        return Truncator(visible(fact.content)).chars(100) or "(erased)"

    @admin.action(description="Erase for good", permissions=["rule"])
    def erase(self, request: HttpRequest, facts: QuerySet[Fact]) -> HttpResponse | None:
        ids, sent = list(facts.values_list("pk", flat=True)), request.POST
        try:
            if not sent.get("sure"):
                preview, chosen = erasure.preview(_person(request), ids), set(ids)
                context = {
                    **self.admin_site.each_context(request),
                    "title": "Erase for good?",
                    "facts": facts,
                    "copies": [fact for fact in preview.facts if fact.pk not in chosen],
                    "preview": preview,
                }
                return TemplateResponse(request, "admin/ledger/confirm_erasure.html", context)
            in_force, whole = (_ids(sent.getlist(name)) for name in ("in_force", "whole"))
            choices = erasure.Choices("everywhere" in sent, in_force, whole, sent.get("shown", ""))
            erased = erasure.erase(_person(request), ids, choices)
        except LedgerError as error:
            self.message_user(request, error.message, messages.ERROR)
        else:
            self.message_user(request, f"Erased: {len(erased.facts)}.")
        return None


@admin.register(Event)
class EventAdmin(InOwnScopes):
    list_display = ["at", "kind", "fact", "scope", "user", "agent"]
    list_select_related = ["scope", "user", "fact"]
    list_filter = ["kind"]
    search_fields = ["agent", "user__username", "scope__key"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).exclude(HAS_WITHHELD_NOTE)
